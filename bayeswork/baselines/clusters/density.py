"""The Gaussian kernel density estimate, and its maxima."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import as_matrices, quadratic_features

LEAST_CLIMBERS = 3  # A maximum that fewer rows climb to is left out.
_LEAST_WIDTH = 0.75  # In steps of a column's grid. A narrower kernel shows a peak on each value.
_EXACT_ROWS = 1500
_PAIRS_A_STEP = 10_000_000
_MOST_POLISHED = 50
_PROMINENT = 3.5  # In standard errors. The ripples of a large flat cloud reach about 3.

# Lengths from here on are in kernel widths.
_CELL = 0.25
_STRIDE = 0.25
_SAME_PEAK = 0.05


@dataclass(frozen=True)
class Peaks:
    """Highest first. `rows` climb to each: a count on small tables, an estimate on large ones."""

    locations: Array
    densities: Array
    rows: Array


@dataclass(frozen=True)
class KernelDensity:
    """`kernel` is a covariance: the points' own times `factor` squared, unless it was `widened`."""

    points: Array
    kernel: Array
    factor: float
    widened: bool = False

    @classmethod
    def of(cls, points: Array, steps: Array, factor: float | None = None) -> Self:
        """Scott's rule by default, and never so narrow that the grids of `steps` show."""
        rows, size = points.shape
        factor = factor or rows ** (-1 / (size + 4))
        root = factor * np.linalg.qr(points - points.mean(axis=0), mode="r").T / np.sqrt(rows - 1)
        axes, needs, _ = np.linalg.svd(np.linalg.solve(root, np.diag(_LEAST_WIDTH * steps)))
        root = root @ axes * np.maximum(needs, 1)
        return cls(points, root @ root.T, factor, widened=bool(needs[0] > 1))

    def marginal(self, columns: list[int]) -> Self:
        return type(self)(
            self.points[:, columns], self.kernel[np.ix_(columns, columns)], self.factor
        )

    def sketch(self, places: Array) -> Array:
        """The density for drawing: exact on small tables, and within about 1% on large ones."""
        centres, counts = self._cells
        blocks = _kernels(self._whitened(places), centres)
        return self._height * np.concatenate([kernels @ counts for kernels in blocks])

    def peaks(self) -> Peaks:
        """Climb from all over the table on its cells, then from the peaks found on every row."""
        centres, counts = self._cells
        starts, rows = centres, counts
        if len(self.points) > _EXACT_ROWS:
            starts, rows = _gathered(self._white, 4 * _CELL)
        starts, rows, least = _affordable(starts, rows, max(150, _PAIRS_A_STEP // len(centres)))
        places, heights, rows = _merged(*_climb(starts, centres, counts, precision=1e-3), rows)
        kept = np.flatnonzero(rows >= least)[:_MOST_POLISHED]
        if not len(kept):
            return Peaks(places[kept], heights[kept], rows[kept])
        ones = np.ones(len(self.points))
        places, heights, rows = _merged(
            *_climb(places[kept], self._white, ones, precision=1e-7), rows[kept]
        )
        return Peaks(places @ self._root.T, self._height * heights, np.rint(rows).astype(int))

    def prominent(self, peaks: Peaks) -> Array:
        """Whether each peak rises clear of chance above the best pass to a higher one."""
        count = len(peaks.rows)
        one, other = np.triu_indices(count, 1)
        passes, steps = np.zeros((count, count)), np.linspace(0, 1, 17)[1:-1, None, None]
        if count > 1:
            lines = (1 - steps) * peaks.locations[one] + steps * peaks.locations[other]
            heights = self.sketch(np.concatenate(lines)).reshape(len(steps), -1)
            passes[one, other] = passes[other, one] = heights.min(axis=0)
        for via in range(count):  # A path may bend at other peaks.
            passes = np.maximum(passes, np.minimum(passes[:, via, None], passes[via]))
        # In kernels, less the row that a peak may sit on. The root of a count has a known error.
        tops = np.maximum(peaks.densities / self._height - 1, 0)
        floors = np.tril(passes, -1).max(axis=1, initial=0) / self._height
        error = np.sqrt(0.5) * max(2 ** (-len(self.kernel) / 4), 0.7)
        return (np.sqrt(tops) - np.sqrt(floors) > _PROMINENT * error) | (np.arange(count) == 0)

    @cached_property
    def _root(self) -> Array:
        return np.linalg.cholesky(self.kernel)

    @cached_property
    def _height(self) -> float:
        return float(1 / len(self.points) / np.prod(np.sqrt(2 * np.pi) * np.diag(self._root)))

    def _whitened(self, places: Array) -> Array:
        return places @ np.linalg.inv(self._root).T

    @cached_property
    def _white(self) -> Array:
        return self._whitened(self.points)

    @cached_property
    def _cells(self) -> tuple[Array, Array]:
        if len(self.points) <= _EXACT_ROWS:
            return self._white, np.ones(len(self.points))
        return _gathered(self._white, _CELL)


def _gathered(points: Array, side: float) -> tuple[Array, Array]:
    """The centre and count of the points in each occupied cell of a grid."""
    strides = np.random.default_rng(0).integers(2**62, size=points.shape[1])
    keys = np.rint(points / side).astype(int) @ strides  # A cell's key is a hash.
    _, cells, counts = np.unique(keys, return_inverse=True, return_counts=True)
    sums = np.column_stack([np.bincount(cells, column) for column in points.T])
    return sums / counts[:, None], counts.astype(float)


def _affordable(starts: Array, rows: Array, most: int) -> tuple[Array, Array, float]:
    """At most `most` starts, the rows that each stands for, and the rows that make a peak count."""
    if len(starts) <= most:
        return starts, rows, LEAST_CLIMBERS
    share = rows.sum() / most
    picks = np.diff(np.floor(rows.cumsum() / share + 0.5), prepend=0)
    return starts[picks > 0], share * picks[picks > 0], (LEAST_CLIMBERS - 0.5) * share


def _kernels(places: Array, centres: Array) -> Iterator[Array]:
    """Unit kernels as (place, centre), a block of places at a time."""
    left = np.column_stack([places, np.ones(len(places)), -np.vecdot(places, places) / 2])
    right = np.vstack([centres.T, -np.vecdot(centres, centres) / 2, np.ones(len(centres))])
    length = max(16, 100_000 // len(centres))
    for start in range(0, len(places), length):
        exponents = left[start : start + length] @ right
        yield np.exp(np.maximum(exponents, -300, out=exponents), out=exponents)


def _climb(
    starts: Array, centres: Array, counts: Array, *, precision: float
) -> tuple[Array, Array]:
    """Mean shift, hastened by short Newton steps wherever these gain height."""
    features = quadratic_features(centres)
    features *= counts
    places, safe, heights = starts.copy(), starts.copy(), np.zeros(len(starts))
    active = np.arange(len(starts))
    for _ in range(300):
        sums = np.concatenate([k @ features.T for k in _kernels(places[active], centres)])
        rose = sums[:, -1] >= heights[active] * (1 - 1e-9)
        back, active, sums = active[~rose], active[rose], sums[rose]
        places[back], heights[back] = safe[back], 0
        moments = as_matrices(sums / sums[:, -1:])
        safe[active], heights[active] = moments[:, -1, :-1], sums[:, -1]
        steps = _newton_steps(moments, places[active])
        places[active] += steps
        active = np.concatenate([back, active[np.abs(steps).max(axis=1) > precision]])
        if not len(active):
            break
    return places, heights


def _newton_steps(moments: Array, places: Array) -> Array:
    """The log density's slope is the mean shift, and its curvature the local covariance less 1."""
    means = moments[:, -1, :-1]
    spreads, axes = np.linalg.eigh(moments[:, :-1, :-1] - means[:, None] * means[..., None])
    shifts = np.vecmat(means - places, axes)
    extra = shifts / np.maximum(1 - spreads, 1e-3) - shifts
    return np.matvec(axes, shifts + np.clip(extra, -_STRIDE, _STRIDE))


def _merged(places: Array, heights: Array, rows: Array) -> tuple[Array, Array, Array]:
    """Climbers that ended together, as one each, highest first."""
    left, kept, totals = np.argsort(-heights, kind="stable"), [], []
    while len(left):
        same = np.abs(places[left] - places[left[0]]).max(axis=1) < _SAME_PEAK
        kept.append(left[0])
        totals.append(rows[left[same]].sum())
        left = left[~same]
    return places[kept], heights[kept], np.array(totals)
