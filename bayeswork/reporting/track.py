"""The summary and the report of a tracked mean."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.analyses.track.records import FactorChoice, TrackRecord
from bayeswork.arrays import Array
from bayeswork.reporting.layout import label_rows
from bayeswork.reporting.page import Block, Grid, Page, Section, plot, repeat_command
from bayeswork.reporting.style import BLUE, GREY, INK, RED, Sheet, literal
from bayeswork.result import Result
from bayeswork.wording import counted, listed, plain, rounded, with_error

HEADER = ("column", "mean", "sd", "tracked")
MOST_LINES = 20


def summary(result: Result[TrackRecord]) -> list[str]:
    table = Grid(HEADER, estimate_rows(result.record)).shortened(MOST_LINES)
    return [*answer(result.record), *table.lines()]


def answer(record: TrackRecord) -> list[str]:
    earlier = record.earlier
    resumed = f" ({earlier:,} of them from the saved state)" if earlier else ""
    kind, values, errors = "mean", record.mean, record.mean_se
    if any(record.drifts) or not record.selection:
        kind, values, errors = "tracked mean", record.tracked, record.tracked_se
    latest = [
        f"{name} = {with_error(value, se)}"
        for name, value, se in zip(record.columns, values, errors, strict=True)
    ]
    return [
        f"After {counted(record.count, 'row')}{resumed}, the {kind} is {listed(latest, most=4)}.",
        f"{_factor(record)} {_advice(record)}",
    ]


def estimate_rows(record: TrackRecord) -> list[list[str]]:
    return [
        [
            name,
            with_error(record.mean[place], record.mean_se[place]),
            rounded(record.sd[place], record.mean_se[place] / math.sqrt(2)),
            with_error(record.tracked[place], record.tracked_se[place]),
        ]
        for place, name in enumerate(record.columns)
    ]


def _factor(record: TrackRecord) -> str:
    factor = record.forgetting
    how = "chosen from the data" if record.selection else "as given"
    if factor == 1:
        return f"The forgetting factor is 1, {how}: nothing is forgotten."
    memory = plain(1 / (1 - factor), 2) if factor < 0.9 else f"{1 / (1 - factor):,.0f}"
    return f"The forgetting factor is {factor}, {how}: a memory of about {memory} rows."


def _advice(record: TrackRecord) -> str:
    drifting = [name for name, on in zip(record.columns, record.drifts, strict=True) if on]
    if drifting:
        return f"The level of {listed(drifting, most=4)} moves, and the tracked mean follows it."
    if record.selection:
        return "No drift shows, so the plain mean is the one to use."
    return "It predicts the next row no better than the plain mean does, beyond chance."


def page(result: Result[TrackRecord]) -> Page:
    record, trace = result.record, result.tables["trace"]
    main = plot("estimates", _caption(record, trace), _draw_estimates, record, trace)
    sections = [Section("", [main]), Section("Estimates", [_estimates(record)])]
    # Every factor predicts the second row alike, so there is no choice before the third.
    if record.selection and record.count > 2:
        sections.append(
            Section("The choice of the factor", _choice(record, record.selection, trace))
        )
    sections.append(Section("Method", _method(record)))
    title = f"Tracked mean of {listed(record.columns, most=3)}"
    return Page(title, answer(record), None, result.warnings, sections)


def _caption(record: TrackRecord, trace: pd.DataFrame) -> str:
    caption = "The data and both estimates. Each estimate uses only the rows up to its own."
    if record.trace_stride > 1:
        caption += f" One row in {record.trace_stride:,} is drawn; estimates.csv has them all."
    if (drawn := len(drawn_columns(record, trace))) < len(record.columns):
        caption += f" The first {drawn} columns are drawn."
    if record.earlier:
        caption += " The rows behind the saved state count, but are not drawn."
    return caption


def _estimates(record: TrackRecord) -> Grid:
    errors = zip(record.one_step_rms.mean, record.one_step_rms.tracked, strict=True)
    return Grid(
        [*HEADER, "one-step error: mean", "one-step error: tracked"],
        [
            [*row, *map(plain, pair)]
            for row, pair in zip(estimate_rows(record), errors, strict=True)
        ],
        "Each ± is the standard error from independent noise; where the level moves, lag adds to "
        "it. The one-step error is the root mean square of each row less the estimate before it.",
    )


def _choice(record: TrackRecord, selection: FactorChoice, trace: pd.DataFrame) -> list[Block]:
    others = [name for name in record.columns if name not in selection.columns]
    caption = (
        "Left: each factor's one-step error over all rows, relative to the running mean's. Right: "
        "the choice as the rows came in. The memory of a factor f is the sum of the rows' "
        "weights, which tends to 1/(1 − f)."
    )
    drawn = plot("choice", caption, _draw_choice, record, selection, trace)
    note = f"Left out of the choice, for moving in one direction only or never: {listed(others)}."
    return [drawn, note] if others else [drawn]


def _method(record: TrackRecord) -> list[Block]:
    blocks: list[Block] = [
        "The running mean moves by 1/n of each new row's error. The tracked mean gives a row that "
        "is j rows old the weight fʲ, and so moves by 1/Σfʲ of it. The sd is that of all rows "
        "about the mean, with n − 1 degrees of freedom."
    ]
    if record.selection:
        blocks.append(
            f"{len(record.selection.values)} factors run side by side. At each row the "
            "tracked mean is that of the factor with the least one-step error so far, taken as a "
            "geometric mean over the columns so that their units play no part."
        )
    options = record.options
    if record.earlier:
        blocks.append(
            f"The run went on from {record.earlier:,} rows in {options['state']}, and then "
            "replaced that file. The same numbers need a copy of it from before the run."
        )
    else:
        options = options | {"state": None}  # With the file as it is now, rows would count twice.
    return [*blocks, *repeat_command(replace(record, options=options))]


def drawn_columns(record: TrackRecord, trace: pd.DataFrame) -> list[str]:
    return [name for name in record.columns if f"{name}_value" in trace]


def _draw_estimates(sheet: Sheet, record: TrackRecord, trace: pd.DataFrame) -> None:
    names = drawn_columns(record, trace)
    labels = dict(zip(record.columns, record.input.labels.values(), strict=True))
    grid = sheet.axes(len(names), height=2 + 1.5 * len(names), sharex=True, squeeze=False)
    size = 14 if len(trace) < 200 else 5
    for axes, name in zip(grid[:, 0], names, strict=True):
        rows = trace["row"]
        axes.scatter(rows, trace[f"{name}_value"], size, GREY, alpha=0.5, lw=0, label="data")
        axes.plot(rows, trace[f"{name}_tracked"], color=BLUE, lw=1.4, label="tracked mean")
        axes.plot(rows, trace[f"{name}_mean"], color=RED, ls="--", lw=1.4, label="running mean")
        axes.set_ylabel(literal(labels[name]))
    label_rows(axes)
    sheet.figure.align_ylabels()


def _draw_choice(
    sheet: Sheet, record: TrackRecord, selection: FactorChoice, trace: pd.DataFrame
) -> None:
    (by_memory, by_row) = sheet.axes(1, 2, height=3.3)
    factors, error = selection.values, selection.relative_rms
    memory = _memory(factors, record.count)
    chosen = factors == record.forgetting
    by_memory.axhline(1, color=RED, ls="--", lw=1.2, label="running mean")
    by_memory.semilogx(memory, error, ".-", color=BLUE, label="with forgetting")
    by_memory.plot(memory[chosen], error[chosen], "o", ms=11, mfc="none", mec=INK, label="chosen")
    by_memory.set(xlabel="memory (rows)", ylabel="relative one-step error")
    used = _memory(trace["forgetting"].to_numpy(float), record.earlier + trace["row"].to_numpy())
    by_row.semilogy(trace["row"], used, color=BLUE, drawstyle="steps-post")
    by_row.set(ylabel="memory in use (rows)", ylim=(0.8, 2 * max(record.count, 6)))
    label_rows(by_row, 4)


def _memory(factors: Array, count: Array | int) -> Array:
    """Σ fʲ over `count` rows."""
    with np.errstate(invalid="ignore"):
        return np.where(factors < 1, (1 - factors**count) / (1 - factors), count)
