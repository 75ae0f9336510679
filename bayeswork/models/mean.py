"""One mean under a normal prior, seen through the means of groups. This is the MMSE model."""

from typing import Literal

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayeswork.models.symbolic import Tensor

_MOST_FREEDOM = 1e6  # Beyond this, differences of log gammas lose their digits.


def declare(noise: Literal["known", "alone", "related"], scatter: bool) -> pm.Model:
    """A fitted noise integrates out and leaves a Student-t, so few parameters are left to sample.

    A group's noise `alone` has the prior 1/sd. The variances of `related` groups come from a
    scaled inverse chi-square population, whose degrees of freedom say how alike they are. But each
    has a small chance of being alone, as a far better instrument is. With `scatter`, the groups'
    true means differ too.
    """
    with pm.Model(check_bounds=False) as model:
        measured, error, count, squares = (
            pm.Data(name, np.full(2, 3.0)) for name in ("measured", "error", "count", "squares")
        )
        centre, width, added = pm.Data("prior_mean", 0.0), pm.Data("prior_sd", 1.0), 0
        if scatter:
            # The mean's error grows with the scatter, so it is sampled in units of that error.
            added = pm.HalfCauchy("scatter", pm.Data("spread", 1.0)) ** 2
            weights = 1 / (pm.Data("cautious_error", np.ones(2)) ** 2 + added)
            unit = (weights.sum() + width**-2) ** -0.5
            expected = ((weights * measured).sum() + centre / width**2) * unit**2
            mean = pm.Deterministic("mean", expected + unit * pm.Flat("pull"))
            pm.Potential("prior", pm.logp(pm.Normal.dist(centre, width), mean))
            pm.Potential("jacobian", pt.log(unit))
        else:
            mean = pm.Normal("mean", centre, width)

        def of_mean(variance: Tensor, freedom: Tensor) -> Tensor:
            total = variance + added
            if noise == "known":
                return pm.logp(pm.Normal.dist(mean, pt.sqrt(total)), measured)
            if scatter:  # A t plus a Gaussian is nearly a t with more freedom (Satterthwaite 1946).
                freedom = 1 / ((variance / total) ** 2 / freedom + 1 / _MOST_FREEDOM)
            return pm.logp(pm.StudentT.dist(freedom, mu=mean, sigma=pt.sqrt(total)), measured)

        def of_squares(total: Tensor, freedom: Tensor) -> Tensor:
            return pt.gammaln(freedom / 2) - freedom / 2 * pt.log(total)

        own = pt.maximum(count - 1, 1)
        terms = of_mean(error**2, own)
        if noise == "related":
            likeness = 1 / (1 / pm.LogNormal("likeness", np.log(3), 1.5) + 1 / _MOST_FREEDOM)
            borrowed = likeness * pm.LogNormal("noise", pt.log(pm.Data("typical", 1.0)), 3) ** 2
            total, freedom = borrowed + squares, likeness + count - 1
            related = of_squares(total, freedom) - of_squares(borrowed, likeness)
            alone = pm.Data("log_odds_alone", np.zeros(2)) + of_squares(squares, own)
            terms = pt.logaddexp(related + of_mean(total / freedom / count, freedom), alone + terms)
        pm.Potential("likelihood", terms)
    return model
