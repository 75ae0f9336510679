"""Whether the chains converged: the record's and ArviZ's diagnostics, and rank plots."""

from collections.abc import Mapping, Sequence
from math import ceil, inf, isfinite

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.draws import Groups
from bayeswork.inference.diagnostics import LEAST_ESS, MOST_R_HAT
from bayeswork.inference.records import PosteriorRecord
from bayeswork.reporting.page import Block, Grid, Plot, Section, plot
from bayeswork.reporting.posterior.scalars import (
    Labels,
    blank,
    first,
    labelled,
    standardised,
    varying,
)
from bayeswork.reporting.posterior.text import agreement
from bayeswork.reporting.style import GREY, Sheet, literal
from bayeswork.wording import plain

MOST_DIAGNOSED = 20
_HEADER = ("Parameter", "R-hat", "Bulk ESS", "Tail ESS", "MC error")
MOST_RANKED = 12
_RANK_BINS = 15
_RANK_HEIGHT = 1.5  # Inches.


def diagnostics(
    posteriors: Mapping[str, PosteriorRecord],
    best: str,
    groups: Groups,
    ranked: Sequence[str],
    labels: Labels = None,
    notes: Sequence[Block] = (),
) -> Section:
    """Of all models, and more closely of the `best`, whose draws these are."""
    of = f"the {best} model" if len(posteriors) > 1 else "the posterior"
    closely = arviz_diagnostics(groups, list(posteriors[best].parameters), labels, of)
    caption = (
        "Rank plots: where each chain's draws fall among all the draws. "
        "Chains that mix give flat lines that cross each other."
    )
    draws = labelled(first(varying(groups, ranked), MOST_RANKED), labels)
    ranks = plot("ranks", caption, _ranks, draws) if draws else Plot("ranks", caption, blank)
    return Section("Diagnostics", [*closely, _worst_values(posteriors), *notes, ranks])


def arviz_diagnostics(
    groups: Groups, parameters: Sequence[str], labels: Labels = None, of: str = "the posterior"
) -> list[Block]:
    import arviz as az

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


def _worst_values(posteriors: Mapping[str, PosteriorRecord]) -> Grid:
    header = ["Model", "R-hat", "Bulk ESS", "Tail ESS", "MC error", "Divergent", "Check", "Trusted"]
    rows = []
    for name, posterior in posteriors.items():
        summaries = [s for s in posterior.parameters.values() if isfinite(s.ess)]
        rows.append(
            [
                name,
                f"{max((s.r_hat for s in summaries), default=inf):.3f}",
                f"{min((s.ess for s in summaries), default=0):,.0f}",
                f"{min((s.ess_tail for s in summaries), default=0):,.0f}",
                f"{max((s.mcse / s.sd for s in summaries), default=inf):.1%}",
                str(posterior.sampler.divergences),
                _check_cell(posterior),
                "yes" if posterior.trusted else "no",
            ]
        )
    caption = (
        f"The worst value over each model's parameters. Trust needs R-hat of at most {MOST_R_HAT}, "
        f"{LEAST_ESS:,} effective draws (ESS) in bulk and tail, and the second sampler's "
        "agreement. The Monte Carlo (MC) error of the mean is a share of the posterior sd; z is "
        "the largest gap between the two samplers' quantiles, in MC errors."
    )
    return Grid(header, rows, caption)


def _check_cell(posterior: PosteriorRecord) -> str:
    if not (check := posterior.cross_check):
        return agreement(posterior)
    sampler = {"gibbs": "Gibbs", "nuts": "NUTS", "hamiltonian": "HMC"}.get(
        check.sampler, check.sampler
    )
    return f"{sampler}: {agreement(posterior)} (z {plain(check.worst_z, 2)})"


def _ranks(sheet: Sheet, draws: Arrays) -> None:
    columns = min(len(draws), 3 if len(draws) != 4 else 4)
    rows = ceil(len(draws) / columns)
    figure = sheet.figure
    figure.set(figheight=_RANK_HEIGHT * rows, layout_engine=None)  # Fixed margins are quicker.
    grid = figure.add_gridspec(rows, columns, left=0.04, right=0.99, hspace=0.6, wspace=0.15)
    grid.update(bottom=0.17 / rows, top=1 - 0.2 / rows)
    edges, rng = np.linspace(0, 1, _RANK_BINS + 1), np.random.default_rng(0)
    for index, (name, values) in enumerate(draws.items()):
        axes = figure.add_subplot(grid[index])
        ranks = np.lexsort((rng.random(values.size), values.ravel())).argsort() / values.size
        for chain in ranks.reshape(values.shape)[:8]:
            heights = np.histogram(chain, edges, density=True)[0]
            axes.plot(edges.repeat(2)[1:-1], heights.repeat(2), linewidth=1)
        axes.axhline(1, color=GREY, linewidth=0.6)
        axes.set(title=literal(name), xticks=[], yticks=[0, 1, 2], ylim=(0, 2), xlabel="rank")
