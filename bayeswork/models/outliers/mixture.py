"""A share of the points is good, and the rest scatter widely about the same curve."""

from dataclasses import dataclass

from bayeswork.arrays import Arrays
from bayeswork.models.context import Context
from bayeswork.models.families import Noise
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.term import OutlierTerm
from bayeswork.models.parts import NEARLY_ALL, SHARE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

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
        return self.family.broad(graph, noise)

    def share(self, graph: Graph) -> Tensor:
        return graph.parameter("inlier_fraction")

    def parameters(self, context: Context) -> list[Parameter]:
        prior = self.family.inlier_prior(context)
        share = Parameter("inlier_fraction", prior, SHARE, floor=NEARLY_ALL)
        return [share, *self.family.broad_parameters(context)]

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        share = misses.uniform(0.55 if context.fits_scatter else 0.3, 0.98)
        return {"inlier_fraction": share} | self.family.broad_starts(context, misses, earlier)

    def declare(self, graph: Graph, noise: Noise) -> tuple[Tensor, Tensor]:
        share = self.share(graph)
        good, bad = pt.log(share) + noise.good, pt.log1p(-share) + self.stray(graph, noise)
        if self.guarded:
            # The prior on the share cannot stop a tight clump from posing as the good points.
            shortfall = pt.maximum(_LEAST_GOOD - pt.sigmoid(good - bad).mean(), 0)
            pm.Potential("outlier.minority", -_STIFFNESS * good.shape[0] * shortfall**2)
        return pt.logaddexp(good, bad), bad - good
