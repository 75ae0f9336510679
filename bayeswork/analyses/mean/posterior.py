"""The mean as a PyMC model, through the common inference path."""

from typing import Any

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.measurements import Measurements, Prior
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines import means
from bayeswork.baselines.means import Estimate
from bayeswork.inference import Posterior, Problem, infer
from bayeswork.runtime import Density, compiled

_MOST_BATCHES = 100


def sample(
    data: Measurements, prior: Prior, ml: Estimate, closed: Estimate, *, check: bool, seed: int
) -> tuple[Posterior, pd.DataFrame]:
    """The posterior, and its curves. The model counts from `closed`, in units of its error."""
    origin, unit = map(float, closed)
    # With known noise, the means of batches of rows say all that the rows do.
    sets = np.arange(len(data.values)) % _MOST_BATCHES if data.pools is None else data.pools
    measured, se = means.group_means((data.values - origin) / unit, data.noise_sd / unit, sets)
    arguments: dict[str, Any] = {
        "measured": measured,
        "se": se,
        "freedom": data.freedom_by(sets),
        "prior_mean": (prior.mean - origin) / unit,
        "prior_sd": prior.sd / unit,
    }
    model = compiled("mean", data.pools is not None)
    density = Density(model, arguments)

    def starts(rng: np.random.Generator, count: int) -> Array:
        """With fitted noise there can be a mode at any group's mean, and one at the prior's."""
        centres: list[Any] = [0, arguments["prior_mean"], rng.choice(measured, count)]
        return density.pack({"mean": rng.normal(np.choose(np.arange(count) % 3, centres))})

    def in_user_units(draws: Arrays) -> Arrays:
        return {"mean": origin + unit * draws["mean"]}

    problem = Problem(density, starts, relabel=in_user_units)
    posterior = infer(problem, seed=seed, check=check, loo=False)
    # One model has nothing to be compared with, and a fitted noise's prior has no normalisation.
    posterior = posterior.amended(log_evidence=np.nan, log_evidence_error=np.nan)

    grid = _grid(posterior.draws["mean"], Prior(prior.mean, min(prior.sd, 100 * unit)), ml, closed)
    points = ((grid - origin) / unit)[:, None]
    flat_prior = Density(model, arguments | {"prior_mean": 0, "prior_sd": 1e100})
    shape = _peaked(density.logp(points))
    curves = {
        "mean": grid,
        "prior": _bell(grid, *prior),
        "likelihood": _peaked(flat_prior.logp(points)),
        "posterior": shape,
        "posterior_density": shape / np.trapezoid(shape, grid),
        "closed_form_density": _bell(grid, *closed) / (unit * np.sqrt(2 * np.pi)),
    }
    return posterior, pd.DataFrame(curves)


def _grid(draws: Array, *bells: Prior | Estimate) -> Array:
    """Fine enough for each curve, though their widths can differ by many powers of ten."""
    steps = np.sinh(np.linspace(-3, 3, 201))
    low, high = np.quantile(draws, [0.002, 0.998])
    parts = [centre + width * steps for centre, width in bells]
    return np.unique(np.concatenate([*parts, np.linspace(low, high, 300)]))


def _bell(grid: Array, centre: Array | float, width: Array | float) -> Array:
    return np.exp(-0.5 * ((grid - centre) / width) ** 2)


def _peaked(log_density: Array) -> Array:
    return np.exp(log_density - log_density.max())
