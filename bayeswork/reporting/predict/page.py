"""The report of predictions."""

from functools import partial

from matplotlib.figure import Figure

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.predict import PredictResult
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.page import Block, Page, Plot, Section, repeat_command
from bayeswork.reporting.predict import text
from bayeswork.reporting.style import BLUE, GREEN, ORANGE, literal, new_figure, thinned

MOST_LISTED = 200
MOST_DRAWN = 300


def page(result: PredictResult) -> Page:
    record = result.record
    caption = f"Each row's curve and new point, with their {percent(record.level)} intervals."
    if record.input.rows > MOST_DRAWN:
        caption += f" These are {MOST_DRAWN} of the rows, drawn at random."
    method: list[Block] = [
        "The predictors are taken as exact. A new point is a good one, with the fitted table's "
        "median error bar and any fitted scatter.",
        *repeat_command(record, *record.sources or ["RUN"], record.input.source),
    ]
    sections = [
        Section("", [Plot("predictions", caption, partial(_intervals, result))]),
        Section("The rows", [text.grid(result, MOST_LISTED)]),
        Section("Method", method),
    ]
    title = f"Predictions of {record.response}"
    return Page(title, [text.answer(record)], text.verdict(record), record.warnings, sections)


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
    figure.legend(loc="outside upper center", ncols=3)
    return figure
