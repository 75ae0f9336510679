"""Prior, likelihood and posterior on a grid: the table curves.csv."""

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.headline import Sampled
from bayeswork.analyses.mean.measurements import Prior
from bayeswork.analyses.mean.result import Value
from bayeswork.arrays import Array


def curves(posterior: Sampled, alone: Sampled, prior: Prior, closed: Value) -> pd.DataFrame:
    """`alone` is the posterior under a wide prior, which has the shape of the likelihood."""
    steps = np.sinh(np.linspace(-3, 3, 201))
    # Fine enough for each curve, though their widths can differ by many powers of ten.
    parts = [prior.mean + min(prior.sd, 100 * closed.se) * steps, closed.value + closed.se * steps]
    for sampled in (posterior, alone):
        low, high = np.quantile(sampled.posterior.draws["mean"], [0.01, 0.99])
        parts.append(low + (high - low) * np.linspace(-0.5, 1.5, 300))
    grid = np.unique(np.concatenate(parts))
    shape = _shape(posterior, grid)
    return pd.DataFrame(
        {
            "mean": grid,
            "prior": _bell(grid, *prior),
            "likelihood": shape if alone is posterior else _shape(alone, grid),
            "posterior": shape,
            "posterior_density": shape / np.trapezoid(shape, grid),
            "closed_form_density": _bell(grid, closed.value, closed.se)
            / (closed.se * np.sqrt(2 * np.pi)),
        }
    )


def _shape(sampled: Sampled, grid: Array) -> Array:
    """Exact where the mean is the only parameter, and otherwise smoothed from the draws."""
    if sampled.log_density:
        return np.exp((heights := sampled.log_density(grid)) - heights.max())
    draws = np.quantile(sampled.posterior.draws["mean"], (np.arange(1000) + 0.5) / 1000)
    heights = _bell(grid[:, None], draws, 0.15 * (draws[750] - draws[250])).sum(axis=1)
    return heights / heights.max()


def _bell(grid: Array, centre: Array | float, width: Array | float) -> Array:
    return np.exp(-0.5 * ((grid - centre) / width) ** 2)
