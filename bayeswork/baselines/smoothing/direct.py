"""Local polynomials by a visit to each window, for small windows and ill-conditioned ones.

A long run of points is replaced by a few stand-ins, whose weights give the same sum for every
polynomial that a fit needs. So a visit costs the logarithm of the window's size, and stays exact.
"""

import numpy as np
from numpy.polynomial import chebyshev

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import vector_loop
from bayeswork.baselines.smoothing.sample import Points, Sources
from bayeswork.baselines.smoothing.sliding import POWERS
from bayeswork.baselines.smoothing.windows import MOST_SLACK, ROUNDING

LEAF = 64
LONG_WINDOW = 8 * LEAF
MOST_GAP = 0.45  # Stand-ins in an empty part of a run would cancel each other.
NODES = chebyshev.chebpts1(POWERS)
_CARDINAL = np.linalg.inv(chebyshev.chebvander(NODES, POWERS - 1))

# Where each level's runs start, each run's width (inf if it must be opened), and its stand-ins.
type Runs = tuple[Array, Array, Array]
_NO_RUNS: Runs = (np.zeros(0, np.intp), np.zeros(0), np.zeros((0, 3, POWERS)))


def direct_fits(
    sources: Sources,
    at: Array,
    radius: Array,
    bounds: Array,
    *,
    power: int,
    degree: int,
    omit: bool,
) -> Array:
    """Rows of value, influence and variance. With `omit`, the points at a query are left out."""
    sizes = bounds[2] - bounds[0]
    # Building the runs costs about as much as ten visits to every point.
    long = sizes[sizes > LONG_WINDOW].sum() > 10 * len(sources.x)
    runs = _runs(sources) if long else _NO_RUNS
    fits, room = np.empty((3, len(at))), sizes.max() + 1
    scratch = (np.empty((5, room)), np.empty((4, room)), np.empty(3))
    _visit(sources.points, runs, at, radius, bounds, power, degree, omit, scratch, fits)
    return fits


def _runs(sources: Sources) -> Runs:
    """Stand-ins for each aligned run of LEAF, 2 LEAF, 4 LEAF... points, a level at a time."""
    x, length = sources.x, LEAF
    count = len(x) // LEAF
    offsets = x[: count * LEAF].reshape(count, LEAF) - x[: count * LEAF : LEAF, None]
    masses = np.stack([mass[: count * LEAF].reshape(count, LEAF) for mass in sources.points[1:]], 1)
    gaps = np.diff(offsets).max(axis=1)
    widths, stand_ins = [], []
    while count:
        first, last = x[: count * length : length], x[length - 1 :: length][:count]
        width = last - first
        masses = _stand_ins(2 * offsets / width[:, None] - 1, masses)
        widths.append(np.where(gaps > MOST_GAP * width, np.inf, width))
        stand_ins.append(masses)
        count, length = count // 2, length * 2
        left, right = slice(0, 2 * count, 2), slice(1, 2 * count, 2)
        offsets = width[:, None] * (NODES + 1) / 2
        offsets = np.hstack([offsets[left], offsets[right] + (first[right] - first[left])[:, None]])
        masses = np.concatenate([masses[left], masses[right]], axis=2)
        gaps = np.max([gaps[left], gaps[right], first[right] - last[left]], axis=0)
    starts = np.cumsum([0, *map(len, widths[:-1])])
    return starts, np.concatenate(widths), np.concatenate(stand_ins)


def _stand_ins(places: Array, masses: Array) -> Array:
    """Masses at NODES with the same Chebyshev moments as `masses` at `places`."""
    moments = []
    before, current = places, np.ones_like(places)
    for _ in range(POWERS):
        moments.append(np.einsum("rkp,rp->rk", masses, current))
        before, current = current, 2 * places * current - before
    return np.einsum("jrk,jn->rkn", moments, _CARDINAL, order="C")


