"""The two densities on which a pooled model is sampled. Each can turn its points into the model's.

Where the effects are Gaussian given the rest, they are integrated out, and drawn afterwards.
Otherwise they are sampled, on scales that a classical fit suggests.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Elimination, Solved
from bayeswork.models.additions.pooling import groupings, key, pooling_of
from bayeswork.models.model import Model, per_row
from bayeswork.runtime import Density

_BATCH_VALUES = 400_000
_STEP = 1e-6  # Of a finite difference in a width's log, or the like.


def places(density: Density, model: Model) -> list[Array]:
    """Where each grouping's z lie in the model's points, as (term, level)."""
    found = _coordinates(density)
    return [
        np.array([found[key(index, "free", term)] for term in range(size)])
        for index, size in enumerate(pooling_of(model).sizes)
    ]


class Marginal(Density):
    """The model's own density, integrated over z. Its points are the model's, without z."""

    def __init__(self, model: Model) -> None:
        self._joint = joint = model.density()
        self._pooling, self._places = pooling_of(model), places(joint, model)
        self._system = Elimination([g.block(model.design.variables) for g in groupings(model)])
        self._effects = np.concatenate([own.ravel() for own in self._places])
        self._kept = np.setdiff1d(np.arange(joint.size), self._effects)
        self.model, self.data = joint.model, joint.data
        self.initial, self.size = joint.initial[self._kept], len(self._kept)
        self._gradient = self._leapfrog = None
        self._has_x_errors = bool(model.design.x_errors)
        coefficients = ("terms.free", *model.predictor.priors)
        widths = [own for name, own in _coordinates(joint).items() if name not in coefficients]
        self._widths = np.flatnonzero(np.isin(self._kept, np.concatenate(widths)))

    @cached_property
    def cost(self) -> int:
        return 6 * self._joint.cost + 2 * self._system.cost

    def logp(self, points: Array) -> Array:
        """Laplace's formula, which is exact for a Gaussian."""
        values = []
        for batch in self._batches(points):
            whole, solved = self._solved(batch)
            volume = len(self._effects) * np.log(2 * np.pi) - solved.log_determinant
            values.append(self._joint.logp(whole) + volume / 2)
        found = np.concatenate(values).reshape(points.shape[:-1])
        return np.where(np.isfinite(found), found, -np.inf)

    def gradient(self, points: Array, root: Array) -> Array:
        """At its peak in z the joint density is flat in z, and only widths change the volume."""
        if self._has_x_errors:
            return super().gradient(points, root)
        parts = []
        for batch in self._batches(points):
            whole, solved = self._solved(batch)
            slopes = self._joint.gradient(whole, np.ones(self._joint.size))[:, self._kept]
            for place in self._widths:
                moved = self._factorised(batch + _STEP * (np.arange(self.size) == place))
                slopes[:, place] -= (moved.log_determinant - solved.log_determinant) / (2 * _STEP)
            parts.append(slopes)
        slopes = np.concatenate(parts).reshape(points.shape)
        return slopes * root if root.ndim == 1 else slopes @ root

    def parameters(self, points: Array) -> Arrays:
        parts = [
            {name: values for name, values in found.items() if ".free." not in name}
            for found in map(self._joint.parameters, map(self._padded, self._batches(points)))
        ]
        values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return {n: v.reshape(points.shape[:-1] + v.shape[1:]) for n, v in values.items()}

    def log_prior(self, points: Array) -> Arrays:
        parts = [self._joint.log_prior(self._padded(batch)) for batch in self._batches(points)]
        return {n: np.hstack([p[n] for p in parts]).reshape(points.shape[:-1]) for n in parts[0]}

    def per_row(self, name: str, points: Array) -> Iterator[Array]:
        return self._joint.per_row(name, self.completed(points, np.random.default_rng(0)))

    def pack(self, values: Mapping[str, Array]) -> Array:
        return self._joint.pack(values)[:, self._kept]

    def completed(self, points: Array, rng: np.random.Generator) -> Array:
        parts = [self._solved(batch, rng)[0] for batch in self._batches(points)]
        return np.concatenate(parts).reshape(*points.shape[:-1], -1)

    def _batches(self, points: Array) -> list[Array]:
        flat = points.reshape(-1, self.size)
        return np.array_split(flat, min(len(flat), 1 + len(flat) * self.cost // _BATCH_VALUES))

    def _padded(self, points: Array) -> Array:
        whole = np.zeros((len(points), self._joint.size))
        whole[:, self._kept] = points
        return whole

    def _factorised(self, points: Array) -> Solved:
        whole = self._padded(points)
        width, pull = (per_row(self._joint, name, whole) for name in ("width", "pull"))
        roots = self._pooling.roots(self._joint.parameters(whole))
        return self._system.solve(roots, 1 / width**2, (pull * width)[:, None])

    def _solved(
        self, points: Array, rng: np.random.Generator | None = None
    ) -> tuple[Array, Solved]:
        whole, solved = self._padded(points), self._factorised(points)
        for own, z in zip(self._places, solved.effects(rng), strict=True):
            whole[:, own] = z
        return whole, solved


class Guided(Density):
    """The model's own density, with z counted from where a Gaussian guide expects it.

    In the guide each row measures `target`, with precisions that `weights` has for each grouping.
    A poor guide slows the sampler, and does not change the posterior.
    """

    def __init__(self, model: Model, target: Array, weights: Sequence[Array]) -> None:
        joint, guide = model.density(), {"pooling.target": target}
        for index, grouping in enumerate(groupings(model)):
            block = grouping.block(model.design.variables)
            for term, values in enumerate(block.values):
                guide[key(index, "weights", term)] = weights[index] * values
                guide[key(index, "precision", term)] = block.totals(weights[index] * values**2)
        super().__init__(joint.model, joint.data | {f"data.{n}": v for n, v in guide.items()})
        self._places = places(joint, model)

    def completed(self, points: Array, rng: np.random.Generator) -> Array:
        whole, values = points.copy(), self.parameters(points)
        for index, own in enumerate(self._places):
            for term, levels in enumerate(own):
                whole[..., levels] = values[key(index, "z", term)]
        return whole


def _coordinates(density: Density) -> Arrays:
    parts = density.split(np.arange(density.size)[None])
    return {name: part.ravel() for name, part in zip(density.model.free, parts, strict=True)}
