"""Cleveland's (1979) bisquare iterations, as in R's `loess(family="symmetric")`."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.far_values import WIDE, centre_and_sd, far_values
from bayeswork.baselines.smoothing.sample import ENOUGH_FOR_A_SCALE, Sample
from bayeswork.baselines.smoothing.whole import Smoother

ITERATIONS = 3
CUTOFF = 6  # In median absolute residuals.
FENCE = 4  # In ranges of the middle 80% of y.
NEIGHBOURS = np.arange(-3, 4)


def wild_rows(sample: Sample) -> Array:
    """Rows far outside the rest of y, and not on a peak that their neighbours share."""
    some = np.sort(sample.y[:: 1 + len(sample.y) // (50 * ENOUGH_FOR_A_SCALE)])
    trim = max(1, len(some) // 10)
    low, high = some[trim], some[-1 - trim]
    fence = FENCE * max(high - low, _step(some))
    rows = np.flatnonzero((sample.y < low - fence) | (sample.y > high + fence))
    if len(sample.y) < len(NEIGHBOURS) or not len(rows):
        return rows[:0]
    means = sample.merged(sample.y) / sample.merged(np.ones(len(sample.y)))
    around = sample.distinct.searchsorted(sample.x[rows])[:, None] + NEIGHBOURS
    around = np.pad(means, NEIGHBOURS[-1], mode="reflect")[around + NEIGHBOURS[-1]]
    from_neighbours = np.abs(sample.y[rows] - np.median(around, axis=1))
    return rows[from_neighbours > 0.9 * np.abs(sample.y[rows] - (low + high) / 2)]


def sentinel_rows(sample: Sample, wild: Array, error_bars: Array | None) -> Array:
    """Those of the `wild` rows that no curve should follow. `error_bars` are theirs."""
    far = np.isin(wild, far_values(sample.y))
    if error_bars is not None:
        far &= np.abs(sample.y[wild] - centre_and_sd(sample.y)[0]) > WIDE * error_bars
    return wild[far]


def robust_weights(sample: Sample, smoother: Smoother) -> Array:
    """Each row's factor, from 0 for an outlier to 1."""
    weights = first = np.ones(len(sample.y))
    first[wild_rows(sample)] = 0  # Or they would make outliers of every row in their windows.
    for _ in range(ITERATIONS):
        fit = smoother.at_rows(sample.reweighted(weights), variance=False)
        size = _relative(sample, sample.y - fit.value)
        weights = np.where(size > 0.999, 0, np.where(size > 0.001, (1 - size**2) ** 2, 1))
        weights = np.where(np.isnan(size), first, weights)
    return weights


def unpredictable_rows(sample: Sample, smoother: Smoother) -> Array:
    """Rows that lie far from a robust fit of the others."""
    left_out = smoother.errors(sample.reweighted(robust_weights(sample, smoother)))[1]
    return np.flatnonzero(_relative(sample, left_out) > 1)


def pseudo_values(sample: Sample, fitted: Array, weights: Array) -> Array:
    """The y whose plain fit has the robust fit's standard errors."""
    fitted = np.where(np.isnan(fitted), sample.sources.level, fitted)
    residuals = sample.y - fitted
    slope = np.mean((1 - 5 * _relative(sample, residuals) ** 2) * np.sqrt(weights))
    return fitted + weights * residuals / slope


def _relative(sample: Sample, residuals: Array) -> Array:
    size = np.abs(residuals) * np.sqrt(sample.weights)
    # Without a floor, the fit collapses onto the ties of rounded y, or chases rounding error.
    floor = max(_step(np.sort(sample.y)) / 2, 1e-9 * sample.sources.unit)
    return size / (CUTOFF * max(float(np.nanmedian(size)), floor))


def _step(ordered: Array) -> float:
    """The least gap between values, if most of them are ties."""
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 0]
    return float(gaps.min()) if 0 < len(gaps) < len(ordered) / 2 else 0.0
