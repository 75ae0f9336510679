"""The check of each cell against its column's role."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.tables.categories import Categories, read_categories
from bayeswork.tables.cells import (
    FALSE,
    TRUE,
    UNSAVED,
    Kind,
    Parsed,
    matches,
    plain,
    present,
    read_labels,
    read_truths,
    why_unread,
    without_limit_signs,
)
from bayeswork.tables.dates import Calendar, Dates
from bayeswork.tables.error_bars import convert_errors, limits_without_errors
from bayeswork.tables.roles import role_kind
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table
from bayeswork.tables.units import split_name, unit_in_name
from bayeswork.wording import at_cell, counted, itemised, named_rows, quoted

type Levels = Mapping[str, Collection[str]]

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
# One column may hold both kinds of limit, or both error bars. Groups may share with any role, and
# tagged roles with any but y.
_SHARED = ({"upper_limit", "lower_limit"}, {"xerr", "yerr"})


def select(
    table: Table,
    roles: Mapping[str, Column],
    *,
    min_rows: int,
    lenient: bool = False,
    limits: bool = False,
    whole: bool = False,
    levels: Levels | None = None,
    copy: bool = True,
) -> Selection:
    """Clean arrays for `roles`, without the rows in which one of them is blank.

    A role is a kind, such as "x", or a kind with a tag, such as "x:dose". The kind decides the
    check. "yerr" must be positive, "xerr" not negative and "rho" within (-1, 1). "upper_limit"
    and "lower_limit" are booleans, and "group" is text. Any other kind is a finite number, and
    "x" may be dates. A bad cell is an InputError, or if `lenient`, an entry in `Selection.faults`.

    Errors are given in the units of their values: "xerr:dose" belongs to "x:dose". With `limits`,
    cells of y such as <0.5 set "upper_limit" or "lower_limit", which `names` may then lack. If y
    is a `whole` number, <5 is the limit 4.

    An "event" is 1 or 0, and where it is 0 it sets "lower_limit" too.

    A "group" with a tag holds categories. `levels` has those that a fit already knows, by role.

    A `copy` keeps a result from changing with the caller's data. Without one, the arrays may be
    read-only views of the table's.
    """
    names = _columns_for(table, roles)
    parsed = {role: _parse(table, role, names, levels or {}) for role in names}
    signs: Arrays = {}
    if limits and "y" in parsed and len(parsed["y"].unread):
        parsed["y"], signs = _read_limits(table, names["y"], whole=whole)
    values = {role: column.values for role, column in parsed.items()}
    values |= {role: flags | values.get(role, False) for role, flags in signs.items()}
    if "event" in values:
        values["lower_limit"] = (values["event"] == 0) | values.get("lower_limit", False)
    warnings, calendars = list(table.notes), {}
    warnings += [
        note for own in parsed.values() if isinstance(own, Categories) for note in own.notes
    ]
    warnings += [
        f"Read the cells of {quoted(names['y'])} with {_LIMIT_SIGNS[role][0]} as "
        f"{role.replace('_', ' ')}s, in "
        f"{named_rows((table.first_row + np.flatnonzero(flags)).tolist())}."
        for role, flags in signs.items()
    ]
    units = {role: unit for role, name in names.items() if (unit := table.unit(name))}
    dated = {role: column for role, column in parsed.items() if isinstance(column, Dates)}
    for role, dates in dated.items():
        values[role] = np.where(np.isnat(dates.values), np.nan, 0)
        units[role] = "d"
    # A computed error is in the units of its values, whatever its name seems to say.
    as_read = {r: n for r, n in names.items() if r == "y" or n not in table.computed}
    warnings += convert_errors(values, units, as_read, table.fractions)
    if len(bare := limits_without_errors(values)):
        rows = named_rows((table.first_row + bare).tolist())
        warnings.append(
            f"Gave the median error bar to {counted(len(bare), 'limit')} with none, in {rows}."
        )
    labels = {role: _label(table, role, name, units.get(role)) for role, name in names.items()}

    blanks, outside = {}, {}
    for role, column in values.items():
        if role_kind(role) == "group":
            blanks[role] = np.flatnonzero(column == "")
        elif role not in _LIMIT_SIGNS:
            fine = _RANGES.get(role_kind(role), _FINITE)[0](column)
            suspects = np.empty(0, int) if fine.all() else np.flatnonzero(~fine)
            suspects = np.setdiff1d(suspects, bare[np.isnan(column[bare])])
            absent = np.isnan(column[suspects])
            blanks[role] = np.setdiff1d(suspects[absent], parsed[role].unread, assume_unique=True)
            outside[role] = suspects[~absent]
    dropped = np.unique(np.concatenate([np.empty(0, int), *blanks.values()]))
    outside = {role: np.setdiff1d(found, dropped) for role, found in outside.items()}

    faults: dict[int, str] = {}
    for index, message in _faults(table, names, parsed, values, outside):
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
    for role, dates in dated.items():
        moments = dates.values if kept is None else dates.values[kept]
        if len(known := moments[~np.isnat(moments)]):
            calendar = calendars[role] = Calendar(known.min(), dates.day_first, dates.clock_only)
            values[role], labels[role] = calendar.days(moments), f"{names[role]} ({calendar})"
            subject = "x" if role == "x" else "it"
            warnings.append(
                f"Column {quoted(names[role])} holds dates or times: {subject} is {calendar}."
            )
    if len(dropped):
        lacking = dict.fromkeys(names[role] for role, found in blanks.items() if len(found))
        where = " or ".join(map(quoted, lacking))
        rows = itemised(table.first_row + dropped, most=10)
        warnings.append(f"Dropped {counted(len(dropped), 'row')} with no value in {where}: {rows}.")
    if (usable := len(table) - len(dropped)) < min_rows:
        raise InputError(
            f"Too few rows: the table has {counted(usable, 'usable row')}, and this needs at "
            f"least {min_rows}.{f' {warnings[-1]}' if len(dropped) else ''}"
        )
    if copy:
        values = {role: np.require(v, requirements=["C", "O", "W"]) for role, v in values.items()}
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
        units=units,
        orders=_orders(table, names),
        first_row=table.first_row,
        kept=kept,
    )


def _columns_for(table: Table, roles: Mapping[str, Column]) -> dict[str, str]:
    names = {role: table.column(name) for role, name in roles.items()}
    for name in names.values():
        sharing = [role for role in names if names[role] == name and role_kind(role) != "group"]
        if "y" not in sharing:
            sharing = [role for role in sharing if role == role_kind(role)]
        if len(sharing) > 1 and set(sharing) not in _SHARED:
            raise InputError(f"Column {quoted(name)} cannot be both {sharing[0]} and {sharing[1]}.")
    return names


def _orders(table: Table, names: dict[str, str]) -> dict[str, list[str]]:
    ordered = (role for role in names if role == "y" or role.startswith("group:"))
    return {role: order for role in ordered if (order := table.order(names[role]))}


def _label(table: Table, role: str, name: str, unit: str | None) -> str:
    label = name if table.has_header else role if role in ("x", "y") else f"column {name}"
    if unit is None or unit == unit_in_name(name):
        return label
    return f"{split_name(label)[0] if unit_in_name(name) else label} [{unit}]"


def _read_limits(table: Table, name: str, *, whole: bool) -> tuple[Parsed, Arrays]:
    """The numbers without their signs, and the rows of each kind of limit that there is."""
    text = present(plain(table.cells[name]))
    bare = replace(table, cells={name: without_limit_signs(text)}).numbers(name)
    signs = {
        role: matches(text, f"[{words[0]}{words[2]}].*") & ~np.isnan(bare.values)
        for role, words in _LIMIT_SIGNS.items()
    }
    if whole:
        below, above = (matches(text, f"{sign}[^=]*") for sign in "<>")
        values = np.where(above, np.floor(bare.values) + 1, bare.values)
        bare = replace(bare, values=np.where(below, np.ceil(values) - 1, values))
    return bare, {role: flags for role, flags in signs.items() if flags.any()}


def _parse(table: Table, role: str, names: dict[str, str], levels: Levels) -> Parsed:
    name = names[role]
    if role_kind(role) == "group":
        labels = read_labels(plain(table.cells[name]))
        return labels if role == "group" else read_categories(labels, name, levels.get(role))
    if role in _LIMIT_SIGNS:
        # The other sign is false only if it is read as the other limit, and so is not lost.
        (other,) = set(_LIMIT_SIGNS) - {role}
        false = _LIMIT_SIGNS[other] if names.get(other) == name else ()
        flags = read_truths(plain(table.cells[name]), TRUE + _LIMIT_SIGNS[role], FALSE + false)
        return replace(flags, values=flags.values == 1)  # A missing value is false.
    if role_kind(role) == "x" and table.kind(name) is Kind.DATE:
        return table.dates(name)
    if role == "event":
        return _read_events(table, name)
    numbers = table.numbers(name)
    if len(numbers.unread) and role.startswith(("x:", "y:")):
        # As in R, arithmetic takes TRUE and FALSE for 1 and 0.
        truths = read_truths(plain(table.cells[name]), ["true"], ["false"])
        return numbers if len(truths.unread) else truths
    return numbers


def _read_events(table: Table, name: str) -> Parsed:
    """As R's `Surv` does, which takes 2 for the event in a column of 1 and 2."""
    numbers = table.numbers(name)
    if len(numbers.unread):
        return read_truths(plain(table.cells[name]))
    codes = numbers.values[~np.isnan(numbers.values)]
    events = numbers.values - 1 if set(np.unique(codes)) in ({1, 2}, {2}) else numbers.values
    return Parsed(events, np.flatnonzero(~np.isin(events, (0, 1)) & ~np.isnan(events)))


