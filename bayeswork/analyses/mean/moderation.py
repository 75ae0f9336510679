"""Small groups borrow from the others to judge their noise (Smyth 2004).

Among many groups of a few rows, one always looks very precise by chance, and would take the weight.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import digamma, fdtr, polygamma

from bayeswork.analyses.mean.measurements import Measurements
from bayeswork.arrays import Array

WELL_KNOWN_NOISE = 10  # Rows, from which a fitted noise can stand in for the true one.
_CHANCE = 0.01


def moderated(data: Measurements) -> Measurements:
    """Give the variances of small pools a conjugate prior, which is fitted to all the pools."""
    if data.pools is None or data.freedom is None or data.pools.max() < 2:
        return data
    firsts = np.unique(data.pools, return_index=True)[1]
    variances, freedom = data.noise_sd[firsts] ** 2, data.freedom[firsts]
    typical, strength = _fitted_prior(variances, freedom)
    # A pool that is far more precise than chance allows really is of another kind.
    ordinary = len(firsts) * fdtr(freedom, strength, variances / typical) > _CHANCE
    borrowed = strength * (ordinary & (freedom + 1 < WELL_KNOWN_NOISE))
    sd = np.sqrt((freedom * variances + borrowed * typical) / (freedom + borrowed))
    return replace(data, noise_sd=sd[data.pools], freedom=(freedom + borrowed)[data.pools])


def _fitted_prior(variances: Array, freedom: Array) -> tuple[float, float]:
    """The scale and degrees of freedom that match the mean and spread of the log variances."""
    logs = np.log(variances) - digamma(freedom / 2) + np.log(freedom / 2)
    spread = logs.var(ddof=1) - polygamma(1, freedom / 2).mean()
    half = (len(logs) - 2) / 2  # A few pools cannot make a strong prior, however alike they look.
    if polygamma(1, half) < spread:
        half = brentq(lambda x: polygamma(1, x) - spread, 1e-6, half)
    return np.exp(logs.mean() + digamma(half) - np.log(half)), 2 * half
