"""astropy's readers, with the nulls masked that they take for values."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from bayeswork.arrays import Array

# A note's star, the limits and the order of a column, between its label and its ?.
_BEFORE_NULL = (
    r"(?m)^( *[0-9][-0-9 ]* [AIFE][0-9.]+ +\S+ +\S+ +)\*? *(?:[\[\]][^?\n]*[\[\]])?[-+= ]*(?=\?)"
)


def read_fits(unit: Any) -> Any:
    """astropy compares TNULL with the scaled values, and reads a null of an ASCII table as 0."""
    from astropy.table import Table

    masks = {column.name: _fits_nulls(unit.data, column) for column in unit.data.columns}
    for column in unit.data.columns:
        column.null = None
    table = Table.read(unit, unit_parse_strict="silent")
    for name in masks.keys() & table.colnames:
        _mask(table, name, masks[name])
    return table


def _fits_nulls(data: Any, column: Any) -> Array:
    stored, values = data.view(np.ndarray)[column.name], data[column.name]
    if column.ascii:
        text, null = np.strings.strip(stored), str(column.null or "").strip()
        return (text == b"") | (text == null.encode())
    if column.format.format == "L":
        nulls = stored == 0
    elif column.null is not None and stored.size == values.size:
        nulls = stored == column.null
    else:
        return np.zeros(values.shape, bool)
    nulls = nulls.reshape(values.shape)
    # Against the standard, astropy writes the TNULL of unsigned integers without their offset.
    return nulls | (values == column.null) if values.dtype.kind == "u" else nulls


def read_cds(source: str, readme: str | None = None) -> Any:
    """From the text of a table that describes itself, or from a path and the text of its ReadMe."""
    from astropy.io.ascii import Cds

    # astropy finds a column's null only at the start of its explanation.
    described = re.sub(_BEFORE_NULL, r"\1", readme or source)
    if readme:
        return _read_text(Cds, source, readme=described)
    return _read_text(Cds, described.rstrip().split("\n"))


def read_ipac(text: str) -> Any:
    from astropy.io.ascii import Ipac

    return _read_text(Ipac, text.rstrip().split("\n"))


def _read_text(kind: type, source: str | list[str], **options: str) -> Any:
    """astropy compares a null as text, so that -99 misses -99.00."""
    from astropy.io import ascii

    reader = ascii.get_reader(kind, fill_values=[("", "0")], **options)
    table = reader.read(source)
    for null, _, *names in reader.data.fill_values:
        for name in (name for name in names if table[name].dtype.kind in "if"):
            with suppress(ValueError):  # Most nulls are blank, or such as ---.
                _mask(table, name, np.asarray(table[name]) == float(null.rstrip(",;")))
    return table


def with_empty_as_null(votable: str) -> str:
    """Raises the version to 1.3, before which astropy reads an empty integer as 0."""
    old = r"""(<(?:\w+:)?VOTABLE\b[^>]*?\sversion\s*=\s*["'])v?1\.[012]\b"""
    return re.sub(old, r"\g<1>1.3", votable, count=1)


def _mask(table: Any, name: str, nulls: Array) -> None:
    from astropy.table import MaskedColumn

    if nulls.any():
        table[name] = MaskedColumn(table[name], mask=nulls | np.ma.getmaskarray(table[name]))
