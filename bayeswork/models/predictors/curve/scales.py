"""The scale on which each nonlinear value is sampled. It leaves the posterior as it is."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves import CurveProblem, Exploration
from bayeswork.baselines.curves.evaluator import triangle
from bayeswork.baselines.curves.symmetry import ZERO
from bayeswork.models.symbolic import Tensor

PLAIN, LOG, RECIPROCAL = 1, 0, -1
STRETCH = 100  # Standard deviations in a sampler's unit, so that its small steps are not lost.


class SamplingScales(NamedTuple):
    """The log is an arcsinh, which is linear within `unit` of zero and so takes either sign."""

    kind: Tensor
    unit: Tensor
    origin: Tensor
    step: Tensor

    @classmethod
    def around(cls, kind: Array, centre: Array, sd: Array) -> Self:
        size = np.where(centre == 0, sd, np.abs(centre))
        unit = size * np.exp(-1 - 5 * np.minimum(sd / size, 8))
        step = np.select([kind == LOG, kind == RECIPROCAL], [sd / size, sd / size**2], sd)
        return cls(kind, unit, cls(kind, unit, 0, 1).forward(centre), STRETCH * step)

    def forward(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            others = np.where(self.kind == LOG, np.arcsinh(values / self.unit), 1 / values)
        return (np.where(self.kind == PLAIN, values, others) - self.origin) / self.step

    def backward(self, sampled: Tensor, functions: Any = np) -> tuple[Tensor, Tensor]:
        """The values, and their slopes."""
        moved = self.origin + self.step * sampled

        def chosen(plain: Tensor, log: Tensor, reciprocal: Tensor) -> Tensor:
            others = functions.where(self.kind < LOG, reciprocal, log)
            return functions.where(self.kind > LOG, plain, others)

        values = chosen(moved, self.unit * functions.sinh(moved), 1 / moved)
        return values, self.step * chosen(1, self.unit * functions.cosh(moved), moved**-2)


def straightest(problem: CurveProblem, found: Exploration, places: list[int]) -> SamplingScales:
    """The scales on which the best fit is least bent."""
    best, free = found.solutions[0], problem.nonlinear
    kind, sd = np.full(len(best), PLAIN), np.linalg.norm(root := problem.root(best), axis=1)
    if set(free) & set(places):
        kind[free] = _least_bent(problem, found, triangle(root[free]))
    sd = np.where(kind == LOG, np.fmin(sd, np.abs(best) * 8), sd)
    return SamplingScales.around(kind[places], best[places], sd[places])


def _least_bent(problem: CurveProblem, found: Exploration, root: Array) -> Array:
    """The kind of scale for each nonlinear value. A log tames tails, so it wins ties."""
    best, free = found.solutions[0], problem.nonlinear
    exact = replace(problem, y=problem.curve.heights(best[None])[0], errors=problem.noise(best))
    centre, sd = best[free], np.linalg.norm(root, axis=0)
    noise = 2 * np.random.default_rng(0).standard_normal((40, len(free)))

    def bend(kind: Array) -> float:
        points = np.tile(best, (len(noise), 1))
        points[:, free] = SamplingScales.around(kind, centre, sd).backward(
            noise @ root / sd / STRETCH
        )[0]
        misses = exact.residuals(exact.solve_linear(points, np.ones(len(exact.y))))
        ratios = np.vecdot(misses, misses) / np.vecdot(noise, noise)
        return float(np.fmin(np.abs(np.log(ratios)), 5).mean())

    flipped = best * (1 - 2 * np.eye(len(best))[free])
    one_sign = ~np.isfinite(problem.curve.heights(flipped)).all(axis=1)
    one_sign |= np.isin(free, [j for j, other in found.symmetries.rules if other == ZERO])
    one_sign |= np.isin(free, found.symmetries.problem.in_logs)
    kind = np.where(one_sign | (np.abs(centre) > 3 * sd), LOG, PLAIN)
    # Angles are linear in these. And a loose fit says too little of its ridges to judge them.
    fixed = {f.place: f.power if abs(f.power) == 1 else LOG for f in found.frequencies}
    fixed |= {f.place: PLAIN for f in found.frequencies if f.in_logs}
    fixed |= dict.fromkeys(found.symmetries.phases, PLAIN)
    kind = np.array([fixed.get(j, own) for j, own in zip(free, kind, strict=True)])
    is_open = ~np.isin(free, list(fixed)) & ~(one_sign & (sd > np.abs(centre)))
    owners, least = problem.curve.owners[free], bend(kind)
    changes = [
        (owners == k, other) for k in np.unique(owners) for other in (PLAIN, RECIPROCAL, LOG)
    ]
    for changed, other in [(is_open, PLAIN), *changes]:
        trial = np.where(changed & is_open, other, kind)
        if least > 0.03 and (score := bend(trial)) < 0.7 * least:
            kind, least = trial, score
    return kind
