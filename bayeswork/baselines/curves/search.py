"""The search for a curve's optima: many draws are scored, and the best of them descend."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayeswork.arrays import Array
from bayeswork.baselines.curves.derivatives import X
from bayeswork.baselines.curves.fitting import Problem, descend
from bayeswork.baselines.curves.roles import Role, draw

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


@dataclass(frozen=True)
class Search:
    """`step` is that of the grid on which x lies, or 0."""

    problem: Problem
    roles: list[Role]
    step: float
    rng: np.random.Generator

    def optima(self) -> Array:
        """Robust optima, best first. Rounds go on while they improve on the best."""
        free = self.problem.nonlinear
        trust = _trust(self.problem)
        found, losses = self._round(self.problem, self._draw(), trust)
        for done in range(1, 2 + 2 * len(free) if free else 0):
            record = losses.min(initial=np.inf)
            new, new_losses = self._round(self.problem, self._vary(found), trust)
            found, losses = np.concatenate([found, new]), np.concatenate([losses, new_losses])
            order = np.argsort(losses, kind="stable")
            found, losses = found[order], losses[order]
            if done >= len(free) - 2 and losses.min(initial=np.inf) > record - 1:
                break
        return found

    def minorities(self, problem: Problem, found: Array) -> Array:
        """Optima of a `problem` content with fewer rows, from fits through a handful of them."""
        rows, count = len(problem.x), len(problem.linear)
        handfuls = self.rng.permuted(np.tile(np.arange(rows) <= count, (256, 1)), axis=1)
        return self._round(problem, self._vary(found)[: 20 * STARTS], handfuls, steps=10)[0]

    def plain_starts(self) -> Array:
        """Starts for plain least squares, whose optimum a wild row can put anywhere."""
        plain = replace(self.problem, robust=False)
        return self._heats(plain, self._draw()[: 20 * STARTS], np.ones((1, len(plain.x))), 4)

    @cached_property
    def _has_waves(self) -> bool:
        points = candidates(self.problem, self.roles, 8, self.rng)
        return bool(self.problem.curve.turn_rate(self.problem.x, points, X).any())

    def _draw(self) -> Array:
        heat = 20 * int(np.clip(len(self.problem.nonlinear), 1, 3)) * (3 if self._has_waves else 1)
        return candidates(self.problem, self.roles, STARTS * heat, self.rng)

    def _vary(self, found: Array) -> Array:
        """Keep part of a good fit and draw the rest again: one term is often right already."""
        points, free, rng = self._draw(), self.problem.nonlinear, self.rng
        if not (len(found) and free):
            return points
        count = len(points)
        kept = rng.random(points.shape) < rng.uniform(0, 0.8, (count, 1))
        kept[np.arange(count), rng.choice(free, count)] = False
        return np.where(kept, rng.choice(found[:4], count), points)

    def _round(
        self, problem: Problem, points: Array, trust: Array, *, steps: int = 25
    ) -> tuple[Array, Array]:
        found, losses = descend(problem, self._heats(problem, points, trust, STARTS), steps=steps)
        usable = np.isfinite(losses) & ~self._aliased(found)
        return found[usable], losses[usable]

    def _heats(self, problem: Problem, points: Array, trust: Array, number: int) -> Array:
        """The winner of each of `number` heats: the best overall would share one basin."""
        points, losses = _score(problem, points, self.rng.choice(trust, len(points)))
        losses[self._aliased(points)] = np.inf
        winners = losses.reshape(number, -1).argmin(axis=1)
        return points.reshape(number, -1, points.shape[1])[np.arange(number), winners]

    def _aliased(self, points: Array) -> Array:
        """On a grid, each wave has faster twins that pass through the same rows."""
        rates = self.problem.curve.turn_rate(self.problem.x[:1], points, X)[:, 0]
        return rates * self.step > np.pi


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