def _faults(
    table: Table, names: dict[str, str], parsed: dict[str, Parsed], values: Arrays, outside: Arrays
) -> Iterator[tuple[int, str]]:
    """The index and message of each bad cell, from the top."""
    found = [(role, column.unread, "") for role, column in parsed.items()]
    found += [
        (role, bad, _RANGES.get(role_kind(role), _FINITE)[1]) for role, bad in outside.items()
    ]
    if _LIMIT_SIGNS.keys() <= values.keys():
        both = np.flatnonzero(values["upper_limit"] & values["lower_limit"])
        role = "lower_limit" if "lower_limit" in names else "y"
        found.append((role, both, "marks a lower limit in a row that is an upper limit."))
    indices = np.concatenate([np.empty(0, int), *(bad for _, bad, _ in found)])
    causes = np.repeat(np.arange(len(found)), [len(bad) for _, bad, _ in found])
    for place in np.argsort(indices, kind="stable"):
        index, (role, _, problem) = int(indices[place]), found[causes[place]]
        cell = str(table.cells[names[role]][index])
        problem = problem or _why_unread(cell, role, parsed[role])
        yield index, at_cell(table.first_row + index, names[role], cell, problem)


def _why_unread(cell: str, role: str, column: Parsed) -> str:
    if cell == UNSAVED:
        return "has no saved value. Open the workbook in a spreadsheet program, and save it again."
    if role == "event":
        return (
            "does not say whether the event was seen. Use 1 and 0, true and false, or 2 and 1. For "
            'other codes, name the event, as in Surv(time, status == 2) or status == "dead".'
        )
    if role in _LIMIT_SIGNS:
        return (
            f"is not a flag for --{role.replace('_', '-')}. "
            f"Write true or false, 1 or 0, yes or no, or {_LIMIT_SIGNS[role][0]} for a limit."
        )
    return (
        "is not a date or time like the others." if isinstance(column, Dates) else why_unread(cell)
    )
