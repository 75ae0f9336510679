"""`ar(t)` in a family that has no width: a hidden process, added to the predictor.

The process has a value at each time of each series, and z holds what is new in each value.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Block
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.graph import Floor, Graph
from bayeswork.models.parts import POSITIVE, Parameter, setting
from bayeswork.models.series import LENGTH, NEVER, Series
from bayeswork.models.symbolic import Tensor, numpy_op, pm, pt
from bayeswork.models.terms.effects import Effects, Guide, totals

_IDLE = 1e-12  # The precision of a time on which the guide has nothing to say.


@dataclass(frozen=True)
class Serial(Effects):
    """`codes` number each fitted row's time, and `gaps` are each time's from the one before."""

    name = "correlated"
    wording = (
        "A Gaussian process with the sd scatter is added on the scale of the link. Its "
        "correlation falls by a factor of e over each correlation_length."
    )

    series: Series = setting()
    codes: Array = setting()
    gaps: Array = setting()

    @classmethod
    def of(cls, context: Context, series: Series) -> Self:
        order, gaps = series.sequence(context, context.design)
        return cls("serial", series, (np.cumsum(gaps > 0) - 1)[np.argsort(order)], gaps[gaps > 0])

    def parameters(self, context: Context) -> list[Parameter]:
        prior, floor = Prior.of("HalfStudentT", 3, 1), Floor(context.least_scatter, "SoftSinh")
        scatter = Parameter("scatter", prior, POSITIVE, floor=floor, starts=(0.1, 1))
        return [scatter, self.series.length(context)]

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        return self.series.finding(medians)

    def block(self, context: Context, rows: Design) -> Block:
        """New rows get their part of the process only when they are simulated."""
        own = 0 * rows.rows if rows.is_new else np.searchsorted(context.design.rows, rows.rows)
        return Block(self.codes[own], np.full((1, len(rows)), 1.0 - rows.is_new), len(self.gaps))

    def data(self, context: Context, rows: Design) -> Arrays:
        return super().data(context, rows) | self.series.data(context)

    def basis_data(self, block: Block) -> Arrays:
        times = np.arange(block.count)
        return {
            "serial.level": block.codes,
            "serial.values": block.values[0],
            "serial.gaps": self.gaps,
            "serial.earlier": np.roll(times, 1),
            "serial.reversed": times[::-1],
            "serial.reversed.gaps": np.roll(self.gaps, -1)[::-1],
        }

    def guide_data(self, guide: Guide) -> Arrays:
        return {
            "serial.weights": guide.weights[0],
            "serial.precision": guide.precision[:, 0, 0],
            "serial.pull": guide.pull[0],
        }

    def at_levels(self, values: Arrays, z: Array) -> tuple[Array, Array]:
        from bayeswork.baselines.kalman import carried

        decay, sd = np.exp(-self.gaps / values[LENGTH]), values["scatter"]
        fresh = np.sqrt(-np.expm1(-2 * self.gaps / values[LENGTH]))
        return sd * carried(decay, fresh * z), (z / fresh - np.roll(decay * z / fresh, -1)) / sd

    def declare_root(self, graph: Graph) -> Tensor:
        """Of independent effects that would blur a mean as much."""
        return graph.parameter("scatter") * pt.sqrt(self.series.inflation(graph))

    def declare(self, graph: Graph, predictor: Tensor, confidence: Tensor) -> Tensor:
        from bayeswork.baselines import kalman

        sd, length = graph.parameter("scatter"), graph.parameter(LENGTH)
        levels, pull = graph.indices("serial.level"), graph.column("serial.pull")
        pull = pull - totals(graph.column("serial.weights") * predictor, levels, pull)
        pull, precision = confidence * sd * pull, graph.column("serial.precision")
        precision = confidence * sd**2 * precision + _IDLE

        # What the guide says of each value through all later times: a filter that runs backwards.
        back, ones = graph.indices("serial.reversed"), pt.ones_like(graph.column("serial.gaps"))
        later = numpy_op.NumpyOp(
            kalman.forecasts, "(n),(n),(n),(n),(n)->(m,n)", kalman.forecasts_adjoint
        )(
            (pull / precision)[back],
            (1 / precision)[back],
            ones,
            pt.exp(-graph.column("serial.reversed.gaps") / length),
            NEVER * ones,
        )
        pull, precision = pull + (later[0] / later[1])[back], precision + (1 / later[1] - 1)[back]

        steps = graph.column("serial.gaps") / length
        decay, fresh = pt.exp(-steps), pt.sqrt(-pt.expm1(-2 * steps))
        width = (1 + fresh**2 * precision) ** -0.5
        free = pm.Flat("serial.free", shape=ones.shape)
        own = (free + fresh * width * pull) * width
        process = numpy_op.NumpyOp(kalman.carried, "(n),(n)->(n)", kalman.carried_adjoint)(
            decay * width**2, fresh * own
        )
        earlier = process[graph.indices("serial.earlier")]
        self.standard_normal(
            graph, own - fresh * width**2 * precision * decay * earlier, pt.log(width)
        )
        graph.per_row("process", process[levels])
        return graph.column("serial.values") * (sd * process)[levels]
