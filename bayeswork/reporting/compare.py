"""The summary and the report of a comparison of runs."""

import pandas as pd

from bayeswork.analyses.compare import CLEAR, SLIGHT, CompareRecord, CompareResult
from bayeswork.reporting.layout import label_rows, name_lines
from bayeswork.reporting.marks import draw_intervals
from bayeswork.reporting.page import Block, Grid, Page, Section, plot, repeat_command
from bayeswork.reporting.style import BLUE, COLOURS, GREY, INK, Sheet, literal, thinned
from bayeswork.wording import counted, listed, quoted


def summary(result: CompareResult) -> list[str]:
    return [*answer(result.record), "", *ranking(result.record).lines(), ""]


def answer(record: CompareRecord) -> list[str]:
    (best, _), *others = record.runs.items()
    opening = (
        f"Of {len(record.runs)} fits to {counted(record.rows, 'row')} of {quoted(record.response)}"
    )
    if close := [name for name, run in others if run.verdict != "worse"]:
        opening += f", {best} scores highest, but the data do not tell it from {listed(close)}."
    else:
        opening += f", {best} predicts best."
    gaps = [
        f"{name} is {run.verdict}: it scores {abs(run.elpd_diff):.1f} ± {run.dse:.1f} less."
        for name, run in others
    ]
    return [opening, *gaps]


def ranking(record: CompareRecord) -> Grid:
    rows = [
        [
            name,
            f"{run.fit} ({run.model})",
            f"{run.elpd:.1f} ± {run.se:.1f}",
            f"{run.elpd_diff:.1f} ± {run.dse:.1f}" if run.rank else "",
            run.verdict,
        ]
        for name, run in record.runs.items()
    ]
    return Grid(["run", "fit", "score (elpd)", "difference", "verdict"], rows)


def page(result: CompareResult) -> Page:
    record = result.record
    gaps = (
        f"How far each score falls short of the best, with 1 and {CLEAR} standard errors. A "
        f"difference in the shaded band, of less than {SLIGHT}, is of little weight."
    )
    by_row = "Each row's share of the differences. Below zero, the best run predicts it better."
    method: list[Block] = [
        "Each run's headline model is scored by the log of the density that it gives each row's "
        f"{record.response} when that row is left out. The sum is the elpd, and is estimated by "
        "Pareto-smoothed importance sampling (Vehtari, Gelman & Gabry 2017). A formula whose left "
        "side is a function of that column is scored in the column's own units, by its Jacobian.",
        f"A run is called worse if it falls short by {SLIGHT} or more, and by at least {CLEAR} "
        "standard errors. With fewer than 100 rows that error tends to be too small.",
        *(repeat_command(record, *record.sources) if record.sources else []),
    ]
    sections = [
        Section("", [plot("ranking", gaps, _gaps, record), ranking(record)]),
        Section("The rows", [plot("rows", by_row, _by_row, record, result.tables["points"])]),
        Section("Method", method),
    ]
    title = f"Fits of {record.response}, compared"
    return Page(title, answer(record), None, record.warnings, sections)


def _gaps(sheet: Sheet, record: CompareRecord) -> None:
    axes = sheet.axes(height=1.1 + 0.4 * len(record.runs))
    axes.axvspan(-SLIGHT, 0, color=GREY, alpha=0.15, linewidth=0)
    for run in record.runs.values():
        ends = [(run.elpd_diff - n * run.dse, run.elpd_diff + n * run.dse) for n in (CLEAR, 1)]
        draw_intervals(axes, run.rank, run.elpd_diff, *ends, color=BLUE if run.rank else INK)
    name_lines(axes, list(record.runs))
    axes.set_xlabel("elpd, less that of the best run")


def _by_row(sheet: Sheet, record: CompareRecord, points: pd.DataFrame) -> None:
    axes = sheet.axes(height=3.4)
    (best, *others), shown = record.runs, points.iloc[thinned(len(points), 2000)]
    for name, colour in zip(others, COLOURS, strict=False):
        gaps = shown[f"elpd[{name}]"] - shown[f"elpd[{best}]"]
        axes.plot(shown["row"], gaps, "o", ms=3, color=colour, label=literal(name, 45))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set_ylabel("difference in elpd")
    label_rows(axes)
