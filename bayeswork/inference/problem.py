"""What inference is told about a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.chains import Chains
from bayeswork.runtime import Density
from bayeswork.runtime.held import Held

type Seed = int | list[int]


class Streams(NamedTuple):
    """Separate random numbers for each stage, so that one can be skipped or reused."""

    search: np.random.Generator
    main: np.random.Generator
    second: np.random.Generator


def streams(seed: Seed) -> Streams:
    return Streams(*np.random.default_rng(seed).spawn(3))


@dataclass(frozen=True)
class Problem:
    """All that inference is told about a model.

    `starts(rng, count)` gives points that are spread over every place where a mode may be.
    `sketch` is the same model on fewer rows, in which modes are found more cheaply.
    `relabel` untangles interchangeable labels in arrays of shape (chain, draw, ...), and may add
    or drop variables; both samplers' draws pass through it before they are diagnosed.
    `breadth` multiplies the number of starts.
    `informed` says that the starts were guessed from the data, so that NUTS may begin at them.
    `sampler(starts, rng)` is the model's own, if it has one. Each run extends the last.
    `sampler_alone` says that if it moves and still fails, the general samplers would fail too.
    """

    density: Density
    starts: Callable[[np.random.Generator, int], Array]
    sketch: Density | None = None
    relabel: Callable[[Arrays], Arrays] = dict
    breadth: int = 1
    informed: bool = True
    sampler: Callable[[Array, np.random.Generator], Iterator[Chains]] | None = None
    sampler_alone: bool = False
    patience: int = 1  # Multiplies the steps that emcee may take before it turns to jumps.
    walkers_alone: bool = False  # If Hamiltonian walkers fail, it is not worth minutes of NUTS.
    tree_depth: int = 10  # Of NUTS. A draw takes at most two to this power gradients.
    climbers: int | None = None  # So many are enough, where the starts lie at the modes already.
    effects: tuple[Array, ...] = ()  # By term, the coordinates that are nearly standard normal.
    stepped: tuple[int, ...] = ()  # The coordinates along which the density changes in steps.

    @property
    def shared(self) -> Array:
        """The other coordinates, on which alone the reported parameters depend."""
        return np.delete(
            np.arange(self.density.size), np.concatenate([*self.effects, []]).astype(int)
        )

    def held(self) -> "Problem":
        """The problem in the shared coordinates, with the effects held at zero."""
        if not self.effects:
            return self
        shared = self.shared
        return replace(
            self,
            density=Held(self.density, shared),
            starts=lambda rng, count: self.starts(rng, count)[:, shared],
            effects=(),
            stepped=tuple(np.searchsorted(shared, self.stepped).tolist()),
        )

    def with_effects(self, shared: Array, rng: np.random.Generator) -> Array:
        """Whole points, with effects that are drawn from the standard normal."""
        if not self.effects:
            return shared
        whole = rng.standard_normal((*shared.shape[:-1], self.density.size))
        whole[..., self.shared] = shared
        return whole

    def including(self, points: Array) -> "Problem":
        """The same problem, with these points among its starts."""
        return replace(self, starts=lambda rng, count: np.vstack([points, self.starts(rng, count)]))

    def draws(self, points: Array) -> Arrays:
        return self.relabel(self.density.parameters(points))
