"""The closed forms, from rows with a given or a fitted noise."""

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.arrays import Array
from bayeswork.baselines import means
from bayeswork.baselines.means import Estimate
from bayeswork.result import Record


def entry(estimate: Estimate) -> Record:
    return {"value": float(estimate.value), "se": float(estimate.se)}


def weights(data: Measurements) -> Array:
    """Each row's share of the maximum-likelihood mean."""
    return means.inverse_variance_shares(data.noise_sd)


def maximum_likelihood(data: Measurements) -> Estimate:
    value, se = means.maximum_likelihood(data.values, data.noise_sd)
    if data.pools is None:
        return Estimate(value, se)
    # Weights that are themselves estimates add error (Meier 1953).
    shares, freedom = np.bincount(data.pools, weights(data)), data.freedom_by(data.pools)
    return Estimate(value, se * np.sqrt(1 + 4 * np.sum(shares * (1 - shares) / freedom)))


def with_prior(estimate: Estimate, prior: Prior) -> Estimate:
    measured = np.atleast_1d(estimate.value)
    return means.mmse(measured, estimate.se, prior_mean=prior.mean, prior_sd=prior.sd)


def group_records(data: Measurements) -> dict[str, Record]:
    if not data.labels:
        return {}
    counts, shares = np.bincount(data.groups), np.bincount(data.groups, weights(data))
    values, errors = means.group_means(data.values, data.noise_sd, data.groups)
    columns = {"value": values, "se": errors, "count": counts, "noise_sd": errors * np.sqrt(counts)}
    return pd.DataFrame(columns | {"weight": shares}, index=data.labels).to_dict("index")
