"""The checked columns that an analysis works on, and where their rows came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import ArrayLike

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.records import Input
from bayeswork.tables.cells import COMPACT_DATE, COMPACT_MONTH, TEXT, matches, read_numbers
from bayeswork.tables.dates import Calendar, read_dates
from bayeswork.wording import quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """`values`, `names` and `labels` are by role. `total` counts the dropped rows too."""

    values: Arrays
    names: dict[str, str]
    labels: dict[str, str]
    source: str
    total: int
    dropped: Array
    warnings: list[str]
    # The message for each row with a bad cell, by row number, after a lenient `select`.
    faults: dict[int, str] = field(default_factory=dict)
    read_options: dict[str, Any] = field(default_factory=dict)
    calendars: dict[str, Calendar] = field(default_factory=dict)
    # The unit of each role whose column states one.
    units: dict[str, str] = field(default_factory=dict)
    # The order of the labels, for each role whose column states one.
    orders: dict[str, list[str]] = field(default_factory=dict)
    first_row: int = 1
    # The user's name for each input row, if a column was chosen for that. It may be blank.
    row_names: Array | None = None
    # The indices among the input rows of those in `values`; None for all of them.
    kept: Array | None = None
    covariance: Array | None = None  # Of y, between the rows in `values`.

    def __len__(self) -> int:
        return self.total if self.kept is None else len(self.kept)

    @property
    def rows(self) -> Array:
        """The number from 1 of each value's input row."""
        if self.kept is None:
            return np.arange(self.first_row, self.first_row + self.total)
        return self.first_row + self.kept

    def record(self) -> Input:
        """The `input` of result.json."""
        return Input(
            source=self.source,
            rows=self.total,
            dropped=self.dropped.tolist(),
            columns=dict(self.names),
            labels=dict(self.labels),
            units=dict(self.units),
            read=dict(self.read_options),
        )

    def per_row(self, values: ArrayLike) -> Array:
        """One entry for each input row. Dropped rows get NaN, or None among text."""
        values = np.asarray(values)
        if self.kept is None:
            return values
        blank = np.nan if values.dtype.kind in "biuf" else None
        spread = np.full((self.total, *values.shape[1:]), blank)
        spread[self.kept] = values
        return spread

    def row_table(self, columns: Arrays) -> pd.DataFrame:
        """`columns` with one row for each input row, after its number. It may share memory."""
        numbers = np.arange(self.first_row, self.first_row + self.total)
        spread = {name: self.per_row(values) for name, values in columns.items()}
        names = {} if self.row_names is None else {"label": self.row_names}
        return pd.DataFrame({"row": numbers, **names, **spread}, copy=False)

    def names_of(self, rows: Iterable[int]) -> dict[str, str]:
        """The user's names for those of these rows that have one, by the row's number."""
        names = self.row_names
        return {} if names is None else {str(n): names[n - 1] for n in rows if names[n - 1]}

    def require_spread(self, role: str) -> None:
        values = self.values[role]
        if len(values) and values.min() == values.max():
            value = "the same" if role in self.calendars else f"{values[0]:.15g}"
            raise InputError(
                f"Column {quoted(self.names[role])} is constant: every value is {value}. "
                "Choose a column that varies."
            )

    def take(self, indices: ArrayLike) -> "Selection":
        """Some of the values, with their row numbers and faults. `total` stays the table's."""
        indices = np.asarray(indices)
        indices = np.flatnonzero(indices) if indices.dtype == bool else indices.astype(np.intp)
        kept = indices % max(self.total, 1) if self.kept is None else self.kept[indices]
        rows = (self.first_row + kept).tolist() if self.faults else []
        shared = self.covariance
        return replace(
            self,
            covariance=None if shared is None else shared[np.ix_(indices, indices)],
            values={role: column[indices] for role, column in self.values.items()},
            kept=kept,
            faults={row: self.faults[row] for row in rows if row in self.faults},
        )

    def dropping(self, places: Array) -> "Selection":
        """Without the values at these places, whose rows join `dropped`."""
        rest = self.take(np.delete(np.arange(len(self)), places))
        return replace(rest, dropped=np.union1d(self.dropped, self.rows[places]))

    def parse(self, role: str, text: object) -> float:
        """A typed value in a column's units. A column of dates takes a date, or a count of days."""
        cells = pa.chunked_array([[str(text).strip()]], TEXT)
        value = read_numbers(cells, mark=".", grouped=False).values[0]
        calendar = self.calendars.get(role)
        if calendar and (np.isnan(value) or matches(cells, f"{COMPACT_MONTH}|{COMPACT_DATE}")[0]):
            try:
                # Most dates that are asked about come after the first one.
                near = calendar.year + 25
                dates = read_dates(cells, name="", day_first=calendar.day_first, near=near)
            except InputError:
                raise InputError(
                    f"{quoted(text)} can be read two ways. Write it as year-month-day."
                ) from None
            if dates.clock_only == calendar.clock_only:
                value = calendar.days(dates.values)[0]
        if not np.isfinite(value):
            kind = "a date or time like those in" if calendar else "a finite number, for"
            raise InputError(f"{quoted(text)} is not {kind} column {quoted(self.names[role])}.")
        return float(value)
