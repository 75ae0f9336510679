"""The pictures of single groups: their own curves, and their pooled and unpooled effects."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeswork.reporting.fit.layout import choose_scales, label_x, label_y
from bayeswork.reporting.fit.marks import draw_band, draw_points, ends_in, errors_in, in_view
from bayeswork.reporting.style import (
    BLUE,
    GREY,
    INK,
    RED,
    legend_above,
    literal,
    new_figure,
    new_panels,
)


def curves_by_group(table: pd.DataFrame, points: pd.DataFrame, x: str, y: str) -> Figure:
    """`table` is group_curves.csv, and `points` are its rows of that part."""
    groups = table.groupby("group", sort=False)
    columns = min(len(groups), 5 if len(groups) > 16 else 4 if len(groups) > 9 else 3)
    height = 6.8 / max(columns, 3)
    figure, grid = new_panels(len(groups), columns, height, sharex=True, sharey=True)
    first = grid[0]
    choose_scales(first, points)
    for axes, (label, own) in zip(grid, groups, strict=True):
        population = own[own["part"] == "population"]
        axes.plot(population["x"], population["median"], "--", color=GREY, label="population")
        draw_band(axes, own[own["part"] == "curve"], "own curve")
        axes.set_title(literal(str(label)[:18]), fontsize=9, pad=2)
        axes.tick_params(labelsize=8)
    # The axes are shared, so all but the wild points set the view before any are drawn.
    first.update_datalim(points.loc[in_view(first, points), ["x", "y"]].to_numpy())
    first.autoscale_view()
    first.set(xlim=first.get_xlim(), ylim=first.get_ylim())
    for axes, (label, _) in zip(grid, groups, strict=True):
        draw_points(axes, points[points["group"] == label], size=3)
    label_x(first, x)
    figure.supxlabel(first.get_xlabel(), fontsize="medium")
    label_y([first], y)
    figure.supylabel(first.get_ylabel(), fontsize="medium")
    first.set(xlabel="", ylabel="")
    legend_above(figure)
    return figure


def effects_by_level(effects: pd.DataFrame, levels: list[str], level: float) -> Figure:
    terms = effects["term"].unique()
    height = 1.3 + max(0.17 * len(levels), min(0.32 * len(levels), 4))
    figure, grid = new_figure(1, len(terms), height=height, sharey=True, squeeze=False)
    for axes, term in zip(grid.flat, terms, strict=True):
        own = effects[effects["term"] == term].set_index("level").loc[levels]
        _draw(axes, own.reset_index(), level)
        axes.set_xlabel(literal(f"effect on {term}"))
    grid[0, 0].set_yticks(range(len(levels)), [literal(name[:24]) for name in levels], fontsize=9)
    grid[0, 0].set(ylim=(-0.7, len(levels) - 0.3), ylabel=literal(effects["grouping"].iloc[0]))
    legend_above(figure)
    return figure


def _draw(axes: Axes, effects: pd.DataFrame, level: float) -> None:
    lower, upper = ends_in(effects)
    axes.axvline(0, color=INK, linewidth=0.8)
    for apart, own in effects.groupby(effects["apart"] > 0):
        colour, marker, label = (RED, "D", "stands apart") if apart else (BLUE, "o", "pooled")
        axes.hlines(own.index + 0.15, own[lower], own[upper], colour, linewidth=1.2)
        axes.hlines(own.index + 0.15, own["q25"], own["q75"], colour, linewidth=3)
        axes.plot(own["median"], own.index + 0.15, marker, color=colour, ms=4.5, label=label)
    # A level with hardly any rows must not set the scale.
    low, high = effects[lower].min(), effects[upper].max()
    values, reach = effects["unpooled"], errors_in(level) * effects["unpooled_se"]
    axes.hlines(effects.index - 0.2, values - reach, values + reach, GREY, linewidth=0.9)
    axes.plot(values, effects.index - 0.2, "x", color=GREY, ms=4.5, label="unpooled")
    axes.set_xlim(*np.clip(axes.get_xlim(), low - 2 * (high - low), high + 2 * (high - low)))
