"""Local polynomials from running sums, at a cost that does not depend on the window's size.

On each side of a query the kernel (1 - |u|³)^power is a polynomial in u = (x - query) / radius, so
the normal equations need only the window's sums of powers of x. These are kept about an anchor,
which moves with the queries so that the sums keep their digits. Each fit also bounds its own
rounding error, and is left as NaN if that is too large.

Where a window holds very many rows, it barely moves from one query to the next. A batch of queries
then shares the sums of its middle one, through their Taylor series in the window's place and width.
What the series leaves out is bounded too, and counts as rounding error.
"""

from functools import cache, partial
from math import comb, prod
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import vector_loop
from bayeswork.baselines.smoothing.sample import Points, Smoothed, Sources
from bayeswork.baselines.smoothing.windows import bounds, slack

BOX, TRICUBE = 0, 3  # Powers of 1 - |u|³.
FEW_POINTS = 24  # A window this small is quicker to visit point by point.
FEW_VISITS = 25_000  # So is this much work in all, and small tables then compile less.
DRIFT = 0.25  # How far a query may be from the anchor, in radii.
SUM_ERROR = 1e-13  # The sums' rounding error, as a share of their size.
MOST_MAGNIFICATION = 3e4  # Of that error.
BATCH, CHUNK = 96, 256
POWERS = 23  # The squared tricube times u⁴ has degree 22.
WEIGHT, WEIGHTED_Y, OWN_NOISE, KINDS = 0, 1, 2, 3  # The kinds of sum.
ALIKE, OPPOSED = 0, 1  # A window's left side plus its right, and less it.
# A fit's equations: the sums of w K u^j, then of w K u^j y, then of w K² u^j. Last come the sums of
# w and of |w y|, which bound the rounding error of the others.
MATRIX, TARGET, NOISE, MASS, Y_MASS, EQUATIONS = 0, 5, 8, 13, 14, 15
ORDER, TERMS = 4, 15  # Of the Taylor series.
MOST_MOVE = 1e-3  # Of a window's ends within a batch that shares a series, in radii.
# If u moves by d, the series of a point's term is out by at most REMAINDER d⁵. If the point passes
# the query or an end of the window, where the tricube changes its formula, add KINK d³.
REMAINDER, KINK = 700, 28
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
    fits = np.full((len(at), 3), np.nan)
    sizes = bounds[2] - bounds[0]
    wide = np.flatnonzero(sizes > FEW_POINTS)
    if sizes[wide].sum() > FEW_VISITS:
        expansion = _expansion(power, degree, _noise_kind(sources) if variance else None, 0)
        _slide(sources.points, at, radius, bounds, wide, expansion, _scratch(expansion), fits)
    return fits.T


def fill_by_series(
    fits: Smoothed, sources: Sources, at: Array, radius: Array, *, degree: int, variance: bool
) -> None:
    """Fill in the tricube's fits for each batch of queries over which the window barely moves."""
    firsts = np.arange(0, len(at), BATCH)
    lasts = np.minimum(firsts + BATCH, len(at)) - 1
    middles, ends = (firsts + lasts) // 2, np.array([firsts, lasts])
    # Both ends of a window move only forwards, so the first and last of a batch move farthest.
    moves = (np.abs(at[ends] - at[middles]) + np.abs(radius[ends] - radius[middles])).max(axis=0)
    still = moves < MOST_MOVE * radius[middles]
    if still.sum() <= BATCH:
        return
    centres, radii = at[middles[still]], radius[middles[still]]
    window = bounds(sources.x, centres, radii - slack(centres, radii))
    expansion = _expansion(TRICUBE, degree, _noise_kind(sources) if variance else None, ORDER)
    scratch, every = _scratch(expansion), np.arange(len(centres))
    series = np.empty((len(centres), TERMS * EQUATIONS))
    _slide(sources.points, centres, radii, window, every, expansion, scratch, series)
    _add_truncation(sources.points, centres, radii, window, moves[still], series)
    _sum_series(series, centres, radii, firsts[still], at, radius, expansion, scratch, fits)


def _noise_kind(sources: Sources) -> int:
    return WEIGHT if sources.noise is sources.weight else OWN_NOISE


