"""The summary and the report of predictions."""

import pandas as pd

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.predict import PredictRecord, PredictResult
from bayeswork.reporting import layout, marks
from bayeswork.reporting.numbers import bracketed, percent
from bayeswork.reporting.page import Block, Grid, Page, Section, Verdict, plot, repeat_command
from bayeswork.reporting.style import BLUE, GREEN, GREY, INK, ORANGE, Axes, Sheet, literal, thinned
from bayeswork.wording import counted, rounded

MOST_PRINTED = 20
MOST_LISTED = 200
MOST_DRAWN = 300
MOST_SERIES = 9


def summary(result: PredictResult) -> list[str]:
    table = grid(result, MOST_PRINTED)
    lines = [*table.lines(), "", table.caption]
    return [answer(result.record), verdict(result.record).text, "", *lines]


def answer(record: PredictRecord) -> str:
    return (
        f"{record.input.source}, {counted(record.input.rows, 'row')}: {record.response} as the "
        f"{record.model} model predicts it, with {percent(record.level)} intervals."
    )


def verdict(record: PredictRecord) -> Verdict:
    if record.trusted:
        return Verdict(True, "The fit is trusted.")
    return Verdict(False, f"The fit is not trusted: {'; '.join(record.doubts) or 'see its report'}")


def grid(result: PredictResult, most: int) -> Grid:
    record = result.record

    def typed(value: object) -> str:
        return rounded(value, None) if isinstance(value, float) else str(value)

    marks = {"extrapolated": "beyond the data"}
    if record.new_groups:
        marks["new_group"] = "new group"
    rows = [
        [
            *(typed(row[name]) for name in ("row", *record.input.columns)),
            *(
                bracketed(*(row[f"{part}_{name}"] for name in ("median", *end_names(record.level))))
                for part in ("curve", "new_point")
            ),
            *("yes" if row[name] else "" for name in marks),
        ]
        for row in result.predictions.head(most).to_dict("records")
    ]
    header = ["row", *record.input.columns, "curve", "new point", *marks.values()]
    return Grid(header, rows, "predictions.csv has every row.")


def page(result: PredictResult) -> Page:
    record = result.record
    caption = f"Each row's curve and new point, with their {percent(record.level)} intervals."
    if record.input.rows > MOST_DRAWN:
        caption += f" These are {MOST_DRAWN} of the rows, drawn at random."
    draw = _intervals
    if "history" in result.tables:
        draw = _after_history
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
        Section("", [plot("predictions", caption, draw, result)]),
        Section("The rows", [grid(result, MOST_LISTED)]),
        Section("Method", method),
    ]
    title = f"Predictions of {record.response}"
    return Page(title, [answer(record)], verdict(record), record.warnings, sections)


def _after_history(sheet: Sheet, result: PredictResult) -> None:
    table = result.tables["history"]
    estimates = result.predictions.filter(regex="^(row$|curve_|new_point_)")
    table = table.merge(estimates, "left", on="row").sort_values("x")
    series = list(table.groupby("series"))[:MOST_SERIES]
    grid = layout.panel_grid(sheet, len(series))
    for axes, (name, own) in zip(grid, series, strict=True):
        old, new = own[own["row"] == 0], own[own["row"] > 0]
        layout.choose_scales(axes, old.assign(outlier=0))
        axes.plot(old["x"], old["y"], "o", color=INK, ms=2.5, label="data")
        if old["x"].is_unique and len(old) and new["x"].min() > old["x"].max():
            axes.plot(old["x"], old["y"], color=GREY, linewidth=0.7, zorder=1)
        is_band = len(new) >= marks.LEAST_IN_BAND and new["x"].is_unique
        _draw_predictions(axes, new, "x", result.record.level, is_band=is_band)
        axes.set_title(literal(name, 24))
        layout.label_x(axes, own["time"].iloc[0])
    layout.label_y(grid, result.record.response)


def _draw_predictions(
    axes: Axes, rows: pd.DataFrame, along: str, level: float, *, is_band: bool
) -> None:
    rows = rows.iloc[thinned(len(rows), MOST_DRAWN)]
    for part, colour, width in (("new_point", GREEN, 1), ("curve", BLUE, 3)):
        x, (low, high) = rows[along], (rows[f"{part}_{end}"] for end in end_names(level))
        if is_band:
            axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(x, low, high, colour, linewidth=width)
        median, label = rows[f"{part}_median"], part.replace("_", " ")
        axes.plot(x, median, "-" if is_band else "o", color=colour, ms=5, label=label)


def _intervals(sheet: Sheet, result: PredictResult) -> None:
    record, rows = result.record, result.predictions.dropna(subset="curve_median")
    rows = rows.iloc[thinned(len(rows), MOST_DRAWN)]
    numeric = [name for name in record.input.columns if rows[name].dtype.kind in "iufM"]
    along = numeric[0] if len(numeric) == 1 else "row"
    axes = sheet.axes()
    _draw_predictions(axes, rows, along, record.level, is_band=False)
    if len(far := rows[rows["extrapolated"] > 0]):
        axes.plot(far[along], far["curve_median"], "o", color=ORANGE, ms=5, label="beyond the data")
    axes.set(xlabel=literal(along), ylabel=literal(record.response))
