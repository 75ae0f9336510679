"""Student's t, which widens each point's Gaussian by a factor of its own."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.models.families import Gaussian, Noise
from bayeswork.models.families.normal import LEAST_INFLATION
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.term import OutlierTerm
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

if TYPE_CHECKING:
    from bayeswork.models.model import Model


@dataclass(frozen=True)
class Student(OutlierTerm):
    name = "student"
    wording = (
        "Residuals follow a Student-t distribution with nu degrees of freedom. That widens each "
        f"point's Gaussian by a factor of its own, and an outlier's is above {LEAST_INFLATION}."
    )
    by_default = False

    def parameters(self, model: Model) -> list[Parameter]:
        return [Parameter("nu", Prior.of("Gamma", 2, 0.1), POSITIVE)]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        return {"nu": 10 ** misses.uniform(0, 1.3)}

    def declare(self, graph: Graph, noise: Noise) -> Tensor:
        assert isinstance(noise, Gaussian)
        nu, pull = graph.parameter("nu"), noise.pull
        if noise.side is not None:  # A limit that the curve respects is no evidence against it.
            pull = pt.where(noise.side * pull > 0, 0, pull)
        shape, edge = (nu + 1) / 2, (nu + pull**2) / (2 * LEAST_INFLATION**2)
        odds = pt.log(pt.gammainc(shape, edge)) - pt.log(pt.gammaincc(shape, edge))
        graph.per_row("log_odds", odds)
        return noise.log_term(pm.StudentT.dist(nu=nu, sigma=noise.width), noise.residual)

    def good_noise(self, rng: np.random.Generator, draws: Arrays, shape: tuple[int, ...]) -> Array:
        return rng.standard_t(draws["nu"], shape)
