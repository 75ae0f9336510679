"""The rows that may be outliers under a covariance matrix, and the sum over which of them are."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.gauss_newton import restricted_variance
from bayeswork.baselines.stepwise import Verdicts, stepwise, with_neighbours
from bayeswork.design.covariance import Basis, Covariance
from bayeswork.models.context import Context
from bayeswork.models.outliers.term import LEAST_INFLATION
from bayeswork.runtime.operations import softplus

_MOST_ROUNDS, _MOST_RUNGS = 8, 12
_MANY = 0.3  # With such a share of outliers, a yet smaller scatter is not worth trying.
_COSTLY = 500  # With so many outliers, each further start would take many seconds.
_WILD = 1e3  # In sds. A larger miss would only cost the search its digits.
_LIKELY, _SURE = np.log(0.1), 10.0  # Log odds.
_CLUSTER, _CLUSTER_OF_MANY = 8, 4  # Each row doubles the cost of a cluster.
_TIED = 0.02  # A smaller correlation between two suspects is ignored.


@dataclass(frozen=True)
class Suspects:
    """The `rows` in doubt. The others are `cleared`, or else surely outliers.

    `clusters` lists places among the `rows`, padded with -1. `misses` and `widths` are those of
    every row's prediction from the other good ones.
    """

    rows: Array
    clusters: Array
    cleared: Array
    of_cleared: Covariance
    misses: Array
    widths: Array


def suspects_of(context: Context, covariance: Covariance) -> Suspects:
    found, added = _search(context, covariance)
    return _chosen(covariance, found, covariance.basis(scatter=context.fits_scatter), added)


class _Rung(NamedTuple):
    """Sets of outliers at one `added` variance, the best first, and the fit of the good rows."""

    added: float
    found: list[Verdicts]
    coordinates: Array
    fitted_added: float


def _search(context: Context, covariance: Covariance) -> tuple[list[Verdicts], float]:
    """The outliers and the fit of the others improve each other in turn. The best set comes first.

    Too large a scatter hides outliers, and too small a one makes them, and each then confirms
    itself. So a ladder of scatters is tried first.
    """
    basis, misses = covariance.basis(scatter=context.fits_scatter), context.first_misses
    spread = np.maximum(context.design.errors.mean, 1.5 * np.median(misses))
    tried = partial(_tried, context, basis, lru_cache(1)(basis.precision), spread)
    out, coordinates = misses > LEAST_INFLATION * spread, context.predictor.first_fit
    added = (3 * np.median(misses)) ** 2 if context.fits_scatter else 0.0
    ladder = [tried(added, out, coordinates)]
    while ladder[-1].added > basis.variances.min() / 4 and len(ladder) < _MOST_RUNGS:
        added, (last, *_), coordinates, _ = ladder[-1]
        if last.outliers.mean() > _MANY and len(ladder) > 2:
            break
        ladder.append(tried(added / 4, last.outliers, coordinates))
    trial = max(ladder, key=lambda own: own.found[0].score)
    for _ in range(_MOST_ROUNDS):
        out = trial.found[0].outliers
        trial = tried(trial.fitted_added, out, trial.coordinates)
        if (trial.found[0].outliers == out).all():
            break
    others = [own for rung in ladder if context.fits_scatter for own in rung.found]
    return [*trial.found, *others], trial.added


def _tried(
    context: Context,
    basis: Basis,
    precision_at: Callable[[float], Array],
    spread: Array,
    added: float,
    out: Array,
    coordinates: Array,
) -> _Rung:
    """Outliers can mask each other, so the search has other starts beside the earlier ones."""
    design, precision = context.design, precision_at(added)
    location = context.location(design, coordinates[None])[0]
    whole, slopes = map(np.nan_to_num, (design.y - location, context.jacobian(design, coordinates)))
    misses, widths = (
        whole.clip(-_WILD * spread, _WILD * spread),
        np.hypot(design.errors.mean, added**0.5),
    )
    reach = np.maximum(LEAST_INFLATION * np.median(widths), widths)
    others = [with_neighbours(precision, out), np.zeros_like(out)] if out.sum() < _COSTLY else []
    starts = np.unique([out, *others], axis=0)
    found = [stepwise(precision, slopes, misses, reach, start) for start in starts]
    found.sort(key=lambda own: -own.score)
    out, fitted = found[0].outliers, added
    mended = location + misses - np.where(out, found[0].misses, 0)
    widened = basis._replace(variances=basis.variances + added)
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        fit = context.least_squares(design, mended, widened, coordinates)
        coordinates, spent = fit.coefficients, 1 - (1 - fit.leverage) * (1 - out.mean())
        for _ in range(_MOST_ROUNDS if context.fits_scatter else 0):
            fitted = restricted_variance(fit.residuals, spent, basis.variances, fitted)
    volume = np.log(widened.variances).sum() / 2
    found = [
        own._replace(score=own.score - volume, misses=own.misses + (whole - misses))
        for own in found
    ]
    return _Rung(added, found, coordinates, fitted)


def _chosen(covariance: Covariance, found: list[Verdicts], basis: Basis, added: float) -> Suspects:
    """All that are likely, and as many of the next as one cluster holds."""
    best, size = found[0], len(basis.turn)
    as_outlier = np.max([own.score + own.as_outlier for own in found], axis=0) - best.score
    kept = np.flatnonzero(
        np.max([own.score + own.as_good for own in found], axis=0) - best.score > -_SURE
    )
    ranked = kept[np.lexsort((-as_outlier[kept], ~best.outliers[kept]))]
    likely = min(np.sum(as_outlier[kept] > _LIKELY), len(kept) // 2)
    rows, cleared = map(np.sort, np.split(ranked, [min(max(likely, _CLUSTER), len(kept) - 1)]))
    others = np.append(rows, np.setdiff1d(np.arange(size), kept))
    shared = np.linalg.inv(basis.precision(added, others))[: len(rows), : len(rows)]
    return Suspects(rows, _clusters(shared), cleared, covariance[cleared], best.misses, best.widths)


def _clusters(covariance: Array) -> Array:
    """The most correlated pairs join first, for as long as their cluster has room."""
    sds = np.sqrt(covariance.diagonal())
    ties = np.triu(np.abs(covariance / sds / sds[:, None]), 1)
    room = _CLUSTER if len(sds) <= 4 * _CLUSTER else _CLUSTER_OF_MANY
    members = [(row,) for row in range(len(sds))]
    for a, b in np.argwhere(ties > _TIED)[np.argsort(-ties[ties > _TIED])].tolist():
        if members[a] != members[b] and len(joined := members[a] + members[b]) <= room:
            for row in joined:
                members[row] = joined
    found = sorted(set(members))
    longest = max(map(len, found))
    return np.array([own + (-1,) * (longest - len(own)) for own in found])


def enumerated(pulls: Array, log_odds: Array, correlations: Array) -> Array:
    """Over every choice of outliers in each cluster, whose rows are on the last axis.

    It gives each row's log odds, and last the log of the factor by which the cluster is more
    likely than its rows would be apart, where they have these `pulls` and `log_odds`.
    """
    # The rows go first and then the choices, since NumPy is slow along a short last axis.
    whole = np.broadcast_arrays(pulls, log_odds, correlations[..., 0])
    pulls, log_odds = (np.moveaxis(own, -1, 0).copy() for own in whole[:2])
    shared = np.moveaxis(correlations, (-2, -1), (0, 1))[:, :, None].copy()
    misses, totals = pulls[:, None], np.zeros((1, *pulls.shape[1:]))
    for pull, odds in zip(pulls, log_odds, strict=True):
        # Each row doubles the choices. If it is good, it informs the later rows.
        miss, variance = misses[0], shared[0, 0]
        good = (pull**2 - miss**2 / variance - np.log(variance)) / 2 - softplus(odds)
        totals = np.concatenate([totals + good, totals - softplus(-odds)])
        gains, links = shared[1:, 0] / variance, shared[0, 1:]
        misses, shared = misses[1:], shared[1:, 1:]
        misses = np.concatenate([misses - gains * miss, misses], axis=1)
        shared = np.concatenate([shared - gains[:, None] * links, shared], axis=2)
    highest = totals.max(axis=0)
    weights = np.exp(np.maximum(totals - highest, -700))
    is_out = (np.arange(len(totals)) >> np.arange(len(pulls))[:, None]) % 2
    bad, good = np.tensordot([is_out, 1 - is_out], weights, 1)
    return np.stack([*np.log(bad / good), highest + np.log(bad[0] + good[0])], axis=-1)
