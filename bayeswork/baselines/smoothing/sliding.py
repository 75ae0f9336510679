"""Local polynomials from running sums, at a cost that does not depend on the window's size.

On each side of a query the kernel (1 - |u|³)^power is a polynomial in u = (x - query) / radius, so
the normal equations need only the window's sums of powers of x. These are kept about an anchor,
which moves with the queries so that the sums keep their digits. Each fit also bounds its own
rounding error, and is left as NaN if that is too large.
"""

from functools import cache, partial
from math import comb, prod
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import vector_loop
from bayeswork.baselines.smoothing.sample import Points, Sources

FEW_POINTS = 24  # A window this small is quicker to visit point by point.
FEW_VISITS = 25_000  # So is this much work in all, and small tables then compile less.
DRIFT = 0.25  # How far a query may be from the anchor, in radii.
MOST_MAGNIFICATION = 3e4  # Of the sums' rounding error, which is about 1e-13 of their size.
BATCH, CHUNK = 96, 256
POWERS = 23  # The squared tricube times u⁴ has degree 22.
WEIGHT, WEIGHTED_Y, OWN_NOISE, KINDS = 0, 1, 2, 3  # The kinds of sum.
ALIKE, OPPOSED = 0, 1  # A window's left side plus its right, and less it.
# A fit's equations: the sums of w K u^j, then of w K u^j y, then of w K² u^j.
MATRIX, TARGET, NOISE, EQUATIONS = 0, 5, 8, 13
_BINOMIALS = np.array([[comb(n, m) for m in range(POWERS + 3)] for n in range(POWERS)], float)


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
    sizes = bounds[2] - bounds[0]
    wide = np.flatnonzero(sizes > FEW_POINTS)
    if sizes[wide].sum() <= FEW_VISITS:
        return fits
    noise = WEIGHT if sources.noise is sources.weight else OWN_NOISE
    expansion = _expansion(power, degree, noise if variance else None)
    _, kinds, powers = expansion.moments.T
    counts = tuple(int(powers[kinds == kind].max(initial=-1)) + 1 for kind in range(KINDS))
    points, scratch = sources.points, _scratch(len(powers))
    _slide(points, at, radius, bounds, wide, expansion, counts, degree, scratch, fits)
    return fits


class _Scratch(NamedTuple):
    running: Array  # Sums from a common start up to the window's low, middle and high bounds.
    sums: Array  # ALIKE and OPPOSED, of each window in a batch.
    moments: Array
    shift: Array
    stretch: Array
    masses: Array  # Of the weights and of |weighted y|, which bound the rounding error.
    equations: Array
    solved: Array
    chunk: Array


def _scratch(moments: int) -> _Scratch:
    return _Scratch(
        running=_aligned(3, KINDS, POWERS + 1),
        sums=_aligned(2, KINDS, POWERS, BATCH),
        moments=_aligned(moments, BATCH),
        shift=_aligned(BATCH),
        stretch=_aligned(POWERS, BATCH, fill=1),
        masses=_aligned(2, BATCH),
        equations=_aligned(EQUATIONS, BATCH),
        solved=_aligned(3, BATCH),
        chunk=_aligned(KINDS + 1, CHUNK),
    )


def _aligned(*shape: int, fill: float = 0) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    room = np.full(prod(shape) + 8, fill, float)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + prod(shape)].reshape(shape)


class _Expansion(NamedTuple):
    moments: Array  # Rows of (ALIKE or OPPOSED, kind of sum, power of u).
    terms: Array  # Rows of (equation, moment, factor).


@cache
def _expansion(power: int, degree: int, noise: int | None) -> _Expansion:
    """Even powers of |u|³ take the two sides of a query alike, and odd ones with opposed signs."""
    parts = [(MATRIX, WEIGHT, power, 2 * degree), (TARGET, WEIGHTED_Y, power, degree)]
    if noise is not None:
        parts.append((NOISE, noise, 2 * power, 2 * degree))
    moments: dict[tuple[int, int, int], int] = {}
    terms = []
    for first, kind, exponent, highest in parts:
        for j in range(highest + 1):
            for m in range(exponent + 1):
                moment = moments.setdefault((m % 2, kind, j + 3 * m), len(moments))
                terms.append((first + j, moment, comb(exponent, m)))
    return _Expansion(np.array(list(moments)), np.array(terms))


