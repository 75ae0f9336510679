"""Where the data starts and ends in a file, and what its columns are called."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow.compute as pc

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind
from bayeswork.tables.layout.headers import Body, Header, commented_header, find_header
from bayeswork.tables.layout.lines import SPACES, UNSPLIT, split_lines
from bayeswork.tables.layout.rows import Row, named_lines, one_line
from bayeswork.tables.layout.separators import find_separator, has_names, split_head, usual_width
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import name_columns
from bayeswork.tables.units import units_in_row

HEAD_LINES, HEAD_BYTES, FOOTER_LINES = 300, 100_000, 50

_NUMBERS_ONLY = re.compile(r"[-+.]*[0-9][-+0-9.eE,;|\s]*")
_SUMMARY = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum|mean|average|median|st\.? ?dev|std):?")


@dataclass(frozen=True)
class Shape:
    """The usual number of fields in a data row, and the positions of those that hold values."""

    separator: str
    width: int
    numeric: frozenset[int]

    def is_prose(self, row: Row) -> bool:
        """Whether a row is words, as a title, a header or a footer is."""
        odd = len(row.cells) != self.width
        if row.values & self.numeric:
            return 0 in row.words & self.numeric and (odd or row.cells[0].endswith(":"))
        return bool(row.words & self.numeric or (odd and row.words))

    def is_footer(self, row: Row) -> bool:
        """For the last rows. One that could be data with a bad cell is data, to be refused."""
        if is_summary(row) and self.width > 1:
            return True
        if not self.is_prose(row) or _NUMBERS_ONLY.fullmatch(" ".join(row.cells)):
            return False
        if self.separator == UNSPLIT:
            return " " in row.cells[0]
        if len(row.cells) != self.width or not all(row.cells[i] for i in self.numeric):
            return True
        sentence = len(self.numeric) > 1 and len(set(row.cells)) == self.width
        return row.cells[0].endswith(":") or (self.separator == SPACES and sentence)

    def footer(self, last: list[Row]) -> list[Row]:
        """Those of a table's last rows that are not data."""
        start = len(last)
        for index, row in reversed(list(enumerate(last))):
            if not any(row.cells):
                continue
            # A label that earlier rows have too is a group's name, though it be "total".
            label = is_summary(row) and any(
                row.cells[0] == other.cells[0] for other in last[:index]
            )
            if label or not self.is_footer(row):
                break
            start = index
        return last[start:]


def skipped(rows: list[Row], where: str) -> tuple[str, ...]:
    """The note on these rows, unless they are empty."""
    lines = [row.line for row in rows if any(row.cells)]
    return (f"Skipped {named_lines(lines)} {where}.",) if lines else ()


def is_summary(row: Row) -> bool:
    return bool(_SUMMARY.fullmatch(next(filter(None, row.cells), "")))


@dataclass(frozen=True)
class TableLayout:
    """`fields` are the positions that are kept, and `typed` their names, "" where none."""

    shape: Shape
    first_line: int
    fields: range
    typed: list[str]
    # A shorter row is refused, since there is no telling which of its values is absent.
    fewest_fields: int = 1
    row_names: bool = False
    join_times: bool = False
    units: dict[str, str] = field(default_factory=dict)
    # The first data rows.
    sample: list[Row] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def find_layout(text: str, first_line: int, options: ReadOptions) -> TableLayout:
    """From the start of a file, whose first line has the number `first_line`."""
    lines, comments = split_lines(text, first_line)
    if not len(lines[:HEAD_LINES].matching("[0-9]")):
        # Every row may have a label that starts with #.
        lines = lines.joined(
            comments.matching(r"^\s*#[^\s#]+(?:[\s,;|]+[-+]?[0-9.,]+)+|^#.*[,;\t][0-9]")
        )
        comments = comments.without(np.isin(comments.numbers, lines.numbers))
    head = lines[:HEAD_LINES]
    sizes = np.cumsum(pc.binary_length(head.items).to_numpy())
    head = head[: max(10, int(np.searchsorted(sizes, HEAD_BYTES)))]
    separator = find_separator(head, options)
    rows = split_head(head, separator)
    if not rows:
        raise InputError("The table is empty.")
    if join_times := separator == SPACES and _has_split_times(rows):
        rows = split_head(head, separator, join_times=True)
    above = comments.without(comments.numbers > rows[-1].line)
    layout = lay_out(rows, head.by_number(), above.by_number(), separator, options, top=first_line)
    return replace(layout, join_times=join_times)


def _has_split_times(rows: list[Row]) -> bool:
    """Whether dates are followed by times of day that the header gives no name of their own."""
    split = any(
        row.kinds[i : i + 2] == [Kind.DATE, Kind.DATE] and ":" in row.cells[i + 1]
        for row in rows[-5:]
        for i in row.values
    )
    return split and not has_names(rows)


