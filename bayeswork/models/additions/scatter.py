"""A scatter that all rows have beyond their error bars."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.additions.addition import Addition
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import pm

if TYPE_CHECKING:
    from bayeswork.models.model import Model


@dataclass(frozen=True)
class Scatter(Addition):
    name = "scatter"
    wording = "A fitted scatter adds to each point's error in quadrature."
    adds_scatter = True

    def parameters(self, model: Model) -> list[Parameter]:
        own = width_parameter(model, "scatter")
        if not _includes_rounding(model):
            return [own]
        wording = f"{own.prior.rounded()}, beyond the rounding of y"
        return [replace(own, helper="scatter.added", wording=wording)]

    def data(self, model: Model, rows: Design) -> Arrays:
        """With no outlier term to take the other rows, ties cannot win: the true sd will do."""
        if model.outliers.gives_odds or not _includes_rounding(model):
            return {}
        bars = model.family.data(model, rows)
        return {name: bars[name] / np.sqrt(3) for name in ("error", "error.typical")}

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        return dict.fromkeys(("scatter", "scatter.added"), width_start(model, misses))

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        variance = graph.parameter("scatter" if graph.has("scatter") else "scatter.added") ** 2
        if not graph.has("scatter"):
            pm.Deterministic("scatter", (variance + graph.number("error.typical") ** 2) ** 0.5)
        return moments.scattered(variance, variance)

    def scatter_at(self, model: Model, rows: Design, draws: Arrays) -> Array:
        return draws["scatter"]

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        return (
            "The points scatter more than their error bars allow, so the bars are too small or "
            "the points truly differ. The fit adds a scatter to them."
        )


def _includes_rounding(model: Model) -> bool:
    """Within groups, the rounding of y can be most of the noise."""
    return bool(model.design.groupings) and not model.design.has_error_bars


def width_parameter(model: Model, name: str) -> Parameter:
    """A width that may be zero, or as large as the spread of y."""
    faintest = 1.5 * model.scales.error / len(model.design) ** 0.25
    return Parameter(name, Prior.of("HalfCauchy", model.scales.spread), POSITIVE, faintest=faintest)


def width_start(model: Model, misses: Misses) -> Array:
    return np.maximum(misses.size_at(0.35, 0.8), 0.1 * model.scales.error)