@vector_loop
def _slide(
    points: Points,
    at: Array,
    radius: Array,
    bounds: Array,
    queries: Array,
    expansion: _Expansion,
    counts: tuple[int, ...],
    degree: int,
    scratch: _Scratch,
    fits: Array,
) -> None:
    x, weight, weighted_y, noise = points
    running, sums, moments, shift, stretch, masses, equations, solved, chunk = scratch
    anchor, scale, last, y_mass = -np.inf, 0.0, 0, 0.0
    for n in range(len(queries)):
        i, slot = queries[n], n % BATCH
        backwards = bounds[0, i] < bounds[0, last] or bounds[2, i] < bounds[2, last]
        if backwards or abs(at[i] - anchor) > DRIFT * radius[i]:
            anchor, scale, y_mass = at[i] + 0.75 * DRIFT * radius[i], 1 / radius[i], 0.0
            for edge in range(3):
                for kind in range(KINDS):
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
                    a = noise[p]
                    for j in range(counts[OWN_NOISE]):
                        running[edge, OWN_NOISE, j] += a
                        a *= t
        last = i
        for kind in range(KINDS):
            for j in range(counts[kind]):
                left = running[1, kind, j] - running[0, kind, j]
                right = running[2, kind, j] - running[1, kind, j]
                sums[ALIKE, kind, j, slot], sums[OPPOSED, kind, j, slot] = (
                    left + right,
                    left - right,
                )
        shift[slot], stretch[1, slot] = (anchor - at[i]) * scale, 1 / (scale * radius[i])
        masses[0, slot], masses[1, slot] = running[2, WEIGHT, 0], y_mass
        if slot == BATCH - 1 or n == len(queries) - 1:
            _recentre(sums, expansion.moments, shift, moments)
            _combine(moments, expansion, stretch, equations)
            for s in range(BATCH):  # In their own loop, several are solved at once.
                solved[0, s], solved[1, s], solved[2, s] = _solve(equations, s, degree, masses)
            for s in range(slot + 1):
                q = queries[n - slot + s]
                fits[0, q], fits[1, q], fits[2, q] = solved[0, s], solved[1, s], solved[2, s]


@vector_loop
def _add(
    points: Points,
    start: int,
    stop: int,
    anchor: float,
    scale: float,
    counts: tuple[int, ...],
    chunk: Array,
    sums: Array,
) -> float:
    """Add many points to the sums, several at a time. Gives the sum of their |weighted y|."""
    x, weight, weighted_y, noise = points
    t, y_mass = chunk[KINDS], 0.0
    for first in range(start, stop, CHUNK):
        size = CHUNK if first + CHUNK < stop else stop - first
        for p in range(size):
            point = np.uintp(first + p)  # Unsigned, so that no test for a negative index is made.
            t[p] = (x[point] - anchor) * scale
            chunk[WEIGHT, p], chunk[WEIGHTED_Y, p] = weight[point], weighted_y[point]
            chunk[OWN_NOISE, p] = noise[point]
            y_mass += abs(weighted_y[point])
        for kind in range(KINDS):
            values = chunk[kind]
            for j in range(0, counts[kind], 3):  # `sums` has room for a last pass that overshoots.
                total0 = total1 = total2 = 0.0
                for p in range(size):
                    value, square = values[p], t[p] * t[p]
                    total0 += value
                    total1 += value * t[p]
                    total2 += value * square
                    values[p] = value * square * t[p]
                sums[kind, j] += total0
                sums[kind, j + 1] += total1
                sums[kind, j + 2] += total2
    return y_mass


@vector_loop
def _recentre(sums: Array, wanted: Array, shift: Array, moments: Array) -> None:
    """From a batch's sums of t^j to the `wanted` sums of (t + shift)^n, by Horner's rule."""
    for m in range(len(wanted)):
        rows, n, moment = sums[wanted[m, 0], wanted[m, 1]], wanted[m, 2], moments[m]
        for s in range(BATCH):
            moment[s] = 0.0
        # Four terms a pass. Rows below 0 wrap around, but their binomials are zero.
        for j in range(n % 4, n + 1, 4):
            c = _BINOMIALS[n]
            c0, c1, c2, c3 = c[j], c[j - 1], c[j - 2], c[j - 3]
            r0, r1, r2, r3 = rows[j], rows[j - 1], rows[j - 2], rows[j - 3]
            for s in range(BATCH):
                d = shift[s]
                inner = c2 * r2[s] + d * (c3 * r3[s] + d * moment[s])
                moment[s] = c0 * r0[s] + d * (c1 * r1[s] + d * inner)


@vector_loop
def _combine(moments: Array, expansion: _Expansion, stretch: Array, equations: Array) -> None:
    """The equations of a batch, given stretch[1] = u / (t + shift). Row j becomes its power j."""
    wanted, terms = expansion
    for j in range(2, POWERS):
        for s in range(BATCH):
            stretch[j, s] = stretch[j - 1, s] * stretch[1, s]
    for row in range(EQUATIONS):
        for s in range(BATCH):
            equations[row, s] = 0.0
    for n in range(len(terms)):
        equation, moment, factor = equations[terms[n, 0]], moments[terms[n, 1]], float(terms[n, 2])
        stretched = stretch[wanted[terms[n, 1], 2]]
        for s in range(BATCH):
            equation[s] += factor * stretched[s] * moment[s]


@partial(vector_loop, forceinline=True)
def _solve(e: Array, s: int, degree: int, masses: Array) -> tuple[float, float, float]:
    """One fit, by the LDLᵀ factors of its matrix. An unused degree has a zero inverse pivot."""
    mass, y_mass = masses[0, s], masses[1, s]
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
