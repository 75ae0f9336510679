"""The pictures of single groups: their own curves, and their pooled and unpooled effects."""

import numpy as np
import pandas as pd

from bayeswork.reporting.layout import choose_scales, label_x, label_y, name_lines
from bayeswork.reporting.marks import (
    draw_band,
    draw_classical,
    draw_points,
    draw_posteriors,
    ends_in,
    in_view,
)
from bayeswork.reporting.style import BLUE, GREY, INK, RED, Axes, Sheet, literal


def curves_by_group(
    sheet: Sheet, table: pd.DataFrame, points: pd.DataFrame, x: str, y: str
) -> None:
    """`table` is group_curves.csv, and `points` are its rows of that part."""
    groups = table["group"].unique()
    columns = min(len(groups), 5 if len(groups) > 16 else 4 if len(groups) > 9 else 3)
    height = 6.8 / max(columns, 3)
    grid = sheet.panels(len(groups), columns, height, sharex=True, sharey=True)
    first = grid[0]
    choose_scales(first, points)
    # The axes are shared, so the curves and all but the wild points set the view once, beforehand.
    curves, population = (table[table["part"] == part] for part in ("curve", "population"))
    first.update_datalim(points.loc[in_view(first, points), ["x", "y"]].to_numpy())
    first.update_datalim(population[["x", "median"]].to_numpy())
    for end in ends_in(curves):
        first.update_datalim(curves[["x", end]].to_numpy())
    first.autoscale_view()
    first.set(xlim=first.get_xlim(), ylim=first.get_ylim())
    for axes, label in zip(grid, groups, strict=True):
        typical = population[population["group"] == label]
        axes.plot(typical["x"], typical["median"], "--", color=GREY, label="population")
        draw_band(axes, curves[curves["group"] == label], "own curve")
        draw_points(axes, points[points["group"] == label], size=3)
        axes.set_title(literal(label, 18), fontsize=9, pad=2)
        axes.tick_params(labelsize=8)
    label_x(first, x)
    sheet.figure.supxlabel(first.get_xlabel())
    label_y([first], y)
    sheet.figure.supylabel(first.get_ylabel())
    first.set(xlabel="", ylabel="")


def effects_by_level(sheet: Sheet, effects: pd.DataFrame, levels: list[str], level: float) -> None:
    terms = effects["term"].unique()
    height = 1.3 + max(0.17 * len(levels), min(0.32 * len(levels), 4))
    grid = sheet.axes(1, len(terms), height=height, sharey=True, squeeze=False)
    for axes, term in zip(grid.flat, terms, strict=True):
        own = effects[effects["term"] == term].set_index("level").loc[levels]
        _draw(axes, own.reset_index(), level)
        axes.set_xlabel(literal(f"effect on {term}"))
    name_lines(grid[0, 0], levels)
    grid[0, 0].set_ylabel(literal(effects["grouping"].iloc[0]))


def _draw(axes: Axes, effects: pd.DataFrame, level: float) -> None:
    axes.axvline(0, color=INK, linewidth=0.8)
    for apart, own in effects.groupby(effects["apart"] > 0):
        colour, marker, label = (RED, "D", "stands apart") if apart else (BLUE, "o", "pooled")
        draw_posteriors(axes, own, color=colour, marker=marker, label=label)
    draw_classical(axes, effects["unpooled"], effects["unpooled_se"], level, "unpooled")
    # A level with hardly any rows must not set the scale.
    lower, upper = ends_in(effects)
    low, high = effects[lower].min(), effects[upper].max()
    axes.set_xlim(*np.clip(axes.get_xlim(), low - 2 * (high - low), high + 2 * (high - low)))
