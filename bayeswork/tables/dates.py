"""Dates and times, and their count in days from the earliest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import CLOCK, DATE, Cells, Parsed, keep, matches, present
from bayeswork.wording import at_cell

_DAY = np.timedelta64(1, "D")
# A time of day, or a duration, is held as a moment counted from this one.
_ZERO = np.datetime64("1970-01-01", "us")
_PARTS = r"^(?P<a>[0-9]{1,2})[-/.](?P<b>[0-9]{1,2})[-/.](?P<year>[0-9]{4}|[0-9]{2})"


@dataclass(frozen=True)
class Dates(Parsed):
    """`values` are datetime64, in UTC where a zone was given, and NaT where missing."""

    day_first: bool | None = None
    clock_only: bool = False


@dataclass(frozen=True)
class Calendar:
    """How a column's dates became numbers."""

    origin: np.datetime64
    day_first: bool | None
    clock_only: bool

    def days(self, moments: Array) -> Array:
        return (moments - self.origin) / _DAY

    def __str__(self) -> str:
        origin = pd.Timestamp(self.origin)
        if self.clock_only:
            return f"days since {str(origin - pd.Timestamp(_ZERO)).removeprefix('0 days ')}"
        return f"days since {str(origin).removesuffix(' 00:00:00')}"


def read_dates(cells: Cells, *, name: str, day_first: bool | None, first_row: int = 1) -> Dates:
    if pa.types.is_timestamp(cells.type):
        return Dates(cells.to_numpy(), day_first=day_first)
    if pa.types.is_duration(cells.type):
        return Dates(_ZERO + cells.to_numpy(), clock_only=True)
    typed = present(cells)
    dated, timed = matches(typed, DATE), matches(typed, CLOCK)
    clock_only = bool(timed.sum() > dated.sum())
    if clock_only:
        text = pc.replace_substring_regex(keep(typed, timed), "^(.+)$", r"1970-01-01 \1")
    else:
        text = keep(typed, dated)
        if (year_last := matches(text, f"{_PARTS}(?:[T, ].*)?")).any():
            if day_first is None:
                day_first = _day_comes_first(keep(text, year_last), name, first_row)
            text = pc.if_else(year_last, _year_first(text, day_first), text)
    moments = _moments(text.to_pandas())
    if clock_only:
        _refuse_midnight(moments, typed, name, first_row)
    unread = np.flatnonzero(np.isnat(moments) & typed.is_valid().to_numpy())
    return Dates(moments, unread, day_first, clock_only)


def _day_comes_first(text: Cells, name: str, first_row: int) -> bool:
    """The order that the dates prove. A short year proves nothing, since it may come first."""
    parts = pc.extract_regex(text, _PARTS)
    a, b, year = (pc.struct_field(parts, [i]).cast(pa.float64()).to_numpy() for i in range(3))
    if not (year < 100).any():
        days, months = (a > 12).sum(), (b > 12).sum()
        if days or months:
            return bool(days > months)
        # Nobody writes the month first with points.
        if matches(text, r"[0-9]+\..*").any():
            return True
    index = int(np.argmax(~np.isnan(a) * (1 + (a != b))))
    problem = "can be read two ways. Say which with --day-first or --month-first."
    raise InputError(at_cell(first_row + index, name, text[index], problem))


def _year_first(text: Cells, day_first: bool) -> Cells:
    # The centuries are those of POSIX: 69 is 1969, and 68 is 2068.
    for years, century in (("69|[7-9][0-9]", "19"), ("[0-9]{2}", "20")):
        short = f"^([0-9]+[-/.][0-9]+[-/.])({years})($|[T, ])"
        text = pc.replace_substring_regex(text, short, rf"\1{century}\2\3")
    return pc.replace_substring_regex(text, _PARTS, r"\3-\2-\1" if day_first else r"\3-\1-\2")


def _moments(text: pd.Series) -> Array:
    def parse(text: pd.Series, form: str) -> Array:
        moments = pd.to_datetime(text, format=form, errors="coerce", utc=True)
        return moments.to_numpy("datetime64[us]", copy=True)

    moments = parse(text, "ISO8601")
    rest = np.flatnonzero(np.isnat(moments) & text.notna().to_numpy())
    # The slow and lenient parser would take 2024-13-01 for the 13th of January.
    rest = rest[~text.iloc[rest].str.match(r"[0-9]{4}[-/.](?:1[3-9]|[2-9][0-9])").to_numpy(bool)]
    moments[rest] = parse(text.iloc[rest], "mixed")
    return moments


def _refuse_midnight(moments: Array, typed: Cells, name: str, first_row: int) -> None:
    """Times that rise, but for a fall of most of a day, belong to more than one day."""
    known = np.flatnonzero(~np.isnat(moments))
    steps = np.diff(moments[known]) / _DAY
    if (steps < 0).any() and (steps[steps < 0] < -0.5).all():
        index = int(known[np.argmax(steps < 0) + 1])
        problem = "seems to be on the next day. Give each time its date."
        raise InputError(at_cell(first_row + index, name, typed[index], problem))
