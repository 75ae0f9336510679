"""Student's t, which widens each point's Gaussian by a factor of its own."""

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families import GaussianNoise, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.term import LEAST_INFLATION, OutlierTerm
from bayeswork.models.parts import POSITIVE, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt


class Student(OutlierTerm):
    name = "student"
    wording = (
        "Residuals follow a Student-t distribution with nu degrees of freedom. That widens each "
        f"point's Gaussian by a factor of its own, and an outlier's is above {LEAST_INFLATION}."
    )
    by_default = False
    takes_covariance = False

    def parameters(self, context: Context) -> list[Parameter]:
        return [Parameter("nu", Prior.of("Gamma", 2, 0.1), POSITIVE, starts=(1, 20))]

    def declare(self, graph: Graph, noise: Noise) -> tuple[Tensor, Tensor]:
        assert isinstance(noise, GaussianNoise)
        nu, pull = graph.parameter("nu"), noise.pull
        if noise.side is not None:  # A limit that the curve respects is no evidence against it.
            pull = pt.where(noise.side * pull > 0, 0, pull)
        shape, edge = (nu + 1) / 2, (nu + pull**2) / (2 * LEAST_INFLATION**2)
        odds = pt.log(pt.gammainc(shape, edge)) - pt.log(pt.gammaincc(shape, edge))
        return noise.log_term(pm.StudentT.dist(nu=nu, sigma=noise.width), noise.residual), odds

    def stretch(self, rng: np.random.Generator, draws: Arrays, shape: tuple[int, ...]) -> Array:
        return np.sqrt(draws["nu"] / rng.chisquare(draws["nu"], shape))
