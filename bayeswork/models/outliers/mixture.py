"""A share of the points is good, and the rest scatter widely about the same curve."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from bayeswork.arrays import Arrays
from bayeswork.formulas import Prior
from bayeswork.models.families import Noise
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.term import OutlierTerm
from bayeswork.models.parts import SHARE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_LEAST_GOOD, _STIFFNESS = 0.42, 1e4


@dataclass(frozen=True)
class Global(OutlierTerm):
    """Other mixtures replace `stray`, `share` or both."""

    name = "global"
    wording = (
        "A share of the points, inlier_fraction, is good. The rest scatter widely about the same "
        "curve: for measurements, in a Gaussian as wide as outlier_scale."
    )
    needs_width = False

    def stray(self, graph: Graph, noise: Noise) -> Tensor:
        """Each row's log likelihood as an outlier."""
        return graph.structure.family.broad(graph, noise)

    def share(self, graph: Graph) -> Tensor:
        return graph.parameter("inlier_fraction")

    def inlier_prior(self, model: Model) -> Prior:
        return model.family.inlier_prior(model)

    def parameters(self, model: Model) -> list[Parameter]:
        share = Parameter("inlier_fraction", self.inlier_prior(model), SHARE)
        return [share, *model.family.broad_parameters(model)]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        share = misses.uniform(self.inlier_prior(model).support[0] / 2 + 0.3, 0.98)
        return {"inlier_fraction": share} | model.family.broad_starts(model, misses, earlier)

    def declare(self, graph: Graph, noise: Noise) -> Tensor:
        share = self.share(graph)
        good, bad = pt.log(share) + noise.good, pt.log1p(-share) + self.stray(graph, noise)
        graph.per_row("log_odds", bad - good)
        if graph.structure.clumped:
            # The prior on the share cannot stop a tight clump from posing as the good points.
            shortfall = pt.maximum(_LEAST_GOOD - pt.sigmoid(good - bad).mean(), 0)
            pm.Potential("outlier.minority", -_STIFFNESS * good.shape[0] * shortfall**2)
        return pt.logaddexp(good, bad)
