"""`predict`: a saved fit's curve and a new point, at each row of a new table."""

from dataclasses import field
from os import PathLike

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import FitResult
from bayeswork.analyses.fit.after.prediction import new_rows, new_selection
from bayeswork.analyses.fit.records import CurveRecord
from bayeswork.analyses.saved import one_fit
from bayeswork.formulas import Factor
from bayeswork.functions import CurveOption
from bayeswork.paths import shown_path
from bayeswork.records import Input, Numbers, RunRecord
from bayeswork.result import Result
from bayeswork.tables import Source, Table, read_table
from bayeswork.wording import named_rows

_MOST_HISTORY = 5000
_PARTS = ("curve", "new_point")
_QUANTILES = ("median", "q05", "q95", "low", "high")


class PredictRecord(RunRecord):
    """`sources` holds the fit's folder. The verdict is that of the fit."""

    command: str = "predict"
    sources: list[str]
    input: Input
    curve: CurveRecord
    response: str
    model: str
    trusted: bool
    doubts: list[str]
    level: float
    predictions: dict[str, Numbers]
    extrapolated: list[int]
    new_groups: list[int] = field(default_factory=list)


class PredictResult(Result[PredictRecord]):
    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["predictions"]


def predict(
    run: FitResult | str | PathLike[str],
    table: Source,
    *,
    level: float | None = None,
    curve: CurveOption | None = None,
) -> PredictResult:
    """As `result.predict(table)`, but a result that can be saved, with a report."""
    fit, cells = one_fit(run, "predict"), read_table(table)
    fit = fit if curve is None else fit.with_curve(curve)
    frame = fit.predict(cells, level=level)
    names = [name for part in _PARTS for q in _QUANTILES if (name := f"{part}_{q}") in frame]
    blank, beyond = (
        frame["row"][rows].tolist()
        for rows in (frame["curve_median"].isna(), frame["extrapolated"])
    )
    notes = []
    if blank:
        notes.append(f"Nothing is predicted for {named_rows(blank)}, where a cell is blank.")
    if beyond:
        notes.append(
            f"The fitted data do not reach as far as {named_rows(beyond)}. The intervals there "
            "assume that the relation goes on unchanged."
        )
    design = fit.sampled().model.design
    unseen = frame["row"][frame["new_group"]].tolist() if design.is_pooled else []
    if unseen:
        notes.append(
            f"The fit has not seen the group of {named_rows(unseen)}. The curve there is that of "
            "a typical group, and a new point allows for the differences between groups."
        )
    used = [name for name in frame if name in cells.names and name not in ("row", *names)]
    record = PredictRecord(
        options={"level": level},
        warnings=[*fit.folder_notes, *cells.notes, *notes],
        sources=[] if isinstance(run, Result) else [shown_path(run)],
        input=Input(
            source=cells.source,
            rows=len(cells),
            dropped=blank,
            columns=used,
            read=cells.options.given(),
        ),
        curve=fit.record.curve,
        response=design.y_name,
        model=fit.best,
        trusted=fit.trusted,
        doubts=fit.record.doubts,
        level=fit.record.level if level is None else level,
        predictions={name: frame[name].to_numpy(copy=True) for name in names},
        extrapolated=beyond,
        new_groups=unseen,
    )
    tables = {"predictions": frame}
    if (history := _history(fit, cells)) is not None:
        tables["history"] = history
    return PredictResult(record, tables, made_from=fit.fingerprints)


def _history(fit: FitResult, table: Table) -> pd.DataFrame | None:
    """The fitted rows of the new rows' series, and the new `row`s, along their time `x`.

    Without a term for correlated noise, the time is the only predictor, if that is a number.
    """
    model, selection = fit.sampled().model, fit.selection
    design, series = model.design, model.series
    old, along = design.variables, series.along if series else None
    times = along.columns if isinstance(along, Factor) else list(old.numbers)
    if len(times) != 1 or times[0] not in old.numbers or (design.trials != 1).any():
        return None
    if series is None and (old.labels or design.relation.left.event):
        return None
    new = new_rows(design, new_selection(table, selection, design)).variables
    frames = []
    for own, y in ((old, design.y), (new, np.nan)):
        labels = [own.labels[name] for name in (series.by if series else ())]
        names = [", ".join(each) for each in zip(*labels, strict=True)] or ""
        row = own.rows if own is new else 0
        frames.append(
            pd.DataFrame({"series": names, "x": own.numbers[times[0]], "y": y, "row": row})
        )
    label = selection.labels.get(f"x:{times[0]}", selection.labels.get("x", times[0]))
    frames[0] = frames[0][frames[0]["series"].isin(frames[1]["series"])].nlargest(
        _MOST_HISTORY, "x"
    )
    return pd.concat(frames, ignore_index=True).assign(time=label)
