"""The best mixtures of 1, 2, 3... components, each grown from the one before."""

from collections.abc import Iterator

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import (
    Covariances,
    Mixture,
    maximise,
    quadratic_features,
    refine,
)

_SEARCHED_ROWS = 2500
_WILDEST_ROWS = 20
_RANDOM_STARTS = 8
_KEPT = 5


def ladder(points: Array, rounding: Array, kind: Covariances) -> Iterator[Mixture]:
    """For each number of components, a batch of the best fits found, with the best first."""
    rng = np.random.default_rng(0)
    rows = some_rows(points, _SEARCHED_ROWS)
    points, features = points[rows], quadratic_features(points[rows], rounding[rows])
    fits = maximise(np.ones((1, 1, len(points))), features, kind)
    while True:
        yield fits
        k = fits.weights.shape[1] + 1
        labels = np.array(list(_partitions(points, features, fits[0], rng)))
        shares = (labels[:, None] == np.arange(k)[:, None]) + 1e-30
        fits, _ = refine(maximise(shares, features, kind), features, kind, steps=8, gain=0.1)
        fits, _ = refine(fits[:_KEPT], features, kind, steps=60, gain=0.01)


def some_rows(points: Array, count: int) -> Array:
    """Random rows, and the wildest ones, which may need components of their own."""
    if len(points) <= count:
        return np.arange(len(points))
    wildest = np.abs(points).max(axis=1).argsort()[-_WILDEST_ROWS:]
    return np.union1d(np.random.default_rng(0).choice(len(points), count, replace=False), wildest)


def _partitions(
    points: Array, features: Array, fit: Mixture, rng: np.random.Generator
) -> Iterator[Array]:
    """Ways to label the rows with one more component than `fit` has."""
    shares, by_row = fit.responsibilities(features)
    labels, new = shares.argmax(axis=0), len(shares)
    for component in range(new):
        members = np.flatnonzero(labels == component)
        if len(members) > 2:
            for side in _cuts(points[members], fit.covariances[component]):
                yield _with(labels, members[side], new)
    for count in (1, 2 + len(points) // 20):
        yield _with(labels, by_row.argsort()[:count], new)
    within = np.linalg.cholesky(np.average(fit.covariances, axis=0, weights=fit.weights))
    for space in (points, np.linalg.solve(within, points.T).T):
        for _ in range(_RANDOM_STARTS // 2):
            yield _around_seeds(space, new + 1, rng)


def _with(labels: Array, rows: Array, label: int) -> Array:
    changed = labels.copy()
    changed[rows] = label
    return changed


def _cuts(points: Array, covariance: Array) -> Iterator[Array]:
    """The two cleanest cuts across a column, a principal axis or an axis of kurtosis."""
    offsets = points - points.mean(axis=0)
    white = np.linalg.solve(np.linalg.cholesky(covariance), offsets.T)
    kurtosis = (white * (white**2).sum(axis=0)) @ white.T
    views = offsets.T
    if len(covariance) > 1:
        principal, peaked = np.linalg.eigh(covariance)[1], np.linalg.eigh(kurtosis)[1]
        views = np.vstack([views, principal.T @ views, peaked.T @ white])
    ordered, below = np.sort(views), np.arange(1, len(points))
    between = ordered.cumsum(axis=1)[:, :-1] ** 2 / (below * below[::-1])
    explained = between.max(axis=1) / (views.var(axis=1) + 1e-300)
    for view in np.argsort(-explained)[:2]:
        yield views[view] > ordered[view, between[view].argmax()]


def _around_seeds(points: Array, k: int, rng: np.random.Generator) -> Array:
    """Each row goes to the nearest of `k` rows, which are picked far apart as in k-means++."""
    distances = np.empty((k, len(points)))
    nearest = np.ones(len(points))
    for index in range(k):
        seed = np.argmax(nearest / rng.standard_exponential(len(points)))
        offsets = points - points[seed]
        distances[index] = np.einsum("nd,nd->n", offsets, offsets)
        nearest = distances[: index + 1].min(axis=0)
    return distances.argmin(axis=0)
