"""Which column plays which role, when the user has not said."""

import re
from collections.abc import Iterable, Sequence

from bayeswork.errors import InputError
from bayeswork.tables.table import Column, Table


def choose_xy(
    table: Table,
    x: Column | None,
    y: Column | None,
    yerr: Column | None,
    *,
    taken: Iterable[Column | None] = (),
) -> dict[str, str]:
    return _choose(table, {"x": x, "y": y}, yerr, taken)


def choose_y(
    table: Table, y: Column | None, yerr: Column | None, *, taken: Iterable[Column | None] = ()
) -> dict[str, str]:
    return _choose(table, {"y": y}, yerr, taken)


def choose_columns(table: Table, columns: Sequence[Column] | None) -> list[str]:
    return [table.column(name) for name in columns] if columns else table.numeric_names()


def _choose(
    table: Table,
    asked: dict[str, Column | None],
    yerr: Column | None,
    taken: Iterable[Column | None],
) -> dict[str, str]:
    used = {table.column(name) for name in taken if name is not None}
    free = [name for name in table.numeric_names() if name not in used]
    errors = [n for n in free if re.fullmatch("y_?err|sigma_y|e_y|dy|err|error|sigma", n.lower())]
    if not table.has_header and len(free) == len(asked) + 1:
        errors = free[-1:]
    chosen = {role: table.column(name) for role, name in asked.items() if name is not None}
    chosen |= {role: role for role in asked if role not in chosen and role in free}
    rest = [name for name in free if name not in errors and name not in chosen.values()]
    missing = [role for role in asked if role not in chosen]
    if missing and len(rest) != len(missing):
        raise InputError(f"Name the columns. They are: {', '.join(table.names)}.")
    chosen |= dict(zip(missing, rest, strict=False))
    if yerr != "none" and (yerr is not None or errors):
        chosen["yerr"] = errors[0] if yerr is None else table.column(yerr)
    return chosen
