"""Estimators of one mean from measurements of known noise.

Measurements lie along the last axis of `values`; any axes before it are replicates. `noise_sd` is
one number, or one a measurement, and is the same for all replicates.
"""

from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array


class Mean(NamedTuple):
    value: Array
    se: Array | float


def average(values: Array, noise_sd: Array | float) -> Mean:
    """Every measurement counts the same."""
    return _weighted(values, np.full(values.shape[-1], 1 / values.shape[-1]), noise_sd)


def maximum_likelihood(values: Array, noise_sd: Array | float) -> Mean:
    """The inverse-variance mean."""
    sd = np.broadcast_to(noise_sd, values.shape[-1:])
    return _weighted(values, inverse_variance_shares(sd), sd)


def inverse_variance_shares(sd: Array) -> Array:
    """Weights that sum to 1. Measurements with no noise at all take the whole of it."""
    weights = (sd.min() / sd) ** 2 if sd.min() > 0 else 1.0 * (sd == 0)
    return weights / weights.sum()


def mmse(values: Array, noise_sd: Array | float, *, prior_mean: float, prior_sd: float) -> Mean:
    """The posterior mean and sd under a normal prior."""
    data = maximum_likelihood(values, noise_sd)
    share = data_share(data.se, prior_sd)
    # Both ends are exact this way round, however far the prior mean is from the data.
    return Mean(share * data.value + (1 - share) * prior_mean, np.sqrt(share) * data.se)


def data_share(se: Array | float, prior_sd: float) -> Array:
    """How far the MMSE estimate moves from the prior mean to the data's, from 0 to 1."""
    return (prior_sd / np.hypot(prior_sd, se)) ** 2


def _weighted(values: Array, shares: Array, noise_sd: Array | float) -> Mean:
    # Sums about the heaviest measurement keep their digits under a large offset.
    origin = values[..., shares.argmax()]
    value = origin + (values - origin[..., None]) @ shares
    return Mean(value, float(np.linalg.norm(shares * noise_sd)))
