"""`fit --by`: one fit a group, on every core, kept in a checkpoint as each finishes."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from os import PathLike, devnull
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from bayeswork import __version__
from bayeswork.analyses.fit import records
from bayeswork.analyses.fit.headline import Comparison, compare_models
from bayeswork.analyses.fit.inputs import prepare
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.result import FitResult
from bayeswork.errors import InputError
from bayeswork.parallel import run_tasks
from bayeswork.result import Record, as_json, new_record
from bayeswork.tables import Selection

MOST_DRAWN = 12
_COLUMNS = ("median", "sd", "q05", "q25", "q75", "q95")


def fit_groups(
    selection: Selection,
    groups: dict[str, Selection],
    plan: Plan,
    options: Record,
    scheduler: str | None,
    checkpoint: str | PathLike[str] | None,
) -> FitResult:
    # Each group's record stays as JSON text, a tenth of the size of its Python objects.
    texts, rows, points, bands = {}, {}, {}, {}
    for label, outcome in _outcomes(groups, plan, scheduler, Path(checkpoint or devnull)):
        texts[label], rows[label] = orjson.Fragment(as_json(outcome["record"])), outcome["row"]
        if "points" in outcome:
            points[label], bands[label] = (_arrays(outcome[part]) for part in ("points", "band"))
    table = pd.DataFrame([{"group": label, **rows[label]} for label in groups])
    table = table[[*table.columns.drop(["attention", "note"]), "attention", "note"]]
    # Failed groups have no curve to draw.
    drawn = table[table["group"].isin(list(bands))].nlargest(MOST_DRAWN, "attention")
    curves = [pd.DataFrame({"group": label, **bands[label]}) for label in drawn["group"]]
    record = new_record(
        "fit",
        options,
        selection.warnings,
        input=selection.record(),
        curve=records.curve_record(plan),
        trusted=bool(table["trusted"].all()),
        groups={label: texts[label] for label in groups},
    )
    tables = {"groups": table, "points": _point_table(selection, groups, points)}
    return FitResult(
        record, tables | ({"curves": pd.concat(curves, ignore_index=True)} if curves else {})
    )


def _arrays(lists: Record) -> Record:
    return {name: np.array(values, float) for name, values in lists.items()}


def _outcomes(
    groups: dict[str, Selection], plan: Plan, scheduler: str | None, checkpoint: Path
) -> Iterator[tuple[str, Record]]:
    """The groups that the checkpoint holds, then the others. Both come through the same JSON."""
    waiting = {_key(label, group, plan): label for label, group in groups.items()}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileNotFoundError), checkpoint.open("rb") as journal:
        for line in journal:
            key, _, text = line.partition(b" ")
            if key in waiting:
                with suppress(orjson.JSONDecodeError):  # A kill can cut the last line short.
                    outcome = orjson.loads(text)
                    yield waiting.pop(key), outcome
    items = [(label, groups[label]) for label in waiting.values()]
    texts = run_tasks(partial(_fit_group, plan), items, label="Groups", scheduler=scheduler)
    with checkpoint.open("ab", buffering=0) as journal:
        for (key, label), text in zip(waiting.items(), texts, strict=True):
            journal.write(b"\n" + key + b" " + text)
            yield label, orjson.loads(text)


def _key(label: str, group: Selection, plan: Plan) -> bytes:
    """A finished group is reused only for the same rows, options and version."""
    digest = hashlib.sha256(repr((__version__, plan, label, group.faults, group.names)).encode())
    for column in (group.rows, *records.data_columns(group).values()):
        digest.update(column.tobytes())
    return digest.hexdigest().encode()


def _fit_group(plan: Plan, item: tuple[str, Selection]) -> bytes:
    label, group = item
    try:
        inputs = prepare(group, plan)
        comparison = compare_models(plan, inputs, key=label, brief=True)
    except Exception as error:  # Whatever it is, it is reported, and the other groups go on.
        message = str(error) if isinstance(error, InputError) else repr(error)
        row = {"rows": len(group), "trusted": False, "attention": 4, "note": message}
        return as_json({"record": {"error": message}, "row": row})
    record = records.comparison_record(comparison, inputs, group.rows, np.asarray)
    record["priors"] = records.stated_priors(plan, list(comparison.fits), inputs)
    return as_json(
        {
            "record": record | {"rows": group.rows, "warnings": comparison.warnings},
            "row": _row(comparison, len(group)),
            "points": records.headline_columns(comparison),
            "band": comparison.fits[comparison.best].band,
        }
    )


def _row(comparison: Comparison, count: int) -> Record:
    """`attention` is 4 for failed, 3 not trusted, 2 with a warning, else the share of outliers."""
    fit = comparison.fits[comparison.best]
    posterior = asdict(fit.posterior.record)
    row = {"rows": count, "trusted": comparison.trusted, "best": comparison.best}
    row |= {"outliers": int(fit.flagged.sum()), "log_evidence": posterior["log_evidence"]}
    summaries = dict(posterior["parameters"])
    for at in fit.predictions:
        summaries |= {f"{part}({at['x']:.15g})": at[part] for part in ("curve", "new_point")}
    for name, summary in summaries.items():
        row |= {f"{name}_{key}": summary[key] for key in _COLUMNS}
    doubts = [
        f"In {label}, {doubt}."
        for label in comparison.relevant
        for doubt in comparison.fits[label].posterior.record.doubts
    ]
    attention = 3 if doubts else 2 if comparison.warnings else fit.flagged.mean()
    return row | {"attention": attention, "note": " ".join([*doubts, *comparison.warnings])}


def _point_table(
    selection: Selection, groups: dict[str, Selection], points: Record
) -> pd.DataFrame:
    labels = np.full(selection.total, None)
    labels[selection.rows - 1] = selection.values["group"]
    columns = {name: selection.per_row(v) for name, v in records.data_columns(selection).items()}
    for label, values in points.items():
        for name, column in values.items():
            if name not in columns:
                columns[name] = np.full(selection.total, np.nan)
            columns[name][groups[label].rows - 1] = column
    return pd.DataFrame({"row": np.arange(1, selection.total + 1), "group": labels, **columns})