class _Expansion(NamedTuple):
    moments: Array  # Rows of (ALIKE or OPPOSED, kind of sum, power of u).
    terms: Array  # Rows of (equation, moment, factor).
    equations: Array  # Those in use.
    counts: tuple[int, ...]  # The powers that each kind of sum needs.
    degree: int
    order: int


@cache
def _expansion(power: int, degree: int, noise: int | None, order: int) -> _Expansion:
    """Even powers of |u|³ take the two sides of a query alike, and odd ones with opposed signs.

    If u moves to u + a + b u, the equations gain terms in aⁱ bʲ. Those up to `order` follow the
    equations themselves, in order of i and then of j.
    """
    parts = [(MATRIX, WEIGHT, power, 2 * degree), (TARGET, WEIGHTED_Y, power, degree)]
    if noise is not None:
        parts.append((NOISE, noise, 2 * power, 2 * degree))
    series = [(i, j) for i in range(order + 1) for j in range(order + 1 - i)]
    moments: dict[tuple[int, int, int], int] = {}
    terms, equations, counts = [], [MASS, Y_MASS], [0] * KINDS
    for first, kind, exponent, highest in parts:
        equations += range(first, first + highest + 1)
        counts[kind] = highest + 3 * exponent + 1
        for equation, m, term in np.ndindex(highest + 1, exponent + 1, len(series)):
            n, (i, j) = equation + 3 * m, series[term]
            if i + j <= n:
                row = term * EQUATIONS + first + equation
                moment = moments.setdefault((m % 2, kind, n - i), len(moments))
                terms.append((row, moment, comb(exponent, m) * comb(n, i) * comb(n - i, j)))
    tables = np.array(list(moments)), np.array(terms), np.array(equations)
    return _Expansion(*tables, tuple(counts), degree, order)


class _Scratch(NamedTuple):
    running: Array  # Sums from a common start up to the window's low, middle and high bounds.
    sums: Array  # ALIKE and OPPOSED, of each window in a batch.
    moments: Array
    shift: Array
    stretch: Array
    equations: Array
    solved: Array
    chunk: Array


def _scratch(expansion: _Expansion) -> _Scratch:
    return _Scratch(
        running=_aligned(3, KINDS, POWERS + 1),
        sums=_aligned(2, KINDS, POWERS, BATCH),
        moments=_aligned(len(expansion.moments), BATCH),
        shift=_aligned(BATCH),
        stretch=_aligned(POWERS, BATCH, fill=1),
        equations=_aligned(comb(expansion.order + 2, 2) * EQUATIONS, BATCH),
        solved=_aligned(3, BATCH),
        chunk=_aligned(KINDS + 1, CHUNK),
    )


def _aligned(*shape: int, fill: float = 0) -> Array:
    """An array that starts on a cache line, so that no vector load straddles two."""
    room = np.full(prod(shape) + 8, fill, float)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + prod(shape)].reshape(shape)


@vector_loop
def _slide(
    points: Points,
    at: Array,
    radius: Array,
    bounds: Array,
    queries: Array,
    expansion: _Expansion,
    scratch: _Scratch,
    results: Array,
) -> None:
    """Fill the rows `queries` with their fits, or with their series if it has an order."""
    x, weight, weighted_y, noise = points
    running, sums, moments, shift, stretch, equations, solved, chunk = scratch
    counts, found = expansion.counts, equations if expansion.order else solved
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
                sums[ALIKE, kind, j, slot] = left + right
                sums[OPPOSED, kind, j, slot] = left - right
        shift[slot], stretch[1, slot] = (anchor - at[i]) * scale, 1 / (scale * radius[i])
        equations[MASS, slot], equations[Y_MASS, slot] = running[2, WEIGHT, 0], y_mass
        if slot == BATCH - 1 or n == len(queries) - 1:
            _recentre(sums, expansion.moments, shift, moments)
            _combine(moments, expansion, stretch, equations)
            _solve_batch(equations, expansion.degree, solved)
            for s in range(slot + 1):
                result = results[queries[n - slot + s]]
                for j in range(len(result)):
                    result[j] = found[j, s]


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
        padded = (size + 15) & ~15  # Zeros cost less than a ragged end.
        for kind in range(KINDS):
            values = chunk[kind]
            for p in range(size, padded):
                values[p] = 0.0
            for j in range(0, counts[kind], 6):  # `sums` has room for a last pass that overshoots.
                s0 = s1 = s2 = s3 = s4 = s5 = 0.0
                for p in range(padded):
                    square, cube = t[p] * t[p], t[p] * t[p] * t[p]
                    low, high = values[p], values[p] * cube
                    s0, s1, s2 = s0 + low, s1 + low * t[p], s2 + low * square
                    s3, s4, s5 = s3 + high, s4 + high * t[p], s5 + high * square
                    values[p] = high * cube
                for step, total in enumerate((s0, s1, s2, s3, s4, s5)):
                    sums[kind, j + step] += total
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
    wanted, terms = expansion.moments, expansion.terms
    for j in range(2, POWERS):
        for s in range(BATCH):
            stretch[j, s] = stretch[j - 1, s] * stretch[1, s]
    for row in range(len(equations)):
        if row not in (MASS, Y_MASS):
            for s in range(BATCH):
                equations[row, s] = 0.0
    for n in range(len(terms)):
        equation, moment, factor = equations[terms[n, 0]], moments[terms[n, 1]], float(terms[n, 2])
        stretched = stretch[wanted[terms[n, 1], 2]]
        for s in range(BATCH):
            equation[s] += factor * stretched[s] * moment[s]


