"""The search for a curve's optima: many draws are scored, and the best of them descend."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from bayeswork.arrays import Array
from bayeswork.baselines.curves.descent import descend
from bayeswork.baselines.curves.evaluator import triangle
from bayeswork.baselines.curves.problem import CurveProblem
from bayeswork.baselines.curves.roles import Role, draw
from bayeswork.baselines.curves.waves import Frequency, Phase

STARTS = 16  # Descents in a round.
HEAT = 20  # Draws that compete for one descent, for each nonlinear parameter.
_FACTORS = np.logspace(-64, 64, 33), np.logspace(-4, 4, 25)  # A coarse scan, and then a fine one.
_BLOCK = 16_000  # Heights scored at once, few enough to stay in the processor's cache.


def running_median(y: Array, window: int) -> Array:
    padded = np.pad(y, window // 2, mode="reflect")
    return np.sort(sliding_window_view(padded, window))[:, window // 2]


@dataclass(frozen=True)
class CurveSearch:
    """`problem` has some of the rows of `whole`. Points come best first."""

    whole: CurveProblem
    problem: CurveProblem
    roles: list[Role]
    frequencies: list[Frequency]
    phases: list[Phase]
    rng: np.random.Generator

    def optima(self) -> Array:
        """Rounds go on while they improve on the best."""
        problem, count = self.problem, self._nonlinear_count
        found, best = self._round(problem, self._first_draws), np.inf
        for done in range(1 + 2 * count if count and len(found) else 0):
            earlier, best = best, problem.loss(problem.residuals(found[:1]))[0]
            if best < earlier - 1:
                for frequency in self.frequencies:
                    found = self.ranked(problem, found, self._scan(frequency, found[0]))
                found = self.ranked(problem, found, self._level_by_level(found[0]))
            elif done >= count - 2:
                break
            found = self.ranked(problem, found, self._round(problem, self._varied(found)))
        return found

    def minorities(self, problem: CurveProblem, found: Array) -> Array:
        """Optima of a `problem` content with fewer rows, from fits through a handful of them."""
        rows, count = len(problem.y), len(problem.linear)
        handfuls = self.rng.permuted(np.tile(np.arange(rows) <= count, (256, 1)), axis=1)
        points = self._first_draws if self.is_slow else self._varied(found)[: HEAT * STARTS]
        return self._round(problem, points, STARTS // 2, handfuls)

    def plain_optima(self, problem: CurveProblem, found: Array, heats: int = STARTS // 2) -> Array:
        """Those of least squares, which a wild row can put anywhere."""
        points = self._first_draws if self.is_slow else self.draw(problem)
        fresh = self._round(problem, points, heats, np.ones((1, len(problem.y))))
        return self.ranked(problem, fresh, descend(problem, found))

    def ranked(self, problem: CurveProblem, *found: Array) -> Array:
        points = np.concatenate(found)
        losses = self._losses(problem, points)
        if problem.robust:
            losses += _cancellation(problem, points) / 2
        return points[np.argsort(losses, kind="stable")[: np.isfinite(losses).sum()]]

    def tamed(self, point: Array) -> Array:
        """A fit that ran off towards infinity, drawn back as far as costs it next to nothing."""
        problem = self.problem
        weights = problem.weights(residuals := problem.residuals(point[None]))
        least, scale = problem.loss(residuals), problem.scale(residuals)
        noise = problem.noise(point)

        def as_good(point: Array, j: int, factors: Array) -> Array:
            trials = np.tile(point, (len(factors), 1))
            trials[:, j] *= factors
            trials = problem.solve_linear(trials, weights)
            return trials[problem.loss(problem.residuals(trials), scale) < least + 0.5]

        for j in (j for j in problem.nonlinear if j in problem.smooth):
            is_loose = len(as_good(point, j, np.array([0.5, 2])))
            for factors in _FACTORS if is_loose else ():
                trials = as_good(point, j, factors)
                gains = _firmness(problem, trials, j, noise) - _firmness(
                    problem, point[None], j, noise
                )
                point = trials[gains.argmax()] if gains.max(initial=0) > 1 else point
        return point

    def draw(self, problem: CurveProblem, heats: int = STARTS) -> Array:
        """Likely values within the bounds."""
        low, high, rng = problem.low, problem.high, self.rng
        most = 1 if self.is_slow else 3
        count = heats * HEAT * int(np.clip(self._nonlinear_count, 1, most))
        points = draw(self.roles, problem.curve.columns, running_median(problem.y, 5), count, rng)
        curve, hinted = problem.curve.curve, count // 4  # Whole heats start near any hints.
        spread = np.exp(rng.normal(size=(hinted, len(curve.hints))).T * np.linspace(0, 1, hinted))
        for (name, hint), factors in zip(curve.hints.items(), spread, strict=True):
            points[:hinted, curve.parameters.index(name)] = hint * factors
        points = points[:, problem.curve.owners]
        share = rng.random(points.shape)
        even, by_ratio = low + share * (high - low), low * (high / low) ** share
        spread = np.where(np.isfinite(by_ratio) & (rng.random(points.shape) < 0.5), by_ratio, even)
        beyond = np.where(np.isfinite(low), low + np.abs(points), high - np.abs(points))
        inside = np.where(np.isfinite(high - low), spread, beyond)
        return self._phased(np.where((points > low) & (points < high), points, inside))

    @property
    def is_slow(self) -> bool:
        return self.problem.curve.curve.is_slow

    @cached_property
    def _first_draws(self) -> Array:
        """A slow function remembers its calls at these, so they serve for every kind of fit."""
        return self.draw(self.problem)

    @property
    def _nonlinear_count(self) -> int:
        return len(set(self.problem.curve.owners[self.problem.nonlinear]))

    def _phased(self, points: Array) -> Array:
        """With each angle within a turn of zero. Far from it, rounding would drown the wave."""
        for phase in self.phases:
            angles = self.rng.uniform(-np.pi, np.pi, (len(points), 1))
            points = phase.turned_to(self.problem.curve, points, angles)
        return points

    def _varied(self, found: Array) -> Array:
        """Keep part of a good fit and draw the rest again: one term is often right already."""
        points, free, rng = self.draw(self.problem), self.problem.nonlinear, self.rng
        kept = rng.random(points.shape) < rng.uniform(0, 0.8, (len(points), 1))
        if free:
            kept[np.arange(len(points)), rng.choice(free, len(points))] = False
        points = np.where(kept, rng.choice(found[:4], len(points)), points)
        return np.where(kept, points, self._phased(points))

    def _scan(self, frequency: Frequency, best: Array) -> Array:
        """A descent from each high peak in the periodogram of what the rest of the curve leaves."""
        whole, j, rng = self.whole, frequency.place, self.rng
        without = best[None].copy()
        without[0, j] = frequency.value(frequency.most * rng.uniform(0.6, 0.9))
        without = whole.solve_linear(without, whole.weights(whole.residuals(best[None])))
        residuals = np.nan_to_num(whole.residuals(without))
        tamed = residuals.clip(-whole.scale(residuals), whole.scale(residuals))[0]
        tamed *= whole.curve.masks[j] * whole.errors.min() / whole.errors
        peaks = frequency.peaks(tamed - tamed.mean(), whole.low[j], whole.high[j], STARTS)
        if not len(peaks):
            return without[:0]
        points = self.draw(self.problem, len(peaks))
        points = np.where(kept := rng.random(points.shape) < 0.6, best, points)
        points[:, j] = peaks.repeat(len(points) // len(peaks))
        points = np.where(kept, points, self._phased(points))
        return self._round(self.problem, points, len(peaks), np.ones((1, len(self.problem.y))))

    def _level_by_level(self, best: Array) -> Array:
        """Search for each level's own values on its own rows, with the others held."""
        for own in self.problem.curve.levels:
            part = replace(self.problem[self.problem.curve.masks[own[0]]], free=own)
            points = np.where(np.isin(range(len(best)), own), self.draw(part, 4), best)
            best = self.ranked(part, best[None], self._round(part, points, 4))[0]
        return descend(self.problem, best[None])

    def _round(
        self, problem: CurveProblem, points: Array, heats: int = STARTS, trust: Array | None = None
    ) -> Array:
        """The winner of each heat descends. The best overall would share one basin."""
        points = points.copy()
        weights = self.rng.choice(_trust(problem) if trust is None else trust, len(points))
        blocks = np.array_split(np.arange(len(points)), 1 + weights.size // _BLOCK)
        for block in blocks:
            solved = problem.solve_linear(points[block], weights[block])
            points[block] = problem.solve_linear(solved, problem.weights(problem.residuals(solved)))
        winners = self._losses(problem, points).reshape(heats, -1).argmin(axis=1)
        starts = points.reshape(heats, -1, points.shape[1])[np.arange(heats), winners]
        return self.ranked(problem, descend(problem, starts))

    def _losses(self, problem: CurveProblem, points: Array) -> Array:
        losses = problem.loss(problem.residuals(points))
        for frequency in self.frequencies:
            losses[frequency.cycles(points[:, frequency.place]) > frequency.most] = np.inf
        return losses


def _cancellation(problem: CurveProblem, points: Array) -> Array:
    """The log size of the terms. A fit whose terms are huge has next to no prior weight."""
    columns = problem.curve.linearise(points, problem.linear, np.ones(len(problem.y)))[1]
    sizes = np.abs(points[:, problem.linear]) * np.abs(columns).max(axis=2)
    return np.log1p(sizes / problem.reach).sum(axis=1)


def _firmness(problem: CurveProblem, points: Array, j: int, noise: Array) -> Array:
    """A log, at most 0. It falls as the values' effects repeat each other, or as one's fades."""
    slopes = problem.curve.linearise(points, problem.smooth, 1 / noise)[1]
    effects = np.linalg.norm(slopes[:, problem.smooth.index(j)] * points[:, [j]], axis=1)
    slopes = np.nan_to_num(slopes / np.abs(slopes).max(axis=2, keepdims=True))
    heights = np.diagonal(triangle(slopes), axis1=1, axis2=2) / np.linalg.norm(slopes, axis=2)
    return np.log(np.fmax(np.column_stack([heights, np.fmin(effects, 1)]), 1e-15)).sum(axis=1)


def _trust(problem: CurveProblem) -> Array:
    """First weights for the rows, by how well each agrees with few, more and many neighbours."""
    y, errors = problem.y, problem.errors
    jumps = np.abs(np.diff(y, append=y[0])) / np.hypot(errors, np.roll(errors, -1))
    misses = np.array([(y - running_median(y, window)) / errors for window in (1, 3, 5, 9, 17)])
    return 1 / (1 + (misses / max(3 * np.median(jumps), 1)) ** 2)
