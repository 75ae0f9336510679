"""The search for a curve's optima: many draws are scored, and the best of them descend."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayeswork.arrays import Array
from bayeswork.baselines.curves_derivatives import X
from bayeswork.baselines.curves_fitting import Problem, descend
from bayeswork.baselines.curves_roles import Role, draw

ROWS = 240  # the search sees about this many rows at most
STARTS = 16  # descents in a round
_BLOCK = 16_000  # heights scored at once, few enough to stay in the processor's cache


def running_median(y: Array, window: int) -> Array:
    padded = np.pad(y, window // 2, mode="reflect")
    return np.sort(sliding_window_view(padded, window))[:, window // 2]


def telling_rows(y: Array) -> Array:
    """Rows spread over the table, and more where a feature would slip between those."""
    if len(y) <= ROWS:
        return np.arange(len(y))
    blocks = np.array_split(np.arange(len(y)), 3 * ROWS // 4)
    even = np.array([rows[np.argsort(y[rows])[len(rows) // 2]] for rows in blocks])
    if len(blocks[-1]) < 3:  # too few for a median, which would lean one way
        even = np.array([rows[0] for rows in blocks])
    coarse = np.interp(np.arange(len(y)), even, running_median(y[even], 5))
    missed = np.abs(running_median(y, 9) - coarse)
    return np.union1d(even, np.argsort(missed)[-ROWS // 4 :])


def candidates(problem: Problem, roles: list[Role], count: int, rng: np.random.Generator) -> Array:
    """Likely values within the bounds."""
    low, high = problem.low, problem.high
    points = draw(roles, problem.x, running_median(problem.y, 5), count, rng)
    share = rng.random(points.shape)
    even = low + share * (high - low)
    by_ratio = low * (high / low) ** share
    spread = np.where(np.isfinite(by_ratio) & (rng.random(points.shape) < 0.5), by_ratio, even)
    beyond = np.where(np.isfinite(low), low + np.abs(points), high - np.abs(points))
    inside = np.where(np.isfinite(high - low), spread, beyond)
    return np.where((points > low) & (points < high), points, inside)


def search(
    problem: Problem, roles: list[Role], step: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Robust optima, best first, and starts for plain least squares.

    `step` is that of the grid on which x lies, or 0.
    """
    free = problem.nonlinear
    waves = problem.curve.turn_rate(problem.x, candidates(problem, roles, 8, rng), X).any()
    count = STARTS * (1 + 20 * min(len(free), 3)) * (3 if waves else 1)
    trust = _trust(problem)

    def aliased(points: Array) -> Array:
        """On a grid, each wave has faster twins that pass through the same rows."""
        if not (waves and step):
            return np.zeros(len(points), bool)
        return problem.curve.turn_rate(problem.x[:1], points, X)[:, 0] * step > np.pi

    def starts(problem: Problem, points: Array, number: int) -> Array:
        """The best of each of `number` heats: the best overall would share one basin."""
        roots = trust[rng.integers(len(trust), size=len(points))] ** problem.robust
        points, losses = _score(problem, points, roots)
        losses[aliased(points)] = np.inf
        winners = losses.reshape(number, -1).argmin(axis=1)
        return points.reshape(number, -1, len(roles))[np.arange(number), winners]

    found, losses = np.empty((0, len(roles))), np.empty(0)
    for round_ in range(2 + 2 * len(free)):
        points = candidates(problem, roles, count, rng)
        if round_:
            # Keep part of a good fit and draw the rest again: one term is often right already.
            parents = found[rng.integers(min(len(found), 4), size=count)]
            kept = rng.random(points.shape) < rng.uniform(0, 0.8, (count, 1))
            kept[np.arange(count), rng.choice(free, count)] = False
            points = np.where(kept, parents, points)
        new, new_losses = descend(problem, starts(problem, points, STARTS), steps=25)
        new_losses[aliased(new)] = np.inf
        record = losses[0] if round_ else np.inf
        found, losses = np.concatenate([found, new]), np.concatenate([losses, new_losses])
        order = np.argsort(losses, kind="stable")
        found, losses = found[order], losses[order]
        if not free or (round_ >= max(1, len(free) - 2) and losses[0] > record - 1):
            break
    plain = starts(replace(problem, robust=False), candidates(problem, roles, count, rng), 4)
    return found[np.isfinite(losses)], plain


def _trust(problem: Problem) -> Array:
    """First weights for the rows, by how well each agrees with few, more and many neighbours."""
    y, yerr = problem.y, problem.yerr
    jumps = np.abs(np.diff(y)) / np.hypot(yerr[1:], yerr[:-1])
    noise = max(3 * float(np.median(jumps)), 1)
    misses = np.array([(y - running_median(y, window)) / yerr for window in (3, 5, 9, 17)])
    return 1 / (1 + (misses / noise) ** 2)


def _score(problem: Problem, points: Array, roots: Array) -> tuple[Array, Array]:
    size = max(1, _BLOCK // len(problem.x))
    solved, losses = [], []
    for first in range(0, len(points), size):
        block = slice(first, first + size)
        fitted, residuals = problem.solve_linear(
            points[block], roots[block], rounds=2 if problem.robust else 1
        )
        solved.append(fitted)
        losses.append(problem.loss(residuals))
    return np.concatenate(solved), np.concatenate(losses)
