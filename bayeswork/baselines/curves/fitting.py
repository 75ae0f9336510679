"""Levenberg-Marquardt from many starts at once, robust or plain.

Parameters that enter linearly are solved for at every step, so they need no start and no scale.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.derivatives import Curve


@dataclass(frozen=True)
class Problem:
    """A curve and the rows to fit it to, sorted by x.

    Residuals are in units of `yerr`, and no robust scale goes below 1.
    """

    curve: Curve
    linear: list[int]
    low: Array
    high: Array
    x: Array
    y: Array
    yerr: Array
    reach: float  # the range of y over which outliers are taken to fall
    robust: bool = True
    share: float = 0.5  # of the rows, that a robust fit must pass near

    @property
    def nonlinear(self) -> list[int]:
        return [j for j in range(len(self.low)) if j not in self.linear]

    def take(self, rows: Array) -> Self:
        return replace(self, x=self.x[rows], y=self.y[rows], yerr=self.yerr[rows])

    def residuals(self, points: Array) -> Array:
        return (self.y - self.curve(self.x, points)) / self.yerr

    def scale(self, residuals: Array) -> Array:
        """Twice the residual at `share`, not counting those that a fit can always bring to zero."""
        rows, count = len(self.x), len(self.low)
        rank = min(count + int(self.share * (rows - count)), rows - 1)
        middle = np.partition(np.abs(residuals), rank)[:, rank, None]
        return np.maximum(2 * middle, 1)

    def loss(self, residuals: Array, scale: Array | None = None) -> Array:
        """Minus the log likelihood: a Cauchy core on a flat floor, or else a Gaussian.

        The floor caps what a row can cost, so that passing through a wild one gains little.
        """
        if self.robust:
            scale = self.scale(residuals) if scale is None else scale
            loss = -np.log(scale / (scale**2 + residuals**2) + self._floor).sum(axis=1)
        else:
            squares = np.mean(residuals**2, axis=1) + 1e-12
            loss = len(self.x) / 2 * np.log(squares)
        return np.where(np.isfinite(residuals.sum(axis=1)), loss, np.inf)

    def root_weights(self, residuals: Array, scale: Array) -> Array:
        """Factors on the residuals under which a least-squares step lowers the loss."""
        if not self.robust:
            return np.ones_like(residuals)
        core = scale / (scale**2 + residuals**2)
        return core / np.sqrt(core + self._floor) * np.sqrt(scale)

    def solve_linear(self, points: Array, roots: Array, *, rounds: int = 1) -> tuple[Array, Array]:
        """The points with their linear parameters fitted, and their residuals.

        `roots` weigh the first round, and each round's residuals weigh the next.
        """
        points = points.copy()
        points[:, self.linear] = 0
        rest, columns = self.curve.linearise(self.x, points, self.linear)
        target = (self.y - rest) / self.yerr
        columns /= self.yerr
        for remaining in reversed(range(rounds)):
            solved = least_squares(columns * roots, target * roots)
            solved = solved.clip(self.low[self.linear], self.high[self.linear])
            residuals = target - np.einsum("jmn,mj->mn", columns, solved)
            if remaining:
                roots = self.root_weights(residuals, self.scale(residuals))
        points[:, self.linear] = solved
        return points, residuals

    @property
    def _floor(self) -> Array:
        return 0.3 * self.yerr / self.reach


def least_squares(columns: Array, target: Array, damping: Array | None = None) -> Array:
    """Coefficients (m, j) of columns (j, m, rows) for targets (m, rows), by Gram-Schmidt.

    `damping` (j, m) is relative to each column's squared length. A redundant column gets 0.
    """
    count, batch, _ = columns.shape
    sizes = np.abs(columns).sum(axis=2)
    sizes[sizes == 0] = 1
    work = np.concatenate([columns / sizes[:, :, None], target[None]])
    lengths = np.einsum("jmn,jmn->jm", work[:-1], work[:-1])
    if damping is not None:
        ridge = np.eye(count + 1, count)[:, None] * np.sqrt(damping * lengths).T
        work = np.concatenate([work, ridge], axis=2)
    shares = np.zeros((count, count + 1, batch))
    for j in range(count):
        products = np.einsum("jmn,mn->jm", work[j:], work[j])
        shares[j, j:] = np.where(products[0] > 1e-28 * lengths[j], products / products[0], 0)
        if j + 1 < count:
            work[j + 1 :] -= shares[j, j + 1 :, :, None] * work[j]
    solved = shares[:, count]
    for j in reversed(range(1, count)):
        solved[:j] -= shares[:j, j] * solved[j]
    return (solved / sizes).T


def descend(
    problem: Problem, points: Array, *, steps: int, tolerance: float = 1e-2
) -> tuple[Array, Array]:
    """Move each point downhill until its loss gains less than `tolerance`. Best first."""
    points = points.copy()
    residuals = problem.residuals(points)
    damping = np.full(len(points), 1e-3)
    active = np.flatnonzero(np.isfinite(problem.loss(residuals)))
    for _ in range(steps):
        if not len(active):
            break
        before, level = residuals[active], damping[active]
        scale = problem.scale(before)
        trial, after = _step(problem, points[active], before, scale, level)
        gain = problem.loss(before, scale) - problem.loss(after, scale)
        better, stalled = gain > 0, np.abs(gain) < tolerance
        points[active[better]], residuals[active[better]] = trial[better], after[better]
        # A damped step stalls in a narrow valley, so only an undamped one shows the bottom.
        eased = np.where(stalled, level * 1e-7, level / 10)
        raised = np.maximum(10 * level, 0.1 * np.sqrt(level))
        damping[active] = np.where(better | stalled, eased, raised)
        active = active[~(stalled & (level < 1e-15)) & (level < 1e6)]
    losses = problem.loss(residuals)
    order = np.argsort(losses, kind="stable")
    return points[order], losses[order]


def _step(
    problem: Problem, points: Array, residuals: Array, scale: Array, damping: Array
) -> tuple[Array, Array]:
    roots = problem.root_weights(residuals, scale)
    keys = range(points.shape[1])
    columns = problem.curve.linearise(problem.x, points, keys)[1] * (roots / problem.yerr)
    target = residuals * roots
    # A parameter that presses on its bound stays there.
    pull = np.einsum("jmn,mn->mj", columns, target)
    held = np.where(pull < 0, points <= problem.low, points >= problem.high)
    columns[held.T] = 0
    levels = np.tile(damping, (len(keys), 1))
    levels[problem.linear] = 0
    moved = (points + least_squares(columns, target, levels)).clip(problem.low, problem.high)
    trial, after = problem.solve_linear(moved, roots)
    # Clipping one linear parameter spoils the others, which the joint step has right.
    clipped = ((trial <= problem.low) | (trial >= problem.high))[:, problem.linear].any(axis=1)
    if clipped.any():
        trial[clipped], after[clipped] = moved[clipped], problem.residuals(moved[clipped])
    return trial, after