def lay_out(
    rows: list[Row],
    lines: dict[int, str],
    comments: dict[int, str],
    separator: str,
    options: ReadOptions,
    *,
    top: int,
) -> TableLayout:
    """From the first rows, and their text and that of the comments by line, from line `top`."""
    shape = _find_shape(rows, separator)
    if not shape.numeric:
        named = options.header is not False
        typed = [one_line(cell) if named else "" for cell in rows[0].cells]
        first_line = _line_after(rows[0], rows, lines) if named else rows[0].line
        return TableLayout(replace(shape, width=len(typed)), first_line, range(len(typed)), typed)

    start = 0 if options.header is False else _first_data_row(rows, shape)
    body = _body(rows[start:], shape, lines)
    found = None
    if options.header is not False:
        above = dict([item for item in comments.items() if item[0] < rows[start].line][-50:])
        found = (
            find_header(rows[:start], body)
            or commented_header(above, body)
            or _header_with_values(rows[start], body, forced=bool(options.header))
        )
    header = found or Header([], [])
    used = header.rows
    titles = [row for row in rows[:start] if not used or row.line < used[0].line]
    _refuse_lost_rows(titles)
    below = [row for row in rows[start:] if row not in used]
    if used and below and set(below[0].cells) - {""} == {"-"}:
        used = [*used, below[0]]
    # R's row names are left out, and so are columns at the edges with neither a name nor a value.
    names = {position: name for position, name in enumerate(header.names) if name}
    filled = [*body.span, *names]
    fields = range(1 if header.row_names else min(filled), max(filled) + 1)
    check_size(columns=len(fields))
    typed = [one_line(names.get(position, "")) for position in fields]
    units = (units_in_row(header.units) or [])[fields.start :]
    return TableLayout(
        shape,
        first_line=_line_after((used or titles)[-1], rows, lines) if used or titles else top,
        fields=fields,
        typed=typed,
        units=dict(zip(name_columns(typed), units, strict=False)),
        fewest_fields=1 + max(max(row.values & set(fields), default=0) for row in body.rows),
        row_names=header.row_names,
        sample=below,
        notes=skipped(titles, "above the table")
        + skipped(used[1:2], "as a row of units")
        + header.notes,
    )


def _refuse_lost_rows(titles: list[Row]) -> None:
    numbers = [row for row in titles if len(row.values) > 1 and not row.words]
    if len(numbers) > 1:
        raise InputError(
            f"Line {numbers[0].line} holds numbers, but another table starts after line "
            f"{titles[-1].line}. Keep one table in a file, or give --skip {titles[-1].line}."
        )


def _line_after(row: Row, rows: list[Row], lines: dict[int, str]) -> int:
    """A row with line breaks in its cells takes up several lines of text, but one of a sheet."""
    following = next((other.line for other in rows if other.line > row.line), np.inf)
    return 1 + max(line for line in lines if line < following)


def _find_shape(rows: list[Row], separator: str) -> Shape:
    width = usual_width(rows)
    usual = [row for row in rows if len(row.cells) == width and row.values]
    numeric = frozenset(
        i
        for i in range(width)
        if sum(i in row.values for row in usual) >= max(1, sum(i in row.words for row in usual))
    )
    return Shape(separator, width, numeric)


def _first_data_row(rows: list[Row], shape: Shape) -> int:
    """Up from the first row that is surely data, as far as the words above it."""
    counts = [
        len(row.values & shape.numeric)
        * (len(row.cells) == shape.width and not row.words & shape.numeric)
        for row in rows
    ]
    typical = np.median([count for count in counts if count] or [0])
    start = next(
        index
        for index, row in enumerate(rows)
        if 2 * counts[index] > typical or (not typical and row.values & shape.numeric)
    )
    while start and not shape.is_prose(rows[start - 1]):
        start -= 1
    return start


def _body(rows: list[Row], shape: Shape, lines: dict[int, str]) -> Body:
    data = [row for row in rows if row.values and not shape.is_footer(row)] or rows
    usual = [row for row in data if len(row.cells) == shape.width] or data
    filled = {i for row in usual for i, cell in enumerate(row.cells) if cell} | shape.numeric
    span = range(min(filled), max(filled) + 1)
    return Body(data, shape.numeric, shape.separator, span, lines)


def _header_with_values(row: Row, body: Body, *, forced: bool) -> Header | None:
    """A top row such as `time,450,550` could be names or data, so the user has to say."""
    counting = [str(i) for i in range(len(row.cells))]
    # What pandas writes for columns that have no names, with its index and without.
    if forced or (row.cells == ["", *counting[:-1]] and len(row.cells) > 1):
        return Header(row.cells, [row])
    others = body.rows[1:]
    fractional = others and not any(cell.isdecimal() for data in others for cell in data.cells)
    if row.words & body.numeric or (row.cells == counting and len(counting) > 1 and fractional):
        raise InputError(
            f"Line {row.line}, {row}, can be read two ways: as the names of the columns, or as "
            "data. Say which with --header or --no-header."
        )
    return None
