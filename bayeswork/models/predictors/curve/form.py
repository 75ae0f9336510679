"""A curve's parameters in PyMC, under Jeffreys' prior.

That prior is even over the curves that the formula can draw, however it is written. A wide prior on
each parameter would favour ridges on which huge values cancel. Linear parameters are sampled by how
they move the curve from a reference, which straightens the ridges that are left.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayeswork.baselines.curves.evaluator import triangle, triangle_adjoint
from bayeswork.formulas import Curve
from bayeswork.formulas.trees import evaluate, has_steps
from bayeswork.models.graph import Graph
from bayeswork.models.predictors.curve import slopes
from bayeswork.models.predictors.curve.scales import STRETCH, SamplingScales
from bayeswork.models.predictors.predictor import Form
from bayeswork.models.symbolic import Tensor, numpy_op, pm, pt

VALUES = "curve.values"


@dataclass(frozen=True)
class CurveForm(Form):
    """`VALUES` holds the `nonlinear` values, the `given` ones, the `linear` ones, and a zero.

    The `varied` parameters have a basis, which is data. The prior is worked out on fixed rows,
    whose data have the prefix `prior.`. A gradient is slow to compile, so only a curve with many
    coordinates, effects or shared noise `has_gradient`.
    """

    curve: Curve
    nonlinear: bool
    given: int
    linear: bool
    varied: tuple[str, ...]
    has_gradient: bool
    is_large: bool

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
            volume = self._log_volume(graph, rates)
            # For a linear curve this is a multivariate Cauchy (Zellner & Siow 1980).
            away = (heights - graph.number("prior.centre")) * graph.column("prior.row_weights")
            tail = graph.number("prior.tail") * pt.log1p((away**2).sum())
            pm.Potential("curve.prior", graph.number("prior.constant") - tail)
            pm.Potential("curve.volume", volume)  # A measure, and so not to be power-scaled.
        pm.Potential("curve.labelling", self._labelling(graph, values, named))
        pm.Deterministic(VALUES, values)
        return self.at(graph, "rows.")

    def at(self, graph: Graph, prefix: str) -> Tensor:
        named = self._named(graph, prefix, graph[VALUES])
        for name, shift in graph.shifts.items():
            # Other rows are copies of the fitted ones, at other x.
            own = shift if prefix == "rows." else shift[graph.indices(f"{prefix}sources")]
            named[name] = named[name] + numpy_op.with_finite_slopes(own)
        return slopes.in_graph(self.curve, (), named)[0]

    def with_gradient(self) -> Self:
        return replace(self, has_gradient=True)

    def tangent(self, graph: Graph) -> Tensor:
        named = self._named(graph, "rows.", graph[VALUES])
        return sum(graph.column(f"slope.{name}") * named[name] for name in self.curve.parameters)

    def _named(self, graph: Graph, prefix: str, values: Tensor) -> dict[str, Tensor]:
        named = {n: graph.column(f"{prefix}column.{k}") for k, n in enumerate(self.curve.variables)}
        for k, name in enumerate(self.curve.parameters):
            own = values[graph.indices(f"place.{k}", int(name in self.varied))]
            if name in self.varied:
                own = pt.dot(own, graph.data(f"{prefix}basis.{k}", 2))
            if name in self.varied or self.has_gradient:
                own = own + graph.column(f"{prefix}offset.{k}")
            # At a dose of zero, say, a slope is 0 times log 0. That row must not spoil the sum.
            named[name] = numpy_op.with_finite_slopes(own) if self.has_gradient else own
        return named

    def _nonlinear(self, graph: Graph) -> Tensor:
        scales = SamplingScales(*(graph.column(f"scale.{name}") for name in SamplingScales._fields))
        values, rates = scales.backward(pm.Flat("curve.nonlinear", shape=scales.unit.shape), pt)
        pm.Potential("curve.scales", pt.log(rates).sum())
        return values

    def _linear(self, graph: Graph, named: dict[str, Tensor], sampled: Tensor) -> Tensor:
        rest, *columns = slopes.in_graph(self.curve, self.curve.linear, named)
        target = graph.column("linear.reference") - rest
        factor, diagonal = self._triangle(graph, "linear", [*columns, target])
        pm.Potential("curve.projection", pt.log(STRETCH / diagonal[:-1]).sum())
        if has_steps(self.curve.tree):  # A piece with too few rows leaves only rounding errors.
            is_fixed = diagonal > 1e-13 * pt.abs(factor).sum(axis=0)
            pm.Potential("curve.pieces", pt.where(is_fixed[:-1], 0, -np.inf).sum())
        return pt.linalg.solve_triangular(
            factor[:-1, :-1], factor[:-1, -1] + STRETCH * sampled, b_ndim=1, check_finite=False
        )

    def _labelling(self, graph: Graph, values: Tensor, named: dict[str, Tensor]) -> Tensor:
        """One name for each curve: rules of sign and order, one period, and no alias on a grid."""

        def chosen(name: str) -> Tensor:
            return values[graph.indices(name)]

        waves = chosen("wave.places")
        logs = pt.where(graph.column("wave.in_logs") > 0, waves, pt.log(pt.abs(waves)))
        speeds = graph.column("wave.rate") * pt.exp(graph.column("wave.power") * logs)
        room = [chosen("rule.above") - chosen("rule.below"), graph.column("wave.most") - speeds]
        for k, angle in enumerate(self.curve.angles):
            turned = evaluate(angle, named, pt) + pt.zeros_like(named["x"])
            off = pt.dot(turned, graph.data(f"phase.{k}.rows", 2)) - graph.column(
                f"phase.{k}.centre"
            )
            room.append(graph.column(f"phase.{k}.reach") - pt.abs(off))
        return pt.where(pt.concatenate(room) >= 0, 0, -np.inf).sum() - pt.log1p(speeds).sum()

    def _log_volume(self, graph: Graph, rates: list[Tensor]) -> Tensor:
        """A determinant costs the cube of its size, so of many values each has its own prior."""
        if not self.is_large:
            return pt.log(self._triangle(graph, "prior", rates)[1]).sum()
        weights = graph.data("prior.weights", 2)
        squares = pt.dot(_stacked(rates, weights) ** 2, weights.T**2)
        is_own = pt.eq(np.arange(len(rates) + 1)[:, None], graph.indices("prior.owners"))
        return pt.log((squares * is_own).sum(axis=0)).sum() / 2

    def _triangle(self, graph: Graph, name: str, rates: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Of the weighted slopes by each value, with its diagonal."""
        weights = graph.data(f"{name}.weights", 2)
        columns = _stacked(rates, weights)[graph.indices(f"{name}.owners")] * weights
        adjoint = triangle_adjoint if self.has_gradient else None
        factor = numpy_op.NumpyOp(triangle, "(p,n)->(p,p)", adjoint)(columns)
        # The gradient of `pt.diagonal` cannot be batched.
        return factor, (factor * graph.data(f"{name}.eye", 2)).sum(axis=1)


def _stacked(rates: list[Tensor], weights: Tensor) -> Tensor:
    """An undefined slope is zero. A last one keeps any index of the trial data in range."""
    stacked = pt.stack([rate + pt.zeros_like(weights[0]) for rate in (*rates, 0)])
    return pt.where(pt.abs(stacked) < np.inf, stacked, 0)
