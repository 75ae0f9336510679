"""Leave-one-out cross-validation by Pareto-smoothed importance sampling (Vehtari et al. 2024).

All rows are smoothed at once. The tests hold the results equal to ArviZ's.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.convergence import effective_size
from bayeswork.inference.diagnostics import block_size, scalar_blocks
from bayeswork.inference.records import LeaveOneOut

_ROWS_AT_ONCE = 50


class Pointwise(NamedTuple):
    """For each row: its log predictive density, Pareto k and effective number of parameters."""

    elpd: Array
    pareto_k: Array
    p: Array


def leave_one_out(log_likelihood: Array, draws: Mapping[str, Array]) -> LeaveOneOut | None:
    """From values at (chain, draw, row). None if the score is not finite."""
    rows = pointwise(log_likelihood, draws)
    if not np.isfinite(rows.elpd).all():
        return None
    limit = pareto_k_limit(log_likelihood[..., 0].size)
    return LeaveOneOut(
        elpd=float(rows.elpd.sum()),
        se=float(np.sqrt(len(rows.elpd)) * rows.elpd.std(ddof=1)) if len(rows.elpd) > 1 else 0.0,
        p=float(rows.p.sum()),
        worst_pareto_k=float(np.fmax.reduce(rows.pareto_k)),
        unreliable=int(np.sum(rows.pareto_k > limit)),
        pareto_k_limit=limit,
    )


def pareto_k_limit(draws: int) -> float:
    return float(min(0.7, 1 - 1 / np.log10(draws)))


def pointwise(log_likelihood: Array, draws: Mapping[str, Array]) -> Pointwise:
    """The parameters' `draws` say how much of the tail to fit. Pareto k is NaN if it is flat."""
    values = log_likelihood.reshape(-1, log_likelihood.shape[-1]).T
    count = values.shape[1]
    with np.errstate(all="ignore"):
        sizes = [effective_size(block) for block in scalar_blocks(draws, block_size(draws))]
        effective = np.nanmean(np.concatenate(sizes))
        tail = int(3 * count / np.sqrt(effective)) if effective > 225 else count // 5
        blocks = np.array_split(values, 1 + len(values) // _ROWS_AT_ONCE)
        parts = [_smoothed(np.ascontiguousarray(block), tail) for block in blocks]
    return Pointwise(*np.concatenate(parts, axis=1))


def _smoothed(values: Array, tail: int) -> Pointwise:
    """Each row's values, with the `tail` largest importance weights replaced by a fitted curve."""
    values = np.sort(values, axis=1)[:, ::-1]
    highest, lowest, count = values[:, 0], values[:, -1], values.shape[1]
    weights = np.exp(lowest[:, None] - values)
    cutoff = weights[:, -tail - 1, None]
    k, scale = _generalised_pareto(weights[:, -tail:] - cutoff)
    places = (np.arange(tail) + 0.5) / tail
    fitted = np.minimum(cutoff + scale * np.expm1(-k * np.log1p(-places)) / k, 1)
    weights[:, -tail:] = np.where(np.isfinite(k), fitted, weights[:, -tail:])
    # Outside the tail, each weight times its likelihood is the same.
    terms = np.log(weights[:, -tail:]) + values[:, -tail:] - lowest[:, None]
    total = np.logaddexp(np.log(count - tail), np.logaddexp.reduce(terms, axis=1))
    elpd = lowest + total - np.log(weights.sum(axis=1))
    in_sample = highest + np.log(np.exp(values - highest[:, None]).mean(axis=1))
    # Weights that underflow leave nothing to fit either, and they are the heaviest tail of all.
    pareto_k = np.where(np.isnan(k[:, 0]) & (cutoff[:, 0] == 0), np.inf, k[:, 0])
    return Pointwise(elpd, pareto_k, in_sample - elpd)


def _generalised_pareto(excess: Array) -> tuple[Array, Array]:
    """Shape and scale for each row of rising values (Zhang & Stephens 2009), as columns."""
    count = excess.shape[1]
    points, quartile = 30 + int(np.sqrt(count)), excess[:, [int(count / 4 - 0.5)]]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-grid[..., None] * excess[:, None]).mean(axis=2)
    profile = count * (np.log(-grid / shapes) - shapes - 1)
    rate = np.average(grid, 1, np.exp(profile - profile.max(axis=1, keepdims=True)), keepdims=True)
    shape = np.log1p(-rate * excess).mean(axis=1, keepdims=True)
    shrunk = (count * shape + 5) / (count + 10)  # A weak prior around a half.
    return np.where(quartile > excess[:, :1], shrunk, np.nan), -shape / rate