@vector_loop
def _add_truncation(
    points: Points, at: Array, radius: Array, bounds: Array, moves: Array, series: Array
) -> None:
    """Raise each series' masses, until their rounding error covers what the series leaves out."""
    x, weight, weighted_y, _ = points
    for i in range(len(at)):
        mass = y_mass = 0.0
        for edge in range(3):
            kink = at[i] + (edge - 1) * radius[i]
            low = high = bounds[edge, i]
            # A few points too many only loosen the bound.
            while low > 0 and x[low - 1] >= kink - moves[i]:
                low = max(low - 8, 0)
            while high < len(x) and x[high] <= kink + moves[i]:
                high = min(high + 8, len(x))
            for p in range(np.uintp(low), np.uintp(high)):
                mass, y_mass = mass + weight[p], y_mass + abs(weighted_y[p])
        move = moves[i] / (radius[i] - moves[i])
        for row, passing in ((MASS, mass), (Y_MASS, y_mass)):
            missed = REMAINDER * move ** (ORDER + 1) * series[i, row] + KINK * move**3 * passing
            series[i, row] += missed / SUM_ERROR


@vector_loop
def _sum_series(
    series: Array,
    centres: Array,
    radii: Array,
    firsts: Array,
    at: Array,
    radius: Array,
    expansion: _Expansion,
    scratch: _Scratch,
    fits: Smoothed,
) -> None:
    """The fits of the batches that start at `firsts`, from the series about their windows."""
    a, b, equations, solved = scratch.shift, scratch.stretch[1], scratch.equations, scratch.solved
    factors = scratch.chunk[0]
    for n, first in enumerate(firsts):
        places, widths = at[first : first + BATCH], radius[first : first + BATCH]
        for s in range(len(places)):
            a[s], b[s] = (centres[n] - places[s]) / widths[s], (radii[n] - widths[s]) / widths[s]
        for row in expansion.equations:
            for term in range(TERMS):
                factors[term] = series[n, (TERMS - 1 - term) * EQUATIONS + row]
            for s in range(BATCH):  # By Horner's rule in a, and within that in b.
                total = 0.0
                for i in range(ORDER + 1):
                    inner = 0.0
                    for j in range(i + 1):
                        inner = inner * b[s] + factors[i * (i + 1) // 2 + j]
                    total = total * a[s] + inner
                equations[row, s] = total
        _solve_batch(equations, expansion.degree, solved)
        for row in range(3):
            values = fits[row][first:]
            for s in range(len(places)):
                values[s] = solved[row, s]


@vector_loop
def _solve_batch(equations: Array, degree: int, solved: Array) -> None:
    for s in range(BATCH):  # In their own loop, several are solved at once.
        solved[0, s], solved[1, s], solved[2, s] = _solve(equations, s, degree)


@partial(vector_loop, forceinline=True)
def _solve(e: Array, s: int, degree: int) -> tuple[float, float, float]:
    """One fit, by the LDLᵀ factors of its matrix. An unused degree has a zero inverse pivot."""
    mass, y_mass = e[MASS, s], e[Y_MASS, s]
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
