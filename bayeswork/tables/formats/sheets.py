"""The table on a sheet of a workbook. Numbers and dates keep the types of their cells."""

import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from bayeswork.errors import InputError
from bayeswork.tables.cells import ERRORS, TEXT, Cells, Kind, find_decimal_mark, kind_of
from bayeswork.tables.formats.files import named_part, opened, reading_by_library, suffix_of
from bayeswork.tables.formats.workbooks import READERS, CellValue, Percentage, SheetCells, Worksheet
from bayeswork.tables.layout.extent import FOOTER_LINES, HEAD_LINES, lay_out, skipped
from bayeswork.tables.layout.lines import RULE
from bayeswork.tables.layout.rows import Row, named_lines, one_line
from bayeswork.tables.options import MAX_COLUMNS, ReadOptions, check_size
from bayeswork.tables.table import Table, index_columns, name_columns
from bayeswork.tables.units import is_percent, unit_in_name
from bayeswork.wording import itemised


def sheet_table(path: Path, source: str, options: ReadOptions) -> Table:
    with reading_by_library(path), opened(path) as stream:
        content = stream.read()
        sheets = list(READERS[suffix_of(path)](io.BytesIO(content))) if content else []
        grid = _choose(sheets, options.sheet)
    top = (options.skip or 0) + 1
    rows = {line: cells for line, cells in sorted(grid.rows.items()) if line >= top}
    width = _width(rows)
    remarks = {line: text for line, cells in rows.items() if (text := _remark(cells, width))}
    lines = [line for line in rows if line not in remarks]
    if not lines:
        raise InputError("The table is empty.")

    def as_rows(some: list[int]) -> list[Row]:
        return [Row(n, [_text(rows[n].get(i + 1, "")) for i in range(width)]) for n in some]

    head = as_rows(lines[:HEAD_LINES])
    comments = {line: text for line, text in remarks.items() if text.startswith("#")}
    texts = {row.line: "\t".join(row.cells) for row in head}
    layout = lay_out(head, texts, comments, "\t", options, top=top)
    data = lines[bisect_left(lines, layout.first_line) :]
    footer = layout.shape.footer(as_rows(data[-FOOTER_LINES:]))
    data = data[: len(data) - len(footer)]

    typed = dict(zip(layout.fields, layout.typed, strict=True))
    for span, column in grid.merged:
        if (value := rows.get(span.start, {}).get(column)) is None:
            continue
        if span.start >= layout.first_line:
            for line in data[bisect_left(data, span.start) : bisect_left(data, span.stop)]:
                rows[line][column] = value
        elif layout.first_line - 1 in span and not typed.get(column - 1):
            typed[column - 1] = one_line(_text(value))
    filled = {column - 1 for line in data for column in rows[line]} | typed.keys()
    fields = range(min(filled), max(filled) + 1)
    check_size(cells=len(data) * len(fields))

    columns = [[rows[line].get(i + 1) for line in data] for i in fields]
    words = ([value for value in column[:1000] if isinstance(value, str)] for column in columns)
    mark = options.decimal or find_decimal_mark(pa.chunked_array([w], TEXT) for w in words) or "."
    names = [typed.get(i, "") for i in fields]
    cells, fractions = {}, set()
    for name, values in zip(name_columns(names), columns, strict=True):
        unit = layout.units.get(name) or unit_in_name(name)
        if "%" in unit or is_percent(unit):
            values = [_as_shown(value) for value in values]
        elif not unit and _mostly_percentages(values):
            fractions.add(name)
        cells[name] = _cells(values, mark)
    return Table(
        cells,
        source,
        options,
        has_header=any(names),
        index_names=index_columns(names),
        decimal_mark=mark,
        units=layout.units,
        fractions=frozenset(fractions),
        notes=layout.notes + _hidden_notes(data, grid.hidden) + skipped(footer, "below the table"),
    )


def _choose(sheets: list[Worksheet], wanted: str | int | None) -> SheetCells:
    if wanted is not None:
        return sheets[named_part([sheet.name for sheet in sheets], wanted)].read()
    grids = {sheet.name: sheet.read() for sheet in sheets if sheet.visible}
    tables = [name for name, grid in grids.items() if _holds_numbers(grid.rows.values())]
    if len(tables) > 1:
        raise InputError(f"Several sheets hold numbers: {itemised(tables)}. Name one with --sheet.")
    return grids[tables[0]] if tables else next(iter(grids.values()), SheetCells())


def _holds_numbers(rows: Iterable[dict[int, CellValue]]) -> bool:
    kinds = ({kind_of(_text(value)) for value in row.values()} for row in islice(rows, HEAD_LINES))
    return sum(Kind.NUMBER in found for found in kinds) > 1


def _width(rows: dict[int, dict[int, CellValue]]) -> int:
    width, line = max(((max(cells), line) for line, cells in rows.items()), default=(0, 0))
    if width > MAX_COLUMNS:
        raise InputError(
            f"Line {line} of the sheet has a cell in column {width:,}, which is past the limit of "
            f"{MAX_COLUMNS:,} columns. If it is a stray cell, delete it."
        )
    return width


def _remark(cells: dict[int, CellValue], width: int) -> str:
    """The text of a row that is a rule, or a comment in a cell of its own."""
    values = list(cells.values())
    if not all(isinstance(value, str) for value in values):
        return ""
    text = " ".join(map(str, values))
    comment = len(values) == 1 and 1 in cells and text[0] == "#" and text not in ERRORS
    # Beside empty cells, #3 is the label of a row.
    comment = comment and not (width > 1 and re.fullmatch(r"#\S+", text))
    return text if comment or re.search(RULE, text) else ""


def _hidden_notes(data: list[int], hidden: set[int]) -> tuple[str, ...]:
    if not (lines := sorted(hidden.intersection(data))):
        return ()
    return (
        f"Hidden rows of the sheet count like the others: {named_lines(lines)}. "
        "To leave them out, copy the visible rows to a new sheet.",
    )


def _as_shown(value: CellValue | None) -> CellValue | None:
    # In binary, 100 times 0.07 is not 7.
    return float(100 * Decimal(repr(value))) if isinstance(value, Percentage) else value


def _mostly_percentages(values: list[CellValue | None]) -> bool:
    kinds = Counter(map(type, values))
    return kinds[Percentage] > kinds[int] + kinds[float]


def _cells(values: list[CellValue | None], mark: str) -> Cells:
    """In their own type, or as text in a column of mixed types."""
    values = [None if value in ERRORS else _elapsed(value) for value in values]
    kinds = {type(value) for value in values if value is not None}
    if kinds <= {int, float, Percentage}:
        numbers = np.array(values, float)
        whole = (numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)
        return pa.chunked_array([numbers.astype(int) if whole.all() else numbers])
    if len(kinds) == 1 and kinds != {str}:
        return pa.chunked_array([values])
    return pa.chunked_array([["" if v is None else _text(v, mark) for v in values]], TEXT)


def _elapsed(value: CellValue | None) -> CellValue | None:
    """A time of day as a duration, since a column of times may pass 24 hours."""
    if isinstance(value, time):
        return datetime.combine(datetime.min, value) - datetime.min
    return value


def _text(value: CellValue, mark: str = ".") -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", mark)
    if isinstance(value, timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(value)
