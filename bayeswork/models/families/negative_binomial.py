"""Counts that vary more than Poisson's, with the variance mean + mean² / shape."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.families.poisson import Counts, Poisson
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_MOST_SHAPE = 1e8  # Beyond this it is Poisson's, and differences of log gammas lose their digits.


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    name = "negative-binomial"
    wording = (
        "A good point is a negative binomial count, with the variance mean + mean²/shape. An "
        "outlier has the same median, and tails that fall off as a power."
    )

    def parameters(self, model: Model) -> list[Parameter]:
        faintest = 1.5 * model.scales.error / len(model.design) ** 0.25
        prior, wording = Prior.of("HalfCauchy", 1), "1/√shape ~ HalfCauchy(1)"
        return [Parameter("shape", prior, POSITIVE, "shape.dispersion", wording, faintest)]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        dispersion = np.maximum(misses.size_at(0.35, 0.8), 0.1 * model.scales.error)
        return {"shape.dispersion": dispersion, "shape": dispersion**-2}

    def declare(self, graph: Graph, location: Tensor) -> Counts:
        if graph.has("shape"):
            shape = graph.parameter("shape")
        else:
            dispersion = graph.parameter("shape.dispersion")
            shape = pm.Deterministic("shape", 1 / (dispersion**2 + 1 / _MOST_SHAPE))
        y, rate = graph.column("y"), pt.exp(location)
        good = pm.logp(pm.NegativeBinomial.dist(mu=rate, alpha=shape), y)
        return Counts(good, (y - rate) / pt.sqrt(rate + rate**2 / shape), rate)

    def hides_row_effects(self, design: Design) -> bool:
        return True

    def simulate(
        self, rng: np.random.Generator, location: Array, rows: Design, draws: Arrays
    ) -> Array:
        factor = rng.gamma(draws["shape"], 1 / draws["shape"], location.shape)
        return super().simulate(rng, location + np.log(factor + 1e-300), rows, draws)

    def variance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        return expected + expected**2 / draws.get("shape", np.inf)

    def below(self, y: Array, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import betainc

        return betainc(draws["shape"], y + 1, draws["shape"] / (draws["shape"] + expected))

    def log_chance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import betaln, xlogy

        y, shape = rows.y, draws["shape"]
        ways = -betaln(y + 1, shape) - np.log(y + shape)
        return ways + xlogy(y, expected / (expected + shape)) - shape * np.log1p(expected / shape)

    def classical_parameters(self, y: Array, expected: Array) -> Arrays:
        """The shape at which the likelihood stops rising, by bisection of its log."""
        from scipy.special import digamma

        low, high = np.log([1e-4, _MOST_SHAPE / 100])
        for _ in range(32):
            shape = np.exp(middle := (low + high) / 2)
            score = digamma(y + shape) - digamma(shape) - np.log1p(expected / shape)
            rising = np.sum(score + (expected - y) / (expected + shape)) > 0
            low, high = (middle, high) if rising else (low, middle)
        return {"shape": shape}
