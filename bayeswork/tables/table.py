"""A table as it came. A column is read as numbers only when it is asked for."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import (
    TEXT,
    Cells,
    Kind,
    Parsed,
    is_number_type,
    keep,
    kind_of,
    matches,
    plain,
    present,
    read_labels,
    read_numbers,
)
from bayeswork.tables.dates import Dates, holds_compact_dates, read_dates
from bayeswork.tables.options import ReadOptions
from bayeswork.tables.units import unit_in_name
from bayeswork.wording import counted, itemised, quoted

type Column = str | int


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """`source` names the table in reports. `notes` say what was left out in reading it."""

    cells: Mapping[str, Cells]
    source: str
    options: ReadOptions = field(default_factory=ReadOptions)
    has_header: bool = True
    # Row names and indexes can be asked for, but are not taken for data.
    index_names: tuple[str, ...] = ()
    # None where the table leaves the decimal mark in doubt.
    decimal_mark: str | None = "."
    # By name, from a row of units or from the file's metadata.
    units: Mapping[str, str] = field(default_factory=dict)
    # The columns with no unit that a sheet shows as percentages: they hold 0.05 for 5%.
    fractions: frozenset[str] = frozenset()
    notes: tuple[str, ...] = ()
    first_row: int = 1
    # The columns that were worked out, each with its sources. Their names state no unit.
    computed: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    def __repr__(self) -> str:
        return f"<Table {self.source}: {counted(len(self), 'row')} of {itemised(self.names)}>"

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Each column as numbers, dates or booleans if all its cells are such, else as text."""
        return pd.DataFrame({name: self._tidy(name) for name in self.cells})

    def column(self, wanted: Column) -> str:
        """The column of this name, or at this position from 1, or of this name in any case."""
        text = str(wanted)
        if text in self.cells:
            return text
        positions = {str(position): name for position, name in enumerate(self.cells, 1)}
        if text in positions:
            return positions[text]
        alike = [name for name in self.cells if _folded(name) == _folded(text)]
        if len(alike) == 1:
            return alike[0]
        raise InputError(f"Unknown column {quoted(text)}. {self.choices()}")

    def choices(self) -> str:
        start = "The columns are" if self.has_header else "With no header, the columns are"
        return f"{start} {itemised(self.names)}."

    def numeric_names(self) -> list[str]:
        """The columns of data that are mostly numbers: a stray word does not hide one."""
        return [
            name
            for name in self.cells
            if name not in self.index_names and self.kind(name) is Kind.NUMBER
        ]

    def holds(self, column: Column) -> Literal["numbers", "dates", "labels"]:
        """What most of a column's cells are. Booleans and a frame's categories are labels."""
        name = self.column(column)
        kind = self.kind(name)
        if kind is Kind.TEXT or pa.types.is_dictionary(self.cells[name].type):
            return "labels"
        return "dates" if kind is Kind.DATE else "numbers"

    def kind(self, name: str) -> Kind:
        """What most of a column's cells hold: NUMBER, DATE or TEXT, or BLANK if it is empty."""
        cells = plain(self.cells[name])
        if pa.types.is_temporal(cells.type):
            return Kind.DATE
        # Cells from all over the column are enough, unless it is nearly empty.
        sample = _filled(cells.take(np.arange(0, len(cells), len(cells) // 200 + 1)))
        if len(sample) < 20:
            sample = _filled(cells)[:200]
        if holds_compact_dates(sample):
            return Kind.DATE
        if is_number_type(cells):
            return Kind.NUMBER if len(sample) else Kind.BLANK
        kinds = Counter(kind_of(cell) for cell in sample.to_pylist())
        kinds[Kind.NUMBER] += kinds.pop(Kind.SPOILT, 0)
        return max((Kind.BLANK, Kind.NUMBER, Kind.DATE, Kind.TEXT), key=kinds.__getitem__)

    def unit(self, name: str) -> str:
        """The unit that the table or the column's name states, or ""."""
        return "" if name in self.computed else self.units.get(name) or unit_in_name(name)

    def order(self, name: str) -> list[str]:
        """The labels of a Categorical, in its own order. Any other column states none."""
        cells = self.cells[name]
        if not pa.types.is_dictionary(cells.type):
            return []
        stated = pa.chunked_array([c.dictionary for c in cells.chunks], cells.type.value_type)
        return [label for label in dict.fromkeys(read_labels(stated).values) if label]

    def with_computed(self, name: str, values: Array, sources: Sequence[str]) -> Self:
        cells = {**self.cells, name: pa.chunked_array([pa.array(values, from_pandas=True)])}
        computed = {**self.computed, name: tuple(sources)}
        return replace(self, cells=cells, index_names=(*self.index_names, name), computed=computed)

    def numbers(self, name: str) -> Parsed:
        grouped = self.options.decimal is not None
        return read_numbers(plain(self.cells[name]), mark=self.decimal_mark, grouped=grouped)

    def dates(self, name: str) -> Dates:
        cells, day_first = plain(self.cells[name]), self.options.day_first
        return read_dates(cells, name=name, day_first=day_first, first_row=self.first_row)

    def _tidy(self, name: str) -> pd.Series:
        cells = self.cells[name]
        if cells.type != TEXT:
            return cells.to_pandas()
        kind = self.kind(name)
        if kind is Kind.DATE and matches(present(cells).drop_null(), "[0-9]+").all():
            kind = Kind.NUMBER  # A user's model may want 20231101 as it is.
        if kind is Kind.DATE:
            # Dates in doubt stay text, and stop nobody who does not use them.
            with suppress(InputError):
                dates = self.dates(name)
                if not len(dates.unread) and not dates.clock_only:
                    return pd.Series(dates.values)
        elif kind is Kind.TEXT:
            if matches(cells, "(?i:true|false)").all():
                return pd.Series(matches(cells, "(?i:true)"))
        elif matches(cells, "-?[0-9]+").all():
            # Long identifiers would lose digits as floats.
            with suppress(pa.ArrowInvalid):
                return cells.cast(pa.int64()).to_pandas()
        if kind in (Kind.NUMBER, Kind.BLANK) and not len((numbers := self.numbers(name)).unread):
            return pd.Series(numbers.values)
        return keep(cells, ~matches(cells, "")).to_pandas()


def _folded(name: str) -> str:
    return normalize("NFKC", name.strip()).casefold()


def _filled(cells: Cells) -> Cells:
    if is_number_type(cells):
        return cells.filter(pc.invert(cells.is_null(nan_is_null=True)))
    return present(cells).drop_null()


def name_columns(typed: Sequence[str]) -> list[str]:
    """Distinct names: its position for a column with none, and added to a name that is shared."""
    names = [name or str(position) for position, name in enumerate(typed, 1)]
    while len(counts := Counter(names)) < len(names):
        names = [
            name if counts[name] == 1 else f"{name} (column {position})"
            for position, name in enumerate(names, 1)
        ]
    return names


def index_columns(typed: Sequence[str]) -> tuple[str, ...]:
    """The row names that R and pandas write as a first column with no name."""
    return tuple(
        name
        for position, name in enumerate(name_columns(typed))
        if name.startswith("Unnamed: 0") or (position == 0 and not typed[0] and any(typed))
    )
