"""A curve to fit, robustly or by least squares, and the way down from one start.

Values that enter linearly are solved for at every step, so they need no start and no scale
(Golub & Pereyra 1973).
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.evaluator import Evaluator, regress, triangle

_STRIDES = np.unique(np.geomspace(1, 1e7, 70).round()).astype(int)  # Of a jump, in rows.


@dataclass(frozen=True)
class Problem:
    """Rows come sorted. Residuals are in units of `errors`, and no robust scale goes below 1."""

    curve: Evaluator
    y: Array
    errors: Array
    reach: float  # The range of y over which outliers are taken to fall.
    free: list[int]
    low: Array
    high: Array
    in_logs: tuple[int, ...] = ()  # Values that descend by factors.
    robust: bool = True
    share: float = 0.5  # Of the rows, that a robust fit must pass near.
    jumps: Mapping[int, Array] = field(default_factory=dict)  # As `find_jumps` gives them.

    def __getitem__(self, rows: Array) -> Self:
        return replace(self, curve=self.curve[rows], y=self.y[rows], errors=self.errors[rows])

    @cached_property
    def linear(self) -> list[int]:
        return [j for j in self.curve.owned_by(*self.curve.curve.linear) if j in self.free]

    @cached_property
    def nonlinear(self) -> list[int]:
        return [j for j in self.free if j not in self.linear]

    @cached_property
    def smooth(self) -> list[int]:
        """The free values that act through their slopes."""
        return [j for j in self.free if j not in self.jumps]

    def residuals(self, points: Array) -> Array:
        return (self.y - self.curve.heights(points)) / self.errors

    def scale(self, residuals: Array) -> Array:
        """Twice the residual at `share`, not counting those that a fit can always bring to zero."""
        rows, count = len(self.y), len(self.free)
        rank = min(count + int(self.share * (rows - count)), rows - 1)
        return np.maximum(2 * np.partition(np.abs(residuals), rank)[:, rank, None], 1)

    def loss(self, residuals: Array, scale: Array | None = None) -> Array:
        """Minus the log likelihood: a Cauchy core on a flat floor, or else a Gaussian.

        The floor caps what a row can cost, so that passing through a wild one gains little.
        """
        if self.robust:
            scale = self.scale(residuals) if scale is None else scale
            loss = -np.log(scale / (scale**2 + residuals**2) + self._floor).sum(axis=1)
        else:
            loss = len(self.y) / 2 * np.log(np.mean(residuals**2, axis=1) + 1e-12)
        return np.where(np.isfinite(residuals.sum(axis=1)), loss, np.inf)

    def weights(self, residuals: Array) -> Array:
        """Factors on the residuals, under which least squares lowers the loss."""
        if not self.robust:
            return np.ones_like(residuals)
        scale = self.scale(residuals)
        core = scale / (scale**2 + residuals**2)
        return core * np.sqrt(scale / (core + self._floor))

    def solve_linear(self, points: Array, weights: Array) -> Array:
        """The points with their linear values fitted."""
        points, linear, weights = points.copy(), self.linear, weights / self.errors
        if linear:
            points[:, linear] = 0
            rest, columns = self.curve.linearise(points, linear, weights)
            target = ((self.y - rest) * weights)[:, None]
            points[:, linear] = regress(columns, target)[:, 0]
            excess = (points - points.clip(self.low, self.high))[:, None, linear]
            if np.any(np.abs(excess) > 0):  # The others make up for those that a bound holds back.
                points[:, linear] += regress(columns * (excess.mT == 0), excess @ columns)[:, 0]
        return points.clip(self.low, self.high)

    def noise(self, point: Array) -> Array:
        """The standard deviation of each good row about this curve."""
        return self.errors * max(0.74 * self.scale(self.residuals(point[None])).item(), 1)

    def root(self, point: Array, firmness: Array | float = 0.0) -> Array:
        """A square root of the covariance of a fit, where `firmness` is one over a prior's sd."""
        slopes = self.curve.linearise(point[None], self.free, 1 / self.noise(point))[1][0]
        least = np.maximum(1e-13 * np.abs(slopes).max(axis=1), firmness)
        for j, places in self.jumps.items():
            slopes[j], least[j] = 0, len(places) / np.ptp(places)
        least = np.where(least > 1e-200, least, 1 / np.where(point == 0, 1, np.abs(point)))
        return np.linalg.inv(triangle(np.hstack([slopes, np.diag(least)])))

    @np.errstate(all="ignore")
    def stepped(self, points: Array, steps: Array) -> Array:
        """A loose fit's `root` holds only nearby, so a step that sends the curve far is cut."""
        heights = self.curve.heights(points)
        for _ in range(3):
            is_near = np.abs(self.curve.heights(points + steps) - heights) < 10 * self.reach
            if is_near.all():
                break
            steps = steps * np.where(is_near.all(axis=1), 1, 0.03)[:, None]
        return points + steps * is_near.all(axis=1)[:, None]

    @np.errstate(all="ignore")
    def with_other_jumps(self, points: Array, rng: np.random.Generator) -> Array:
        """Each jump is moved by a few rows or by many, and the linear values follow."""
        points, weights = points.copy(), self.weights(self.residuals(points))
        for j, places in self.jumps.items():
            reach = len(places) ** np.minimum(rng.uniform(0, 2, len(points)), 1)
            ranks = np.searchsorted(places, points[:, j]) + reach * rng.uniform(-1, 1, len(points))
            points[:, j] = np.interp(ranks % (len(places) - 1), range(len(places)), places)
        return self.solve_linear(points, weights ** rng.integers(0, 2, (len(points), 1)))

    def descend(self, point: Array, *, rounds: int = 6, tolerance: float = 0.03) -> Array:
        """Reweigh the rows and fit again, until the loss gains less than `tolerance`."""
        residuals = self.residuals(point[None])
        is_usable = np.isfinite(residuals).all() and len(self.y) >= len(self.free)
        for _ in range(rounds if is_usable else 0):
            scale, trial = self.scale(residuals), self._scanned(point)
            weights = self.weights(self.residuals(trial[None]) if self.jumps else residuals)[0]
            # MINPACK's first step has a fixed reach in the units of the residuals.
            weights /= np.linalg.norm(weights * residuals) or 1
            trial = self._least_squares(trial, weights, tolerance)
            before, residuals = self.loss(residuals, scale), self.residuals(trial[None])
            gain = (before - self.loss(residuals, scale)).item()
            point = trial if gain > 0 else point
            if not gain > tolerance:
                break
        return point

    def _scanned(self, point: Array) -> Array:
        """With each jump moved to the best of the gaps near it, and of a few farther off."""
        for j in (j for j in self.free if j in self.jumps):
            places, residuals = self.jumps[j], self.residuals(point[None])
            gaps = np.searchsorted(places, point[j]) + np.array([0, *_STRIDES, *-_STRIDES])
            gaps = gaps[(gaps > 0) & (gaps < len(places))]
            trials = np.tile(point, (len(gaps) + 1, 1))
            trials[:-1, j] = (places[gaps - 1] + places[gaps]) / 2
            blocks = np.array_split(trials, 1 + len(trials) * len(self.y) // 1_000_000)
            weights, scale = self.weights(residuals), self.scale(residuals)
            blocks = [self.solve_linear(block, weights) for block in blocks if len(block)]
            losses = [self.loss(self.residuals(block), scale) for block in blocks]
            point = np.concatenate(blocks)[np.concatenate(losses).argmin()]
        return point

    def _least_squares(self, start: Array, weights: Array, tolerance: float) -> Array:
        from scipy.optimize import leastsq

        free, count = [j for j in self.nonlinear if j in self.smooth], len(self.linear)
        in_logs = np.array([j in self.in_logs for j in free])

        @lru_cache(2)
        def solved(*change: float) -> Array:
            point = start[None].copy()
            point[0, free] += np.where(in_logs, start[free] * np.expm1(change), change)
            return self.solve_linear(point.clip(self.low, self.high), weights)

        def misses(change: Array) -> Array:
            found = -self.residuals(solved(*change))[0] * weights
            return found if np.isfinite(found @ found) else np.full(len(found), 1e100)

        @lru_cache(1)
        def slopes(*change: float) -> Array:
            """Less the part that the linear values make up for (Kaufman 1975)."""
            found = self.curve.linearise(solved(*change), self.linear + free, weights / self.errors)
            linear, own = found[1][:, :count], found[1][:, count:]
            return (own - regress(linear, own) @ linear)[0].T * np.where(
                in_logs, solved(*change)[0, free], 1
            )

        if not free:
            return solved()[0]
        settings = {"ftol": tolerance / len(self.y), "maxfev": 8 if self.robust else 40}
        change, *_ = leastsq(
            misses, np.zeros(len(free)), Dfun=lambda c: slopes(*c), full_output=True, **settings
        )
        return solved(*change)[0]

    @cached_property
    def _floor(self) -> Array:
        return 0.3 * self.errors / self.reach
