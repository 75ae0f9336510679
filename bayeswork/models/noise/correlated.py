"""Noise that measurements share: correlated along a time, or the same in each batch.

The likelihood is the product of each row's, given the rows before it. That is exact for good
points, costs no more than the number of rows, and leaves each row its own outlier term.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families import NoiseMoments, NoiseTerm
from bayeswork.models.graph import Floor, Graph
from bayeswork.models.noise.scatter import fitted_scatter
from bayeswork.models.parts import SHARE, Parameter, setting
from bayeswork.models.series import LENGTH, NEVER, Series
from bayeswork.models.symbolic import Tensor, numpy_op, pt
from bayeswork.wording import plain

_REACH = 3.5  # Where outliers are allowed, a row this far off says little of its neighbours.


@dataclass(frozen=True)
class Batches(NoiseTerm):
    name = "batches"
    wording = (
        "A part of the scatter's variance, shared_fraction, is an offset that all rows with the "
        "same predictors have in common."
    )

    series: Series = setting()

    def parameters(self, context: Context) -> list[Parameter]:
        """Long or large offsets need a fraction very near 1, so the prior leans that way."""
        prior, floor = Prior.of("Beta", 1, 0.5), Floor(len(context.design) ** 0.5, "SinhLogit")
        return [Parameter("shared_fraction", prior, SHARE, floor=floor, starts=(0.2, 0.99))]

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        offset = plain(medians.get("scatter", np.nan) * np.sqrt(medians["shared_fraction"]), 2)
        size = f", with an sd of {offset}" if "scatter" in medians else ""
        return (
            f"Rows with the same predictors share an offset{size}. So replicates count for less "
            "than separate rows, and the intervals allow for that."
        )

    def data(self, context: Context, rows: Design) -> Arrays:
        order, gaps = self.series.sequence(context, rows)
        return self.series.data(context) | {
            "shared.order": order,
            "shared.back": np.argsort(order),
            "shared.gaps": gaps,
            "shared.is_crossed": np.zeros(()),
            "shared.reach": self.reach(context, rows)[order],
        }

    def reach(self, context: Context, rows: Design) -> Array:
        """A limit or a known outlier says nothing of its neighbours."""
        is_seen = rows.measured & ~context.is_known_outlier(rows)
        return np.where(is_seen, _REACH if context.has_outliers else NEVER, 1 / NEVER)

    def decay(self, graph: Graph) -> Tensor:
        """Each row's correlation with the one before."""
        return 1.0 * (graph.column("shared.gaps") < 0.5)

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
        from bayeswork.baselines.kalman import forecasts, forecasts_adjoint

        order, back = (graph.indices(f"shared.{name}") for name in ("order", "back"))
        shared = graph.parameter("shared_fraction") * moments.fitted
        white = moments.variance - shared
        seen = pt.broadcast_arrays(graph.column("y") - moments.mean, white, pt.sqrt(shared))
        graph.per_row("loading", seen[2])
        kernel = numpy_op.NumpyOp(forecasts, "(n),(n),(n),(n),(n)->(m,n)", forecasts_adjoint)
        found = kernel(*(v[order] for v in seen), self.decay(graph), graph.column("shared.reach"))
        return moments._replace(
            mean=moments.mean + seen[2] * found[0][back],
            variance=white + shared * found[1][back],
            own=moments.own - shared,
        )

    def variance_in_mean(self, graph: Graph) -> Tensor:
        """For effects that cross the series, what neighbours share is no noise at all."""
        shared = graph.parameter("shared_fraction") * fitted_scatter(graph).typical ** 2
        inflation = self.series.inflation(graph)
        correlation = (inflation - 1) / (inflation + 1)
        return shared * pt.where(graph.number("shared.is_crossed") > 0, -correlation, inflation - 1)


class Correlated(Batches):
    name = "correlated"
    wording = (
        "A part of the scatter's variance, shared_fraction, is correlated between rows. The "
        "correlation falls by a factor of e over each correlation_length."
    )

    def parameters(self, context: Context) -> list[Parameter]:
        """Below the floor, the correlation of neighbours is too small for these rows to show."""
        floor = Floor(2 * self.series.step(context) / np.log(len(context.design)))
        return [*super().parameters(context), replace(self.series.length(context), floor=floor)]

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        return self.series.finding(medians)

    def decay(self, graph: Graph) -> Tensor:
        return pt.exp(-graph.column("shared.gaps") / graph.parameter(LENGTH))
