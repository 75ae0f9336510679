"""The report of predictions."""

from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.predict import PredictResult
from bayeswork.reporting.fit import layout, marks
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.page import Block, Page, Plot, Section, repeat_command
from bayeswork.reporting.predict import text
from bayeswork.reporting.style import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    legend_above,
    literal,
    new_figure,
    thinned,
)

MOST_LISTED = 200
MOST_DRAWN = 300
MOST_SERIES = 9


def page(result: PredictResult) -> Page:
    record = result.record
    caption = f"Each row's curve and new point, with their {percent(record.level)} intervals."
    if record.input.rows > MOST_DRAWN:
        caption += f" These are {MOST_DRAWN} of the rows, drawn at random."
    draw = partial(_intervals, result)
    if "history" in result.tables:
        draw = partial(_after_history, result)
        caption = (
            f"The fitted rows, and the predictions with their {percent(record.level)} intervals: "
            "a new point's, and the narrower one of the curve."
        )
        if (count := result.tables["history"]["series"].nunique()) > MOST_SERIES:
            caption += f" These are the first {MOST_SERIES} of {count:,} series."
    method: list[Block] = [
        "The predictors are taken as exact. A new point is a good one, with the fitted table's "
        "median error bar and any fitted scatter.",
        *repeat_command(record, *record.sources or ["RUN"], record.input.source),
    ]
    sections = [
        Section("", [Plot("predictions", caption, draw)]),
        Section("The rows", [text.grid(result, MOST_LISTED)]),
        Section("Method", method),
    ]
    title = f"Predictions of {record.response}"
    return Page(title, [text.answer(record)], text.verdict(record), record.warnings, sections)


def _after_history(result: PredictResult) -> Figure:
    table = result.tables["history"]
    estimates = result.predictions.filter(regex="^(row$|curve_|new_point_)")
    table = table.merge(estimates, "left", on="row").sort_values("x")
    series = list(table.groupby("series"))[:MOST_SERIES]
    figure, grid = layout.panel_grid(len(series))
    for axes, (name, own) in zip(grid, series, strict=True):
        old, new = own[own["row"] == 0], own[own["row"] > 0]
        layout.choose_scales(axes, old.assign(outlier=0))
        axes.plot(old["x"], old["y"], "o", color=INK, ms=2.5, label="data")
        if old["x"].is_unique and len(old) and new["x"].min() > old["x"].max():
            axes.plot(old["x"], old["y"], color=GREY, linewidth=0.7, zorder=1)
        _draw_predictions(axes, new, result.record.level)
        axes.set_title(literal(str(name)[:24]))
        layout.label_x(axes, own["time"].iloc[0])
    layout.label_y(grid, result.record.response)
    legend_above(figure)
    return figure


def _draw_predictions(axes: Axes, rows: pd.DataFrame, level: float) -> None:
    rows = rows.iloc[thinned(len(rows), MOST_DRAWN)]
    is_band = len(rows) >= marks.LEAST_IN_BAND and rows["x"].is_unique
    for part, colour, width in (("new_point", GREEN, 1), ("curve", BLUE, 3)):
        low, high = (rows[f"{part}_{end}"] for end in end_names(level))
        if is_band:
            axes.fill_between(rows["x"], low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(rows["x"], low, high, colour, linewidth=width)
        median, label = rows[f"{part}_median"], part.replace("_", " ")
        axes.plot(rows["x"], median, "-" if is_band else "o", color=colour, ms=5, label=label)


def _intervals(result: PredictResult) -> Figure:
    record, rows = result.record, result.predictions.dropna(subset="curve_median")
    rows = rows.iloc[thinned(len(rows), MOST_DRAWN)]
    numeric = [name for name in record.input.columns if rows[name].dtype.kind in "iufM"]
    along = numeric[0] if len(numeric) == 1 else "row"
    figure, axes = new_figure()
    for part, colour, width in (("new_point", GREEN, 1), ("curve", BLUE, 3)):
        low, high = (rows[f"{part}_{end}"] for end in end_names(record.level))
        axes.vlines(rows[along], low, high, colour, linewidth=width, label=part.replace("_", " "))
    for beyond, own in rows.groupby("extrapolated"):
        style = {"color": ORANGE, "label": "beyond the data"} if beyond else {"color": BLUE}
        axes.plot(own[along], own["curve_median"], "o", markersize=5, **style)
    axes.set(xlabel=literal(along), ylabel=literal(record.response))
    legend_above(figure)
    return figure
