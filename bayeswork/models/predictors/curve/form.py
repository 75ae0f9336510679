"""A curve's parameters in PyMC, under Jeffreys' prior.

That prior is even over the curves that the formula can draw, however it is written. A wide prior on
each parameter would favour ridges on which huge values cancel. Linear parameters are sampled by how
they move the curve from a reference, which straightens the ridges that are left.
"""

from dataclasses import dataclass

import numpy as np

from bayeswork.baselines.curves.evaluator import jacobian, triangle
from bayeswork.formulas import Curve
from bayeswork.formulas.arithmetic import evaluate
from bayeswork.models.graph import Graph
from bayeswork.models.parts import PRIOR_WIDTHS
from bayeswork.models.predictors.curve import pools, slopes
from bayeswork.models.predictors.curve.scales import STRETCH, Scales
from bayeswork.models.predictors.predictor import Form
from bayeswork.models.symbolic import Tensor, numpy_op, pm, pt

VALUES = "curve.values"


@dataclass(frozen=True)
class CurveForm(Form):
    """`VALUES` holds the `nonlinear` values, the `given` ones, the `linear` ones, a zero, and then
    the levels of each `pooled` parameter. Rows find theirs by indices, which are data.

    The prior is worked out on fixed rows, whose data have the prefix `prior.`.
    """

    curve: Curve
    nonlinear: bool
    given: int
    linear: bool
    varied: tuple[str, ...]
    pooled: tuple[pools.PoolForm, ...] = ()

    def declare(self, graph: Graph) -> Tensor:
        known = [self._nonlinear(graph)] if self.nonlinear else []
        known += [graph.parameter(f"given.{k}")[None] for k in range(self.given)]
        sampled = []
        if self.linear:
            sampled = [
                pm.Flat("curve.linear", shape=(graph.data("linear.weights", 2).shape[0] - 1,))
            ]
        values = pt.concatenate([*known, *map(pt.zeros_like, sampled), np.zeros(1)])
        named = self._named(graph, "prior.", values)
        if self.linear:
            values = pt.concatenate([*known, self._linear(graph, named, *sampled), np.zeros(1)])
            solved = self._named(graph, "prior.", values)
            named |= {name: solved[name] for name in self.curve.linear}

        heights, *rates = slopes.in_graph(self.curve, self.curve.parameters, named)
        if self.nonlinear or self.linear:
            volume = pt.log(pt.diagonal(_triangle(_jacobian(graph, "prior", rates)))).sum()
            # For a linear curve this is a multivariate Cauchy (Zellner & Siow 1980).
            away = (heights - graph.number("prior.centre")) * graph.column("prior.row_weights")
            tail = graph.number("prior.tail") * pt.log1p((away**2).sum())
            pm.Potential("curve.prior", graph.number("prior.constant") - tail)
            pm.Potential("curve.volume", volume)  # A measure, and so not to be power-scaled.
        pm.Potential("curve.labelling", self._labelling(graph, values, named))
        levels = []
        for pool in self.pooled:
            size = pt.sqrt((_jacobian(graph, pool.key, rates) ** 2).sum())
            average = named[pool.parameter]
            levels.append(pool.declare(graph, average, 1 / (PRIOR_WIDTHS * size)))
        pm.Deterministic(VALUES, pt.concatenate([values, *levels]))
        return self.at(graph, "rows.")

    def at(self, graph: Graph, prefix: str) -> Tensor:
        return self.curve.evaluate(self._named(graph, prefix, graph[VALUES]), pt)

    def _is_by_row(self, name: str, prefix: str) -> bool:
        """The prior sees a pooled parameter's average, and not its levels."""
        pooled = (pool.parameter for pool in self.pooled)
        return name in self.varied or (prefix != "prior." and name in pooled)

    def _named(self, graph: Graph, prefix: str, values: Tensor) -> dict[str, Tensor]:
        named = {n: graph.column(f"{prefix}column.{k}") for k, n in enumerate(self.curve.variables)}
        for k, name in enumerate(self.curve.parameters):
            dimensions = int(self._is_by_row(name, prefix))
            named[name] = values[graph.indices(f"{prefix}place.{k}", dimensions)]
        return named

    def _nonlinear(self, graph: Graph) -> Tensor:
        scales = Scales(*(graph.column(f"scale.{name}") for name in Scales._fields))
        values, rates = scales.backward(pm.Flat("curve.nonlinear", shape=scales.unit.shape), pt)
        pm.Potential("curve.scales", pt.log(rates).sum())
        return values

    def _linear(self, graph: Graph, named: dict[str, Tensor], sampled: Tensor) -> Tensor:
        rest, *columns = slopes.in_graph(self.curve, self.curve.linear, named)
        target = graph.column("linear.reference") - rest
        factor = _triangle(_jacobian(graph, "linear", [*columns, target]))
        pm.Potential("curve.projection", pt.log(STRETCH / pt.diagonal(factor)[:-1]).sum())
        return pt.linalg.solve_triangular(
            factor[:-1, :-1], factor[:-1, -1] + STRETCH * sampled, b_ndim=1, check_finite=False
        )

    def _labelling(self, graph: Graph, values: Tensor, named: dict[str, Tensor]) -> Tensor:
        """One name for each curve: rules of sign and order, one period, and no alias on a grid."""

        def chosen(name: str) -> Tensor:
            return values[graph.indices(name)]

        speeds = graph.column("wave.rate") * pt.abs(chosen("wave.places")) ** graph.column(
            "wave.power"
        )
        room = [chosen("rule.above") - chosen("rule.below"), graph.column("wave.most") - speeds]
        for k, angle in enumerate(self.curve.angles):
            turned = evaluate(angle, named, pt) + pt.zeros_like(named["x"])
            off = pt.dot(turned, graph.data(f"phase.{k}.rows", 2)) - graph.column(
                f"phase.{k}.centre"
            )
            room.append(graph.column(f"phase.{k}.reach") - pt.abs(off))
        return pt.where(pt.concatenate(room) >= 0, 0, -np.inf).sum() - pt.log1p(speeds).sum()


def _jacobian(graph: Graph, name: str, rates: list[Tensor]) -> Tensor:
    signature = f"(p),(p,n),{','.join(f'(n{k})' for k in range(len(rates)))}->(p,n)"
    owners, weights = (
        graph.indices(f"{name}.owners"),
        graph.data(f"{name}.weights", 2),
    )
    # A last slope that nothing owns keeps any index of the trial data in range.
    return numpy_op.NumpyOp(jacobian, signature.replace("->", ",(m)->"))(
        owners, weights, *rates, np.ones(1)
    )


def _triangle(columns: Tensor) -> Tensor:
    return numpy_op.NumpyOp(triangle, "(p,n)->(p,p)")(columns)
