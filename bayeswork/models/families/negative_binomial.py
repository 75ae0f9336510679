"""Counts that vary more than Poisson's, with the variance mean + mean² / shape."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families.family import Own
from bayeswork.models.families.poisson import Poisson
from bayeswork.models.graph import Floor, Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

_MOST_SHAPE = 1e8  # Beyond this it is Poisson's, and differences of log gammas lose their digits.


@dataclass(frozen=True)
class NegativeBinomial(Poisson):
    name = "negative-binomial"
    wording = (
        "A good point is a negative binomial count, with the variance mean + mean²/shape. An "
        "outlier has the same median, and tails that fall off as a power."
    )
    own = ("shape",)

    def distribution(self, location: Tensor, own: Own) -> Tensor:
        shape = pt.minimum(own["shape"], _MOST_SHAPE)
        return pm.NegativeBinomial.dist(mu=pt.exp(location), alpha=shape)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        factor = rng.gamma(own["shape"], 1 / own["shape"], location.shape)
        return super().draw(rng, location + np.log(factor + 1e-300), own)

    def variance(self, expected: Tensor, own: Own) -> Tensor:
        return expected + expected**2 / own["shape"]

    def parameters(self, context: Context) -> list[Parameter]:
        negligible = 1.5 * context.scales.error / len(context.design) ** 0.25
        prior, wording = Prior.of("HalfCauchy", 1), "1/√shape ~ HalfCauchy(1)"
        return [Parameter("shape", prior, POSITIVE, "shape.dispersion", wording, Floor(negligible))]

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        dispersion = np.maximum(misses.size_at(0.35, 0.8), 0.1 * context.scales.error)
        return {"shape.dispersion": dispersion, "shape": dispersion**-2}

    def base(self, graph: Graph, name: str) -> Tensor:
        if graph.has(name):
            return graph.parameter(name)
        return graph.derived(name, 1 / (graph.parameter("shape.dispersion") ** 2 + 1 / _MOST_SHAPE))
