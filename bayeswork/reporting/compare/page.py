"""The report of a comparison of runs."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from bayeswork.analyses.compare import CLEAR, SLIGHT, CompareRecord, CompareResult
from bayeswork.reporting.compare import text
from bayeswork.reporting.page import Block, Page, Plot, Section, repeat_command
from bayeswork.reporting.style import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    legend_above,
    literal,
    new_figure,
    thinned,
)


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
    draw = partial(_by_row, record, result.tables["points"])
    sections = [
        Section("", [Plot("ranking", gaps, partial(_gaps, record)), text.ranking(record)]),
        Section("The rows", [Plot("rows", by_row, draw)]),
        Section("Method", method),
    ]
    title = f"Fits of {record.response}, compared"
    return Page(title, text.answer(record), None, record.warnings, sections)


def _gaps(record: CompareRecord) -> Figure:
    figure, axes = new_figure(height=1.1 + 0.4 * len(record.runs))
    axes.axvspan(-SLIGHT, 0, color=GREY, alpha=0.15, linewidth=0)
    for run in record.runs.values():
        for errors, width in ((CLEAR, 1), (1, 3)):
            axes.errorbar(run.elpd_diff, run.rank, xerr=errors * run.dse, color=BLUE, lw=width)
        axes.plot(run.elpd_diff, run.rank, "o", color=BLUE if run.rank else INK)
    axes.set_yticks(range(len(record.runs)), [literal(name[:45]) for name in record.runs])
    axes.set(xlabel="elpd, less that of the best run", ylim=(len(record.runs) - 0.5, -0.5))
    return figure


def _by_row(record: CompareRecord, points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=3.4)
    (best, *others), shown = record.runs, points.iloc[thinned(len(points), 2000)]
    for name, colour in zip(others, COLOURS, strict=False):
        gaps = shown[f"elpd[{name}]"] - shown[f"elpd[{best}]"]
        axes.plot(shown["row"], gaps, "o", ms=3, color=colour, label=literal(name[:45]))
    axes.axhline(0, color=INK, linewidth=0.8)
    axes.set(xlabel="row", ylabel="difference in elpd")
    axes.locator_params(axis="x", integer=True)
    legend_above(figure)
    return figure
