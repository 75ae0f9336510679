"""Hamiltonian Monte Carlo on many chains at once, for posteriors that no proposal fits.

The chains share a step size and a path length, so each gradient is one call for all of them.
Where there is a proposal, its moves alternate with the paths, and carry chains between modes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.chains import Chains
from bayeswork.inference.proposal import Mixture
from bayeswork.runtime import Density

_WINDOWS = (20, 25, 40, 65, 100)
_SETTLING = 40
_MOST_LEAPS = 40
_DIVERGENT = 1000  # The error in energy at which a path has left the posterior.


@dataclass
class Hamiltonian:
    """`frame` whitens the posterior: a matrix, or a vector of scales in many dimensions."""

    density: Density
    rng: np.random.Generator
    points: Array
    frame: Array
    mixture: Mixture | None
    step: float = 0.3
    reach: float = 1.0
    tuning: int = 0
    rows: list[tuple[Array, ...]] = field(default_factory=list)

    def tune(self, acceptance: float) -> None:
        self.rows = []
        for length in _WINDOWS:
            self._learn_shape(self._tune_step(length, acceptance)[length // 4 :])
        self._tune_step(_SETTLING, acceptance)

    def run_to(self, draws: int) -> Chains:
        """Go on until each chain has this many draws since it was tuned."""
        self.rows += islice(self._transitions(), draws - len(self.rows))
        points, logp, chances, diverging, proposed = (
            np.stack(c, 1) for c in zip(*self.rows, strict=True)
        )
        own = None
        if self.mixture:
            own = logp - self.mixture.logpdf(points.reshape(logp.size, -1)).reshape(logp.shape)
        settings = {
            "method": "hamiltonian",
            "burn_in": self.tuning // len(self.points),
            "thinning": 1,
            "acceptance": float(chances.mean()),
        }
        return Chains(points, logp, diverging, own, proposed, settings)

    def _tune_step(self, length: int, acceptance: float) -> Array:
        visited = []
        for index, (points, _, chances, *_) in enumerate(islice(self._transitions(), length)):
            self.step *= np.exp(3 * (chances.mean() - acceptance) / np.sqrt(index + 1))
            self.step = min(self.step, 1.5)
            visited.append(points)
        self.tuning += length * len(self.points)
        return np.array(visited)

    def _learn_shape(self, visited: Array) -> None:
        """Fit the frame to the spread within chains, which separate modes do not inflate."""
        size = self.density.size
        moves = (visited - visited.mean(axis=0)).reshape(-1, size)
        dense = self.frame.ndim == 2
        moves = np.linalg.solve(self.frame, moves.T).T if dense else moves / self.frame
        scales = np.sqrt(np.mean(moves**2, axis=0) + 1e-4)
        moves /= scales
        self.frame = self.frame * scales
        if dense:  # Correlations count only as far as the draws can tell them from noise.
            trust = len(moves) / (len(moves) + 10 * size)
            shape = trust * moves.T @ moves / len(moves) + (1 - trust) * np.eye(size)
            root = np.linalg.cholesky(shape)
            self.frame, moves = self.frame @ root, np.linalg.solve(root, moves.T).T
        # Paths should span the longest direction that is left, less what noise adds to it.
        noise = 1 + np.sqrt(size / len(moves))
        self.reach = max(1.0, _largest_spread(moves) / noise)
        if self.mixture and dense:
            flat = visited.reshape(-1, size)
            even = np.full(len(flat), 1 / len(flat))
            self.mixture = self.mixture.refitted(flat, even, len(flat) / 10)

    def _transitions(self) -> Iterator[tuple[Array, ...]]:
        logp = self.density.logp(self.points)
        while True:
            proposed = np.full(len(logp), -np.inf)
            if self.mixture:
                jump = self.mixture.draw(self.density, self.rng, len(logp))
                proposed = jump.log_weights
                odds = proposed - logp + self.mixture.logpdf(self.points)
                logp = self._accept(odds, jump.points, jump.logp, logp)
            ends, kinetic_gain = self._path()
            reached = self.density.logp(ends)
            error = np.nan_to_num(logp - reached + kinetic_gain, nan=np.inf)
            logp = self._accept(-error, ends, reached, logp)
            yield self.points, logp, np.exp(-np.maximum(error, 0)), error > _DIVERGENT, proposed

    def _accept(self, log_odds: Array, points: Array, reached: Array, logp: Array) -> Array:
        taken = log_odds > -self.rng.standard_exponential(len(logp))
        self.points = np.where(taken[:, None], points, self.points)
        return np.where(taken, reached, logp)

    def _path(self) -> tuple[Array, Array]:
        """Leapfrog for a random time: a fixed one can return to where it began."""
        duration = self.reach * self.rng.uniform(0.5, 2.8)
        leaps = int(min(np.ceil(duration / self.step), _MOST_LEAPS))
        step = self.step * self.rng.uniform(0.6, 1.1, (len(self.points), 1))
        launch = self.rng.standard_normal(self.points.shape)
        points, momentum = self.points, launch
        for leap in range(leaps):
            momentum = momentum + step * self.density.gradient(points, self.frame) / (
                1 if leap else 2
            )
            moved = momentum @ self.frame.T if self.frame.ndim == 2 else momentum * self.frame
            points = points + step * moved
        momentum = momentum + step * self.density.gradient(points, self.frame) / 2
        return points, (np.vecdot(momentum, momentum) - np.vecdot(launch, launch)) / 2


def _largest_spread(moves: Array) -> float:
    """The standard deviation along the longest axis, by power iteration."""
    axis = moves[0] + 1e-9
    for _ in range(10):
        axis = moves.T @ (moves @ (axis / np.linalg.norm(axis))) / len(moves) + 1e-12
    return float(np.sqrt(np.linalg.norm(axis)))
