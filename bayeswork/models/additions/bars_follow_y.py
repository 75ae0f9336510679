"""Error bars that were worked out from each y, such as 5% of it or its square root.

A point that falls low by chance then has the smaller bar, and drags the fit down. So the bars are
worked out from the curve instead.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.models.additions.addition import Addition, setting
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph

if TYPE_CHECKING:
    from bayeswork.models.model import Model


@dataclass(frozen=True)
class BarsFollowY(Addition):
    name = "bars"
    wording = (
        "Each error bar follows a power of y, so it is scaled to the curve's value at its row."
    )
    stage = 1

    power: float = setting()

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        return (
            "The error bars follow y itself, which would make low points count too much. So the "
            "fit scales each bar to the curve's value at its row."
        )

    def data(self, model: Model, rows: Design) -> Arrays:
        """No bar falls below that of the smallest positive y."""
        least = model.design.y[model.design.y > 0].min()
        unit = rows.errors.mean / np.maximum(rows.y, least) ** self.power
        return {"bars.unit": unit, "bars.power": np.array(self.power), "bars.floor": least / 10}

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        height = moments.mean**2 + graph.number("bars.floor") ** 2
        variance = graph.column("bars.unit") ** 2 * height ** graph.number("bars.power")
        variance += moments.variance - graph.column("error") ** 2  # What errors in x have added.
        return moments._replace(variance=variance, own=variance)
