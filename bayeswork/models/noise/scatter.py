"""A scatter that all rows have beyond their error bars."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families import NoiseMoments, NoiseTerm
from bayeswork.models.graph import Floor, Graph, Varied
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import Tensor


class Scatter(NoiseTerm):
    name = "scatter"
    wording = "A fitted scatter adds to each point's error in quadrature."

    def parameters(self, context: Context) -> list[Parameter]:
        prior = Prior.of("HalfCauchy", context.scales.spread)
        own = Parameter("scatter", prior, POSITIVE, floor=Floor(context.least_scatter))
        if not _includes_rounding(context):
            return [own]
        wording = f"{own.prior.rounded()}, beyond the rounding of y"
        return [replace(own, helper="scatter.added", wording=wording)]

    def data(self, context: Context, rows: Design) -> Arrays:
        """With no outlier term to take the other rows, ties cannot win: the true sd will do."""
        if context.has_outliers or not _includes_rounding(context):
            return {}
        error, typical = context.family.observed(rows).errors.mean, np.array(context.scales.error)
        return {"error": error / np.sqrt(3), "error.typical": typical / np.sqrt(3)}

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        width = np.maximum(misses.size_at(0.35, 0.8), 0.1 * context.scales.error)
        return dict.fromkeys(("scatter", "scatter.added"), width)

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
        scatter = fitted_scatter(graph)
        # Outliers must be wider than the good points where those are widest too.
        return moments.widened(scatter.rows**2, scatter.largest**2)._replace(fitted=scatter.rows**2)

    def variance_in_mean(self, graph: Graph) -> Tensor:
        return fitted_scatter(graph).typical ** 2

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        return (
            "The points scatter more than their error bars allow, so the bars are too small or "
            "the points truly differ. The fit adds a scatter to them."
        )


def fitted_scatter(graph: Graph) -> Varied:
    def base() -> Tensor:
        if graph.has("scatter"):
            return graph.parameter("scatter")
        added = graph.parameter("scatter.added")
        graph.derived("scatter", (added**2 + graph.number("error.typical") ** 2) ** 0.5)
        return added

    return graph.varied("scatter", base)


def _includes_rounding(context: Context) -> bool:
    """Within groups, the rounding of y can be most of the noise."""
    return bool(context.design.groupings) and not context.design.has_error_bars
