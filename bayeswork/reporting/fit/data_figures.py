"""The pictures that set the data beside the fit."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.arrays import Array
from bayeswork.inference.records import Estimate
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.marks import choose_scales, draw_band, draw_points, ends_in
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    SKY,
    literal,
    new_figure,
)

LEGEND = {"loc": "outside upper center", "ncols": 5, "columnspacing": 1.2}
_DASHES = ("-", "--", "-.", ":")
_LEVEL_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, GREY)


def headline(record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=4.8)
    _scales_along_x(axes, record, points)
    draw_band(axes, curves[curves["model"] == record.best], f"{record.best} fit")
    _draw_predictions(axes, record)
    draw_points(axes, points)
    _draw_baseline(axes, record, curves)
    axes.set(xlabel=literal(record.input.labels["x"]), ylabel=literal(text.response(record)))
    figure.legend(**LEGEND)
    return figure


def all_fits(record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    figure, axes = new_figure()
    _scales_along_x(axes, record, points)
    draw_points(axes, points, faint=True)
    for index, label in enumerate(record.models):
        curve = curves[curves["model"] == label]
        style = {"color": model_colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
        axes.plot(curve["x"], curve["median"], label=label, **style)
    axes.set(xlabel=literal(record.input.labels["x"]), ylabel=literal(text.response(record)))
    figure.legend(**LEGEND)
    return figure


def by_predictor(
    record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame, moved: pd.DataFrame
) -> Figure:
    """A formula's fit against each predictor, with the others held fixed."""
    names = list(dict.fromkeys(curves["predictor"]))
    columns = len(names) if len(names) <= 3 else 2 if len(names) == 4 else 3
    rows = ceil(len(names) / columns)
    height = 4.8 if len(names) == 1 else 0.5 + 2.9 * rows
    figure, grid = new_figure(rows, columns, height=height, squeeze=False)
    for axes, name in zip(grid.flat, names, strict=False):
        own = moved[moved["predictor"] == name].merge(points, on="row", suffixes=("", " as given"))
        own = own.assign(low=own["low"] * own["factor"], high=own["high"] * own["factor"])
        is_x = name == "x" and "x" in points  # A curve's x has no tag in its role.
        panel = _numbers if is_x or f"x:{name}" in points or name == "row" else _levels
        panel(
            axes,
            record,
            own.assign(xerr=own.get("xerr" if is_x else f"xerr:{name}", 0.0)),
            curves[curves["predictor"] == name],
        )
        axes.set_xlabel(literal(text.label_of(record, name)))
    for axes in grid.flat[len(names) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set_ylabel(literal(text.response(record)))
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries, **LEGEND)
    return figure


