"""The check of each cell against its column's role."""

from collections.abc import Mapping

import numpy as np

from bayeswork.errors import InputError
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table


def select(
    table: Table, roles: Mapping[str, Column], *, min_rows: int, lenient: bool = False
) -> Selection:
    names = {role: table.column(name) for role, name in roles.items()}
    values, blank = {}, np.zeros(len(table), bool)
    for role, name in names.items():
        cells = table.cells[name]
        if role == "group":
            values[role] = cells.astype(str).to_numpy(object)
        elif role.endswith("_limit"):
            true = ["1", "1.0", "true", "t", "yes", "<", ">"]
            values[role] = cells.astype(str).str.lower().isin(true).to_numpy()
            continue
        else:
            numbers = table.numbers(name)
            values[role] = numbers.values
            bad = np.isinf(numbers.values) | ((numbers.values <= 0) & (role == "yerr"))
            for index in (*numbers.unread, *np.flatnonzero(bad)):
                raise InputError(f"Row {index + 1}, column {name!r}: bad value {cells[index]}.")
        blank |= cells.isna().to_numpy()
    kept, dropped = np.flatnonzero(~blank), np.flatnonzero(blank) + 1
    if len(kept) < min_rows:
        raise InputError(f"Too few rows: {len(kept)}, and at least {min_rows} are needed.")
    return Selection(
        {role: column[kept] for role, column in values.items()},
        names,
        dict(names),
        table.source,
        len(table),
        dropped,
        [f"Dropped {len(dropped)} rows with a missing value."] if len(dropped) else [],
        kept=kept if len(dropped) else None,
    )
