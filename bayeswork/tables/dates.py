"""Dates and times, and their count in days from the earliest."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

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
_YEAR_LAST = re.compile("([0-9]{1,2})[-/.]([0-9]{1,2})[-/.]([0-9]+)")
_SHORT_YEAR = re.compile("[0-9]{1,2}[^0-9].*[^0-9]([0-9]{2})")
_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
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
    for iso in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            typed[:100].cast(iso)  # A cast that fails does so slowly, so a few cells go first.
            return Dates(typed.cast(iso).to_numpy(), day_first=day_first)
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
        moments = _times(keep(text, timed), durations=True)
        _refuse_midnight(moments, typed, name, first_row)
    else:
        text = keep(text, dated)
        codes, distinct = _coded(pc.replace_substring_regex(text, "(?:T|,? +)[0-9]+:.*", ""))
        days = distinct.fill_null("").to_pylist()
        in_digits = [found for day in days if (found := _YEAR_LAST.fullmatch(day))]
        if in_digits and day_first is None and (day_first := _day_comes_first(in_digits)) is None:
            example = max(in_digits, key=lambda found: int(found[1]) != int(found[2]))
            index = int(np.argmax(codes == days.index(example[0])))
            problem = "can be read two ways. Say which with --day-first or --month-first."
            raise InputError(at_cell(first_row + index, name, text[index], problem))
        last = _last_year(days, name) if near is None else near + 50
        midnights = np.array([_date(day, day_first, last) for day in days], "datetime64[D]")
        clocks = pc.replace_substring_regex(text, "^[^:]*(?:[T ]|$)", "")
        moments = midnights[codes] + (_times(clocks, durations=False) - _ZERO)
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


def _coded(text: Cells) -> tuple[Array, Cells]:
    """Even a long table has few days and few times of day, so each is read only once."""
    coded = text.combine_chunks().dictionary_encode(null_encoding="encode")
    return coded.indices.to_numpy(), pa.chunked_array([coded.dictionary])


def _times(clocks: Cells, *, durations: bool) -> Array:
    """Times of day, with any zone, or `durations` such as 36:15:00. No time at all is midnight."""
    codes, text = _coded(clocks)
    text = pc.replace_substring_regex(text, "^$", "0:00")
    hours = pc.replace_substring_regex(text, ":.*", "").cast(pa.float64()).to_numpy()
    am, pm = (matches(text, f"(?i).*{half}.*") for half in ("am", "pm"))
    known = (hours < np.where(am | pm, 13, 24)) | (durations and matches(text, DURATION))
    hours = hours + 12 * (pm & (hours < 12)) - 12 * (am & (hours == 12))
    # The rest goes to pandas as ISO 8601, since it reads other forms one cell at a time.
    for old, new in {"^[0-9]+": "1970-01-01T00", "(?i) |[ap]m|UTC": "", ",": "."}.items():
        text = pc.replace_substring_regex(text, old, new)
    rest = pd.to_datetime(text.to_pandas(), format="ISO8601", errors="coerce", utc=True)
    shift = np.where(known, hours, np.nan).astype("timedelta64[h]")
    return (rest.to_numpy("datetime64[us]") + shift)[codes]


def _day_comes_first(dates: list[re.Match[str]]) -> bool | None:
    """The order that the dates prove. A short year proves nothing, since it may come first."""
    if any(len(found[3]) == 2 for found in dates):
        return None
    days, months = (sum(int(found[place]) > 12 for found in dates) for place in (1, 2))
    if days or months:
        return days > months
    # Nobody writes the month first with points.
    return True if any(re.match(r"[0-9]+\.", found[0]) for found in dates) else None


def _last_year(days: list[str], name: str) -> int:
    """The end of the century that keeps the years of two digits closest together."""
    years = sorted({int(found[1]) for day in days if (found := _SHORT_YEAR.fullmatch(day))}) or [0]
    gaps = np.diff(years, append=years[0] + 100)
    if gaps.max() < 50 and gaps.max() <= 2 * np.sort(gaps)[-2]:
        raise InputError(
            f"The dates in column {quoted(name)} do not show their centuries. "
            "Write each year with four digits."
        )
    last = years[np.argmax(gaps)]
    return last + (2000 if last < 50 else 1900)


def _date(text: str, day_first: bool | None, last_year: int) -> date | None:
    """None if there is no such day. A month alone stands for its first day."""
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    try:
        if word := re.search("[a-z]+", text.lower()):
            month = 1 + [name.startswith(word[0]) for name in _MONTHS].index(True)
            *_, day, year = 1, *numbers
        elif _YEAR_LAST.fullmatch(text):
            day, month, year = numbers if day_first else (numbers[1], numbers[0], numbers[2])
        else:
            year, month, day, *_ = *numbers, 1
        if _SHORT_YEAR.fullmatch(text):
            year = last_year - (last_year - year) % 100
        return date(year, month, day)
    except ValueError:
        return None


def _refuse_midnight(moments: Array, typed: Cells, name: str, first_row: int) -> None:
    """Times that rise, but for a fall of most of a day, belong to more than one day."""
    known = np.flatnonzero(~np.isnat(moments))
    steps = np.diff(moments[known]) / _DAY
    one_day = (moments[known] < _ZERO + _DAY).all()
    if one_day and (steps < 0).any() and (steps[steps < 0] < -0.5).all():
        index = int(known[np.argmax(steps < 0) + 1])
        problem = "seems to be on the next day. Give each time its date."
        raise InputError(at_cell(first_row + index, name, typed[index], problem))
