"""The check of each cell against its column's role."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, Parsed, plain, read_flags, read_labels, why_unread
from bayeswork.tables.dates import Calendar, Dates
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table
from bayeswork.wording import at_cell, counted, itemised, quoted

_LIMIT_SIGNS = {"upper_limit": ("<", "<=", "≤", "upper"), "lower_limit": (">", ">=", "≥", "lower")}
_FINITE = (np.isfinite, "is not a finite number.")
_RANGES: dict[str, tuple[Callable[[Array], Array], str]] = {
    "yerr": (
        lambda values: (values > 0) & (values < np.inf),
        "cannot be an error bar, which must be positive and finite.",
    ),
    "xerr": (
        lambda values: (values >= 0) & (values < np.inf),
        "cannot be an error bar of x, which must be finite and not negative.",
    ),
    "rho": (
        lambda values: np.abs(values) < 1,
        "cannot be a correlation, which must be strictly between -1 and 1.",
    ),
}
# One column may hold both kinds of limit, both error bars, or the groups and anything else.
_SHARED = ({"upper_limit", "lower_limit"}, {"xerr", "yerr"})


def select(
    table: Table, roles: Mapping[str, Column], *, min_rows: int, lenient: bool = False
) -> Selection:
    """Clean arrays for `roles`, without the rows in which one of them is blank.

    "yerr" must be positive, "xerr" not negative and "rho" within (-1, 1). "upper_limit" and
    "lower_limit" are booleans, and "group" is text. Any other role is a finite number, and "x"
    may be dates. A bad cell is an InputError, or if `lenient`, an entry in `Selection.faults`.
    """
    names = {role: table.column(name) for role, name in roles.items()}
    for name in names.values():
        sharing = [role for role in names if names[role] == name and role != "group"]
        if len(sharing) > 1 and set(sharing) not in _SHARED:
            raise InputError(f"Column {quoted(name)} cannot be both {sharing[0]} and {sharing[1]}.")
    selection = check_cells(table, names, lenient=lenient)
    if len(selection) < min_rows:
        blanks = f" {selection.warnings[-1]}" if len(selection.dropped) else ""
        raise InputError(
            f"Too few rows: the table has {counted(len(selection), 'usable row')}, and this "
            f"needs at least {min_rows}.{blanks}"
        )
    # Arrays of its own keep a result from changing with the caller's data.
    values = {
        role: np.require(v, requirements=["C", "O", "W"]) for role, v in selection.values.items()
    }
    return replace(selection, values=values)


def check_cells(table: Table, names: dict[str, str], *, lenient: bool = False) -> Selection:
    """As `select`, but the arrays may be read-only views of the table's."""
    parsed = {role: _parse(table, role, names) for role in names}
    values = {role: column.values for role, column in parsed.items()}
    labels, warnings, calendars = dict(names), list(table.notes), {}
    if not table.has_header:
        labels = {role: role if role in ("x", "y") else f"column {n}" for role, n in names.items()}
    dates = parsed.get("x")
    if isinstance(dates, Dates):
        values["x"] = np.where(np.isnat(dates.values), np.nan, 0)
    warnings += _fill_limit_errors(values, table.first_row)

    blanks, outside = {}, {}
    for role, column in values.items():
        if role == "group":
            blanks[role] = np.flatnonzero(column == "")
        elif role not in _LIMIT_SIGNS:
            fine = _RANGES.get(role, _FINITE)[0](column)
            suspects = np.empty(0, int) if fine.all() else np.flatnonzero(~fine)
            absent = np.isnan(column[suspects])
            blanks[role] = np.setdiff1d(suspects[absent], parsed[role].unread, assume_unique=True)
            outside[role] = suspects[~absent]
    dropped = np.unique(np.concatenate([np.empty(0, int), *blanks.values()]))
    outside = {role: np.setdiff1d(found, dropped) for role, found in outside.items()}

    faults: dict[int, str] = {}
    for index, message in _faults(table, names, parsed, outside):
        if not lenient:
            raise InputError(message)
        faults.setdefault(table.first_row + index, message)
    if faults:
        # A bad row stays with its group, if it has one, so that the group can be refused.
        faulty = np.setdiff1d(np.array(list(faults)) - table.first_row, blanks.get("group", []))
        dropped = np.setdiff1d(dropped, faulty)
        faults = {row: faults[row] for row in (table.first_row + faulty).tolist()}

    kept = np.delete(np.arange(len(table)), dropped) if len(dropped) else None
    if kept is not None:
        values = {role: column[kept] for role, column in values.items()}
    if isinstance(dates, Dates):
        moments = dates.values if kept is None else dates.values[kept]
        if len(known := moments[~np.isnat(moments)]):
            calendar = calendars["x"] = Calendar(known.min(), dates.day_first, dates.clock_only)
            values["x"], labels["x"] = calendar.days(moments), f"{names['x']} ({calendar})"
            warnings.append(f"Column {quoted(names['x'])} holds dates or times: x is {calendar}.")
    if len(dropped):
        where = " or ".join(quoted(names[role]) for role, found in blanks.items() if len(found))
        rows = itemised(table.first_row + dropped, most=10)
        warnings.append(f"Dropped {counted(len(dropped), 'row')} with no value in {where}: {rows}.")
    return Selection(
        values=values,
        names=names,
        labels=labels,
        source=table.source,
        total=len(table),
        dropped=table.first_row + dropped,
        warnings=warnings,
        faults=faults,
        read_options=table.options.given(),
        calendars=calendars,
        first_row=table.first_row,
        kept=kept,
    )


