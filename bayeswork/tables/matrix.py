"""A square matrix with a row and a column for each row of a table, as people save it."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, kind_of, read_labels, read_numbers
from bayeswork.tables.formats import files
from bayeswork.tables.layout.lines import SPACES, split_fields, split_lines
from bayeswork.tables.options import ReadOptions
from bayeswork.tables.sources import read_table
from bayeswork.tables.table import Table

type MatrixSource = str | os.PathLike[str] | pd.DataFrame | Array

_SUBJECT = "The covariance matrix"


class _Cells(NamedTuple):
    """Line after line, with NaN for what is not a number. `labels` are the first of each line."""

    values: Array
    lengths: Array
    labels: list[str]


def read_matrix(source: MatrixSource, table: Table) -> Array:
    """In the order of the table's rows. A cell that is blank, or is not a number, is NaN."""
    if isinstance(source, str | os.PathLike):
        source = _read(Path(os.path.expanduser(source)), len(table))  # noqa: PTH111
    cells = source if isinstance(source, _Cells) else _in_memory(source)
    matrix = _square(cells, len(table))
    order = _order_of(cells.labels[-len(table) :], table)
    return matrix if order is None else matrix[np.ix_(order, order)]


def _read(path: Path, size: int) -> Any:
    suffix = files.suffix_of(path)
    if suffix == ".npy":
        with files.reading_by_library(path), files.opened(path) as stream:
            return np.load(stream, allow_pickle=False)
    if suffix in files.WORKBOOKS + files.PARQUET:
        table = read_table(path, header=False if suffix in files.WORKBOOKS else None)
        return table.frame.set_index(list(table.index_names)) if table.index_names else table.frame
    if suffix in files.UNREAD + files.FITS:
        raise InputError(f"A matrix is not read from a {suffix} file. Save it as .npy or .csv.")
    pieces, count = [], 0
    for piece in _text_cells(path, size):
        pieces.append(piece)
        if (count := count + len(piece.values)) > 4 * max(size, 1000) ** 2:
            raise InputError(f"{_SUBJECT} is far too large for the table's {size:,} rows.")
    if not pieces:
        raise InputError(f"{path} holds no numbers.")
    values, lengths, labels = zip(*pieces, strict=True)
    return _Cells(np.concatenate(values), np.concatenate(lengths), list(chain(*labels)))


def _text_cells(path: Path, size: int) -> Iterator[_Cells]:
    """A matrix may have more columns than a table may, or hold all of its numbers in one."""
    separator, first = None, 1
    for piece in files.text_pieces(path, ReadOptions()):
        lines, first = split_lines(piece, first)[0], first + piece.count("\n")
        if not len(lines):
            continue
        last = re.sub('"[^"]*"', "", lines.items[-1].as_py())
        separator = separator or next((mark for mark in ";," if mark in last), None)
        rows = split_fields(lines, separator if separator and "\t" not in last else SPACES).items
        cells = pc.utf8_trim_whitespace(rows.flatten())
        pointed = pa.chunked_array([pc.replace_substring(cells, ",", ".")])
        values = read_numbers(pointed, mark=".", grouped=False).values
        lengths = pc.list_value_length(rows).to_numpy()
        firsts = cells.take((np.cumsum(lengths) - lengths)[lengths > size])
        yield _Cells(values, lengths, firsts.to_pylist())


def _in_memory(source: Any) -> _Cells:
    labels = []
    if isinstance(source, pd.DataFrame):
        if source.shape[1] == len(source) + 1:
            source = source.set_index(source.columns[0])
        labels = list(map(str, source.index))
        if not all(map(pd.api.types.is_numeric_dtype, source.dtypes)):
            source = source.apply(pd.to_numeric, errors="coerce")
    try:
        source = source.toarray() if hasattr(source, "toarray") else source
        values = np.ma.filled(np.ma.asarray(source).astype(float, casting="same_kind"), np.nan)
    except (TypeError, ValueError):
        raise InputError(f"{_SUBJECT} must be a square array of real numbers, or a file.") from None
    if values.ndim != 2:
        raise InputError(f"{_SUBJECT} must have rows and columns, but its shape is {values.shape}.")
    return _Cells(values.ravel(), np.full(len(values), values.shape[1]), labels)


def _square(cells: _Cells, size: int) -> Array:
    """Without any header, row labels, or leading count of the rows."""
    values, lengths, _ = cells
    is_counted = len(lengths) and lengths[0] == 1 and values[0] ** 2 == len(values) - 1
    if is_counted or (lengths == 1).all():
        values = values[int(is_counted) :]
        if (side := round(len(values) ** 0.5)) ** 2 != len(values):
            raise _wrong_size(f"is one column of {len(values):,} numbers", size)
        lengths = np.full(side, side)
    if len(lengths) > 1 and _has_header(values, lengths):
        values, lengths = values[lengths[0] :], lengths[1:]
    for row in np.flatnonzero(lengths != lengths[:1])[:1]:
        raise InputError(
            f"{_SUBJECT} has {lengths[0]:,} cells in row 1, and {lengths[row]:,} in row "
            f"{row + 1:,}. Give every cell, on both sides of the diagonal."
        )
    matrix = values.reshape(len(lengths), lengths.max(initial=0))
    if matrix.shape[1] == len(matrix) + 1:
        if _are_labels(matrix[:, 0]):
            matrix = matrix[:, 1:]
        elif np.isnan(matrix[:, -1]).all():  # Each line ends with a separator.
            matrix = matrix[:, :-1]
    if matrix.shape != (size, size):
        raise _wrong_size("is {:,} by {:,}".format(*matrix.shape), size)
    return matrix


def _has_header(values: Array, lengths: Array) -> bool:
    """A corner over the row labels may be blank or absent."""
    first = values[: lengths[0]]
    if len(lengths) > lengths[1] or lengths[0] == lengths[1] - 1:
        return _are_labels(first)
    return bool(np.isnan(first[0])) and _are_labels(first[1:])


def _are_labels(values: Array) -> bool:
    """Words, or distinct whole numbers."""
    is_whole = (values == np.round(values)).all() and len(np.unique(values)) == len(values)
    return bool(np.isnan(values).all() or is_whole)


def _wrong_size(found: str, size: int) -> InputError:
    return InputError(
        f"{_SUBJECT} has the wrong size: it {found}, and the table has {size:,} rows. It must be "
        f"{size:,} by {size:,}, in the order of the table's rows, with any that are dropped."
    )


def _order_of(labels: list[str], table: Table) -> Array | None:
    """Where its rows bear the names that a column of the table holds, they are matched by those."""
    if len(set(labels)) < len(table) or all(kind_of(label) is Kind.NUMBER for label in labels):
        return None
    for name in (name for name in table.names if table.holds(name) != "numbers"):
        names = read_labels(table.cells[name]).values
        if set(names) == set(labels):
            return pd.Index(labels).get_indexer(names)
    return None
