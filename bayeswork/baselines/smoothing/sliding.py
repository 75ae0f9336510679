"""Local polynomials from running sums, at a cost that does not depend on the window's size.

On each side of a query the kernel (1 - |u|³)^power is a polynomial in u = (x - query) / radius, so
the normal equations need only the window's sums of powers of x. These are kept about an anchor,
which moves with the queries so that the sums keep their digits. Each fit also bounds its own
rounding error, and is left as NaN if that is too large.
"""

from functools import cache
from math import comb

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import vector_loop
from bayeswork.baselines.smoothing.sample import Sources

FEW_POINTS = 24  # A window this small is quicker to visit point by point.
DRIFT = 0.25  # How far a query may be from the anchor, in radii.
MOST_MAGNIFICATION = 3e4  # Of the sums' rounding error, which is about 1e-13 of their size.
BATCH, CHUNK = 96, 256
POWERS = 23  # The squared tricube times u⁴ has degree 22.
WEIGHT, WEIGHTED_Y = 0, 1
# A fit's equations: the sums of w K u^j, then of w K u^j y, then of w K² u^j.
MATRIX, TARGET, NOISE, EQUATIONS = 0, 5, 8, 13
_BINOMIALS = np.array([[comb(n, m) for m in range(5)] for n in range(5)], float)


def sliding_fits(
    sources: Sources,
    at: Array,
    radius: Array,
    bounds: Array,
    *,
    power: int,
    degree: int,
    variance: bool,
) -> Array:
    """Rows of value, influence and variance. The value is NaN where the sums cannot give it."""
    fits = np.full((3, len(at)), np.nan)
    wide = np.flatnonzero(bounds[2] - bounds[0] > FEW_POINTS)
    if not len(wide):
        return fits
    terms, factors = _expansion(power, degree, variance)
    counts = tuple(int(terms[terms[:, 1] == kind, 2].max()) + 1 for kind in (WEIGHT, WEIGHTED_Y))
    points = (sources.x, sources.weight, sources.weighted_y)
    running, sums = np.zeros((3, 2, POWERS)), np.zeros((2, 2, POWERS, BATCH))
    scratch = (
        running,
        sums,
        np.zeros((EQUATIONS, BATCH)),
        np.zeros((5, BATCH)),
        np.empty((3, CHUNK)),
    )
    _slide(points, at, radius, bounds, wide, (terms, factors), counts, degree, scratch, fits)
    return fits


@cache
def _expansion(power: int, degree: int, variance: bool) -> tuple[Array, Array]:
    """Rows of (equation, kind of sum, power of u), and their factors left and right of a query."""
    parts = [(MATRIX, WEIGHT, power, 2 * degree), (TARGET, WEIGHTED_Y, power, degree)]
    if variance:
        parts.append((NOISE, WEIGHT, 2 * power, 2 * degree))
    terms, factors = [], []
    for first, kind, exponent, highest in parts:
        for j in range(highest + 1):
            for m in range(exponent + 1):
                terms.append((first + j, kind, j + 3 * m))
                factors.append((comb(exponent, m), (-1) ** m * comb(exponent, m)))
    return np.array(terms), np.array(factors, float)


@vector_loop
def _slide(
    points: tuple[Array, Array, Array],
    at: Array,
    radius: Array,
    bounds: Array,
    queries: Array,
    expansion: tuple[Array, Array],
    counts: tuple[int, ...],
    degree: int,
    scratch: tuple[Array, Array, Array, Array, Array],
    fits: Array,
) -> None:
    x, weight, weighted_y = points
    # `running` holds the sums from a common start up to the window's low, middle and high bounds.
    running, sums, equations, notes, chunk = scratch
    anchor, scale, last, y_mass = -np.inf, 0.0, 0, 0.0
    for n in range(len(queries)):
        i, slot = queries[n], n % BATCH
        backwards = bounds[0, i] < bounds[0, last] or bounds[2, i] < bounds[2, last]
        if backwards or abs(at[i] - anchor) > DRIFT * radius[i]:
            anchor, scale, y_mass = at[i] + 0.75 * DRIFT * radius[i], 1 / radius[i], 0.0
            for edge in range(3):
                for kind in range(2):
                    for j in range(counts[kind]):
                        running[edge, kind, j] = running[edge - 1, kind, j] if edge else 0.0
                start, stop = bounds[edge - 1 if edge else 0, i], bounds[edge, i]
                y_mass += _add(points, start, stop, anchor, scale, counts, chunk, running[edge])
        else:
            for edge in range(3):
                start, stop = bounds[edge, last], bounds[edge, i]
                if stop - start > FEW_POINTS:
                    y_mass += _add(points, start, stop, anchor, scale, counts, chunk, running[edge])
                    continue
                for p in range(start, stop):
                    t, a, b = (x[p] - anchor) * scale, weight[p], weighted_y[p]
                    y_mass += abs(b)
                    for j in range(counts[WEIGHTED_Y]):
                        running[edge, WEIGHT, j] += a
                        running[edge, WEIGHTED_Y, j] += b
                        a *= t
                        b *= t
                    for j in range(counts[WEIGHT] - counts[WEIGHTED_Y]):
                        running[edge, WEIGHT, np.uintp(counts[WEIGHTED_Y] + j)] += a
                        a *= t
        last = i
        for kind in range(2):
            for j in range(counts[kind]):
                sums[0, kind, j, slot] = running[1, kind, j] - running[0, kind, j]
                sums[1, kind, j, slot] = running[2, kind, j] - running[1, kind, j]
        notes[0, slot], notes[1, slot] = (anchor - at[i]) * scale, 1 / (scale * radius[i])
        notes[2, slot], notes[3, slot] = running[2, WEIGHT, 0], y_mass
        if slot == BATCH - 1 or n == len(queries) - 1:
            _recentre(sums, counts, notes[0], notes[1], notes[4])
            _combine(sums, expansion, equations)
            for s in range(slot + 1):
                q = queries[n - slot + s]
                fits[0, q], fits[1, q], fits[2, q] = _solve(equations, s, degree, notes)


