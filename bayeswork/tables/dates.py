"""Dates and times, and their count in days from the earliest."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import (
    CLOCK,
    COMPACT_DATE,
    COMPACT_MONTH,
    DATE,
    DURATION,
    SHORT_COMPACT_DATE,
    TEXT,
    Cells,
    Parsed,
    keep,
    matches,
    present,
)
from bayeswork.wording import at_cell, quoted

_DAY = np.timedelta64(1, "D")
# A time of day, or a duration, is held as a moment counted from this one.
_ZERO = np.datetime64("1970-01-01", "us")
_PARTS = r"^(?P<a>[0-9]{1,2})[-/.](?P<b>[0-9]{1,2})[-/.](?P<year>[0-9]{4}|[0-9]{2})"
_SHORT_YEAR = (
    r"^(?P<start>[0-9]{1,2}[-/. ](?:[0-9]{1,2}|[A-Za-z]+\.?)[-/. ])"
    r"(?P<year>[0-9]{2})(?P<rest>$|[T, ].*)"
)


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

    @classmethod
    def in_label(cls, label: str) -> "Calendar | None":
        """The one that a column's label ends with, which is how a saved run keeps it."""
        if not (found := re.search(r"\(days since ([-+0-9:. ]+|.* days .*)\)$", label)):
            return None
        clock_only = not re.match("[0-9]{4}-", found[1])
        try:
            origin = _ZERO + pd.Timedelta(found[1]) if clock_only else pd.Timestamp(found[1])
        except ValueError:
            return None
        return cls(pd.Timestamp(origin).to_datetime64(), None, clock_only)

    def days(self, moments: Array) -> Array:
        return (moments - self.origin) / _DAY

    def days_of(self, other: "Calendar", days: Array) -> Array:
        """Days in another calendar, as days in this one."""
        return self.days(other.origin + np.round(days * 86_400e6).astype("timedelta64[us]"))

    @property
    def year(self) -> int:
        return int(pd.Timestamp(self.origin).year)

    def __str__(self) -> str:
        origin = pd.Timestamp(self.origin)
        if self.clock_only:
            return f"days since {str(origin - pd.Timestamp(_ZERO)).removeprefix('0 days ')}"
        return f"days since {str(origin).removesuffix(' 00:00:00')}"


def holds_compact_dates(cells: Cells) -> bool:
    """Whether a sample of whole numbers reads as 20231101, or as 202311 over several years."""
    if not any(re.fullmatch(r"[0-9]{6,14}(?:\.0)?", str(cell)) for cell in cells[:5].to_pylist()):
        return False
    text = _as_digits(cells).drop_null()
    months = matches(text, COMPACT_MONTH)
    if months.all():
        return len(text) > 2 and len(pc.utf8_slice_codeunits(text, 0, 4).unique()) > 1
    return bool(matches(text, COMPACT_DATE).mean() >= 0.75) or _lacks_centuries(text)


def _lacks_centuries(text: Cells) -> bool:
    """Whether a column reads as 231130, over more values and months than chance would give."""
    text = text.drop_null()
    if not matches(text, SHORT_COMPACT_DATE).all() or matches(text, COMPACT_MONTH).all():
        return False
    return len(text.unique()) > 5 and len(pc.utf8_slice_codeunits(text, 0, 4).unique()) > 1


def read_dates(
    cells: Cells, *, name: str, day_first: bool | None, first_row: int = 1, near: int | None = None
) -> Dates:
    """A year of two digits is put in the century that brings it nearest to the year `near`."""
    if pa.types.is_timestamp(cells.type):
        return Dates(cells.to_numpy(), day_first=day_first)
    if pa.types.is_duration(cells.type):
        return Dates(_ZERO + cells.to_numpy(), clock_only=True)
    typed = present(cells)
    digits = _as_digits(cells)
    if _lacks_centuries(digits):
        raise InputError(
            f"Column {quoted(name)} can be read two ways: as numbers, or as dates such as 231130. "
            "Write dates as 2023-11-30, and numbers with a decimal mark."
        )
    text = _spelt_out(digits)
    dated, timed = matches(text, DATE), matches(text, f"{CLOCK}|{DURATION}")
    clock_only = bool(timed.sum() > dated.sum())
    if clock_only:
        moments = _times(keep(text, timed))
        _refuse_midnight(moments, typed, name, first_row)
    else:
        text = keep(text, dated)
        year_last = matches(text, f"{_PARTS}(?:[T, ].*)?")
        if year_last.any() and day_first is None:
            day_first = _day_comes_first(keep(text, year_last), name, first_row)
        text = _with_centuries(text, name, near)
        if year_last.any():
            order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
            text = pc.if_else(year_last, pc.replace_substring_regex(text, _PARTS, order), text)
        moments = _moments(text.to_pandas())
    unread = np.flatnonzero(np.isnat(moments) & typed.is_valid().to_numpy())
    return Dates(moments, unread, day_first, clock_only)


