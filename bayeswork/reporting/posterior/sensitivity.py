"""Whether the answer depends on the priors, by ArviZ's power-scaling (Kallioinen et al. 2024)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.draws import LOG_PRIOR, Groups, arrays_in
from bayeswork.global_state import one_at_a_time
from bayeswork.reporting.page import Block, Grid, Section
from bayeswork.reporting.posterior.scalars import Labels, first, labelled, standardised, varying
from bayeswork.wording import listed

THRESHOLD = 0.05  # ArviZ's own.
MOST_CHECKED = 200
_MOST_SHOWN = 20
_FLAT = 1e-6  # A log prior that varies less can move nothing, and ArviZ refuses a constant one.
_TITLE = "Does the answer depend on the priors?"


@dataclass(frozen=True)
class Sensitivity:
    """Of each parameter of the answer. If there are no `values`, `unchecked` says why."""

    values: dict[str, float]
    unchecked: str = ""
    left_out: int = 0

    @property
    def sensitive(self) -> list[str]:
        return [name for name, value in self.values.items() if value >= THRESHOLD]

    @property
    def warnings(self) -> list[str]:
        warning = (
            f"The answer depends on the priors: a stronger or a weaker prior would move "
            f"{listed(self.sensitive, 5)}. Either the data say little, or they disagree with a "
            "prior. Check that the priors say what you know."
        )
        return [warning] if self.sensitive else []

    @property
    def section(self) -> Section:
        if not self.values:
            return Section(_TITLE, [f"This was not checked: {self.unchecked}."])
        names = list(self.values)
        if len(names) > _MOST_SHOWN:
            names = sorted(names, key=self.values.__getitem__, reverse=True)[:_MOST_SHOWN]
        rows = [
            [name, f"{self.values[name]:.3f}", "yes" if name in self.sensitive else "no"]
            for name in names
        ]
        caption = (
            "ArviZ raises the top-level priors to a power near 1, and measures how fast each "
            f"posterior changes. From {THRESHOLD} on, the priors matter. It cannot see the effect "
            "of a hard bound, such as the end of a uniform prior."
        )
        if len(names) < len(self.values):
            caption += f" These are the {len(names)} most sensitive of {len(self.values)}."
        if self.left_out:
            caption += f" Another {self.left_out:,} were not checked."
        blocks: list[Block] = [
            f"Yes, for {listed(self.sensitive, 5)}."
            if self.sensitive
            else "No. Somewhat stronger or weaker priors would give much the same answer.",
            Grid(["Parameter", "Prior sensitivity", "Depends on the priors"], rows, caption),
        ]
        return Section(_TITLE, blocks)


def prior_sensitivity(groups: Groups, answer: Sequence[str], labels: Labels = None) -> Sensitivity:
    """`answer` names the parameters that were asked about, and none that only serve the model."""
    terms, draws = list(arrays_in(groups, LOG_PRIOR).values()), varying(groups, answer)
    if not terms:
        return Sensitivity({}, "this run holds no log prior")
    log_prior = np.sum(terms, axis=0, dtype=float)
    if not draws or not np.isfinite(log_prior).all():
        return Sensitivity({}, "the draws do not vary, or some lie outside the priors")
    checked = labelled(first(draws, MOST_CHECKED), labels)
    try:
        values = (
            np.zeros(len(checked)) if np.ptp(log_prior) < _FLAT else _psense(checked, log_prior)
        )
    except ValueError:  # ArviZ cannot smooth weights whose tail is one repeated value.
        return Sensitivity({}, "the priors' density takes too few different values in the draws")
    found = dict(zip(checked, values.tolist(), strict=True))
    return Sensitivity(found, left_out=max(len(draws) - MOST_CHECKED, 0))


def _psense(draws: Arrays, log_prior: Array) -> Array:
    import arviz as az
    from xarray import Dataset, DataTree

    priors = Dataset({"priors": (("chain", "draw"), log_prior)})
    tree = DataTree.from_dict({"posterior": standardised(draws), LOG_PRIOR: priors})
    with one_at_a_time(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "DataTree.ds is deprecated")  # ArviZ still uses it.
        return np.atleast_1d(az.psense(tree, group="prior")["scalars"].to_numpy())
