"""Cleveland's (1979) bisquare iterations, as in R's `loess(family="symmetric")`."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.one_polynomial import Smoother
from bayeswork.baselines.smoothing.sample import Sample
from bayeswork.baselines.smoothing.wild import tie_step, wild_rows

ITERATIONS = 3
CUTOFF = 6  # In median absolute residuals.


def robust_weights(sample: Sample, smoother: Smoother) -> Array:
    """Each row's factor, from 0 for an outlier to 1."""
    weights = first = np.ones(len(sample.y))
    first[wild_rows(sample)] = 0  # Or they would make outliers of every row in their windows.
    for _ in range(ITERATIONS):
        fit = smoother.at_rows(sample.reweighted(weights), variance=False)
        size = _relative(sample, sample.y - fit.value)
        weights = np.where(size > 0.999, 0, np.where(size > 0.001, (1 - size**2) ** 2, 1))
        weights = np.where(np.isnan(size), first, weights)
    return weights


def unpredictable_rows(sample: Sample, smoother: Smoother) -> Array:
    """Rows that lie far from a robust fit of the others."""
    left_out = smoother.errors(sample.reweighted(robust_weights(sample, smoother)))[1]
    return np.flatnonzero(_relative(sample, left_out) > 1)


def pseudo_values(sample: Sample, fitted: Array, weights: Array) -> Array:
    """The y whose plain fit has the robust fit's standard errors."""
    fitted = np.where(np.isnan(fitted), sample.sources.level, fitted)
    residuals = sample.y - fitted
    slope = np.mean((1 - 5 * _relative(sample, residuals) ** 2) * np.sqrt(weights))
    return fitted + weights * residuals / slope


def _relative(sample: Sample, residuals: Array) -> Array:
    size = np.abs(residuals) * np.sqrt(sample.weights)
    # Without a floor, the fit collapses onto the ties of rounded y, or chases rounding error.
    floor = max(tie_step(np.sort(sample.y)) / 2, 1e-9 * sample.sources.unit)
    return size / (CUTOFF * max(float(np.nanmedian(size)), floor))
