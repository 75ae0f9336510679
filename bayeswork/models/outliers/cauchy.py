"""Outliers with Cauchy tails, for which no distance is too far."""

from bayeswork.models.families import GaussianNoise, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.mixture import Global, outlier_width
from bayeswork.models.symbolic import Tensor, pm


class Cauchy(Global):
    name = "cauchy"
    wording = (
        "A share of the points, inlier_fraction, is good. The rest scatter about the same curve "
        "in a Cauchy distribution as wide as outlier_scale."
    )
    needs_width = True

    def stray(self, graph: Graph, noise: Noise) -> Tensor:
        assert isinstance(noise, GaussianNoise)
        return noise.log_term(pm.Cauchy.dist(0, outlier_width(graph, noise)[1]), noise.residual)
