"""Hamiltonian Monte Carlo for a batch of walkers, which costs little more than for one.

The metric's own Gaussian is followed exactly, and only the rest of the density by leapfrog kicks
(Shahbaba et al. 2014). So the steps need not shrink as nearly Gaussian effects grow in number.
"""

from dataclasses import dataclass, replace
from math import ceil, pi
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.metric import Metric
from bayeswork.inference.proposal import Mixture
from bayeswork.runtime import Density

QUARTER_TURN = pi / 2  # So long a path gives an independent draw of the metric's Gaussian.
_ACCEPTANCE = 0.8
_MOST_STEPS = 24
_JITTER = 0.3  # The sd of the log of each walker's step.
_WINDOW, _LEAST_WINDOWS, _MOST_WINDOWS = 6, 3, 12
_SETTLED = 0.5  # The change in the log of the metric's scales below which it is kept.
_LEAST_JUMPING = 0.1  # With one mode, jumps that are accepted less often are not worth their cost.


class Walkers(NamedTuple):
    """Points as (walker, coordinate), with the log density and its gradient at each."""

    points: Array
    logp: Array
    gradients: Array

    @classmethod
    def at(cls, density: Density, points: Array) -> Self:
        return cls(points, density.logp(points), density.gradient(points))

    def __getitem__(self, rows: Array | slice) -> Self:  # type: ignore[override]
        return type(self)(self.points[rows], self.logp[rows], self.gradients[rows])

    def moved(
        self, proposed: Self, log_ratio: Array, rng: np.random.Generator
    ) -> tuple[Self, float]:
        """After Metropolis's rule, and the mean chance of a move."""
        chance = np.exp(np.minimum(np.nan_to_num(log_ratio, nan=-np.inf), 0))
        chance *= np.isfinite(proposed.gradients).all(axis=1)
        accepted = rng.random(len(chance)) < chance
        pairs = zip(proposed, self, strict=True)
        return type(self)(*(np.where(accepted, a.T, b.T).T for a, b in pairs)), float(chance.mean())


@dataclass(frozen=True)
class Kernel:
    """One iteration: a path of about `length` in steps of about `step`, and maybe a jump.

    `jumps` proposes the `shared` coordinates afresh, which crosses between modes and funnels.
    """

    density: Density
    metric: Metric
    shared: Array
    jumps: Mixture | None = None
    step: float = 0.5
    length: float = QUARTER_TURN

    @property
    def steps(self) -> int:
        return min(ceil(self.length / self.step), _MOST_STEPS)

    def __call__(self, walkers: Walkers, rng: np.random.Generator) -> tuple[Walkers, float]:
        if self.jumps:
            walkers = self.jump(walkers, rng)[0]
        return self.glide(walkers, rng)

    def jump(self, walkers: Walkers, rng: np.random.Generator) -> tuple[Walkers, float]:
        assert self.jumps
        points = walkers.points.copy()
        points[:, self.shared] = self.jumps.sample(rng, len(points))
        logp, gradients = self.density.logp(points), walkers.gradients.copy()
        old, new = (self.jumps.logpdf(own[:, self.shared]) for own in (walkers.points, points))
        moved, chance = walkers.moved(
            Walkers(points, logp, gradients), logp - new - walkers.logp + old, rng
        )
        if (changed := moved.logp != walkers.logp).any():
            moved.gradients[changed] = self.density.gradient(points[changed])
        return moved, chance

    def glide(
        self,
        walkers: Walkers,
        rng: np.random.Generator,
        power: float = 1,
        moving: Array | float = 1,
    ) -> tuple[Walkers, float]:
        """For the density to this `power`, times the metric's Gaussian to the rest."""
        points, gradients, correction = self.path(
            walkers.points, walkers.gradients, rng, power, moving
        )
        proposed = Walkers(points, self.density.logp(points), gradients)
        return walkers.moved(proposed, power * (proposed.logp - walkers.logp) + correction, rng)

    def path(
        self,
        points: Array,
        gradients: Array,
        rng: np.random.Generator,
        power: float,
        moving: Array | float,
    ) -> tuple[Array, Array, Array]:
        """Where each path ends, its gradient, and what Metropolis's ratio has beside the density.

        Only the whitened coordinates that are marked as `moving` move.
        """
        density, metric = self.density, self.metric
        start = here = metric.whitened(points)
        slopes = metric.slopes(gradients)
        momenta, jitter = rng.standard_normal(here.shape), rng.standard_normal(len(here))
        before, stiffness = np.vecdot(momenta, momenta) + jitter**2, _stiffness(slopes)
        count = min(ceil(rng.uniform(0.8, 1.2) * self.length / self.step), _MOST_STEPS)
        step = min(self.step, self.length / count) * np.exp(_JITTER * jitter - stiffness)
        step = step[:, None] * moving
        cosine, sine, kick = np.cos(step), np.sin(step), power * step / 2
        for _ in range(count):
            momenta += kick * (slopes + here)
            here, momenta = cosine * here + sine * momenta, cosine * momenta - sine * here
            gradients = density.gradient(points := metric.points(here))
            slopes = metric.slopes(gradients)
            momenta += kick * (slopes + here)
        jitter += (_stiffness(slopes) - stiffness) / _JITTER  # As the way back would have drawn it.
        energy = np.vecdot(momenta, momenta) + jitter**2 - before
        energy += (1 - power) * (np.vecdot(here, here) - np.vecdot(start, start))
        return points, gradients, -energy / 2

    def tuned(self, walkers: Walkers, rng: np.random.Generator) -> tuple[Self, Walkers, Array]:
        """With a fitted metric, step and length. The visits start with (iteration, walker)."""
        kernel, change, visits = self, np.inf, list[Array]()
        for window in range(_MOST_WINDOWS):
            seen, jumped = list[Walkers](), list[float]()
            for _ in range(_WINDOW):
                if kernel.jumps:
                    walkers, chance = kernel.jump(walkers, rng)
                    jumped.append(chance)
                walkers, chance = kernel.glide(walkers, rng)
                step = kernel.step * np.exp((chance - _ACCEPTANCE) * (1 if chance > 0.1 else 2))
                kernel = replace(kernel, step=min(step, 1.25 * kernel.length))
                seen.append(walkers)
                visits.append(walkers.points[:, self.shared])
            if (window + 1 >= _LEAST_WINDOWS and change < _SETTLED) or window + 1 == _MOST_WINDOWS:
                break
            kernel, change = kernel._refitted(
                Walkers(*map(np.concatenate, zip(*seen[1:], strict=True)))
            )
        if jumped and np.mean(jumped) < _LEAST_JUMPING and len(self.jumps.shares) == 1:  # type: ignore[union-attr]
            kernel = replace(kernel, jumps=None)
        return kernel, walkers, np.array(visits)

    def _refitted(self, seen: Walkers) -> tuple[Self, float]:
        slopes = self.metric.slopes(seen.gradients)
        # A few walkers in a funnel's neck take short steps there, and must not shrink the metric.
        excess = _stiffness(slopes)
        slopes *= np.exp(-np.maximum(excess - np.median(excess), 0))[:, None]
        metric, change = self.metric.refitted(self.metric.whitened(seen.points), slopes)
        widest = metric.whitened(seen.points)[:, metric.dense].std(axis=0).max()
        return replace(self, metric=metric, length=QUARTER_TURN * np.clip(widest, 1, 3)), change


def _stiffness(slopes: Array) -> Array:
    """The log of how much steeper the density is at each point than the metric expects."""
    return np.log(np.maximum(np.vecdot(slopes, slopes) / (1.5 * slopes.shape[1] + 6), 1)) / 2
