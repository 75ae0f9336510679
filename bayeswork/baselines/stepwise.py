"""Which rows of a regression with correlated errors are outliers, by stepwise selection.

To set a row aside is to sweep the precision matrix on it (Goodnight 1979). That gives every other
row's miss given the good rows alone, so an outlier's neighbours are cleared as soon as it is found.
"""

from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array

_NEEDED = 1e-9  # A row with less of its precision left is alone in fixing a coefficient.
_NEIGHBOURS, _TIED = 4, 0.2  # How many, and their least partial correlation.
_AHEAD = 48  # So many rows are swept together, which reads the earlier steps once for all.


class Verdicts(NamedTuple):
    """A set of `outliers`, with its log probability, but for the matrix's determinant.

    `as_outlier` and `as_good` hold the gain of the best set nearby in which each row is such. A
    row's miss and width are those of its prediction from the other good rows.
    """

    score: float
    outliers: Array
    as_outlier: Array
    as_good: Array
    misses: Array
    widths: Array


def stepwise(
    precision: Array, slopes: Array, misses: Array, reach: Array, start: Array
) -> Verdicts:
    """From the outliers in `start`, change one row at a time for as long as that gains.

    The coefficients, which have these `slopes`, are integrated out. Meanwhile an outlier's density
    is that of a Gaussian as wide as its `reach`, one sd out, and every count of them is equally
    likely.
    """
    sweep = _Sweep(precision, slopes, misses, reach)
    score = sweep.first_score
    for place, row in enumerate(queue := np.flatnonzero(start)):
        if np.isfinite(gain := sweep.gains(row)):
            score += gain
            sweep.flip(queue[place:])
    for _ in range(2 * len(misses)):
        gains = sweep.gains()
        if 2 * sweep.count + 2 >= len(misses):  # Most rows are good.
            gains[sweep.pivots > 0] = -np.inf
        if gains.max() < 1e-3 and 2 * sweep.count < len(misses):
            break
        score += gains.max()
        sweep.flip(np.argsort(-gains))
    out, pivots = sweep.pivots < -_NEEDED, np.maximum(np.abs(sweep.pivots), _NEEDED)
    gains, swaps = sweep.gains(), sweep.swaps(np.flatnonzero(out))
    left = sweep.unit * np.where(out, sweep.scores, sweep.scores / pivots)
    if out.any():  # Those that were found show how wide outliers are, and they may have any tail.
        scales = np.maximum(reach[out], np.median(np.abs(left[out])))
        cauchy = -np.log(np.pi * scales * (1 + (left[out] / scales) ** 2))
        score += np.sum(cauchy + np.log(2 * np.pi * np.e * reach[out] ** 2) / 2)
    gains[out] = np.maximum(gains[out], swaps.max(axis=1))
    gains[~out] = np.maximum(gains, swaps.max(axis=0, initial=-np.inf))[~out]
    return Verdicts(
        score,
        out,
        np.where(out, 0, gains),
        np.where(out, gains, 0),
        left,
        sweep.unit * np.where(out, pivots, 1 / pivots) ** 0.5,
    )


def with_neighbours(precision: Array, outliers: Array) -> Array:
    """A run of outliers can pass for good rows between bad ones. From this start, it cannot."""
    unit, start = precision.diagonal() ** -0.5, outliers.copy()
    for row in np.flatnonzero(outliers):
        ties = np.abs(precision[row]) * unit * unit[row]
        nearest = np.argsort(-ties)[: 1 + _NEIGHBOURS]
        start[nearest[ties[nearest] > _TIED]] = True
    return start


class _Sweep:
    """The swept matrix is the first one less a rank for each step. Outliers' pivots are below 0."""

    def __init__(self, precision: Array, slopes: Array, misses: Array, reach: Array) -> None:
        self.unit, self._precision = precision.diagonal() ** -0.5, precision
        self._costs = np.log(reach / self.unit) + 0.5
        pulled = precision @ slopes
        sizes = np.sqrt(np.vecdot(slopes.T, pulled.T)) + 1e-300
        values, vectors = np.linalg.eigh(slopes.T @ pulled / sizes / sizes[:, None])
        firm = values > 1e-12
        fitted = (pulled / sizes) @ (vectors[:, firm] / np.sqrt(values[firm]))
        self._steps, self._divisors = (fitted * self.unit[:, None]).T, [1.0] * fitted.shape[1]
        self.pivots = np.maximum(1 - np.vecdot(self._steps.T, self._steps.T), 0)
        self.scores = self.unit * (precision @ misses - fitted @ (misses @ fitted))
        volume = np.log(values[firm]).sum() / 2 + np.log(sizes).sum()
        self.first_score, self.count = -self.scores @ (misses / self.unit) / 2 - volume, 0
        self._ahead, self._taken_ahead = dict[int, Array](), 0

    def gains(self, rows: Array | np.integer | slice = slice(None)) -> Array:
        """Of changing each of these rows."""
        return self._gains(self.pivots[rows], self.scores[rows], self._costs[rows], self.count)

    def flip(self, queue: Array) -> None:
        """Change the first of these rows. The others are the likeliest to come next."""
        if (row := queue[0]) not in self._ahead:
            self._ahead = dict(zip(queue, self._rows(queue[:_AHEAD]), strict=False))
            self._taken_ahead = len(self._divisors)
        pivot, step = self.pivots[row], self._ahead[row] - self._swept(row, self._taken_ahead)
        step[row] = pivot - np.sign(pivot)
        self.scores = self.scores - step * self.scores[row] / pivot
        self.pivots = self.pivots - step**2 / pivot
        self.pivots[row] = -1 / pivot
        if len(self._steps) == (taken := len(self._divisors)):
            self._steps = np.pad(self._steps, [(0, taken + 1), (0, 0)])
        self._steps[taken] = step
        self._divisors.append(pivot)
        self.count += int(np.sign(pivot))

    def swaps(self, outliers: Array) -> Array:
        """The gain of blaming each good row in place of each of these, as (outlier, row)."""
        shared = self._rows(outliers)
        ratios = shared / self.pivots[outliers, None]
        pivots, scores = self.pivots - ratios * shared, ratios * self.scores[outliers, None]
        then = self._gains(pivots, self.scores - scores, self._costs, max(self.count - 1, 0))
        return np.where(self.pivots < 0, -np.inf, self.gains(outliers)[:, None] + then)

    def _rows(self, rows: Array) -> Array:
        """Of the swept matrix, but for its diagonal."""
        return self._precision[rows] * self.unit * self.unit[rows, None] - self._swept(rows, 0)

    def _swept(self, rows: Array, first: int) -> Array:
        """What the steps from this one on have taken from those rows."""
        steps = self._steps[first : len(self._divisors)]
        return (steps[:, rows].T / self._divisors[first:]) @ steps

    @np.errstate(all="ignore")
    def _gains(self, pivots: Array, scores: Array, costs: Array, count: int) -> Array:
        size = len(self.unit)
        more, fewer = np.log(np.divide([count + 1, size - count + 1], [size - count, count]))
        priors = np.where(pivots > 0, more, fewer)
        fits = (scores**2 / pivots - np.log(np.abs(pivots))) / 2 - np.sign(pivots) * costs
        return np.where(np.abs(pivots) > _NEEDED, fits + priors, -np.inf)