@vector_loop
def _visit(
    points: Points,
    runs: Runs,
    at: Array,
    radius: Array,
    bounds: Array,
    power: int,
    degree: int,
    omit: bool,
    scratch: tuple[Array, Array, Array],
    fits: Array,
) -> None:
    x, weight, weighted_y, noise = points
    starts, widths, stand_ins = runs
    window, basis, norms = scratch
    u, w, wy, v = window[0], window[1], window[2], window[3]
    for i in range(len(at)):
        low, middle, high = bounds[0, i], bounds[1, i], bounds[2, i]
        omitted = 1 if omit and middle < high and x[middle] == at[i] else 0
        distinct = high - low - omitted
        if distinct == 0:
            fits[0, i] = fits[1, i] = fits[2, i] = np.nan
            continue
        scale = 1 / radius[i] if radius[i] > 0 else 0.0
        u[0] = w[0] = wy[0] = v[0] = 0.0  # The query itself, which has no weight.
        size = 1
        for side in range(2):
            p, end = (middle + omitted, high) if side else (low, middle)
            while p < end:
                # The longest run from p over which the kernel changes only moderately.
                run, length, level = -1, 1, 0
                while level < len(starts) and p & ((LEAF << level) - 1) == 0:
                    stop = p + (LEAF << level)
                    if stop > end:
                        break
                    margin = radius[i] - abs(x[stop - 1 if side else p] - at[i])
                    candidate = starts[level] + p // (LEAF << level)
                    if power == 0 or widths[candidate] <= 4 * margin:
                        run, length = candidate, stop - p
                    level += 1
                if run < 0:
                    u[size] = (x[p] - at[i]) * scale
                    w[size], wy[size], v[size] = weight[p], weighted_y[p], noise[p]
                    size += 1
                else:
                    start, half = (x[p] - at[i]) * scale, (x[p + length - 1] - x[p]) * scale / 2
                    for n in range(POWERS):
                        u[size + n] = start + half * (NODES[n] + 1)
                        w[size + n], wy[size + n] = stand_ins[run, 0, n], stand_ins[run, 1, n]
                        v[size + n] = stand_ins[run, 2, n]
                    size += POWERS
                p += length
        extent = x[high - 1] - x[low]
        if extent <= ROUNDING * abs(x[low]) and extent * scale <= MOST_SLACK:
            distinct = 1
        terms = degree + 1 if degree < distinct else distinct
        fits[0, i], fits[1, i], fits[2, i] = _fit(window, size, power, terms, basis, norms)


@vector_loop
def _fit(
    window: Array, size: int, power: int, terms: int, basis: Array, norms: Array
) -> tuple[float, float, float]:
    """Least squares through polynomials that are orthogonal on the window."""
    u, w, wy, v, kernel = window[0], window[1], window[2], window[3], window[4]
    share = basis[3]
    for p in range(size):
        root = 1 - abs(u[p]) * u[p] * u[p] if power else 1.0
        kernel[p] = root * root * root
    for p in range(size):
        w[p] *= kernel[p]
        wy[p] *= kernel[p]
    for p in range(size):
        basis[0, p], share[p] = 1.0, 0.0
    value = 0.0
    for j in range(terms):
        term = basis[j]
        if j:
            for p in range(size):
                term[p] = u[p] * basis[j - 1, p]
        for step in range(2 * j):  # Twice, since the weights can span many orders of magnitude.
            earlier, overlap = basis[step % j], 0.0
            for p in range(size):
                overlap += w[p] * term[p] * earlier[p]
            overlap /= norms[step % j]
            for p in range(size):
                term[p] -= overlap * earlier[p]
        norm = amount = 0.0
        for p in range(size):
            norm += w[p] * term[p] * term[p]
            amount += wy[p] * term[p]
        norms[j], amount, part = norm, amount / norm, term[0] / norm
        value += amount * term[0]
        for p in range(size):
            wy[p] -= amount * w[p] * term[p]
            share[p] += part * term[p]
    variance = 0.0
    for p in range(size):
        variance += v[p] * (kernel[p] * share[p]) * (kernel[p] * share[p])
    return value, share[0], variance
