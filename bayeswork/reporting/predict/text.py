"""Predictions in words."""

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.predict import PredictRecord, PredictResult
from bayeswork.reporting.numbers import bracketed, percent
from bayeswork.reporting.page import Grid, Verdict
from bayeswork.wording import counted, rounded

MOST_PRINTED = 20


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
