"""The choice of the number of components, and the maximum-likelihood mixture.

Points are centred and of order one. `rounding` is the variance of the interval that each value
stands for. Averaged over it, the log likelihood is bounded, and ties gain a component nothing.
"""

from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import (
    Covariances,
    Mixture,
    maximise,
    quadratic_features,
    refine,
)
from bayeswork.baselines.clusters.search import ladder, some_rows
from bayeswork.records import Number, Record

LEAST_COMPARED = 8
# With this many columns BIC's charge for each covariance would hide even separate clusters.
SHARED_FROM_COLUMNS = 4
_APART = 4.5  # In standard deviations. The two halves of one Gaussian are 2.7 apart.
_COMPARED_ROWS = 20_000
_RIVAL_GAP = 20  # In log likelihood, below the best fit.


class Candidate(Record):
    """The best mixture of `k` components. They may have one `shared` covariance."""

    k: int
    log_likelihood: Number
    parameters: int
    bic: Number
    shared: bool


def compare(points: Array, rounding: Array, *, most: int) -> tuple[Mixture, list[Candidate]]:
    """The best mixtures of the size that has the least BIC, and each size that was tried.

    These are one to eight components, and more while the best is the last, up to `most`.
    """
    rows = some_rows(points, _COMPARED_ROWS)
    points, rounding = points[rows], rounding[rows]
    features, ladders = quadratic_features(points, rounding), _ladders(points, rounding)
    batches, candidates = [], []
    for k in range(1, most + 1):
        fits = {kind: next(rungs) for kind, rungs in ladders.items()}
        batches.append(Mixture.joined(list(fits.values())))
        scored = [_scored(fits[kind], features, kind) for kind in fits]
        candidates.append(min(scored, key=attrgetter("bic")))
        best = min(candidates, key=attrgetter("bic")).k
        if k >= LEAST_COMPARED and best < k:
            break
    return batches[best - 1], candidates


def search(points: Array, rounding: Array, *, k: int) -> Mixture:
    """The best mixtures of `k` components, as a batch."""
    return Mixture.joined([next(islice(r, k - 1, k)) for r in _ladders(points, rounding).values()])


def _ladders(points: Array, rounding: Array) -> dict[Covariances, Iterator[Mixture]]:
    kinds: list[Covariances] = ["shrunk"]
    if points.shape[1] >= SHARED_FROM_COLUMNS:
        kinds.append("shared")
    return {kind: ladder(points, rounding, kind) for kind in kinds}


def _scored(fits: Mixture, features: Array, kind: Covariances) -> Candidate:
    (k, size), rows = fits.means.shape[1:], features.shape[1]
    best, scores = refine(fits[:1], features, kind, steps=20, gain=0.05)
    score = float(scores[0])
    parameters = k * (size + 1) - 1 + (1 if kind == "shared" else k) * size * (size + 1) // 2
    bic = parameters * np.log(rows) - 2 * score
    shared = kind == "shared" and k > 1
    if shared and not _separate(best[0], features):
        bic = np.inf  # Its cheap components may only be tiling one wide cluster.
    return Candidate(k=k, log_likelihood=score, parameters=parameters, bic=bic, shared=shared)


def _separate(fit: Mixture, features: Array) -> bool:
    """Whether every two components lie well apart, as measured by their own rows' spreads."""
    own = maximise(fit.responsibilities(features)[0], features, "shrunk")
    one, other = np.triu_indices(len(own.weights), 1)
    gaps, spreads = own.means[one] - own.means[other], own.covariances[[one, other]].mean(axis=0)
    return bool((np.vecdot(gaps, np.matvec(np.linalg.inv(spreads), gaps)) > _APART**2).all())


def rivals(fits: Mixture, points: Array, rounding: Array) -> Mixture:
    """Fit a batch to all the rows, and keep the distinct ones that come near the best."""
    features = quadratic_features(points, rounding)
    for steps in (1, _affordable_steps(fits, len(points), most=100)):
        each = [refine(fits[[i]], features, "shrunk", steps=steps) for i in range(len(fits.means))]
        scores = np.concatenate([score for _, score in each])
        order = np.argsort(-scores, kind="stable")
        distinct = order[np.diff(scores[order], prepend=np.inf) < -0.01]
        near = scores[distinct] > scores.max() - _RIVAL_GAP - (steps == 1) * 0.01 * len(points)
        fits = Mixture.joined([each[index][0] for index in distinct[near]])
    return fits


def maximum_likelihood(
    fits: Mixture, points: Array, rounding: Array
) -> tuple[Mixture, float, bool]:
    """The highest peak of the exact likelihood that plain EM reaches from `fits`, and its log.

    If every one collapses on the way, the first of `fits` stands in, and the last item is true.
    """
    features, steps = quadratic_features(points), _affordable_steps(fits, len(points), most=1000)
    peaks = [_climb(fits[index], features, rounding, steps) for index in range(len(fits.means))]
    sound = [peak for peak in peaks if peak]
    if not sound:
        return fits[0], float(fits[0].responsibilities(features)[1].sum()), True
    return *max(sound, key=lambda peak: peak[1]), False


def _climb(
    fit: Mixture, features: Array, rounding: Array, steps: int
) -> tuple[Mixture, float] | None:
    shares, by_row = fit.responsibilities(features)
    score = -np.inf
    for _ in range(steps):
        fit, counts = maximise(shares, features, "free"), shares.sum(axis=1, keepdims=True)
        sharpness = np.linalg.diagonal(np.linalg.inv(fit.covariances))
        if (counts < rounding.shape[1] + 0.5).any() or (
            sharpness * (shares @ rounding) > counts
        ).any():
            return None
        shares, by_row = fit.responsibilities(features)
        score, before = float(by_row.sum()), score
        if score - before < 1e-9:
            break
    return fit, score


def _affordable_steps(fits: Mixture, rows: int, *, most: int) -> int:
    return int(np.clip(1e8 / (fits.weights.size * rows), 10, most))
