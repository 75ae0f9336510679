"""A smooth curve: a straight part with a wide prior, and wiggles whose size is fitted."""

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
from bayeswork.models.symbolic import Tensor, pm, pt
from bayeswork.models.terms.effects import Effects, Guide, resolution
from bayeswork.models.terms.splines import Splines

_STRAIGHT_WIDTHS = 5  # The straight part's prior, in large effects.


@dataclass(frozen=True)
class Smooth(Effects):
    """One of the two parts. That which `is_straight` has the sd `width`.

    The other has the fitted sd `sd_name`, and `width` is a large value of that.
    """

    name = "bend"
    wording = (
        "A smooth term is a penalised spline. Its sd is the fitted size of its departure from a "
        "straight line, which sets how smooth it is."
    )

    is_straight: bool
    splines: Splines = setting()
    sd_name: str = setting()
    width: float = setting()

    @classmethod
    def of(
        cls, key: str, splines: Splines, sd_name: str, effect: float, miss: float
    ) -> tuple[Self, ...]:
        """`effect` is a large effect on the predictor, and `miss` what is left to explain."""
        wiggles = cls(f"{key}.wiggles", False, splines, sd_name, miss)
        if not splines.straight.size:
            return (wiggles,)
        return cls(f"{key}.straight", True, splines, sd_name, _STRAIGHT_WIDTHS * effect), wiggles

    def parameters(self, context: Context) -> list[Parameter]:
        if self.is_straight:
            return []
        prior, floor = Prior.of("HalfCauchy", self.width), Floor(self.width, "SoftSinh")
        key, starts = self.named("sd"), (self.width / 10, 30 * self.width)
        return [Parameter(self.sd_name, prior, POSITIVE, floor=floor, key=key, starts=starts)]

    def block(self, context: Context, rows: Design) -> Block:
        mixing = self.splines.straight if self.is_straight else self.splines.wiggly
        return Block(np.zeros(len(rows), int), mixing.T @ self.splines.at(context, rows).T, 1)

    def basis_data(self, block: Block) -> Arrays:
        return {self.named("basis"): block.values, self.named("width"): np.array(self.width)}

    def guide_data(self, guide: Guide) -> Arrays:
        """Along the axes of its precision, on which the prior is a sphere too."""
        precision = guide.precision[0]
        curvatures, axes = np.zeros(len(precision)), np.eye(len(precision))
        if precision.any():
            curvatures, axes = np.linalg.eigh(precision)
            axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(len(axes))])
        data: dict[str, Array] = {"axes": axes.T, "precision": np.maximum(curvatures, 0)}
        data |= {"weights": guide.weights.T @ axes, "pull": guide.pull[:, 0] @ axes}
        return {self.named(name): values for name, values in data.items()}

    def resolutions(self, precision: Array) -> Arrays:
        return {self.named("sd"): np.minimum(resolution(precision), self.width)}

    def declare_root(self, graph: Graph) -> Tensor:
        if self.is_straight:
            return 1.0 * graph.number(self.named("width"))
        return graph.parameter(self.named("sd"))

    def declare(self, graph: Graph, predictor: Tensor, confidence: Tensor) -> Tensor:
        named, sd = self.named, self.declare_root(graph)
        pull = graph.column(named("pull")) - pt.dot(predictor, graph.data(named("weights"), 2))
        width = (1 + confidence * sd**2 * graph.column(named("precision"))) ** -0.5
        free = pm.Flat(named("free"), shape=graph.column(named("pull")).shape)
        z = pt.dot((free + confidence * sd * width * pull) * width, graph.data(named("axes"), 2))
        self.standard_normal(graph, z, pt.log(width))
        return pt.dot(sd * z, graph.data(named("basis"), 2))
