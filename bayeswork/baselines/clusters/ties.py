"""Rounded and repeated values, on which a narrow Gaussian would earn any likelihood it likes."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import Mixture
from bayeswork.baselines.rounding import rounding_step

_FAR = 3  # In standard deviations, beyond the usual distance of a row from its component.


@dataclass(frozen=True)
class Ties:
    """`widths` has the interval that each value stands for, and `steps` each column's grid.

    A value is `heaped` where many rows share it amid finer values, as when some were guessed.
    """

    steps: Array
    widths: Array
    heaped: Array


def find_ties(points: Array) -> Ties:
    steps = np.array([rounding_step(column) for column in points.T])
    widths, heaped = zip(*map(_column_ties, points.T, steps), strict=True)
    return Ties(steps, np.column_stack(widths), np.column_stack(heaped))


def _column_ties(column: Array, step: float) -> tuple[Array, Array]:
    values, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    gaps = np.diff(values, prepend=-np.inf, append=np.inf)
    widths = np.maximum(step, np.where(counts > 1, np.minimum(gaps[:-1], gaps[1:]), 0))
    padded = np.pad(counts, 1)
    beside = np.maximum(padded[:-2], padded[2:])
    heaped, wide_gap = np.zeros(len(values), bool), column.std() / 4
    for index in np.flatnonzero(counts > 1.5 * beside + 3 * np.sqrt(beside)).tolist():
        reach = _reach(values, counts, index, wide_gap)
        # Otherwise it stands apart or tops a sharp peak, and may well be a cluster.
        if reach > 3.5 * widths[index]:
            widths[index], heaped[index] = reach, True
    return widths[places], heaped[places]


def _reach(values: Array, counts: Array, index: int, wide_gap: float) -> float:
    """How far from a value twice as many other rows lie, short of a gap to another cluster."""
    wanted = int(min(2 * counts[index], 0.75 * (counts.sum() - counts[index]))) + 1
    near = np.r_[max(0, index - wanted) : index, index + 1 : min(len(values), index + wanted + 1)]
    distances = np.abs(values[near] - values[index])
    order = distances.argsort()
    distances = distances[order]
    gap_follows = np.diff(distances, append=np.inf) > np.maximum(1.45 * distances, wide_gap)
    return float(distances[np.argmax(gap_follows | (counts[near][order].cumsum() >= wanted))])


def beyond_fit(points: Array, heaped: Array, fit: Mixture) -> Array:
    """Which rows on heaps lie far from every component, even without their heaped values."""
    far = np.zeros(len(points), bool)
    patterns = heaped @ 2 ** np.arange(heaped.shape[1])
    for pattern in np.unique(patterns[heaped.any(axis=1) & ~heaped.all(axis=1)]):
        rows = np.flatnonzero(patterns == pattern)
        others = np.flatnonzero(~heaped[rows[0]])
        roots = np.linalg.cholesky(fit.covariances[:, others][..., others])
        offsets = np.linalg.solve(roots, points[rows][:, others].T - fit.means[:, others, None])
        far[rows] = np.linalg.norm(offsets, axis=1).min(axis=0) > np.sqrt(len(others)) + _FAR
    return far


def plain_rows(points: Array, steps: Array, on_heaps: Array) -> Array:
    """The rows that may testify to the number of clusters: no heaps, and no mere copies."""
    rows = np.flatnonzero(~on_heaps)
    if len(rows) < len(points) / 4:
        rows = np.arange(len(points))
    distinct, first, copies = np.unique(points[rows], axis=0, return_index=True, return_counts=True)
    copies //= np.gcd.reduce(copies)
    by_chance = 1 + 2 * _rows_in_next_cells(distinct, copies, steps)
    return np.repeat(rows[first], np.minimum(copies, by_chance))


def _rows_in_next_cells(points: Array, copies: Array, steps: Array) -> Array:
    """On a grid, equal rows are to be expected only as far as the neighbouring cells are full."""
    total = np.zeros_like(copies)
    if not steps.all():
        return total
    strides = np.random.default_rng(0).integers(2**62, size=len(steps))  # A cell's key is a hash.
    keys = np.rint((points - np.median(points, axis=0)) / steps + 0.25).astype(int) @ strides
    order = keys.argsort()
    for stride in (*strides, *-strides):
        found = order[np.searchsorted(keys[order], keys + stride) % len(keys)]
        total += copies[found] * (keys[found] == keys + stride)
    return total
