"""Gaussian mixtures, and expectation-maximisation (EM) on many of them at once.

A Gaussian's log density is linear in the products of a row's values, so each half of an EM step
is one matrix product.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self

import numpy as np

from bayeswork.arrays import Array

type Covariances = Literal["free", "shrunk", "shared"]

_ROUNDING_ERROR = 1e-13

pairs = cache(np.triu_indices)  # On a small table these cost as much as the arithmetic.


@dataclass(frozen=True)
class Mixture:
    """Shapes are (..., k), (..., k, d) and (..., k, d, d). Indexing acts on the leading axes."""

    weights: Array
    means: Array
    covariances: Array

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.weights[index], self.means[index], self.covariances[index])

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        parts = ((batch.weights, batch.means, batch.covariances) for batch in batches)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def reordered(self, orders: Array) -> Self:
        """Each mixture of a batch, with its components in its own row of `orders`."""
        return self[np.arange(len(orders))[:, None], orders]

    def log_terms(self, features: Array) -> Array:
        """The log of each component's weight times its density, as (..., k, row)."""
        size = self.means.shape[-1]
        roots = np.linalg.cholesky(self.covariances)
        whiten = np.linalg.inv(roots)
        affine = np.concatenate([whiten, -whiten @ self.means[..., None]], axis=-1)
        first, second = pairs(size + 1)
        slopes = (affine.mT @ affine)[..., first, second] * np.where(first == second, -0.5, -1)
        log_volumes = np.log(np.sqrt(2 * np.pi) * np.linalg.diagonal(roots)).sum(axis=-1)
        slopes[..., -1] += np.log(self.weights) - log_volumes
        return (slopes.reshape(-1, len(first)) @ features).reshape(*self.weights.shape, -1)

    def responsibilities(self, features: Array) -> tuple[Array, Array]:
        """Each component's share of each row, and each row's log likelihood."""
        terms = self.log_terms(features)
        top = terms.max(axis=-2, keepdims=True)
        terms -= top
        shares = np.exp(np.maximum(terms, -100, out=terms), out=terms)
        total = shares.sum(axis=-2, keepdims=True)
        shares /= total
        return shares, (top + np.log(total))[..., 0, :]

    def features(self) -> Array:
        """The mean of `quadratic_features` under each component of one mixture."""
        features = quadratic_features(self.means)
        first, second = pairs(self.means.shape[1] + 1)
        return features + np.pad(self.covariances, [(0, 0), (0, 1), (0, 1)])[:, first, second].T


def quadratic_features(points: Array, rounding: Array | None = None) -> Array:
    """The products of each pair from a row's values and 1, as (pair, row).

    With `rounding`, a variance for each value, they are averaged over that much noise.
    """
    size = points.shape[1]
    columns = np.vstack([points.T, np.ones(len(points))])
    first, second = pairs(size + 1)
    features = np.empty((len(first), len(points)))
    for feature, one, other in zip(features, first, second, strict=True):
        np.multiply(columns[one], columns[other], out=feature)
    if rounding is not None:
        features[np.flatnonzero(first == second)[:size]] += rounding.T
    return features


def as_matrices(sums: Array) -> Array:
    """Sums of `quadratic_features` as symmetric matrices, whose last row is that of the 1."""
    size = int(np.sqrt(2 * sums.shape[-1]))
    matrices, (first, second) = np.empty((*sums.shape[:-1], size, size)), pairs(size)
    matrices[..., first, second] = matrices[..., second, first] = sums
    return matrices


def maximise(shares: Array, features: Array, kind: Covariances) -> Mixture:
    """The mixtures that best fit the rows given their `shares`, of shape (..., k, row).

    `shrunk` adds one row's worth of the typical covariance to each, so that none is singular.
    """
    sums = (shares.reshape(-1, shares.shape[-1]) @ features.T).reshape(*shares.shape[:-1], -1)
    counts = sums[..., -1] + 1e-100
    moments = as_matrices(sums / counts[..., None])
    size = moments.shape[-1] - 1
    means, squares = moments[..., :-1, -1], moments[..., :-1, :-1]
    rounding_error = np.eye(size) * (_ROUNDING_ERROR * squares + 1e-30)
    covariances = squares - means[..., None] * means[..., None, :] + rounding_error
    weights, rows = counts / counts.sum(axis=-1, keepdims=True), counts[..., None, None]
    if kind == "shared":
        covariances = np.broadcast_to(_average(covariances, weights), covariances.shape)
    elif kind == "shrunk":
        votes = np.maximum(counts - 2 * (size + 1), 0)
        pooled = _average(covariances, weights)
        typical = typical_covariance(
            np.concatenate([covariances, pooled], axis=-3),
            np.concatenate([votes, np.ones_like(votes[..., :1])], axis=-1),
        )
        covariances = (rows * covariances + typical[..., None, :, :]) / (rows + 1)
    return Mixture(weights, means, covariances)


def typical_covariance(covariances: Array, votes: Array) -> Array:
    """A harmonic mean, which is not much wider than the narrowest, however wide the others."""
    return _inverse(_average(_inverse(covariances), votes))[..., 0, :, :]


def gram(roots: Array) -> Array:
    """Each root times its transpose, kept positive definite however flat, despite rounding."""
    return roots @ roots.mT * (1 + _ROUNDING_ERROR * np.eye(roots.shape[-1]))


def _inverse(matrices: Array) -> Array:
    """Of positive definite matrices. The plain inverse of a flat one is not even symmetric."""
    return gram(np.linalg.inv(np.linalg.cholesky(matrices)).mT)


def _average(matrices: Array, weights: Array) -> Array:
    shares = weights / weights.sum(axis=-1, keepdims=True)
    return (shares[..., None, None] * matrices).sum(axis=-3, keepdims=True)


def refine(
    mixtures: Mixture, features: Array, kind: Covariances, *, steps: int, gain: float = 0.003
) -> tuple[Mixture, Array]:
    """EM on a batch until no log likelihood moves by `gain`. Gives those too, best first."""
    shares, by_row = mixtures.responsibilities(features)
    scores = by_row.sum(axis=-1)
    for _ in range(steps):
        mixtures = maximise(shares, features, kind)
        shares, by_row = mixtures.responsibilities(features)
        scores, before = by_row.sum(axis=-1), scores
        if np.abs(scores - before).max() < gain:
            break
    order = np.argsort(-scores, kind="stable")
    return mixtures[order], scores[order]


def matching(mixtures: Mixture, reference: Mixture) -> Array:
    """For each mixture of a batch, the order of its components that best follows `reference`.

    It gives the reference's own points the highest likelihood, so place, shape and weight all
    count. Sorting on one coordinate would mix up components that share it.
    """
    merits = (mixtures.log_terms(reference.features()) * reference.weights).mT
    orders = merits.argmax(axis=-1)
    for index in np.flatnonzero((np.diff(np.sort(orders)) == 0).any(axis=1)):
        from scipy.optimize import linear_sum_assignment

        orders[index] = linear_sum_assignment(merits[index], maximize=True)[1]
    return orders
