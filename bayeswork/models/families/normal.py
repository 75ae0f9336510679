"""Gaussian noise, with error bars that may be unequal, and limits."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Scales
from bayeswork.models.context import Context, Observed
from bayeswork.models.families import tails
from bayeswork.models.families.family import Family, Measuring, Noise, NoiseMoments
from bayeswork.models.families.likelihood import Own
from bayeswork.models.graph import Graph
from bayeswork.models.links import IDENTITY
from bayeswork.models.parts import PRIOR_WIDTHS
from bayeswork.models.symbolic import Tensor, numpy_op, pm, pt


@dataclass(frozen=True)
class GaussianNoise(Noise):
    """`side` is 1 for an upper limit, -1 for a lower one and 0 for a measurement."""

    residual: Tensor
    width: Tensor
    typical_width: Tensor
    side: Tensor | None

    def log_term(self, noise: Tensor, residual: Tensor) -> Tensor:
        return _log_term(self.side, noise, residual)


class Normal(Family):
    name = "normal"
    wording = "A good point's residual is Gaussian."
    link = IDENTITY
    has_width = True
    takes_zeros = False

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        """On the scale of the link. The `width` is all that the error bars and the terms give."""
        pull = (y - location) / own["width"]
        return -(pull**2 + np.log(2 * np.pi)) / 2 - pt.log(own["width"])

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        return numpy_op.elementwise(tails.normal, side * (y - location) / own["width"])

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        return self.link.inverse(rng.normal(location, own["width"]))

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return own["width"] ** 2

    def check(self, design: Design) -> None:
        if not design.has_error_bars:
            design.require_spread()

    def observed(self, rows: Design) -> Observed:
        """With the identity link, it serves any family's y over its trials."""
        return Observed(rows.y / rows.trials, rows.errors)

    def y_of(self, rows: Design) -> Array:
        return self.observed(rows).values

    def data(self, context: Context, rows: Design) -> Arrays:
        values, errors = self.observed(rows)
        bars = {"error": errors.mean, "error.low": errors.low, "error.high": errors.high}
        return bars | {
            "y": values,
            "side": rows.side,
            "error.typical": np.array(context.scales.error),
        }

    def declare(self, graph: Graph, location: Tensor, measuring: Measuring) -> GaussianNoise:
        typical = graph.number("error.typical")
        error = typical if measuring.errors == "same" else graph.column("error")
        moments = NoiseMoments(location, error**2, typical**2, error**2)
        for part in measuring.terms:
            moments = part.widen(graph, moments)
        graph.per_row("width", pt.sqrt(moments.own) + pt.zeros_like(location))
        side = graph.column("side") if measuring.has_limits else None

        def missed(shift: Tensor, added: Tensor) -> tuple[Tensor, Tensor]:
            residual, variance = graph.column("y") - moments.mean - shift, moments.variance + added
            if measuring.errors != "unequal":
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
        for part in measuring.terms:
            good = part.refined(graph, good, term)
        typical = pt.sqrt(moments.typical)
        return GaussianNoise(good, residual / width, location, residual, width, typical, side)

    def variance_in_mean(self, graph: Graph, measuring: Measuring) -> Tensor:
        added = (part.variance_in_mean(graph) for part in measuring.terms)
        return sum(added, graph.number("error.typical") ** 2)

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
