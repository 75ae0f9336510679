"""A comparison of runs in words."""

from bayeswork.analyses.compare import CompareRecord, CompareResult, Ranked
from bayeswork.reporting.page import Grid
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
    return [opening, *(f"{name} is {run.verdict}: it scores {_gap(run)}." for name, run in others)]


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


def _gap(run: Ranked) -> str:
    return f"{abs(run.elpd_diff):.1f} ± {run.dse:.1f} less"
