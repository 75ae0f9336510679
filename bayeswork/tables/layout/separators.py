"""Which separator the first lines of a file show."""

import re
from collections import Counter

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind
from bayeswork.tables.layout.lines import SPACES, UNSPLIT, Lines, split_fields
from bayeswork.tables.layout.rows import Row, rows_of
from bayeswork.tables.options import ReadOptions, check_size

_TWO_NUMBERS = re.compile(r"[-+0-9.eEdD]*[0-9]\s+[-+.]?[0-9][-+0-9.eEdD\s]*")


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
    """The one that cuts out most values, in even rows; of equals, the rarest in a cell."""
    if options.delimiter:
        return options.delimiter
    text = "\n".join(head.items.to_pylist())
    marks = [mark for mark in "\t;|," if mark in text]
    if options.decimal == "," and '"' not in text:
        marks = [mark for mark in marks if mark != ","]
    splits = {mark: split_head(head, mark) for mark in marks}
    splits = {mark: rows for mark, rows in splits.items() if usual_width(rows) > 1}
    spaced = split_head(head, SPACES)
    if "\t" in splits and _tabs_only_align(splits["\t"], spaced):
        del splits["\t"]
    if "\t" not in splits:
        splits[SPACES] = spaced
    best = max(splits, key=lambda mark: _score(splits[mark]))
    if not any(row.values for row in splits[best]):
        return marks[0] if marks else SPACES
    if best == "," and (lone := _lone_column(splits[best], split_head(head, UNSPLIT))):
        if options.decimal:
            return UNSPLIT
        raise InputError(
            f"Line {lone.line} can be read two ways: {lone} is one number or two. For one, name "
            "the decimal mark with --decimal; for two, give --separator comma."
        )
    return UNSPLIT if best == SPACES and _is_one_column(spaced, split_head(head, UNSPLIT)) else best


def _score(rows: list[Row]) -> int:
    """A date and its time count as two values, and a header that fits doubles the count."""
    count, width = 0, usual_width(rows)
    for row in rows:
        for position in row.values if len(row.cells) == width else ():
            cell = row.cells[position]
            spoilt = row.kinds[position] is Kind.SPOILT
            count += -bool(_TWO_NUMBERS.fullmatch(cell)) if spoilt else len(cell.split())
    return count * (1 + has_names(rows))


def _tabs_only_align(tabbed: list[Row], spaced: list[Row]) -> bool:
    """Whether tabs are mixed with spaces, or repeated, just to line the columns up."""
    data = [row for row in tabbed if row.values]
    headed = any(len(row.words) > 1 and not row.values for row in tabbed)
    if not data or (headed and not has_names(spaced)):
        return False
    joined = sum(
        any(
            row.kinds[i] is Kind.SPOILT and _TWO_NUMBERS.fullmatch(row.cells[i]) for i in row.values
        )
        for row in data
    )
    ragged = len({len(row.cells) for row in tabbed if len(row.cells) > 1}) > 1
    even = len({len(row.cells) for row in spaced if row.line >= data[0].line}) == 1
    return 2 * joined > len(data) or (ragged and even)


def _lone_column(rows: list[Row], whole: list[Row]) -> Row | None:
    """A line such as 1,5, if one name stands over nothing but such lines."""
    data = {row.line for row in rows if row.values}
    above = [row for row in rows if row.line < min(data)]
    lines = [row for row in whole if row.line in data]
    if above and len(above[-1].cells) == 1 and all(row.kinds == [Kind.NUMBER] for row in lines):
        return next((row for row in lines if "," in row.cells[0]), None)
    return None


def _is_one_column(spaced: list[Row], whole: list[Row]) -> bool:
    """Whether any spaces are inside the cells, as in `31 Jan 2024` or `12 kg`."""
    dates = sum(row.kinds == [Kind.DATE] for row in whole)
    with_units = len(spaced[0].cells) == 1 and all(row.values <= {0} for row in spaced)
    return (
        usual_width(spaced) == 1 or 2 * dates > len(whole) or (with_units and not has_names(spaced))
    )