def _parse(table: Table, role: str, names: dict[str, str]) -> Parsed:
    name = names[role]
    if role == "group":
        return Parsed(read_labels(plain(table.cells[name])))
    if role in _LIMIT_SIGNS:
        # The other sign is false only if it is read as the other limit, and so is not lost.
        (other,) = set(_LIMIT_SIGNS) - {role}
        false = _LIMIT_SIGNS[other] if names.get(other) == name else ()
        return read_flags(plain(table.cells[name]), true=_LIMIT_SIGNS[role], false=false)
    if role == "x" and table.kind(name) is Kind.DATE:
        return table.dates(name)
    return table.numbers(name)


def _faults(
    table: Table, names: dict[str, str], parsed: dict[str, Parsed], outside: Arrays
) -> Iterator[tuple[int, str]]:
    """The index and message of each bad cell, from the top."""
    found = [(role, column.unread, "") for role, column in parsed.items()]
    found += [(role, bad, _RANGES.get(role, _FINITE)[1]) for role, bad in outside.items()]
    if _LIMIT_SIGNS.keys() <= parsed.keys():
        both = np.flatnonzero(parsed["upper_limit"].values & parsed["lower_limit"].values)
        found.append(("lower_limit", both, "marks a lower limit in a row that is an upper limit."))
    indices = np.concatenate([bad for _, bad, _ in found])
    causes = np.repeat(np.arange(len(found)), [len(bad) for _, bad, _ in found])
    for place in np.argsort(indices, kind="stable"):
        index, (role, _, problem) = int(indices[place]), found[causes[place]]
        cell = str(table.cells[names[role]][index])
        problem = problem or _why_unread(cell, role, parsed[role])
        yield index, at_cell(table.first_row + index, names[role], cell, problem)


def _why_unread(cell: str, role: str, column: Parsed) -> str:
    if role in _LIMIT_SIGNS:
        return (
            f"is not a flag for --{role.replace('_', '-')}. "
            f"Write true or false, 1 or 0, yes or no, or {_LIMIT_SIGNS[role][0]} for a limit."
        )
    return (
        "is not a date or time like the others." if isinstance(column, Dates) else why_unread(cell)
    )


def _fill_limit_errors(values: Arrays, first_row: int) -> list[str]:
    """Limits often come with no error bar, and to drop them would bias a fit."""
    flags = [values[role] for role in _LIMIT_SIGNS if role in values]
    if not flags or "yerr" not in values:
        return []
    errors = values["yerr"]
    usable = pd.Series(np.where(_RANGES["yerr"][0](errors), errors, np.nan))
    lacking = np.any(flags, axis=0) & (np.isnan(errors) | (errors == 0))
    lacking &= ~np.isnan(values.get("x", 0.0) + values.get("y", 0.0))
    if not lacking.any() or usable.isna().all():
        return []
    medians = usable.groupby(values.get("group", np.zeros(len(errors)))).transform("median")
    values["yerr"] = np.where(lacking, medians.fillna(usable.median()), errors)
    for role in {"xerr", "rho"} & values.keys():
        values[role] = np.where(lacking & np.isnan(values[role]), 0, values[role])
    rows = first_row + np.flatnonzero(lacking)
    return [
        f"Gave the median error bar to {counted(len(rows), 'limit')} with none, "
        f"in {'rows' if len(rows) > 1 else 'row'} {itemised(rows, most=10)}."
    ]