@vector_loop
def _add(
    points: tuple[Array, Array, Array],
    start: int,
    stop: int,
    anchor: float,
    scale: float,
    counts: tuple[int, ...],
    chunk: Array,
    sums: Array,
) -> float:
    """Add many points to the sums, several at a time. Gives the sum of their |weighted y|."""
    x, weight, weighted_y = points
    t, y_mass = chunk[2], 0.0
    for first in range(start, stop, CHUNK):
        size = CHUNK if first + CHUNK < stop else stop - first
        for p in range(size):
            point = np.uintp(first + p)  # Unsigned, so that no test for a negative index is made.
            t[p] = (x[point] - anchor) * scale
            chunk[WEIGHT, p], chunk[WEIGHTED_Y, p] = weight[point], weighted_y[point]
            y_mass += abs(weighted_y[point])
        for kind in range(2):
            values = chunk[kind]
            for j in range(counts[kind]):
                total = 0.0
                for p in range(size):
                    total += values[p]
                    values[p] *= t[p]
                sums[kind, j] += total
    return y_mass


@vector_loop
def _recentre(
    sums: Array, counts: tuple[int, ...], shift: Array, stretch: Array, factor: Array
) -> None:
    """Turn sums of t^j into sums of u^j, where u = (t + shift) * stretch, for a whole batch."""
    for side in range(2):
        for kind in range(2):
            rows = sums[side, kind]
            # Each pass trades up to four more factors of t for t + shift.
            # Rows below 0 wrap around, but their binomials are zero.
            for done in range(0, counts[kind], 4):
                for j in range(counts[kind] - 1, done, -1):
                    c = _BINOMIALS[j - done if j - done < 4 else 4]
                    c1, c2, c3, c4 = c[1], c[2], c[3], c[4]
                    row, r1, r2, r3, r4 = (
                        rows[j],
                        rows[j - 1],
                        rows[j - 2],
                        rows[j - 3],
                        rows[j - 4],
                    )
                    for s in range(BATCH):
                        d = shift[s]
                        row[s] += d * (
                            c1 * r1[s] + d * (c2 * r2[s] + d * (c3 * r3[s] + d * c4 * r4[s]))
                        )
            for s in range(BATCH):
                factor[s] = 1.0
            for j in range(1, counts[kind]):
                row = rows[j]
                for s in range(BATCH):
                    factor[s] *= stretch[s]
                    row[s] *= factor[s]


@vector_loop
def _combine(sums: Array, expansion: tuple[Array, Array], equations: Array) -> None:
    terms, factors = expansion
    for row in range(EQUATIONS):
        for s in range(BATCH):
            equations[row, s] = 0.0
    for n in range(len(terms)):
        row, kind, j = terms[n, 0], terms[n, 1], terms[n, 2]
        left, right = factors[n, 0], factors[n, 1]
        for s in range(BATCH):
            equations[row, s] += left * sums[0, kind, j, s] + right * sums[1, kind, j, s]


@vector_loop
def _solve(e: Array, s: int, degree: int, notes: Array) -> tuple[float, float, float]:
    """One fit, by the LDLᵀ factors of its matrix. An unused degree has a zero inverse pivot."""
    mass, y_mass = notes[2, s], notes[3, s]
    inverse0 = 1 / e[0, s]
    l10, l20 = e[1, s] * inverse0, e[2, s] * inverse0
    inverse1 = 1 / (e[2, s] - l10 * e[1, s]) if degree > 0 else 0.0
    cross = e[3, s] - l10 * e[2, s]
    l21 = cross * inverse1
    inverse2 = 1 / (e[4, s] - l20 * e[2, s] - l21 * cross) if degree > 1 else 0.0

    # The first row of the inverse: a point's share in the fit is w K (c0 + c1 u + c2 u²).
    c2 = (l21 * l10 - l20) * inverse2
    c1 = -l10 * inverse1 - l21 * c2
    c0 = inverse0 - l10 * c1 - l20 * c2
    y0, y1, y2 = e[TARGET, s], e[TARGET + 1, s], e[TARGET + 2, s]
    value = c0 * y0 + c1 * y1 + c2 * y2
    variance = c0 * (c0 * e[NOISE, s] + 2 * c1 * e[NOISE + 1, s] + 2 * c2 * e[NOISE + 2, s])
    variance += c1 * (c1 * e[NOISE + 2, s] + 2 * c2 * e[NOISE + 3, s]) + c2 * c2 * e[NOISE + 4, s]

    curvature = (y2 - l20 * y0 - l21 * (y1 - l10 * y0)) * inverse2
    slope = (y1 - l10 * y0) * inverse1 - l21 * curvature
    gain = abs(c0) + abs(c1) + abs(c2)
    error = gain * (y_mass + mass * (abs(value) + abs(slope) + abs(curvature)))
    sound = inverse0 > 0 and inverse1 >= 0 and inverse2 >= 0
    sound &= mass * (inverse0 + inverse1 + inverse2) < MOST_MAGNIFICATION**2
    sound &= error < MOST_MAGNIFICATION * (1 + abs(value))
    sound &= variance == 0 or mass * gain * gain < MOST_MAGNIFICATION * variance
    return value if sound else np.nan, c0, variance
