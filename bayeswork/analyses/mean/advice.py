"""Which estimate to use. It departs from the textbook ones where the rows break their rules."""

from statistics import NormalDist

import numpy as np

from bayeswork.analyses.mean import checks, estimators
from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.analyses.mean.moderation import WELL_KNOWN_NOISE
from bayeswork.baselines import means
from bayeswork.result import Record


def advise(data: Measurements, prior: Prior | None, posterior: Record | None) -> Record:
    """The answer, and the checks behind it. `posterior` is a summary, if there is one of `data`."""
    excess = checks.excess_scatter(data)
    ml = excess.estimate if excess else estimators.maximum_likelihood(data)
    conflict = prior and checks.prior_conflict(data, ml, prior)
    equal = not np.ptp(data.noise_sd) and not (excess and excess.among == "groups")
    # A closed form leans on the noise as soon as it has to weigh one thing against another.
    shaky = data.pools is not None and np.bincount(data.pools).min() < WELL_KNOWN_NOISE
    if posterior and shaky and (prior or not equal) and not (excess or conflict):
        se = (posterior["q95"] - posterior["q05"]) / (2 * NormalDist().inv_cdf(0.95))
        best = {"estimator": "posterior", "value": posterior["median"], "se": se}
    elif prior and not conflict:
        best = {"estimator": "mmse", **estimators.entry(estimators.with_prior(ml, prior))}
        best["data_share"] = means.data_share(ml.se, prior.sd)
    else:
        best = {"estimator": "average" if equal else "ml", **estimators.entry(ml)}
    return {
        "best": best,
        "excess_scatter": excess and {"among": excess.among, "scatter": excess.scatter},
        "prior_conflict": conflict,
    }
