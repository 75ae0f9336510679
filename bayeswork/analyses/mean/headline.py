"""The model that speaks for a mean, before it is sampled."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bayeswork.analyses.fit.records import Check
from bayeswork.analyses.mean.measurements import Prior
from bayeswork.analyses.mean.result import RowModel
from bayeswork.arrays import Array
from bayeswork.draws import Groups
from bayeswork.inference import Posterior


@dataclass(frozen=True)
class Sampled:
    """Its parameters start with `mean`. `log_density` is that of the mean, if it is known."""

    posterior: Posterior
    log_density: Callable[[Array], Array] | None = None
    unreported: Groups = field(default_factory=dict)  # The coefficients of a drift.


@dataclass(frozen=True)
class Headline:
    """`sample` takes the prior, and whether a second sampler checks the draws.

    `scatter_among` is "rows" or "groups", where they differ by more than their errors.
    """

    label: str
    sample: Callable[[Prior, bool], Sampled]
    log_odds: Array
    scatter_among: str | None = None
    checks: list[Check] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    row_model: RowModel | None = None
