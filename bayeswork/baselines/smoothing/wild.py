"""Rows that lie far outside the rest of y: which stand alone, and which of those are mistakes."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.far_values import WIDE, centre_and_sd, far_values
from bayeswork.baselines.smoothing.sample import ENOUGH_FOR_A_SCALE, Sample

FENCE = 4  # In ranges of the middle 80% of y.
_REACH = 3  # The neighbours on each side of a row.


def wild_rows(sample: Sample) -> Array:
    """Rows far outside the rest of y, and not on a peak that most of their neighbours share."""
    return _wild(sample, rare=False)[0]


def lone_rows(sample: Sample) -> Array:
    """The wild rows beside which y is ordinary. A real peak, however narrow, has a flank."""
    rows, flanked = _wild(sample, rare=True)
    return rows[~flanked]


def mistakes(sample: Sample, lone: Array, error_bars: Array | None) -> Array:
    """Those of the `lone` rows that no curve should follow. `error_bars` are theirs."""
    far = np.isin(lone, far_values(sample.y))
    if error_bars is not None:
        far &= np.abs(sample.y[lone] - centre_and_sd(sample.y)[0]) > WIDE * error_bars
    return lone[far]


def tie_step(ordered: Array, *, rare: bool = False) -> float:
    """The step to which values were rounded: the least gap between repeated ones, if most are ties.

    Outliers must not set their own scale. So the outermost few rows have no say, unless they
    may be `rare` events.
    """
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeats) < len(ordered) / 2 - 1:
        return 0.0
    trim = 0 if rare else max(len(ordered) // 40, min(len(ordered) // 10, 3))
    gaps = np.diff(repeats[(repeats >= ordered[trim]) & (repeats <= ordered[-1 - trim])])
    return float(gaps[gaps > 0].min()) if gaps.any() else 0.0


def _wild(sample: Sample, *, rare: bool) -> tuple[Array, Array]:
    """The wild rows, and whether a next neighbour of each goes some way towards it."""
    some = np.sort(sample.y[:: 1 + len(sample.y) // (50 * ENOUGH_FOR_A_SCALE)])
    trim = max(1, len(some) // 10)
    low, high = some[trim], some[-1 - trim]
    fence = FENCE * max(high - low, tie_step(some, rare=rare))
    rows = np.flatnonzero((sample.y < low - fence) | (sample.y > high + fence))
    # A few rows can lie close together by chance, but are seldom equal.
    if len(sample.y) < (5 if low == high else 2 * _REACH + 1) or not len(rows):
        return rows[:0], np.zeros(0, bool)
    means = sample.merged(sample.y) / sample.merged(np.ones(len(sample.y)))
    places = sample.distinct.searchsorted(sample.x[rows])[:, None] + np.arange(2 * _REACH + 1)
    around = np.pad(means, _REACH, mode="reflect")[places]
    level = np.median(around, axis=1)
    height = sample.y[rows] - level
    wild = np.abs(height) > 0.9 * np.abs(sample.y[rows] - (low + high) / 2)
    flanks = np.sign(height) * (around[:, [_REACH - 1, _REACH + 1]].T - level)
    return rows[wild], (flanks.max(axis=0) > fence / 2)[wild]
