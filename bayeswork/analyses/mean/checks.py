"""Checks of what the estimators assume: one mean, noise of the stated size, and no wild value."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtri, stdtr

from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.arrays import Array
from bayeswork.baselines import means
from bayeswork.baselines.means import Estimate

SIGNIFICANCE = 0.001
WILD = 10  # Robust standard deviations from the median.
_LEAST_ROWS_FOR_WILD = 8
_MAD_TO_SD = 1.4826


class Excess(NamedTuple):
    """The scatter that rows or groups have beyond their errors, and the mean that allows for it."""

    among: str
    scatter: float
    estimate: Estimate


def excess_scatter(data: Measurements) -> Excess | None:
    """If both the rows and the groups disagree, the one that leaves the mean less certain."""
    found = []
    if data.pools is None and _disagree(data.values, data.noise_sd, None):
        found.append(_allowing_for_scatter("rows", data.values, data.noise_sd))
    if data.labels:
        values, errors = map(np.asarray, means.group_means(data.values, data.noise_sd, data.groups))
        freedom = None
        if data.pools is not None:
            freedom = np.empty(len(values))
            freedom[data.groups] = np.bincount(data.pools)[data.pools] - 1
        if _disagree(values, errors, freedom):
            found.append(_allowing_for_scatter("groups", values, errors))
    return max(found, key=lambda excess: float(excess.estimate.se), default=None)


def _disagree(values: Array, errors: Array, freedom: Array | None) -> bool:
    """A chi-square test. With fitted errors the pulls follow Student's t, and are made normal."""
    # An error that came out small by chance drags the weighted mean, but not the median.
    centres = np.array([means.maximum_likelihood(values, errors).value, np.median(values)])
    pulls = (values - centres[:, None]) / errors
    if freedom is not None:
        pulls = ndtri(stdtr(freedom, -np.abs(pulls)))
    return len(values) > 1 and chdtrc(len(values) - 1, np.vecdot(pulls, pulls).min()) < SIGNIFICANCE


def _allowing_for_scatter(among: str, values: Array, errors: Array) -> Excess:
    """Add in quadrature the scatter that brings chi-square down to its degrees of freedom."""

    def surplus(scatter: float) -> float:
        widths = np.hypot(errors, scatter)
        pulls = (values - means.maximum_likelihood(values, widths).value) / widths
        return pulls @ pulls - (len(values) - 1)

    scatter = brentq(surplus, 0, np.ptp(values), xtol=1e-6 * errors.min())
    return Excess(among, scatter, means.maximum_likelihood(values, np.hypot(errors, scatter)))


def prior_conflict(estimate: Estimate, prior: Prior) -> float | None:
    """How many standard deviations lie between the data and the prior, if that is significant."""
    z = float(abs(estimate.value - prior.mean) / np.hypot(estimate.se, prior.sd))
    return z if chdtrc(1, z * z) < SIGNIFICANCE else None


def wild_rows(data: Measurements) -> Array:
    """Where a value is so far out that it is more likely a mistake or a code than a measurement."""
    distance = np.abs(data.values - np.median(data.values))
    if len(distance) < _LEAST_ROWS_FOR_WILD or not np.median(distance):
        return np.zeros(len(distance), bool)
    if data.pools is None:
        own = data.noise_sd
    else:
        own = _MAD_TO_SD * pd.Series(distance).groupby(data.pools).transform("median").to_numpy()
    return distance > WILD * np.maximum(own, _MAD_TO_SD * np.median(distance))
