"""Noise that neighbouring rows share, and what it does to a smoother's errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.sample import Sample

# A tapered window averages correlated noise like a flat one with this many times its rows.
_TAPER = 1.15
_NEAR_ROWS = 10


@dataclass(frozen=True, eq=False)
class CorrelatedNoise:
    """Candidates for the noise of `sample`, each with its probability in `chances`.

    Two rows of weight 1 that are d apart have the covariance `shared` exp(-d / `lengths`), and
    each has the variance `white` besides.
    """

    sample: Sample
    chances: Array
    white: Array
    shared: Array
    lengths: Array

    @property
    def sd(self) -> float:
        return float(np.sqrt(self.chances @ (self.white + self.shared)))

    @property
    def length(self) -> float:
        return float(np.exp(self.chances @ np.log(self.lengths)))

    @property
    def between_neighbours(self) -> float:
        """The mean correlation of a row with the next."""
        gaps = np.diff(self.sample.x)[:: 1 + len(self.sample.x) // 2000]
        decays = np.exp(-gaps / self.lengths[:, None]).mean(axis=1)
        return float(self.chances @ (decays * self.shared / (self.white + self.shared)))

    def effective_variance(self, at: Array, variance: Array) -> Array:
        """The variance that independent noise would need, to give a smoother its true errors.

        `variance` is the smoother's at each of `at`, for independent noise of variance 1. It tells
        how many rows are averaged there, and their x tell how much they share.
        """
        places = self.sample.x.searchsorted(at)
        rows = self._rows_averaged(places, variance)
        total = np.full(len(at), self.chances @ self.white)
        for length, sums in self._running_sums.items():
            shared = self.chances @ (self.shared * (self.lengths == length))
            total += shared * _inflation(_mean_around(sums, places, rows), rows)
        return total

    def band_width(self, level: float, variance: Array) -> float:
        """The half-width in standard errors of a band that holds `level`, over all the candidates.

        `variance` is the smoother's at each row.
        """
        places = np.arange(0, len(variance), 1 + len(variance) // 2000)
        rows = np.median(self._rows_averaged(places, variance[places]))
        each = self.white + self.shared * _inflation(self._mean_sums, rows)
        sds, edges = np.sqrt(each / (self.chances @ each))[:, None], np.linspace(0, 8, 801)
        heights = np.exp(-(((edges[:-1] + edges[1:]) / 2 / sds) ** 2) / 2) / sds
        held = np.cumsum(self.chances @ heights) * edges[1] * np.sqrt(2 / np.pi)
        return float(np.interp(level, held, edges[1:]))

    def optimism(self, leverage: float) -> float:
        """How far the mean squared leave-one-out error falls short, at this mean leverage.

        It is twice the covariance of a row's noise with the mean of the others in its window.
        """
        others, sums = max(1 / leverage - 1, 1), self._mean_sums
        within = (sums - 1) * (1 - _decay(sums) ** (others / 2))
        return float(2 * self.chances @ (self.shared * within) / others)

    def _rows_averaged(self, places: Array, variance: Array) -> Array:
        weight = _mean_around(_running(self.sample.weights), places, 2 * _NEAR_ROWS)
        return np.clip(np.nan_to_num(_TAPER / (variance * weight)), 1, len(self.sample.x))

    @cached_property
    def _running_sums(self) -> dict[float, Array]:
        """By length, the running total of each row's correlations with all the rows."""
        x, found = self.sample.x - self.sample.x[0], {}
        for length in np.unique(self.lengths).tolist():
            t = x / length
            before = np.exp(np.logaddexp.accumulate(t) - t)
            after = np.exp(np.logaddexp.accumulate(-t[::-1])[::-1] + t)
            found[length] = _running(before + after - 1)
        return found

    @cached_property
    def _mean_sums(self) -> Array:
        totals = [self._running_sums[length][-1] for length in self.lengths.tolist()]
        return np.array(totals) / len(self.sample.x)


def _running(values: Array) -> Array:
    return np.append(0, values.cumsum())


def _mean_around(running: Array, places: Array, rows: Array | int) -> Array:
    """The mean of about `rows` values around each place, from their running total."""
    count = np.minimum(np.ceil(rows).astype(int), len(running) - 1)
    first = np.clip(places - count // 2, 0, len(running) - 1 - count)
    return (running[first + count] - running[first]) / count


def _decay(sums: Array) -> Array:
    """The correlation of neighbours on an even grid, if a row's correlations add up to `sums`."""
    return np.maximum(sums - 1, 0) / (sums + 1)


def _inflation(sums: Array, rows: Array) -> Array:
    """The variance of the mean of `rows` neighbours on such a grid, over that if independent."""
    decay = _decay(sums)
    return sums - 2 * decay * (1 - decay**rows) / (rows * (1 - decay) ** 2)
