"""The report of a tracked mean."""

from dataclasses import replace

import pandas as pd

from bayeswork.analyses.track.records import FactorChoice, TrackRecord
from bayeswork.reporting.page import Block, Grid, Page, Plot, Section, repeat_command
from bayeswork.reporting.track import figures, text
from bayeswork.result import Result
from bayeswork.wording import listed, plain


def page(result: Result[TrackRecord]) -> Page:
    record, trace = result.record, result.tables["trace"]
    main = Plot("estimates", _caption(record, trace), lambda: figures.estimates(record, trace))
    sections = [Section("", [main]), Section("Estimates", [_estimates(record)])]
    # Every factor predicts the second row alike, so there is no choice before the third.
    if record.selection and record.count > 2:
        sections.append(
            Section("The choice of the factor", _choice(record, record.selection, trace))
        )
    sections.append(Section("Method", _method(record)))
    title = f"Tracked mean of {listed(record.columns, most=3)}"
    return Page(title, text.answer(record), None, result.warnings, sections)


def _caption(record: TrackRecord, trace: pd.DataFrame) -> str:
    caption = "The data and both estimates. Each estimate uses only the rows up to its own."
    if record.trace_stride > 1:
        caption += f" One row in {record.trace_stride:,} is drawn; estimates.csv has them all."
    if (drawn := len(figures.drawn_columns(record, trace))) < len(record.columns):
        caption += f" The first {drawn} columns are drawn."
    if record.earlier:
        caption += " The rows behind the saved state count, but are not drawn."
    return caption


def _estimates(record: TrackRecord) -> Grid:
    errors = zip(record.one_step_rms.mean, record.one_step_rms.tracked, strict=True)
    return Grid(
        [*text.HEADER, "one-step error: mean", "one-step error: tracked"],
        [
            [*row, *map(plain, pair)]
            for row, pair in zip(text.estimate_rows(record), errors, strict=True)
        ],
        "Each ± is the standard error from independent noise; where the level moves, lag adds to "
        "it. The one-step error is the root mean square of each row less the estimate before it.",
    )


def _choice(record: TrackRecord, selection: FactorChoice, trace: pd.DataFrame) -> list[Block]:
    others = [name for name in record.columns if name not in selection.columns]
    plot = Plot(
        "choice",
        "Left: each factor's one-step error over all rows, relative to the running mean's. Right: "
        "the choice as the rows came in. The memory of a factor f is the sum of the rows' "
        "weights, which tends to 1/(1 − f).",
        lambda: figures.choice(record, selection, trace),
    )
    note = f"Left out of the choice, for moving in one direction only or never: {listed(others)}."
    return [plot, note] if others else [plot]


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
