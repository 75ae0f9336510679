"""Read a table for `track`. It may be a log whose last line is still being written."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables import Column, Selection, Source, Table, stream_tables
from bayeswork.tables.options import ReadOptions

_DATE = re.compile(r"\d+([-/.])\w+\1\d+|^\d{8,}")  # Written out, or as one number.


class LogReader:
    """The checked blocks of a table. For a state, their `row_names` are the rows' stamps.

    A stamp is a checksum of the cells that are not followed, such as a time. `open_row` is the
    number of the row on a last line with no end, once that has been read. Once the input has been
    `stopped`, such a line is not read: `19.` is not the `19.95` that was on its way.
    """

    def __init__(self, stopped: Event, state: str | None) -> None:
        self.stopped, self.state = stopped, state
        self.open_row: int | None = None
        self.first_cells: list[str] = []
        self.open_cells: list[str] = []
        self.notes: list[str] = []
        self._at_open_line = False

    @property
    def has_date(self) -> bool:
        return any(map(_DATE.search, self.first_cells))

    def blocks(
        self, source: Source, columns: Sequence[Column] | None, options: ReadOptions
    ) -> Iterator[Selection]:
        begun = False
        try:
            for table, block in stream_tables(source, columns, options, self._reach_open_line):
                begun = True
                yield self._stamped(table, block)
        except InputError as error:
            is_file = isinstance(source, str | PathLike) and Path(source).is_file()
            if not self._at_open_line or not (begun or is_file):
                raise
            self._at_open_line = False
            if not begun:  # The first few lines are read together.
                for table, block in stream_tables(source, columns, options, lambda: False):
                    yield self._stamped(table, block)
            self.notes.append(
                "The last line has no end and cannot be read, so it is left for the next run. "
                f"{error}"
            )

    def _reach_open_line(self) -> bool:
        # With no state there is no next run, and the line is read as by any other command.
        self._at_open_line = self.state is not None and not self.stopped.is_set()
        return not self.stopped.is_set()

    def _stamped(self, table: Table, block: Selection) -> Selection:
        if len(table) and not self.first_cells:
            self.first_cells = _cells(table, 0)
        if len(table) and self._at_open_line:
            self.open_row = table.first_row + len(table) - 1
            self.open_cells = _cells(table, len(table) - 1)
        return block if self.state is None else replace(block, row_names=_stamps(table, block))


def _cells(table: Table, row: int) -> list[str]:
    return [str(cells[row]) if cells[row].is_valid else "" for cells in table.cells.values()]


def _stamps(table: Table, block: Selection) -> Array:
    others = {}
    for name in (name for name in table.names if name not in block.names.values()):
        with suppress(pa.ArrowException):  # Such as a column of lists.
            text = table.cells[name].cast(pa.large_string()).fill_null("")
            others[name] = pd.Series(text.to_numpy(), dtype=object)
    if not others:
        return np.zeros(block.total, np.uint32)
    return checksums(pd.DataFrame(others))


def checksums(rows: pd.DataFrame) -> Array:
    hashes = pd.util.hash_pandas_object(rows, index=False, categorize=False)
    return hashes.to_numpy().astype(np.uint32)
