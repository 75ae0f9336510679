"""What a tracked mean says, for the terminal and the top of the page."""

import math

from bayeswork.analyses.track.records import TrackRecord
from bayeswork.reporting.page import Grid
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
            _sd(record.sd[place], record.mean_se[place]),
            with_error(record.tracked[place], record.tracked_se[place]),
        ]
        for place, name in enumerate(record.columns)
    ]


def _sd(sd: float, mean_se: float) -> str:
    return rounded(sd, mean_se / math.sqrt(2))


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
