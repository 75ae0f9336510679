"""LOESS's local problems solved by SciPy's Nelder-Mead, to set beside least squares."""

import numpy as np
from scipy.optimize import minimize

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.local import Local
from bayeswork.baselines.smoothing.sample import Sample
from bayeswork.baselines.smoothing.windows import bounds, slack

_STOP = {"xatol": 1e-8, "fatol": 1e-14, "maxiter": 5000}


def simplex_values(sample: Sample, smoother: Local, at: Array) -> Array:
    """At increasing x; NaN where no row has any weight."""
    sources, radius = sample.sources, smoother.radius(sample, at)
    low, _, high = bounds(sources.x, at, radius - slack(at, radius))
    values = np.full(len(at), np.nan)
    for i in np.flatnonzero(high > low):
        window = slice(low[i], high[i])
        u = (sources.x[window] - at[i]) / (radius[i] or 1)
        y = sources.weighted_y[window] / sources.weight[window]
        weights = sources.weight[window] * (1 - np.abs(u) ** 3) ** 3
        values[i] = _search(u, y, weights / weights.sum(), min(smoother.degree, len(u) - 1))
    return sources.level + sources.unit * values


def _search(u: Array, y: Array, weights: Array, degree: int) -> float:
    # In the window's own units, a first simplex of size 1 suits every problem.
    centre = np.sum(weights * u)
    spread = np.sqrt(np.sum(weights * (u - centre) ** 2)) or 1.0
    design = np.vander((u - centre) / spread, degree + 1)
    gram, target = design.T @ (weights[:, None] * design), design.T @ (weights * y)
    simplex = np.eye(degree + 2, degree + 1)
    found = minimize(
        lambda b: b @ (gram @ b - 2 * target),  # The sum of squares, less a constant.
        simplex[-1],
        method="Nelder-Mead",
        options={"initial_simplex": simplex, **_STOP},
    )
    return float(np.polyval(found.x, -centre / spread))