def _numbers(axes: Axes, record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame) -> None:
    choose_scales(axes, points)
    if (
        text.is_logged(record, curves["predictor"].iloc[0])
        and points["x"].max() > 2 * points["x"].min() > 0
    ):
        axes.set_xscale("log")
        if points["x"].max() < 30 * points["x"].min():  # Powers of ten would be too few.
            ticks = (1, 2, 5) if points["x"].max() > 7 * points["x"].min() else (1, 1.5, 2, 3, 5, 7)
            axes.xaxis.set(major_locator=LogLocator(subs=ticks), major_formatter="{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())
    bands = dict(iter(curves[curves["model"] == record.best].groupby("level", sort=False)))
    colours = dict(zip(bands, _LEVEL_COLOURS, strict=False))
    for level, band in bands.items():
        draw_band(axes, band, literal(level or f"{record.best} fit"), colours[level])
    _draw_predictions(axes, record)
    draw_points(axes, points.assign(colour=points["level"].map(colours) if len(bands) > 1 else INK))
    for _, own in curves.groupby("level", sort=False):
        _draw_baseline(axes, record, own)


def _levels(axes: Axes, record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame) -> None:
    choose_scales(axes, points, "y")
    fit, classical = (curves[curves["model"] == name] for name in (record.best, "baseline"))
    for low, high, width in ((*ends_in(fit), 1.5), ("q25", "q75", 4.5)):
        axes.vlines(fit["x"] + 0.15, fit[low], fit[high], BLUE, linewidth=width)
    axes.plot(fit["x"] + 0.15, fit["median"], "_", color=BLUE, ms=12, label=f"{record.best} fit")
    axes.plot(
        classical["x"] + 0.3, classical["median"], "x", color=GREY, label=text.baseline(record)
    )
    jitter = np.random.default_rng(0).uniform(-0.25, -0.02, len(points))
    draw_points(axes, points.assign(x=points["x"] + jitter))
    names = [literal(level[:14]) for level in fit["level"]]
    axes.set_xticks(fit["x"], names, rotation=90 * (sum(map(len, names)) > 24))
    axes.set_xlim(-0.6, len(fit) - 0.4)


def observed_against_fitted(record: FitRecord, points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=4)
    points = points.assign(x=points["fitted"], xerr=0.0)
    choose_scales(axes, points)
    draw_points(axes, points)
    line = np.interp(
        np.linspace(0, len(points) - 1, 100), np.arange(len(points)), np.sort(points["x"])
    )
    axes.plot(line, line, color=BLUE, linewidth=1)
    axes.set(xlabel="fitted", ylabel=literal(text.response(record)))
    return figure


def real_and_simulated(record: FitRecord, points: pd.DataFrame, simulated: pd.DataFrame) -> Figure:
    figure, grid = new_figure(1, 4, height=2.4, sharex=True, sharey=True)
    along, rows = _along(points), simulated.merge(points, on="row")
    choose_scales(grid[0], rows.assign(x=rows[along]), "x")
    good = rows[rows["outlier"] == 0]
    for axes, name in zip(grid, ["y", *simulated.columns.drop("row")], strict=True):
        shown, is_real = (good if name == "y" else rows), name == "y"
        axes.plot(shown[along], shown[name], ".", color=INK if is_real else BLUE, markersize=3)
        axes.set_title(
            "real, less outliers"
            if is_real and len(good) < len(rows)
            else "real"
            if is_real
            else "simulated"
        )
    grid[0].set_ylabel(literal(text.response(record)))
    figure.supxlabel(literal(record.input.labels.get(along, along)), fontsize="medium")
    return figure


def _along(points: pd.DataFrame) -> str:
    """The column against which all rows can be drawn."""
    return "x" if "x" in points else "fitted" if points["fitted"].nunique() > 1 else "row"


def residuals(record: FitRecord, points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=3)
    along = _along(points)
    pulls = points.assign(x=points[along], y=points["pull"], low=0.0, high=0.0, xerr=0.0)
    choose_scales(axes, pulls.assign(outlier=0), "x")  # A log axis would lose an outlier at zero.
    if pulls["y"].abs().max() > 12:  # Every point stays in view, however wild.
        axes.set_yscale("symlog", linthresh=3, linscale=1.5)
    axes.axhspan(-2, 2, color=BLUE, alpha=0.1, linewidth=0)
    axes.axhline(0, color=BLUE, linewidth=1)
    draw_points(axes, pulls, clipped=False)
    axes.set(xlabel=literal(record.input.labels.get(along, along)), ylabel="residual / width")
    return figure


def model_colour(index: int) -> str:
    colours = (GREY, ORANGE, GREEN, PINK, BLUE, SKY, *COLOURS[1:])
    return colours[index % len(colours)]


def _scales_along_x(axes: Axes, record: FitRecord, points: pd.DataFrame) -> None:
    """A line stays straight, unless that would hide many decades."""
    positive = points["x"][points["x"] > 0]
    if record.curve.kind != "line" or positive.max() > 300 * positive.min():
        choose_scales(axes, points)


def _draw_baseline(axes: Axes, record: FitRecord, curves: pd.DataFrame) -> None:
    curve = curves[curves["model"] == "baseline"]
    if len(curve):
        label = text.baseline(record)
        axes.plot(curve["x"], curve["median"], color=GREY, linestyle="--", label=label)


def _draw_predictions(axes: Axes, record: FitRecord) -> None:
    """And the inverted values."""
    if "trials" in record.input.labels:
        return
    style: dict[str, Any] = {"capsize": 3, "zorder": 3}
    if new := [prediction.new_point for prediction in record.predictions]:
        at, label = [p.x for p in record.predictions], f"new point, {percent(record.level)}"
        middle = [each.median for each in new]
        axes.errorbar(at, middle, _bars(new), fmt="s", color=GREEN, label=label, **style)
    among_data = (each for each in record.inversions if not each.extrapolated)
    pairs = [(x, each.response) for each in among_data for x in each.solutions]
    if pairs := [(x, y) for x, y in pairs if np.isfinite(x.high - x.low)]:
        (found, y), label = zip(*pairs, strict=True), f"inverted, {percent(record.level)}"
        middle = [each.median for each in found]
        axes.errorbar(middle, y, xerr=_bars(found), fmt="s", ms=4, color=PINK, label=label, **style)


def _bars(estimates: Sequence[Estimate]) -> Array:
    return np.abs([np.subtract(each.interval[1:], each.median) for each in estimates]).T
