"""A scatter that rises or falls along the fit, from nearly constant to proportional."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.additions import axes
from bayeswork.models.additions.addition import setting
from bayeswork.models.additions.scatter import Scatter
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pt
from bayeswork.wording import plain

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_END_ROWS = 3


@dataclass(frozen=True)
class Spread(Scatter):
    name = "spread"
    wording = (
        "The scatter changes in a straight line from one end of the table to the other. scatter is "
        "its value in the middle, and spread_ratio that at the upper end over that at the lower."
    )
    covers = ("scatter", "unequal")

    along: str = setting()

    def parameters(self, model: Model) -> list[Parameter]:
        ratio = Parameter("spread_ratio", Prior.of("LogNormal", 0, 3), POSITIVE)
        return [*super().parameters(model), ratio]

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        ends = medians["scatter"] * _factor(np.array([0, 1]), medians["spread_ratio"], np)
        return (
            f"The scatter is not constant: it goes from {plain(ends[0], 2)} to {plain(ends[1], 2)} "
            f"along {self.along}, and the fit allows for that."
        )

    def data(self, model: Model, rows: Design) -> Arrays:
        return {"spread.place": self._places(model, rows)}

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        ratio = np.exp(misses.rng.normal(0, 3, len(misses)))
        return {"scatter": misses.size_at(0.5, 0.95) + model.scales.error, "spread_ratio": ratio}

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        scatter, ratio = graph.parameter("scatter"), graph.parameter("spread_ratio")
        own = scatter * _factor(graph.column("spread.place"), ratio, pt)
        widest = 2 * scatter * pt.maximum(ratio, 1) / (1 + ratio)
        # Outliers must be wider than the good points at the wide end too.
        return moments.scattered(own**2, widest**2)

    def scatter_at(self, model: Model, rows: Design, draws: Arrays) -> Tensor:
        return draws["scatter"] * _factor(self._places(model, rows), draws["spread_ratio"], np)

    def _places(self, model: Model, rows: Design) -> Array:
        """A few rows share the narrow end, or the curve could pass exactly through the last."""
        return axes.shares(model, rows, self.along, min(_END_ROWS, len(model.design) // 6))


def _factor(place: Tensor, ratio: Tensor, functions: Any) -> Tensor:
    """Beyond the table's narrow end, the scatter stays as it is there."""
    line = functions.maximum(1 - place + ratio * place, functions.minimum(ratio, 1))
    return line * (2 / (1 + ratio))
