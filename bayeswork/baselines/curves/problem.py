"""A curve to fit, robustly or by least squares."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.evaluator import Evaluator, regress, triangle

EXACT = 1e-6  # Residuals below this are as good as none.


@dataclass(frozen=True)
class CurveProblem:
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

    def within(self, ranges: Mapping[int, tuple[float, float]]) -> Self:
        """With bounds just inside these, since a sampler cannot start on one."""
        low, high = np.array([ranges.get(j, (-np.inf, np.inf)) for j in self.free], float).T
        sizes = np.nan_to_num(np.minimum(high - low, np.abs([low, high])), posinf=0)
        margin = 1e-6 * sizes + 1e-100
        return replace(self, low=low + margin[0], high=high - margin[1])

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
            loss = len(self.y) / 2 * np.log(np.mean(residuals**2, axis=1) + EXACT**2)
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

    @cached_property
    def _floor(self) -> Array:
        return 0.3 * self.errors / self.reach
