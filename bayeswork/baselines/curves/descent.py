"""The way down from many starts at once, by Levenberg and Marquardt's method (Moré 1978).

SciPy's solvers take one start at a time, and a curve costs little more at many points than at one.
Values that enter linearly are solved for at every step, so they need no start and no scale
(Golub & Pereyra 1973).
"""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.evaluator import regress, triangle
from bayeswork.baselines.curves.problem import EXACT, CurveProblem

_DAMPINGS = np.geomspace(1e-26, 1e10, 73)[:, None]
_STRIDES = np.unique(np.geomspace(1, 1e7, 70).round()).astype(int)  # Of a jump, in rows.


@np.errstate(all="ignore")
def descend(
    problem: CurveProblem, points: Array, *, steps: int = 30, tolerance: float = 0.03
) -> Array:
    """Each step weighs the rows anew. A point stops once it gains less than `tolerance` in loss."""
    points, residuals = points.copy(), problem.residuals(points)
    free = [j for j in problem.nonlinear if j in problem.smooth]
    units, radii = np.zeros((len(points), len(free))), np.full(len(points), 100.0)
    is_usable = np.isfinite(residuals).all(axis=1) & (len(problem.y) >= len(problem.free))
    active = np.flatnonzero(is_usable)
    for _ in range(steps):
        if not len(active):
            break
        here, misses, scale = points[active], residuals[active], problem.scale(residuals[active])
        before = problem.loss(misses, scale)
        if problem.jumps:
            here = np.array([_with_best_jumps(problem, point) for point in here])
            misses = problem.residuals(here)
        weights = problem.weights(misses)
        weights /= np.linalg.norm(weights * misses, axis=1, keepdims=True) + 1e-300
        promised = np.zeros(len(here))
        if free:
            slopes, target = _tangent(problem, here, free, weights, misses)
            units[active] = np.fmax(units[active] / 2, np.linalg.norm(slopes, axis=1))
            change, length, promised = _step(slopes, target, units[active], radii[active])
            in_logs = np.isin(free, problem.in_logs)
            here[:, free] += np.where(in_logs, here[:, free] * np.expm1(change), change)
        here = problem.solve_linear(here.clip(problem.low, problem.high), weights)
        misses = problem.residuals(here)
        gain = before - problem.loss(misses, scale)
        if free:
            kept = (1 - np.sum((weights * misses) ** 2, axis=1)) / promised
            wider = np.fmax(radii[active], 3 * length)
            radii[active] = np.select([kept > 0.75, kept > 0.25], [wider, length], length / 4)
        points[active[gain > 0]], residuals[active[gain > 0]] = here[gain > 0], misses[gain > 0]
        is_gaining = (gain > tolerance) | (promised * len(problem.y) / 2 > tolerance)
        active = active[is_gaining & (np.abs(residuals[active]).max(axis=1) > EXACT)]
    return points


def _tangent(
    problem: CurveProblem, points: Array, free: list[int], weights: Array, misses: Array
) -> tuple[Array, Array]:
    """Slopes and misses, less the part that linear values make up for (Kaufman 1975).

    They come as the small triangle that has the same least squares.
    """
    count = len(problem.linear)
    columns = problem.curve.linearise(points, problem.linear + free, weights / problem.errors)[1]
    linear, own = columns[:, :count], columns[:, count:]
    own *= np.where(np.isin(free, problem.in_logs), points[:, free], 1)[..., None]
    own = np.concatenate([own, (weights * misses)[:, None]], axis=1)
    if count:
        own -= regress(linear, own) @ linear
    factor = triangle(own)[:, :-1]
    factor[~np.isfinite(factor).all(axis=(1, 2))] = 0
    return factor[..., :-1], factor[..., -1]


def _step(slopes: Array, target: Array, units: Array, radii: Array) -> tuple[Array, Array, Array]:
    """The least damped step within each radius, its length, and its promised fall in squares."""
    units = np.where(units > 0, units, 1)
    left, sizes, right = np.linalg.svd(slopes / units[:, None])
    pulls, sizes = np.vecmat(target, left), sizes[:, None]
    trials = pulls[:, None] * sizes / (sizes**2 + _DAMPINGS)
    lengths = np.linalg.norm(trials, axis=2)
    chosen = np.arange(len(radii)), (lengths[:, :-1] > radii[:, None]).sum(axis=1)
    step, moves = np.vecmat(trials[chosen], right) / units, trials[chosen] * sizes[:, 0]
    return step, lengths[chosen], np.vecdot(moves, 2 * pulls - moves)


def _with_best_jumps(problem: CurveProblem, point: Array) -> Array:
    """With each jump moved to the best of the gaps near it, and of a few farther off."""
    for j in (j for j in problem.free if j in problem.jumps):
        places, residuals = problem.jumps[j], problem.residuals(point[None])
        gaps = np.searchsorted(places, point[j]) + np.array([0, *_STRIDES, *-_STRIDES])
        gaps = gaps[(gaps > 0) & (gaps < len(places))]
        trials = np.tile(point, (len(gaps) + 1, 1))
        trials[:-1, j] = (places[gaps - 1] + places[gaps]) / 2
        blocks = np.array_split(trials, 1 + len(trials) * len(problem.y) // 1_000_000)
        weights, scale = problem.weights(residuals), problem.scale(residuals)
        blocks = [problem.solve_linear(block, weights) for block in blocks if len(block)]
        losses = [problem.loss(problem.residuals(block), scale) for block in blocks]
        point = np.concatenate(blocks)[np.concatenate(losses).argmin()]
    return point


def settle(problem: CurveProblem, points: Array) -> Array:
    """Near an optimum, all the way to it."""
    return descend(problem, points, steps=300, tolerance=1e-3 if problem.robust else 1e-9)
