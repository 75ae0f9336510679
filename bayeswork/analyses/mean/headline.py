"""The model that speaks for a mean, and its posterior."""

from dataclasses import dataclass, field, replace

import numpy as np

from bayeswork.analyses.fit.after.restoring import UNREPORTED, saved_groups
from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.mean.measurements import NormalPrior
from bayeswork.analyses.mean.records import RowModel
from bayeswork.analyses.mean.regression import MeanModel
from bayeswork.arrays import Array
from bayeswork.draws import Groups
from bayeswork.inference import Posterior
from bayeswork.inference.diagnostics import summaries
from bayeswork.models.model import Model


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
        model = MeanModel.of(self.model, prior, self.names)
        posterior = model.sample(seed, check=check)
        if self.log_typical:
            shape = posterior.draws["mean"].shape
            own = {"typical_noise": np.random.default_rng(seed).lognormal(*self.log_typical, shape)}
            posterior = replace(posterior, draws=posterior.draws | own)
            posterior = posterior.amended(parameters=posterior.record.parameters | summaries(own))
        if self.row_model and model.effects:
            return posterior, {UNREPORTED: saved_groups(model, posterior)[UNREPORTED]}
        return posterior, {}
