"""What an addition is: a change to the predictor, to the noise, or to both."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import Part
from bayeswork.models.symbolic import Tensor

if TYPE_CHECKING:
    from bayeswork.models.model import Model


def setting() -> Any:
    """A field that shapes the addition's data and not its graph, so it needs no new compiling."""
    return field(repr=False, compare=False)


@dataclass(frozen=True)
class Addition(Part):
    stage: ClassVar[int] = 2  # Additions act in this order.
    covers: ClassVar[tuple[str, ...]] = ()  # The additions that it makes needless.
    needs: ClassVar[tuple[Addition, ...]] = ()
    adds_scatter: ClassVar[bool] = False

    def shift(self, graph: Graph, location: Tensor) -> Tensor:
        """The predictor, with what this adds to it."""
        return location

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        """For a family with a width, a good point's mean and variance."""
        return moments

    def refined(self, graph: Graph, good: Tensor, term: Callable[..., Tensor]) -> Tensor:
        """A good point's log likelihood, where it is not the Gaussian of those moments.

        `term(shift, added)` is that of a Gaussian with another mean and variance.
        """
        return good

    def shared_noise(
        self, model: Model, rows: Design, draws: Arrays, rng: np.random.Generator
    ) -> Array | float:
        """Simulated noise that rows share, which is not in their own widths."""
        return 0.0


def joined(additions: Sequence[Addition], new: Addition) -> tuple[Addition, ...]:
    """With the new one and what it needs, and without what it covers, in the order of acting."""
    kept = [own for own in additions if own.name not in (new.name, *new.covers)]
    kept += [need for need in new.needs if not any(isinstance(own, type(need)) for own in kept)]
    return tuple(sorted([*kept, new], key=lambda each: each.stage))
