"""`study`: estimators' errors by Monte Carlo, beside theory."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.errors import InputError, check_seed, whole_number
from bayeswork.paths import shown_path
from bayeswork.records import fields_of
from bayeswork.result import Result
from bayeswork.studies import Study, checks
from bayeswork.studies.built_in import BUILT_IN, built_in
from bayeswork.studies.outcome import gather
from bayeswork.studies.planning import plan, read_changes
from bayeswork.studies.records import Chart, ErrorRow, FittedFigure, SavedSeries, StudyRecord
from bayeswork.studies.runner import simulate
from bayeswork.studies.standard import standard_story
from bayeswork.studies.story import Series
from bayeswork.user_code import blaming, run_file

MOST_REPLICATES = 10**9
_COLUMNS = ("x", "y", "error", "z")


class StudyResult(Result[StudyRecord]):
    @property
    def rows(self) -> pd.DataFrame:
        """A row for each estimator at each value of each sweep."""
        return self.tables["rows"]

    @property
    def findings(self) -> list[str]:
        return list(self.record.findings)


def study(
    study: str | PathLike[str] | Study,
    *,
    replicates: int | None = None,
    set: Mapping[str, Any] | Sequence[str] | str = (),
    scheduler: str | None = None,
    check: bool = True,
    seed: int = 0,
) -> StudyResult:
    """Run a built-in study, the one in a Python file, or a `Study`.

    `set` changes settings: one value holds wherever that setting is not swept, and a list
    replaces the values of its sweeps. `scheduler` is the address of a Dask cluster, which gives
    the same numbers as the local cores. `check` has no effect, as no study runs emcee.
    """
    check_seed(seed)
    declared, source, home = _find(study)
    count = declared.replicates if replicates is None else replicates
    count = whole_number("The replicates", count, 2, MOST_REPLICATES)
    changes = read_changes(declared, set or ())
    settings, cases = plan(declared, changes, count, home)
    outcome = gather(settings, cases, simulate(cases, seed=seed, scheduler=scheduler), seed)
    if declared.story:
        with blaming(home):
            story = declared.story(outcome)
    else:
        story = standard_story(outcome)
    rows = outcome.rows
    theory, silent = checks.against_theory(rows), checks.silent(rows)
    charts, series = _chart_records(story.charts)
    record = StudyRecord(
        options={"replicates": count, "set": changes, "seed": int(seed)},
        warnings=list(checks.warnings(outcome, theory)),
        study=source,
        title=declared.title,
        about=declared.about,
        trusted=not silent,
        silent=silent,
        findings=list(story.findings),
        figures={
            name: FittedFigure(value=v, mcse=error) for name, (v, error) in story.figures.items()
        },
        theory_check=theory,
        rows=rows,
        charts=charts,
    )
    return StudyResult(record, {"rows": _flat(rows), "series": series})


def _find(study: object) -> tuple[Study, str | None, Path]:
    """The study, the name under which the command would run it, and the file of its code."""
    if isinstance(study, Study):
        return study, None, _home(study)
    if not isinstance(study, str | PathLike):
        raise InputError(f"Give a study's name, a file or a Study, not {type(study).__name__}.")
    name = fspath(study)
    if name in BUILT_IN:
        return built_in(name), name, _home(built_in(name))
    if not name.endswith(".py"):
        raise InputError(
            f"Unknown study {name!r}. Give a .py file, or choose from: {', '.join(BUILT_IN)}."
        )
    names = run_file(Path(name))
    found = [value for value in names.values() if isinstance(value, Study)]
    chosen = found[0] if len(found) == 1 else names.get("study")
    if not isinstance(chosen, Study):
        raise InputError(f"{name} must define `study = bayeswork.Study(...)`.")
    return chosen, shown_path(name), Path(name)


def _home(study: Study) -> Path:
    functions = filter(inspect.isfunction, [study.generate, *study.estimators.values()])
    return Path(next((function.__code__.co_filename for function in functions), "the study"))


def _flat(rows: list[ErrorRow]) -> pd.DataFrame:
    """Settings become columns. One that mixes numbers and text becomes text."""
    table = pd.json_normalize([fields_of(row) for row in rows])
    return table.astype({name: "str" for name in table if table[name].dtype == object})


def _chart_records(charts: Sequence[Chart]) -> tuple[list[Chart], pd.DataFrame]:
    """The charts' layout for the record, and one table of all their numbers."""
    blocks: list[Any] = []

    def stored(series: Series) -> SavedSeries:
        columns = np.broadcast_arrays(*(getattr(series, name) for name in _COLUMNS), len(blocks))
        blocks.append(np.column_stack(columns))
        return SavedSeries(label=series.label, kind=series.kind, series=len(blocks) - 1)

    records = [
        replace(chart, panels=[replace(p, series=[*map(stored, p.series)]) for p in chart.panels])
        for chart in charts
    ]
    numbers = np.concatenate(blocks) if blocks else None
    table = pd.DataFrame(numbers, columns=[*_COLUMNS, "series"], dtype=float)
    return records, table.astype({"series": int})[["series", *_COLUMNS]]