def _as_digits(cells: Cells) -> Cells:
    """As text, with the whole numbers among floats written in full."""
    if pa.types.is_floating(cells.type):
        values = cells.to_numpy()
        whole = (np.abs(values) < 1e15) & (values == np.round(values))
        digits = pa.array(np.where(whole, values, 0).astype(np.int64)).cast(TEXT)
        return pc.if_else(whole, digits, present(cells))
    return present(cells)


def _spelt_out(text: Cells) -> Cells:
    """20231101 as 2023-11-01."""
    compact = matches(text, f"{COMPACT_MONTH}|{COMPACT_DATE}")
    if not compact.any():
        return text
    digits = pc.utf8_rpad(pc.replace_substring_regex(text, "^(.{6})$", r"\101"), 14, "0")
    parts = "(....)(..)(..)(..)(..)(..)"
    return pc.if_else(
        compact, pc.replace_substring_regex(digits, parts, r"\1-\2-\3 \4:\5:\6"), text
    )


def _times(text: Cells) -> Array:
    """Times of day, and durations such as 36:15:00."""
    hours = pc.struct_field(pc.extract_regex(text, "^(?P<hours>[0-9]+):"), [0])
    days = np.where(matches(text, DURATION), hours.cast(pa.float64()).to_numpy() // 24, 0)
    if days.any():
        hours = pa.array(hours.cast(pa.float64()).to_numpy() - 24 * days, from_pandas=True)
        rest = pc.replace_substring_regex(text, "^[0-9]+", "")
        text = pc.binary_join_element_wise(hours.cast(TEXT), rest, pa.scalar("", TEXT))
    today = pc.replace_substring_regex(text, "^(.+)$", r"1970-01-01 \1")
    return _moments(today.to_pandas()) + days.astype(int) * _DAY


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


def _with_centuries(text: Cells, name: str, near: int | None) -> Cells:
    """Years of two digits get the centuries that keep them closest together."""
    found = pc.struct_field(pc.extract_regex(text, _SHORT_YEAR), ["year"])
    years = np.sort(found.drop_null().unique().cast(pa.int64()).to_numpy())
    if not len(years):
        return text
    if near is None:
        gaps = np.diff(years, append=years[0] + 100)
        if gaps.max() < 50 and gaps.max() <= 2 * np.sort(gaps)[-2]:
            raise InputError(
                f"The dates in column {quoted(name)} do not show their centuries. "
                "Write each year with four digits."
            )
        last = int(years[np.argmax(gaps)])
        last += 2000 if last < 50 else 1900
    else:
        last = near + 50
    full = pa.array([str(last - (last - year) % 100) for year in range(100)], TEXT)
    start, rest = (pc.replace_substring_regex(text, _SHORT_YEAR, part) for part in (r"\1", r"\3"))
    joined = pc.binary_join_element_wise(
        start, full.take(found.cast(pa.int64())), rest, pa.scalar("", TEXT)
    )
    return pc.coalesce(joined, text)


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
    one_day = (moments[known] < _ZERO + _DAY).all()
    if one_day and (steps < 0).any() and (steps[steps < 0] < -0.5).all():
        index = int(known[np.argmax(steps < 0) + 1])
        problem = "seems to be on the next day. Give each time its date."
        raise InputError(at_cell(first_row + index, name, typed[index], problem))
