"""Corner and rank plots of any posterior."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from matplotlib.figure import Figure

from bayeswork.arrays import Arrays
from bayeswork.draws import Groups, arrays_in, scalar_draws
from bayeswork.reporting.page import Plot
from bayeswork.reporting.posterior.corner import draw_corner
from bayeswork.reporting.posterior.scalars import Labels, first, labelled, varying
from bayeswork.reporting.style import GREY, WIDTH, literal

MOST_IN_CORNER = 7
MOST_RANKED = 12
_RANK_BINS = 15
_RANK_HEIGHT = 1.5  # Inches.


def corner_plot(
    name: str, groups: Groups, parameters: Sequence[str], labels: Labels = None
) -> Plot:
    """Both samplers' draws of the first few `parameters` that are not constant."""
    if "emcee" in groups:  # It has no draws of a pooled parameter's levels.
        lacking = arrays_in(groups, "posterior").keys() - arrays_in(groups, "emcee").keys()
        parameters = [name for name in parameters if name not in lacking]
    candidates = varying(groups, parameters)
    draws = first(candidates, MOST_IN_CORNER)
    second = scalar_draws(groups, "emcee", draws) if "emcee" in groups else {}
    caption = "The posterior" + (" from both samplers." if second else ".")
    caption += " Dotted lines are the median and quartiles"
    caption += "; contours hold 50% and 90% of the draws." if len(draws) > 1 else "."
    if len(candidates) > len(draws):
        caption += f" These are the first {len(draws)} of {len(candidates)} parameters."
    samplers = [labelled(part, labels) for part in (draws, second) if part]
    return Plot(name, caption, lambda: draw_corner(*samplers) if draws else _blank())


def rank_plot(name: str, groups: Groups, parameters: Sequence[str], labels: Labels = None) -> Plot:
    draws = first(varying(groups, parameters), MOST_RANKED)
    caption = (
        "Rank plots: where each chain's draws fall among all the draws. "
        "Chains that mix give flat lines that cross each other."
    )
    return Plot(name, caption, lambda: _ranks(labelled(draws, labels)) if draws else _blank())


def _blank() -> Figure:
    figure = Figure(figsize=(WIDTH, 0.5))
    figure.text(0.5, 0.5, "The draws do not vary, so there is nothing to draw.", ha="center")
    return figure


def _ranks(draws: Arrays) -> Figure:
    columns = min(len(draws), 3 if len(draws) != 4 else 4)
    rows = ceil(len(draws) / columns)
    figure = Figure(figsize=(WIDTH, _RANK_HEIGHT * rows))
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
    return figure
