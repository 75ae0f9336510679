"""A study's summary and report: findings, charts, a table for each sweep, and the method."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from math import ceil, inf, isfinite
from typing import Any

from bayeswork.reporting.page import Block, Grid, Page, Section, Verdict, plot, repeat_command
from bayeswork.reporting.study.figures import draw_chart
from bayeswork.result import Result
from bayeswork.studies.records import ErrorRow, StudyRecord
from bayeswork.wording import counted, listed, plain, rounded, with_error

MOST_ROWS = 45  # A longer study shows only its MSEs, an estimator a column.
MOST_COLUMNS = 4
INDENT = "\N{EM SPACE}"


def summary(result: Result[StudyRecord]) -> list[str]:
    judged = verdict(result)
    return [result.record.title, *result.record.findings, *([judged.text] if judged else [])]


def verdict(result: Result[StudyRecord]) -> Verdict | None:
    """A disagreement with theory is among the warnings: it may be the formula that is at fault."""
    check = result.record.theory_check
    if not result.trusted:
        return Verdict(False, f"Not trusted: {listed(result.record.silent)} never gave a value.")
    if not check or not check.agrees:
        return None
    return Verdict(
        True,
        f"Agrees with theory: of {counted(check.compared, 'simulated MSE')}, "
        f"{check.within_two:.0%} are within two Monte Carlo errors of it (about 95% should "
        f"be), and the farthest is {check.worst_z:.1f} away.",
    )


def page(result: Result[StudyRecord]) -> Page:
    record = result.record
    plots = [
        plot(chart.name, chart.caption, draw_chart, chart, result.tables["series"])
        for chart in record.charts
    ]
    sweeps = [list(rows) for _, rows in groupby(record.rows, key=lambda row: row.sweep)]
    compact = len(record.rows) > MOST_ROWS
    tables: list[Block] = [
        table
        for rows in sweeps
        for table in (_mse_tables(rows) if compact else [_full_table(rows)])
    ]
    if record.figures:
        cells = [[name, _measured(f.value, f.mcse)] for name, f in record.figures.items()]
        tables.insert(0, Grid(["Fitted to the simulation", "Value"], cells))
    findings = record.findings
    sections = [
        Section("", [*plots[:1], *findings[1:], *plots[1:]]),
        Section("The numbers", tables),
        Section("Method", _method(record)),
    ]
    return Page(record.title, findings[:1], verdict(result), result.warnings, sections)


def _measured(value: float, error: float) -> str:
    return with_error(value, error) if 0 < error < inf else plain(value)


def _theory(row: ErrorRow) -> str:
    return rounded(row.theory, row.mcse) if 0 < row.mcse < inf else plain(row.theory)


def _setting(value: Any) -> str:
    return plain(value, 4) if isinstance(value, float) else str(value)


def _caption(rows: list[ErrorRow]) -> str:
    first = rows[0]
    held = [
        f"{name} = {_setting(value)}"
        for name, value in first.settings.items()
        if name != first.setting and all(row.settings[name] == value for row in rows)
    ]
    settings = f", with {', '.join(held)}" if held else ""
    return f"The sweep {first.sweep}: {first.replicates:,} replicates a value{settings}."


def _full_table(rows: list[ErrorRow]) -> Grid:
    # The signed biases of an array's elements would cancel.
    columns = {"Bias²": "bias_squared"} if rows[0].elements > 1 else {"Bias": "bias"}
    columns["Variance"] = "variance"
    if any(isfinite(row.coverage) for row in rows):
        columns["Coverage"] = "coverage"
    if any(row.wild for row in rows):
        columns["Median"] = "median"
    if any(row.missing > 0 for row in rows):
        columns["No value"] = "missing"
    header = [rows[0].setting, "Estimator", "MSE", "Theory", *columns]
    cells = [
        [
            _setting(row.value),
            row.estimator,
            _measured(row.mse, row.mcse),
            _theory(row),
            *(
                _measured(getattr(row, key), getattr(row, f"{key}_mcse"))
                for key in columns.values()
            ),
        ]
        for row in rows
    ]
    if not any(isfinite(row.theory) for row in rows):
        header, *cells = ([*line[:3], *line[4:]] for line in (header, *cells))
    return Grid(header, cells, _caption(rows))


def _mse_tables(rows: list[ErrorRow]) -> Iterator[Grid]:
    names = list(dict.fromkeys(row.estimator for row in rows))
    for some in batched(names, ceil(len(names) / ceil(len(names) / MOST_COLUMNS))):
        yield _mse_table([row for row in rows if row.estimator in some], some)


def _mse_table(rows: list[ErrorRow], names: Sequence[str]) -> Grid:
    cells = []
    for case in batched(rows, len(names)):
        cells.append([_setting(case[0].value), *(_measured(r.mse, r.mcse) for r in case)])
        if any(isfinite(row.theory) for row in case):
            cells.append([f"{INDENT}theory", *map(_theory, case)])
        if any(row.missing > 0 for row in case):
            cells.append([f"{INDENT}no value", *(f"{plain(100 * r.missing)}%" for r in case)])
    caption = f"{_caption(rows)} These are the MSEs; rows.csv has bias and variance too."
    return Grid([rows[0].setting, *names], cells, caption)


def _method(record: StudyRecord) -> list[Block]:
    method = (
        "All estimators see the same data in a replicate, and each value of a sweep has draws of "
        "its own. A ± and an error bar are one Monte Carlo standard error. The median is that of "
        "the squared error, over at most the first 10,000 replicates."
    )
    options = record.options
    repeat: list[Block] = [
        f"Made by bayeswork {record.version} from a study declared in Python, with seed "
        f"{options['seed']} and {options['replicates']:,} replicates."
    ]
    if record.study:
        repeat = repeat_command(record, record.study)
    return [*filter(None, [record.about]), method, *repeat]
