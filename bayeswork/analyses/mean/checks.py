"""Checks of what the estimators assume: one mean, noise of the stated size, and no wild value."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import chdtrc, ndtri, stdtr, stdtrit

from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.arrays import Array
from bayeswork.baselines import means
from bayeswork.baselines.far_values import MAD_TO_SD, WIDE, outer_gaps
from bayeswork.baselines.means import Estimate

SIGNIFICANCE = 0.001


class Excess(NamedTuple):
    """The scatter that rows or groups have beyond their errors, and the mean that allows for it."""

    among: str
    scatter: float
    estimate: Estimate


def excess_scatter(data: Measurements) -> Excess | None:
    """If both the rows and the groups disagree, the one that leaves the mean less certain."""
    found = []
    if data.pools is None and _disagree(data.values, data.noise_sd, np.inf):
        found.append(_allowing_for_scatter("rows", data.values, data.noise_sd))
    if data.labels:
        values, errors = map(np.asarray, means.group_means(data.values, data.noise_sd, data.groups))
        if _disagree(values, errors, data.freedom_by(data.groups)):
            found.append(_allowing_for_scatter("groups", values, errors))
    return max(found, key=lambda excess: float(excess.estimate.se), default=None)


def _disagree(values: Array, errors: Array, freedom: Array | float) -> bool:
    """A chi-square test. With fitted errors the pulls follow Student's t, and are made normal."""
    # An error that came out small by chance drags the weighted mean, but not the median.
    centres = np.array([means.maximum_likelihood(values, errors).value, np.median(values)])
    pulls = ndtri(stdtr(freedom, -np.abs(values - centres[:, None]) / errors))
    return len(values) > 1 and chdtrc(len(values) - 1, np.vecdot(pulls, pulls).min()) < SIGNIFICANCE


def _allowing_for_scatter(among: str, values: Array, errors: Array) -> Excess:
    """Add in quadrature the scatter that brings chi-square down to its degrees of freedom."""

    def surplus(scatter: float) -> float:
        widths = np.hypot(errors, scatter)
        pulls = (values - means.maximum_likelihood(values, widths).value) / widths
        return pulls @ pulls - (len(values) - 1)

    scatter = brentq(surplus, 0, np.ptp(values), xtol=1e-6 * errors.min())
    return Excess(among, scatter, means.maximum_likelihood(values, np.hypot(errors, scatter)))


def prior_conflict(data: Measurements, estimate: Estimate, prior: Prior) -> float | None:
    """How many standard deviations lie between the data and the prior, if that is significant."""
    freedom = np.inf if data.pools is None else len(data.values) - data.pools.max() - 1
    reach = np.hypot(*(stdtrit([freedom, np.inf], SIGNIFICANCE / 2) * [estimate.se, prior.sd]))
    distance = abs(estimate.value - prior.mean)
    return float(distance / np.hypot(estimate.se, prior.sd)) if distance > reach else None


def wild_rows(data: Measurements) -> Array:
    """Where a value is WIDE times as far out as any ordinary row, and far out for its own noise."""
    centre = float(np.median(data.values))
    distance = np.abs(data.values - centre)
    near, far = outer_gaps(distance, centre)
    edges = near[far > WIDE * near]
    if not len(edges):
        return np.zeros(len(distance), bool)
    own = data.noise_sd
    if data.pools is not None:
        own = MAD_TO_SD * pd.Series(distance).groupby(data.pools).transform("median").to_numpy()
    return (distance > edges[0]) & (distance > WIDE * own)
