"""The step that drops the rows in which a code such as -999 stands for a missing value."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.sentinels import find_sentinels
from bayeswork.errors import InputError
from bayeswork.tables import Selection
from bayeswork.wording import counted, listed, named_rows, quoted


def drop_sentinels(
    data: Selection, roles: Iterable[str], *, keep_wild: bool = False, min_rows: int = 1
) -> Selection:
    """Without the rows that hold a code in one of `roles`. They join `dropped`, with a note."""
    if keep_wild:
        return data
    found = {
        role: places
        for role in roles
        if role not in data.calendars and len(places := find_sentinels(data.values[role]))
    }
    if not found:
        return data
    notes = [
        sentinel_note(data.names[role], data.values[role][places], data.rows[places].tolist())
        for role, places in found.items()
    ]
    rest = data.dropping(np.concatenate(list(found.values())))
    if len(rest) < min_rows:
        raise InputError(
            f"Too few rows: the table has {counted(len(rest), 'usable row')}, and this needs at "
            f"least {min_rows}. {notes[0]}"
        )
    return replace(rest, warnings=[*data.warnings, *notes])


def sentinel_note(name: str, codes: Array, rows: Sequence[int]) -> str:
    """What a user is told of the `rows` that were dropped because column `name` held `codes`."""
    shown = [f"{code:.10g}" if code.is_integer() else f"{code:.7g}" for code in np.unique(codes)]
    return (
        f"Dropped {named_rows(rows)}, where {quoted(name)} is {listed(shown)}. Such a value, far "
        'from all the others, is a code for "missing". If it is real, use --keep-wild.'
    )
