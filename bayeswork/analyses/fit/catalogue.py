"""`fit --by`: one fit for each group, on every core, kept in a checkpoint as each finishes."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field
from functools import partial
from os import PathLike, devnull
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from bayeswork import __version__
from bayeswork.analyses.fit import slices
from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.fit.after.requests import answered
from bayeswork.analyses.fit.baseline import classical_fit
from bayeswork.analyses.fit.findings import curve_record, data_columns, findings, headline_columns
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.records import CatalogueRecord, GroupRecord
from bayeswork.analyses.fit.result import CatalogueResult
from bayeswork.errors import InputError
from bayeswork.parallel import run_tasks
from bayeswork.records import Numbers, Option, Record, as_json, fields_of, typed
from bayeswork.tables import Selection

MOST_DRAWN = 12
FAILED, NOT_TRUSTED, HAS_NOTE = 4, 3, 2  # Otherwise a group's attention is its share of outliers.
_JOURNAL_START = re.compile(rb"(\n[0-9a-f]*)?")
_COLUMNS = ("median", "sd", "q05", "q25", "q75", "q95")


class Outcome(Record):
    """One group, as the checkpoint holds it. `record` stays JSON text, which takes less memory."""

    record: str
    row: dict[str, bool | int | float | str | None]
    names: list[str] = field(default_factory=list)
    points: dict[str, Numbers] = field(default_factory=dict)
    band: dict[str, Numbers] = field(default_factory=dict)


def fit_groups(
    selection: Selection,
    groups: dict[str, Selection],
    plan: Plan,
    options: dict[str, Option],
    scheduler: str | None,
    checkpoint: str | PathLike[str] | None,
) -> CatalogueResult:
    outcomes = dict(_outcomes(groups, plan, scheduler, Path(checkpoint or devnull)))
    outcomes = {label: outcomes[label] for label in groups}
    table = pd.DataFrame([{"group": label, **done.row} for label, done in outcomes.items()])
    if table["attention"].eq(FAILED).all() and table["note"].nunique() == 1 < len(table):
        raise InputError(table["note"][0])  # The fault lies in the options, and not in a group.
    table = table[[*table.columns.drop(["attention", "note"]), "attention", "note"]]
    drawn = table[[bool(done.band) for done in outcomes.values()]].nlargest(MOST_DRAWN, "attention")
    curves = [pd.DataFrame({"group": label, **outcomes[label].band}) for label in drawn["group"]]
    names = dict.fromkeys(name for done in outcomes.values() for name in done.names)
    record = CatalogueRecord(
        options=options,
        warnings=selection.warnings,
        input=selection.record(),
        curve=curve_record(plan, list(names)),
        trusted=bool(table["trusted"].all()),
        groups={label: done.record.encode() for label, done in outcomes.items()},
    )
    tables = {"groups": table, "points": _point_table(selection, groups, outcomes)}
    return CatalogueResult(
        record, tables | ({"curves": pd.concat(curves, ignore_index=True)} if curves else {})
    )


def _outcomes(
    groups: dict[str, Selection], plan: Plan, scheduler: str | None, checkpoint: Path
) -> Iterator[tuple[str, Outcome]]:
    """The groups that the checkpoint holds, then the others. Both come through the same JSON."""
    waiting = {_key(label, group, plan): label for label, group in groups.items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError), checkpoint.open("rb") as journal:
        if not _JOURNAL_START.fullmatch(journal.read(20)):
            raise InputError(f"{checkpoint} is not a checkpoint, so it is left as it is.")
        journal.seek(0)
        for line in journal:
            key, _, text = line.partition(b" ")
            if key in waiting:
                with suppress(orjson.JSONDecodeError):  # A kill can cut the last line short.
                    outcome = typed(orjson.loads(text), Outcome)
                    yield waiting.pop(key), outcome
    items = [(label, groups[label]) for label in waiting.values()]
    texts = run_tasks(partial(_fit_group, plan), items, label="Groups", scheduler=scheduler)
    with checkpoint.open("ab", buffering=0) as journal:
        for (key, label), text in zip(waiting.items(), texts, strict=True):
            journal.write(b"\n" + key + b" " + text)
            yield label, typed(orjson.loads(text), Outcome)


def _key(label: str, group: Selection, plan: Plan) -> bytes:
    """A finished group is reused only for the same rows, options and version."""
    digest = hashlib.sha256(repr((__version__, plan, label, group.faults, group.names)).encode())
    if plan.relation.curve and (function := plan.relation.curve.function):
        digest.update(function.fingerprint.encode())
    digest.update(as_json([group.rows, data_columns(group), group.orders]))
    if group.covariance is not None:
        digest.update(group.covariance.tobytes())
    return digest.hexdigest().encode()


def _fit_group(plan: Plan, item: tuple[str, Selection]) -> bytes:
    label, group = item
    try:
        return as_json(_outcome(plan, label, group))
    except Exception as error:  # Whatever it is, it is reported, and the other groups go on.
        message = str(error) if isinstance(error, InputError) else repr(error)
        failure = Outcome(
            record=as_json({"error": message}).decode(),
            row={"rows": len(group), "trusted": False, "attention": FAILED, "note": message},
        )
        return as_json(failure)


def _outcome(plan: Plan, label: str, group: Selection) -> Outcome:
    models = plan.models(group)
    comparison, classical = answered(plan, models, key=label, brief=True), classical_fit(models[0])
    found, notes = findings(plan, comparison, classical.record, np.asarray)
    record = GroupRecord(
        **fields_of(found),
        rows=group.rows.tolist(),
        warnings=[*classical.notes, *notes],
    )
    fit, band = comparison.headline, {}
    if plan.relation.has_only_x:
        band = slices.bands(fit, slices.slices(fit, plan.predict, 40), 200, plan.level)
    return Outcome(
        record=as_json(record).decode(),
        row=_row(record, plan),
        names=list(fit.model.coefficients),
        points=headline_columns(fit),
        band=band,
    )


def _row(record: GroupRecord, plan: Plan) -> dict[str, bool | int | float | str | None]:
    model = record.headline
    estimates = {
        f"{part}({at.x:.15g})": getattr(at, part)
        for at in record.predictions
        for part in ("curve", "new_point")
    }
    counts = {}
    for each in record.inversions:
        place = ", ".join([f"{each.y:.15g}", *map(str, each.at.values())])
        estimates[f"x({place})"], counts[f"x({place})_solutions"] = each.x, len(each.solutions)
    summaries = {
        f"{name}_{key}": getattr(summary, key, None)
        for name, summary in (model.parameters | estimates).items()
        for key in dict.fromkeys([*_COLUMNS, *end_names(plan.level)])
    }
    for name in (each.name for each in plan.derive if each.name in model.parameters):
        summaries[f"{name}_p_positive"] = model.parameters[name].p_positive
    doubts = [f"{doubt[0].upper()}{doubt[1:].removesuffix('.')}." for doubt in record.doubts]
    share = len(model.outliers) / len(record.rows)
    return {
        "rows": len(record.rows),
        "trusted": record.trusted,
        "best": record.best,
        "outliers": len(model.outliers),
        "log_evidence": model.log_evidence,
        **summaries,
        **counts,
        "attention": NOT_TRUSTED if doubts else HAS_NOTE if record.warnings else share,
        "note": " ".join([*doubts, *record.warnings]),
    }


def _point_table(
    selection: Selection, groups: dict[str, Selection], outcomes: dict[str, Outcome]
) -> pd.DataFrame:
    points = selection.row_table({"group": selection.values["group"], **data_columns(selection)})
    columns: dict[str, Numbers] = {}
    for label, done in outcomes.items():
        for name, column in done.points.items():
            if name not in columns:
                columns[name] = np.full(selection.total, np.nan)
            columns[name][groups[label].rows - 1] = column
    return points.assign(**columns)
