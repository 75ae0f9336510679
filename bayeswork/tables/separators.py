"""Which separator the first lines of a file show."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.records import SPACES, UNSPLIT, Lines, split_fields
from bayeswork.tables.wording import quoted

VALUES = (Kind.NUMBER, Kind.DATE, Kind.SPOILT)
_TWO_NUMBERS = re.compile(r"[-+0-9.eEdD]*[0-9]\s+[-+.]?[0-9][-+0-9.eEdD\s]*")


@dataclass(frozen=True)
class Row:
    """One of the few rows that are looked at one by one."""

    line: int
    cells: list[str]

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells]

    @cached_property
    def values(self) -> set[int]:
        """The positions of the cells that are meant as numbers or dates."""
        return {position for position, kind in enumerate(self.kinds) if kind in VALUES}

    @cached_property
    def words(self) -> set[int]:
        return {position for position, kind in enumerate(self.kinds) if kind is Kind.TEXT}

    def __str__(self) -> str:
        return quoted(" ".join(filter(None, self.cells)))


def rows_of(records: Lines) -> list[Row]:
    return [
        Row(int(line), [cell.strip() for cell in cells])
        for line, cells in zip(records.numbers, records.items.to_pylist(), strict=True)
    ]


def split_head(head: Lines, separator: str, *, join_times: bool = False) -> list[Row]:
    rows = rows_of(split_fields(head, separator, join_times=join_times, strict=False))
    rows = [row for row in rows if any(row.cells) or len(row.cells) == 1]
    check_size(columns=min((len(row.cells) for row in rows[-3:]), default=0))
    return rows


def usual_width(rows: list[Row]) -> int:
    """The number of fields in the rows that hold most of the values."""
    weights: Counter[int] = Counter()
    for row in rows:
        weights[len(row.cells)] += len(row.values)
    return max(weights, key=weights.__getitem__, default=0)


def has_names(rows: list[Row]) -> bool:
    """Whether some row has a word for each of the usual fields."""
    width = usual_width(rows)
    return any(len(row.words) == width for row in rows)


def find_separator(head: Lines, options: ReadOptions) -> str:
    if options.delimiter:
        return options.delimiter
    text = "\n".join(head.items.to_pylist())
    for separator in "\t;|,":
        if separator not in text or (separator == options.decimal == "," and '"' not in text):
            continue
        rows = split_head(head, separator)
        if not _separates(rows):
            continue
        if separator == "," and (lone := _lone_column(head, rows)):
            if options.decimal:
                return UNSPLIT
            raise InputError(
                f"Line {lone.line} can be read two ways: {quoted(','.join(lone.cells))} is one "
                "number or two. For one, name the decimal mark with --decimal; for two, give "
                "--separator comma."
            )
        if separator in ";|" or not _spaces_do_better(rows, split_head(head, SPACES), separator):
            return separator
    spaced = split_head(head, SPACES)
    if not any(row.values for row in spaced):
        return next((separator for separator in "\t;," if separator in text), SPACES)
    whole = split_head(head, UNSPLIT)
    dates = sum(row.kinds == [Kind.DATE] for row in whole)
    return UNSPLIT if usual_width(spaced) == 1 or 2 * dates > len(whole) else SPACES


def _separates(rows: list[Row]) -> bool:
    """Whether it cuts values out of more lines than it leaves whole."""
    cut = sum(len(row.cells) > 1 and bool(row.values) for row in rows)
    whole = sum(len(row.cells) == 1 and row.cells[0][:1] in "+-.0123456789" for row in rows)
    spoilt = sum(len(row.cells) > 1 and not row.values for row in rows[-5:])
    # Text all through the last rows is what a wrong separator makes of data.
    return cut > whole / 2 and (spoilt < 5 or cut > len(rows) / 3) and cut >= len(rows) / 20


def _lone_column(head: Lines, rows: list[Row]) -> Row | None:
    """A row such as 1,5, if one name stands over nothing but such rows."""
    data = [row for row in rows if row.values]
    above = [row for row in rows if row.line < data[0].line]
    if not above or len(above[-1].cells) > 1:
        return None
    lines = dict(zip(head.numbers, head.items.to_pylist(), strict=True))
    if all(kind_of(lines[row.line].strip()) is Kind.NUMBER for row in data):
        return next(row for row in data if len(row.cells) > 1)
    return None


def _spaces_do_better(rows: list[Row], spaced: list[Row], separator: str) -> bool:
    """For decimal commas between spaces, and for tabs that only line the columns up."""
    data = [row for row in rows if row.values]
    if separator == "\t" and len({len(row.cells) for row in rows if len(row.cells) > 1}) > 1:
        widths = {len(row.cells) for row in spaced if row.line >= data[0].line}
        if len(widths) == 1 and widths != {len(data[0].cells) + 1}:
            return True
    if has_names(rows) and not has_names(spaced):
        return False
    joined = sum(any(_TWO_NUMBERS.fullmatch(cell) for cell in row.cells) for row in data)
    # Between tabs, 1 234 is one number.
    return 2 * joined > len(data) and (
        separator == "," or any(Kind.SPOILT in row.kinds for row in data)
    )
