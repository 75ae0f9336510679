"""A parameter of a curve whose levels come from one Gaussian population.

The curve's own prior applies to their average. Their contrasts are sampled in units of what a
linear fit expects of them at each sd, so there is no funnel whether the levels are well or badly
measured.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.models.graph import Graph
from bayeswork.models.symbolic import Tensor, pm, pt

SD_PRIOR = "half Student-t(3), as wide as the change that moves the curve by the spread of y"


@dataclass(frozen=True)
class PoolForm:
    """`given` names the variable with the user's prior for the population's mean, if any."""

    parameter: str
    key: str
    given: str | None

    def declare(self, graph: Graph, average: Tensor, unit: Tensor) -> Tensor:
        """The value of each level, and last that of a level which the table does not have."""
        key = self.key
        if graph.has(f"{key}.sd"):
            sd = graph.parameter(f"{key}.sd")
        else:
            sd = pm.HalfFlat(f"{key}.sd")
            pm.Potential(f"{key}.sd.prior", pm.logp(pm.HalfStudentT.dist(3, unit), sd))
        estimates, precisions = graph.column(f"{key}.estimates"), graph.column(f"{key}.precisions")
        centres, widths = _expected(estimates, precisions, sd)
        contrasts = centres + widths * pm.Flat(f"{key}.contrasts", shape=estimates.shape)
        density = pm.logp(pm.Normal.dist(0, sd), contrasts) + pt.log(widths)
        pm.Potential(f"{key}.population", density.sum())
        levels = average + pt.dot(contrasts, graph.data(f"{key}.shifts", 2))
        noise = sd * pm.Normal(f"{key}.noise", shape=2)
        mean = pm.Deterministic(
            f"{key}.mean", levels.mean() + noise[0] / pt.sqrt(1.0 * levels.size)
        )
        if self.given:  # The average was declared with that prior, which moves to the mean.
            moved = graph.log_prior(self.given, mean) - graph.log_prior(self.given, average)
            pm.Potential(f"{key}.mean.prior", moved)
        return pt.concatenate([levels, [mean + noise[1]]])


@dataclass(frozen=True)
class Pool:
    """`places` are its levels' among the coordinates, and `shares` their shares of the rows."""

    form: PoolForm
    sd_name: str
    places: Array
    shares: Array
    contrasts: Array
    estimates: Array
    precisions: Array

    @classmethod
    def of(
        cls, form: PoolForm, sd_name: str, places: Array, shares: Array, fit: Array, root: Array
    ) -> Self:
        """From a `fit` with a free value for each level, and a `root` of its covariance."""
        basis = np.linalg.qr(np.ones((len(places), 1)), mode="complete")[0][:, 1:].T
        axes, errors, _ = np.linalg.svd(basis @ root[places], full_matrices=False)
        contrasts = axes.T @ basis
        return cls(form, sd_name, places, shares, contrasts, contrasts @ fit[places], errors**-2.0)

    def data(self) -> Arrays:
        shifts = self.contrasts - (self.contrasts @ self.shares)[:, None]
        own = {"shifts": shifts, "estimates": self.estimates, "precisions": self.precisions}
        return {f"{self.form.key}.{name}": values for name, values in own.items()}

    def free_values(self, coordinates: Array, prior: Prior | None) -> Arrays:
        contrasts = coordinates[:, self.places] @ self.contrasts.T
        sd = np.sqrt(np.mean(contrasts**2, axis=1) + 0.1 / self.precisions.max())
        if prior:
            low, high = prior.bulk
            sd = sd.clip(low + 1e-3 * min(low, high - low), high - 1e-3 * (high - low))
        centres, widths = _expected(self.estimates, self.precisions, sd[:, None])
        key = self.form.key
        return {f"{key}.sd": sd, f"{key}.contrasts": (contrasts - centres) / widths}


def _expected(estimates: Any, precisions: Any, sd: Any) -> tuple[Any, Any]:
    variances = 1 / (precisions + sd**-2)
    return variances * precisions * estimates, variances**0.5
