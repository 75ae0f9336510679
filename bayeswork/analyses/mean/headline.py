"""The model that speaks for a mean, and its posterior."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayeswork.analyses.fit.after.restoring import UNREPORTED, saved_groups
from bayeswork.analyses.fit.fitting import Sampling
from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.mean.measurements import NormalPrior
from bayeswork.analyses.mean.records import RowModel
from bayeswork.arrays import Array, Arrays
from bayeswork.draws import Groups
from bayeswork.formulas import Prior
from bayeswork.inference import Posterior
from bayeswork.inference.diagnostics import summaries
from bayeswork.models.model import Model
from bayeswork.models.predictors.linear import Linear

_NAMES = {
    "intercept": "mean",
    "sd(intercept|g)": "group_scatter",
    "scatter~intercept": "typical_noise",
    "sd(scatter~intercept|g)": None,
}


@dataclass(frozen=True, eq=False)
class _Renamed(Model):
    """A parameter whose entry in `names` is None is not reported."""

    names: dict[str, str | None] = field(default_factory=dict)

    def reported(self, values: Arrays) -> Arrays:
        found = super().reported(values)
        if "scatter~intercept" in found:
            found["scatter~intercept"] = np.exp(found["scatter~intercept"])
        return {new: own for old, own in found.items() if (new := self.names.get(old, old))}


@dataclass(frozen=True)
class Headline:
    """`scatter_among` says what differs by more than its errors: rows, groups or runs of rows.

    `names` replace those of the model's parameters. `log_typical` is a centre and an sd, where the
    noises of groups were fitted before the model.
    """

    model: Model
    label: str
    log_odds: Array
    scatter_among: str | None = None
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    row_model: RowModel | None = None
    names: dict[str, str | None] = field(default_factory=dict)
    log_typical: tuple[float, float] | None = None

    def sample(self, prior: NormalPrior, seed: int, *, check: bool) -> tuple[Posterior, Groups]:
        """With the coefficients of a drift, which ArviZ needs to score the rows."""
        plain, given = self.model, Prior.of("Normal", *prior)
        own = plain.respecified(priors=plain.specification.priors | {"intercept": str(given)})
        predictor = Linear(plain.design, plain.family, {"intercept": given})
        model = _Renamed(plain.design, predictor, own.specification, _NAMES | self.names)
        (fit,) = Sampling(seed, check, brief=True).fit([model], thorough=True).values()
        posterior = fit.posterior
        if self.log_typical:
            shape = posterior.draws["mean"].shape
            noise = {
                "typical_noise": np.random.default_rng(seed).lognormal(*self.log_typical, shape)
            }
            posterior = replace(posterior, draws=posterior.draws | noise)
            posterior = posterior.amended(parameters=posterior.record.parameters | summaries(noise))
        if self.row_model and model.effects:
            return posterior, {UNREPORTED: saved_groups(model, posterior)[UNREPORTED]}
        return posterior, {}
