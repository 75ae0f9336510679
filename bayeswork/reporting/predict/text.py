"""Predictions in words."""

from bayeswork.analyses.fit.records import USUAL_LEVEL
from bayeswork.analyses.predict import PredictRecord, PredictResult
from bayeswork.reporting.numbers import aligned, percent
from bayeswork.reporting.page import Grid, Verdict
from bayeswork.wording import MISSING, counted, rounded

MOST_PRINTED = 20


def summary(result: PredictResult) -> list[str]:
    table = grid(result, MOST_PRINTED)
    lines = [*aligned(table.header, table.rows), "", table.caption]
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


def ends(record: PredictRecord) -> tuple[str, str]:
    return ("q05", "q95") if record.level == USUAL_LEVEL else ("low", "high")


def grid(result: PredictResult, most: int) -> Grid:
    record = result.record

    def estimate(median: float, low: float, high: float) -> str:
        middle, *both = (rounded(value, (high - low) / 3) for value in (median, low, high))
        return MISSING if middle == MISSING else f"{middle} ({' to '.join(both)})"

    def typed(value: object) -> str:
        return rounded(value, None) if isinstance(value, float) else str(value)

    rows = [
        [
            *(typed(row[name]) for name in ("row", *record.input.columns)),
            *(
                estimate(*(row[f"{part}_{name}"] for name in ("median", *ends(record))))
                for part in ("curve", "new_point")
            ),
            "yes" if row["extrapolated"] else "",
        ]
        for row in result.predictions.head(most).to_dict("records")
    ]
    header = ["row", *record.input.columns, "curve", "new point", "beyond the data"]
    return Grid(header, rows, "predictions.csv has every row.")
