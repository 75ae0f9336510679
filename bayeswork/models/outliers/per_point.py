"""A weight for each point between the good term and the wide one.

A point's likelihood is linear in its uniform weight, so the weight integrates out to a half.
Given the other parameters, a good point's weight g has the density 2g, and an outlier's 2(1 - g).
"""

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.models.context import Context
from bayeswork.models.graph import Graph
from bayeswork.models.outliers.mixture import SCALE, Global
from bayeswork.models.parts import Parameter
from bayeswork.models.symbolic import Tensor


class PerPoint(Global):
    name = "per-point"
    wording = "Each point has its own weight between a good Gaussian and a wide one."
    needs_width = True
    may_lead = False
    takes_covariance = False

    def share(self, graph: Graph) -> Tensor:
        return np.float64(0.5)

    def parameters(self, context: Context) -> list[Parameter]:
        return [SCALE]

    def stated_priors(self) -> dict[str, str]:
        return {"weights": "Uniform(0, 1), one for each point"}

    def row_summaries(self, odds: Arrays) -> Arrays:
        p = odds["p_outlier"]
        quartiles = {
            f"weight_{name}": level / (p + np.sqrt(p**2 + (1 - 2 * p) * level))
            for name, level in (("q25", 0.25), ("median", 0.5), ("q75", 0.75))
        }
        diverges = {"mean_odds": np.full(len(p), np.nan)}
        return odds | diverges | {"weight": (2 - p) / 3, **quartiles}

    def row_draws(self, log_odds: Array, rng: np.random.Generator) -> Arrays:
        rising = np.sqrt(rng.random(log_odds.shape))
        return {"weights": np.where(rng.logistic(size=rising.shape) < log_odds, 1 - rising, rising)}
