"""A share of the points is good, and the rest scatter widely about the same curve."""

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.families import GaussianNoise, Noise
from bayeswork.models.families.family import OwnNoise
from bayeswork.models.graph import Floor, Graph
from bayeswork.models.outliers.term import LEAST_INFLATION, OutlierTerm
from bayeswork.models.parts import POSITIVE, SHARE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt

# The good points' share less that of the rest. Were it negative, the two could swap roles.
_LEAD = "inlier_fraction.lead"
_LEAST_GOOD, _STIFFNESS = 0.42, 1e4
EXCESS = "outlier.excess"
SCALE = Parameter(
    "outlier_scale",
    Prior.of("LogNormal", np.log(10), 2),
    POSITIVE,
    EXCESS,
    f"m ({LEAST_INFLATION} + t), where m is a typical good point's width and "
    "t ~ LogNormal(log 10, 2)",
)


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
        if isinstance(noise, GaussianNoise):
            return noise.log_term(pm.Normal.dist(0, outlier_width(graph, noise)[1]), noise.residual)
        assert isinstance(noise, OwnNoise)
        family, location = self.family, noise.location
        own = {**noise.own, "width": pt.sqrt(family.link_variance(location, noise.own))}
        return family.outlier.log_likelihood(
            graph.column("y"), noise.side, location, own, truncated=family.truncated
        )

    def share(self, graph: Graph) -> Tensor:
        return graph.through("inlier_fraction", _LEAD, lambda lead: (1 + lead) / 2)

    def parameters(self, context: Context) -> list[Parameter]:
        """Half of all tables have under 11% outliers, by the prior of the share.

        A y with few values can hardly tell them from a weak effect, so there they are rarer.
        """
        family = self.family
        few = family.has_levels or (family.has_trials and np.median(context.design.trials) < 5)
        prior = Prior.of("Beta", 15, 1) if few else Prior.of("Beta", 1.5, 0.6)
        wording = f"(1 + t)/2, where t ~ {prior}"
        share = Parameter("inlier_fraction", prior, SHARE, _LEAD, wording, Floor(0.4, "SinhLogit"))
        return [share, SCALE] if family.has_width else [share]

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        share = misses.uniform(0.55, 0.98)
        found = {"inlier_fraction": share, _LEAD: 2 * share - 1}
        if not self.family.has_width:
            return found
        width = np.hypot(context.scales.error, earlier.get("scatter", 0))
        excess = np.maximum(misses.size_at(0.7, 1.15) / width - LEAST_INFLATION, 1)
        return found | {EXCESS: excess, SCALE.name: width * (LEAST_INFLATION + excess)}

    def declare(self, graph: Graph, noise: Noise) -> tuple[Tensor, Tensor]:
        share = self.share(graph)
        good, bad = pt.log(share) + noise.good, pt.log1p(-share) + self.stray(graph, noise)
        if self.guarded:
            # The prior on the share cannot stop a tight clump from posing as the good points.
            shortfall = pt.maximum(_LEAST_GOOD - pt.sigmoid(good - bad).mean(), 0)
            pm.Potential("outlier.minority", -_STIFFNESS * good.shape[0] * shortfall**2)
        return pt.logaddexp(good, bad), bad - good


def outlier_width(graph: Graph, noise: GaussianNoise) -> tuple[Tensor, Tensor]:
    """The outliers' scale, and their width at each row, which is never below a good point's."""
    scale = graph.through(SCALE.name, EXCESS, lambda t: noise.typical_width * (LEAST_INFLATION + t))
    return scale, pt.maximum(scale, noise.width)
