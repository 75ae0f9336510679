"""What every part of a regression has: parameters with their priors, data, and starting values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, ClassVar

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.graph import Floor

PRIOR_WIDTHS = 10  # A default prior on the curve spans this many times the spread of the data.
POSITIVE, SHARE = (0.0, inf), (0.0, 1.0)


@dataclass(frozen=True)
class Parameter:
    """A scalar with its default prior. A user's prior takes its place, if it keeps to `support`.

    By default the sampler may work on a `helper`, whose prior this then is, and from which the
    part works out the parameter.
    """

    name: str
    prior: Prior
    support: tuple[float, float] = (-inf, inf)
    helper: str | None = None
    wording: str | None = None
    floor: Floor | None = None
    key: str | None = None  # Its name in the graph, where its own name comes from the table.
    starts: tuple[float, float] | None = None  # The range of its first guesses, or its helper's.


@dataclass(frozen=True)
class Misses:
    """How far each of many starting curves misses each of the `values`, on the family's scale."""

    sizes: Array
    values: Array
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.sizes)

    def uniform(self, low: float, high: float) -> Array:
        return self.rng.uniform(low, high, len(self))

    def row_at(self, low: float, high: float) -> Array:
        """For each curve, the row whose miss has a random rank between these shares."""
        rows = self.sizes.shape[1]
        ranks = np.minimum((self.uniform(low, high) * rows).astype(int), rows - 1)
        return self._ranked[np.arange(len(self)), ranks]

    def size_at(self, low: float, high: float) -> Array:
        return self.sizes[np.arange(len(self)), self.row_at(low, high)]

    @cached_property
    def _ranked(self) -> Array:
        return self.sizes.argsort(axis=1)


@dataclass(frozen=True)
class Part:
    """Its `repr` tells the shape of its graph, and so keys the cache."""

    name: ClassVar[str]
    wording: ClassVar[str] = ""  # What it assumes, for the report.

    def parameters(self, context: Context) -> list[Parameter]:
        return []

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        """One sentence for a table that turned out to need this part."""
        return self.wording

    def data(self, context: Context, rows: Design) -> Arrays:
        """What its graph reads. `rows` may be a sample of the model's own, or new ones."""
        return {}

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        """A guess at its parameters for each starting curve, after those of the `earlier` parts."""
        found: Arrays = {}
        for own in self.parameters(context):
            if own.starts:
                names = filter(None, (own.key or own.name, own.helper))
                found |= dict.fromkeys(names, np.exp(misses.uniform(*np.log(own.starts))))
        return found


def setting() -> Any:
    """A field that shapes a part's data and not its graph, so it needs no new compiling."""
    return field(repr=False, compare=False)
