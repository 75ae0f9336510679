"""Gaussian noise, with error bars that may be unequal, and limits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Scales
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.families.family import Family, Noise, Observed
from bayeswork.models.graph import Graph
from bayeswork.models.links import IDENTITY
from bayeswork.models.parts import POSITIVE, PRIOR_WIDTHS, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt
from bayeswork.wording import quoted

if TYPE_CHECKING:
    from bayeswork.models.model import Model

LEAST_INFLATION = 3  # An outlier's term is at least this much wider than a good point's.


class Moments(NamedTuple):
    """A good point's mean and variance, which each addition to the model changes in turn.

    `typical` is the variance of a typical row. `own` is the part that no other row shares, and
    `fitted` the part that is a fitted scatter.
    """

    mean: Tensor
    variance: Tensor
    typical: Tensor
    own: Tensor
    fitted: Tensor = 0

    def widened(self, variance: Tensor, typical: Tensor) -> Moments:
        return self._replace(
            variance=self.variance + variance,
            typical=self.typical + typical,
            own=self.own + variance,
        )

    def scattered(self, variance: Tensor, typical: Tensor) -> Moments:
        return self.widened(variance, typical)._replace(fitted=variance)


@dataclass(frozen=True)
class Gaussian(Noise):
    """`side` is 1 for an upper limit, -1 for a lower one and 0 for a measurement."""

    residual: Tensor
    width: Tensor
    typical_width: Tensor
    side: Tensor | None

    def log_term(self, noise: Tensor, residual: Tensor) -> Tensor:
        return _log_term(self.side, noise, residual)

    def outlier_width(self, graph: Graph) -> tuple[Tensor, Tensor]:
        """The outliers' scale, and their width at each row, which is never below a good point's."""
        if graph.has("outlier_scale"):
            scale = graph.parameter("outlier_scale")
        else:
            inflation = LEAST_INFLATION + graph.parameter("outlier.excess")
            scale = pm.Deterministic("outlier_scale", self.typical_width * inflation)
        return scale, pt.maximum(scale, self.width)


@dataclass(frozen=True)
class Normal(Family):
    name = "normal"
    wording = "A good point's residual is Gaussian."
    link = IDENTITY
    has_width = True

    def check(self, design: Design) -> None:
        if not design.has_error_bars and design.y.min() == design.y.max():
            raise InputError(
                f"Column {quoted(design.y_name)} is constant: every value is {design.y[0]:.15g}. "
                "Choose a column that varies."
            )

    def observed(self, rows: Design) -> Observed:
        return Observed(rows.y, rows.errors)

    def data(self, model: Model, rows: Design) -> Arrays:
        values, errors = self.observed(rows)
        bars = {"error": errors.mean, "error.low": errors.low, "error.high": errors.high}
        return bars | {
            "y": values,
            "side": rows.side,
            "error.typical": np.array(model.scales.error),
        }

    def declare(self, graph: Graph, location: Tensor) -> Gaussian:
        structure, typical = graph.structure, graph.number("error.typical")
        error = typical if structure.errors == "same" else graph.column("error")
        moments = Moments(location, error**2, typical**2, error**2)
        for addition in structure.additions:
            moments = addition.widen(graph, moments)
        graph.per_row("width", pt.sqrt(moments.own) + pt.zeros_like(location))
        side = graph.column("side") if structure.limits else None

        def missed(shift: Tensor, added: Tensor) -> tuple[Tensor, Tensor]:
            residual, variance = graph.column("y") - moments.mean - shift, moments.variance + added
            if structure.errors != "unequal":
                return residual, pt.sqrt(variance)
            # Two half Gaussians. A point below the curve reaches it by its upper error.
            ends = (graph.column(f"error.{end}") for end in ("low", "high"))
            low, high = (pt.sqrt(end**2 + (variance - error**2)) for end in ends)
            width = (low + high) / 2
            return residual * width / pt.where(residual < 0, high, low), width

        def term(shift: Tensor, added: Tensor) -> Tensor:
            residual, width = missed(shift, added)
            return _log_term(side, pm.Normal.dist(0, width), residual)

        good, (residual, width) = term(0, 0), missed(0, 0)
        for addition in structure.additions:
            good = addition.refined(graph, good, term)
        return Gaussian(good, residual / width, residual, width, pt.sqrt(moments.typical), side)

    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        assert isinstance(noise, Gaussian)
        return noise.log_term(pm.Normal.dist(0, noise.outlier_width(graph)[1]), noise.residual)

    def broad_parameters(self, model: Model) -> list[Parameter]:
        wording = (
            f"m ({LEAST_INFLATION} + t), where m is a typical good point's width and "
            "t ~ LogNormal(log 10, 2)"
        )
        prior = Prior.of("LogNormal", np.log(10), 2)
        return [Parameter("outlier_scale", prior, POSITIVE, "outlier.excess", wording)]

    def broad_starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        width = np.hypot(model.scales.error, earlier.get("scatter", 0))
        excess = np.maximum(misses.size_at(0.7, 1.15) / width - LEAST_INFLATION, 1)
        return {"outlier.excess": excess, "outlier_scale": width * (LEAST_INFLATION + excess)}

    def inlier_prior(self, model: Model) -> Prior:
        fitted = any(addition.adds_scatter for addition in model.additions)
        return Prior.of("Uniform", 0.5 * fitted, 1)

    def simulate(
        self, rng: np.random.Generator, location: Array, rows: Design, draws: Arrays
    ) -> Array:
        return self.link.inverse(location)

    def term_priors(
        self, matrix: Array, target: Array, errors: Array, *, intercept: bool
    ) -> tuple[float, Array, Array]:
        scales, centres = Scales.of(target, errors), np.zeros(matrix.shape[1])
        centres[0] = scales.centre * intercept
        spread = scales.spread + (0 if intercept else abs(scales.centre))
        return 1, centres, np.full(len(centres), PRIOR_WIDTHS * spread)


def _log_term(side: Tensor | None, noise: Tensor, residual: Tensor) -> Tensor:
    """A limit counts by the probability that a measurement falls beyond it."""
    measured = pm.logp(noise, residual)
    if side is None:
        return measured
    return pt.where(pt.eq(side, 0), measured, pm.logcdf(noise, side * residual))
