"""Error bars that were worked out from each y, such as 5% of it or its square root.

A point that falls low by chance then has the smaller bar, and drags the fit down. So the bars are
worked out from the curve instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.models.context import Context
from bayeswork.models.families import NoiseMoments, NoiseTerm
from bayeswork.models.graph import Graph
from bayeswork.models.parts import setting


@dataclass(frozen=True)
class BarsFollowY(NoiseTerm):
    name = "bars"
    wording = (
        "Each error bar follows a power of y, so it is scaled to the curve's value at its row."
    )

    power: float = setting()

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        return (
            "The error bars follow y itself, which would make low points count too much. So the "
            "fit scales each bar to the curve's value at its row."
        )

    def data(self, context: Context, rows: Design) -> Arrays:
        """No bar falls below that of the smallest positive y."""
        least = context.design.y[context.design.y > 0].min()
        unit = rows.errors.mean / np.maximum(rows.y, least) ** self.power
        return {"bars.unit": unit, "bars.power": np.array(self.power), "bars.floor": least / 10}

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
        height = moments.mean**2 + graph.number("bars.floor") ** 2
        variance = graph.column("bars.unit") ** 2 * height ** graph.number("bars.power")
        variance += moments.variance - graph.column("error") ** 2  # What errors in x have added.
        return moments._replace(variance=variance, own=variance)
