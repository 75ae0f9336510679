"""A scatter that rises or falls in a straight line, from nearly constant to proportional."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models import axes
from bayeswork.models.context import Context
from bayeswork.models.graph import Graph, Varied
from bayeswork.models.parts import POSITIVE, Misses, Parameter, Part, setting
from bayeswork.models.symbolic import pt
from bayeswork.wording import plain

_END_ROWS = 3


@dataclass(frozen=True)
class Spread(Part):
    name = "spread"
    wording = (
        "The scatter changes in a straight line from one end of the table to the other. scatter is "
        "its value in the middle, and spread_ratio that at the upper end over that at the lower."
    )

    along: str = setting()

    def parameters(self, context: Context) -> list[Parameter]:
        return [Parameter("spread_ratio", Prior.of("LogNormal", 0, 3), POSITIVE)]

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        low = 2 * medians["scatter"] / (1 + medians["spread_ratio"])
        return (
            f"The scatter is not constant: it goes from {plain(low, 2)} to "
            f"{plain(low * medians['spread_ratio'], 2)} along {self.along}, and the fit allows for "
            "that."
        )

    def data(self, context: Context, rows: Design) -> Arrays:
        """A few rows share the narrow end, or the curve could pass exactly through the last."""
        whole = np.sort(axes.places(context, context.open_rows, self.along))
        margin = min(_END_ROWS, len(context.design) // 6)
        low, high = whole[[margin, -1 - margin] if whole[margin] < whole[-1 - margin] else [0, -1]]
        return {"spread.place": (axes.places(context, rows, self.along) - low) / (high - low or 1)}

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        ratio = np.exp(misses.rng.normal(0, 3, len(misses)))
        return {"scatter": misses.size_at(0.5, 0.95) + context.scales.error, "spread_ratio": ratio}

    def declare(self, graph: Graph) -> None:
        """Beyond the table's narrow end, the scatter stays as it is there."""
        place, ratio = graph.column("spread.place"), graph.parameter("spread_ratio")
        line, unit = pt.maximum(1 - place + ratio * place, pt.minimum(ratio, 1)), 2 / (1 + ratio)
        graph.factors["scatter"] = Varied(line * unit, 1, pt.maximum(ratio, 1) * unit)
