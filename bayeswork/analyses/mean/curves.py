"""Prior, likelihood and posterior on a grid: the table curves.csv."""

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.estimators import closed_forms
from bayeswork.analyses.mean.measurements import Measurements, NormalPrior
from bayeswork.analyses.mean.records import Value
from bayeswork.arrays import Array
from bayeswork.inference import Posterior


def curves(
    posterior: Posterior,
    alone: Posterior,
    exact: Measurements | None,
    prior: NormalPrior,
    used: NormalPrior,
    closed: Value,
) -> pd.DataFrame:
    """`alone` is the posterior under a wide prior, which has the shape of the likelihood.

    That has a formula for `exact` rows. The prior that was `used` is wide if `prior` was refuted.
    """
    steps = np.sinh(np.linspace(-3, 3, 201))
    # Fine enough for each curve, though their widths can differ by many powers of ten.
    parts = [prior.mean + min(prior.sd, 100 * closed.se) * steps, closed.value + closed.se * steps]
    for sampled in (posterior, alone):
        low, high = np.quantile(sampled.draws["mean"], [0.01, 0.99])
        parts.append(low + (high - low) * np.linspace(-0.5, 1.5, 300))
    grid = np.unique(np.concatenate(parts))
    if exact is None:
        shape, likelihood = _smoothed(posterior, grid), _smoothed(alone, grid)
    else:
        ml, freedom = closed_forms(exact, None)["ml"], min(exact.freedom.min(), 1e12)
        logs = -(freedom + 1) / 2 * np.log1p(((grid - ml.value) / ml.se) ** 2 / freedom)
        both = logs - ((grid - used.mean) / used.sd) ** 2 / 2
        shape, likelihood = np.exp(both - both.max()), np.exp(logs - logs.max())
    return pd.DataFrame(
        {
            "mean": grid,
            "prior": _bell(grid, *prior),
            "likelihood": likelihood,
            "posterior": shape,
            "posterior_density": shape / np.trapezoid(shape, grid),
            "closed_form_density": _bell(grid, closed.value, closed.se)
            / (closed.se * np.sqrt(2 * np.pi)),
        }
    )


def _smoothed(posterior: Posterior, grid: Array) -> Array:
    draws = np.quantile(posterior.draws["mean"], (np.arange(1000) + 0.5) / 1000)
    heights = _bell(grid[:, None], draws, 0.15 * (draws[750] - draws[250])).sum(axis=1)
    return heights / heights.max()


def _bell(grid: Array, centre: Array | float, width: Array | float) -> Array:
    return np.exp(-0.5 * ((grid - centre) / width) ** 2)
