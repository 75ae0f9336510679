"""ArviZ's diagnostics of the posterior that gives the answer."""

from collections.abc import Sequence

import arviz as az
import numpy as np

from bayeswork.draws import Groups
from bayeswork.reporting.page import Block, Grid
from bayeswork.reporting.posterior.scalars import Labels, first, labelled, standardised, varying

MOST_DIAGNOSED = 20
_HEADER = ("Parameter", "R-hat", "Bulk ESS", "Tail ESS", "MC error")


def arviz_diagnostics(
    groups: Groups, parameters: Sequence[str], labels: Labels = None, of: str = "the posterior"
) -> list[Block]:
    draws = varying(groups, parameters)
    if not (shown := labelled(first(draws, MOST_DIAGNOSED), labels)):
        return []
    scalars = standardised(shown)
    with np.errstate(all="ignore"):  # A chain may be stuck.
        found = [
            az.rhat(scalars),
            az.ess(scalars, method="bulk"),
            az.ess(scalars, method="tail"),
            az.mcse(scalars, method="mean"),
        ]
    rows = [
        [name, f"{r_hat:.3f}", f"{bulk:,.0f}", f"{tail:,.0f}", f"{error:.1%}"]
        for name, r_hat, bulk, tail, error in zip(
            shown, *(own["scalars"].to_numpy() for own in found), strict=True
        )
    ]
    caption = f"The diagnostics of {of}, by ArviZ {az.__version__}."
    if len(draws) > len(shown):
        caption += f" These are the first {len(shown)} of {len(draws):,} parameters."
    return [Grid(_HEADER, rows, caption)]
