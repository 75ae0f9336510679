"""The closed forms, from rows with a given or a fitted noise."""

import numpy as np

from bayeswork.analyses.mean.measurements import Measurements, NormalPrior
from bayeswork.analyses.mean.records import GroupMean, Value
from bayeswork.baselines import means


def closed_forms(data: Measurements, prior: NormalPrior | None) -> dict[str, Value]:
    _, values, errors, _ = data.by_group
    value, se = means.maximum_likelihood(values, errors)
    # Weights that are themselves estimates add error (Meier 1953).
    shares = means.inverse_variance_shares(errors)
    ml = means.Mean(value, se * np.sqrt(1 + 4 * np.sum(shares * (1 - shares) / data.freedom)))
    found = {"average": means.average(data.values, data.noise_sd), "ml": ml}
    estimates = {name: Value(value=float(v), se=float(se)) for name, (v, se) in found.items()}
    return estimates | ({"mmse": with_prior(estimates["ml"], prior)} if prior else {})


def with_prior(estimate: Value, prior: NormalPrior) -> Value:
    measured = np.array([estimate.value])
    value, se = means.mmse(measured, estimate.se, prior_mean=prior.mean, prior_sd=prior.sd)
    return Value(value=float(value), se=float(se))


def group_records(data: Measurements) -> dict[str, GroupMean]:
    counts, values, errors, _ = data.by_group
    columns = (counts, values, errors, means.inverse_variance_shares(errors))
    rows = zip(data.labels, *(column.tolist() for column in columns), strict=False)
    return {
        label: GroupMean(value=value, se=se, count=count, noise_sd=se * count**0.5, weight=weight)
        for label, count, value, se, weight in rows
    }
