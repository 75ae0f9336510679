"""Gaussian kernel means by the fast Gauss transform, with its series summed to rounding error.

In bandwidths from the centre of a cell of queries, a query at s gives a point at t the weight
exp(-t²/2) exp(st) exp(-s²/2). The series of exp(st) lets the whole cell share one pass over the
points, and the last factor is common to them all.
"""

import math

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import vector_loop
from bayeswork.baselines.smoothing.sample import Points, Sources
from bayeswork.baselines.smoothing.windows import bounds, kth_distance

FARTHEST = 8.0  # With no point within this many bandwidths, there is no estimate.
REACH = 9.0  # Beyond this, a weight is below the rounding error of the nearest point's.
TERMS = 40
CHUNK = 256
FEW_QUERIES = 6  # A series costs more than this many plain sums.


def gaussian_fits(
    sources: Sources, at: Array, bandwidth: float, *, variance: bool, omit: bool
) -> Array:
    """Rows of value, influence and variance. With `omit`, the points at a query are left out."""
    fits = np.full((3, len(at)), np.nan)
    if len(sources.x) > omit:
        nearest = kth_distance(sources.x, at, 1 + omit) / bandwidth
        reach = bandwidth * np.hypot(np.minimum(nearest, FARTHEST), REACH)
        points, scratch = sources.points, (np.empty((3, TERMS)), np.empty((4, CHUNK)))
        window = bounds(sources.x, at, reach)
        _transform(points, at, 1 / bandwidth, nearest, window, variance, omit, scratch, fits)
    return fits


@vector_loop
def _transform(
    points: Points,
    at: Array,
    scale: float,
    nearest: Array,
    window: Array,
    variance: bool,
    omit: bool,
    scratch: tuple[Array, Array],
    fits: Array,
) -> None:
    x, weight, weighted_y, noise = points
    series, chunk = scratch
    t, w, wy, squared = chunk[0], chunk[1], chunk[2], chunk[3]
    first = 0
    while first < len(at):
        if nearest[first] > FARTHEST:
            first += 1
            continue
        # Far from the data the series cancels more, so cells are narrower there.
        width, stop = 2 / nearest[first] if nearest[first] > 1 else 2.0, first + 1
        while not omit and stop < len(at) and (at[stop] - at[first]) * scale <= width:
            if nearest[stop] > FARTHEST:
                break
            stop += 1
        stop, terms = (stop, TERMS) if stop - first > FEW_QUERIES else (first + 1, 1)
        centre = at[first] + (at[stop - 1] - at[first]) / 2
        for j in range(terms):
            series[0, j] = series[1, j] = series[2, j] = 0.0
        end = window[2, stop - 1]
        for start in range(window[0, first], end, CHUNK):
            size = CHUNK if start + CHUNK < end else end - start
            for p in range(size):
                t[p] = (x[start + p] - centre) * scale
                kernel = 0.0 if omit and t[p] == 0 else math.exp(-t[p] * t[p] / 2)
                w[p], wy[p] = kernel * weight[start + p], kernel * weighted_y[start + p]
                squared[p] = kernel * kernel * noise[start + p]
            for kind in range(3 if variance else 2):
                values = chunk[kind + 1]
                for j in range(terms):
                    total = 0.0
                    for p in range(size):
                        total += values[p]
                        values[p] *= t[p]
                    series[kind, j] += total
        factorial = 1.0
        for j in range(1, terms):
            factorial *= j
            for kind in range(3):
                series[kind, j] /= factorial
        for i in range(first, stop):
            s = (at[i] - centre) * scale
            mass = total = spread = 0.0
            for j in range(terms - 1, -1, -1):
                mass = mass * s + series[0, j]
                total = total * s + series[1, j]
                spread = spread * 2 * s + series[2, j]
            fits[0, i], fits[1, i] = total / mass, math.exp(s * s / 2) / mass
            fits[2, i] = spread / (mass * mass)
        first = stop
