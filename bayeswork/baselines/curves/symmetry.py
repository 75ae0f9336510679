"""One name for each curve, where several sets of parameters draw it.

A move flips signs, turns a phase or swaps terms. It is a symmetry if the linear parameters
can then bring the curve back exactly.
"""

from collections.abc import Collection, Iterator
from itertools import combinations, islice

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.fitting import Problem, least_squares
from bayeswork.baselines.curves.roles import PROBE_X, Role, probe_points

_MAX_SWAPS = 400


def canonical(problem: Problem, roles: list[Role], point: Array) -> Array:
    """The most natural twin: positive where it can be, phases near zero, terms in rising order."""
    free = problem.nonlinear
    sizes = [j for j in free if not roles[j].shift]
    turning = list(_half_turns(problem, point))
    order = sorted((j for j in free if j not in turning), key=lambda j: not roles[j].is_place)
    origins = {j: np.median(problem.x) if roles[j].is_place else 0.0 for j in turning}

    def oddness(p: Array) -> tuple[float, ...]:
        away = sum(abs(p[j] - origin) for j, origin in origins.items())
        return sum(p[sizes] < 0), sum(p[problem.linear] < 0), *p[order], away

    for _ in range(4 * len(free)):
        best = min([point, *twins(problem, roles, point)], key=oddness)
        if best is point:
            break
        point = best
    return point


def twins(problem: Problem, roles: list[Role], point: Array) -> Array:
    """Other points within the bounds, one move away, that draw the same curve."""
    moved = np.array([*_moves(problem, roles, point)]).reshape(-1, len(point))
    moved, same = _restore(problem, _between(problem.x), point, moved)
    inside = ((moved >= problem.low) & (moved <= problem.high)).all(axis=1)
    changed = (moved != point)[:, problem.nonlinear].any(axis=1)
    return np.unique(moved[same & inside & changed], axis=0)


def signless(
    problem: Problem, roles: list[Role], point: Array, spoken_for: Collection[int]
) -> list[int]:
    """Parameters that can be taken as positive with no loss of curves.

    The flip may be made up for by amplitudes and phases, unless those are `spoken_for`.
    """
    probe = probe_points(len(point))[0]
    phases = [j for j in _half_turns(problem, point) if j not in spoken_for]

    def holds(x: Array, start: Array, flipped: list[int]) -> bool:
        moved, same = _restore(problem, x, start, _flip(start, flipped)[None])
        fixed = [j for j in spoken_for if j not in flipped]
        return bool(same[0]) and np.allclose(moved[0, fixed], start[fixed], rtol=1e-6, atol=0)

    # The probe rules out an accident of the fit, such as a term of zero height.
    cases = [(_between(problem.x), point)]
    if np.isfinite(problem.curve(PROBE_X, probe[None])).all():
        cases.append((PROBE_X, probe))
    return [
        j
        for j in problem.nonlinear
        if point[j] > 0 and not roles[j].shift and j not in phases
        if any(
            all(holds(x, start, flipped) for x, start in cases)
            for flipped in ([j], *([j, phase] for phase in phases))
        )
    ]


def periods(problem: Problem, point: Array) -> dict[int, float]:
    """For each phase, the change that brings the curve back with nothing else changed."""
    x = _between(problem.x)
    found = {}
    for j, half in _half_turns(problem, point).items():
        turns = half * np.array([0, 1, 2, 4, 6, 8])
        heights = problem.curve(x, point + np.outer(turns, np.arange(len(point)) == j))
        same = _same(heights[1:], heights[0])
        if same.any():
            found[j] = float(turns[1:][same][0])
    return found


def _moves(problem: Problem, roles: list[Role], point: Array) -> Iterator[Array]:
    free = problem.nonlinear
    for number in (1, 2):
        for flipped in combinations(free, number):
            yield _flip(point, list(flipped))
    for j, half in _half_turns(problem, point).items():
        origin = np.median(problem.x) if roles[j].is_place else 0.0
        nearest = np.round((point[j] - origin) / half)
        for turns in (nearest - 1, nearest, nearest + 1):
            yield point - turns * half * (np.arange(len(point)) == j)
    kinds = [(role.x_power, role.is_place) for role in roles]
    pairs = [(i, j) for i, j in combinations(free, 2) if kinds[i] == kinds[j]]
    swaps = (
        np.array(swap)
        for number in (1, 2, 3)
        for swap in combinations(pairs, number)
        if len({j for pair in swap for j in pair}) == 2 * number
    )
    for swap in islice(swaps, _MAX_SWAPS):
        moved = point.copy()
        moved[swap] = point[swap[:, ::-1]]
        yield moved


def _flip(point: Array, flipped: list[int]) -> Array:
    moved = point.copy()
    moved[flipped] *= -1
    return moved


def _half_turns(problem: Problem, point: Array) -> dict[int, float]:
    """The phases, which turn an angle alike at every x, and the change that turns it by pi."""
    ends = problem.x[[0, -1]]
    rates = {j: problem.curve.turn_rate(ends, point[None], j)[0] for j in problem.nonlinear}
    inner = {j: problem.curve.turn_rate(ends.mean()[None], point[None], j)[0, 0] for j in rates}
    return {j: np.pi / r[0] for j, r in rates.items() if r[0] > 0 and r[0] == r[1] == inner[j]}


def _between(x: Array) -> Array:
    """The rows and places between them, where curves that agree by chance part."""
    return np.concatenate([x, x[:-1] + 0.382 * np.diff(x)])


def _restore(problem: Problem, x: Array, point: Array, moved: Array) -> tuple[Array, Array]:
    """Refit the linear parameters of `moved` to the curve of `point`, and say which match it."""
    target = problem.curve(x, point[None])[0]
    moved = moved.copy()
    moved[:, problem.linear] = 0
    rest, columns = problem.curve.linearise(x, moved, problem.linear)
    moved[:, problem.linear] = least_squares(columns, target - rest)
    return moved, _same(problem.curve(x, moved), target)


def _same(heights: Array, target: Array) -> Array:
    tolerance = 1e-6 * np.ptp(target) + 1e-14 * np.abs(target).max()
    return np.abs(heights - target).max(axis=1) <= tolerance
