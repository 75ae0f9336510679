"""Text, a piece at a time, as tables. Whole files and streams are both read this way."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import TEXT, Cells, Kind, find_decimal_mark
from bayeswork.tables.layout.comments import HashLines
from bayeswork.tables.layout.extent import (
    FOOTER_LINES,
    HEAD_LINES,
    TableLayout,
    find_layout,
    skipped,
)
from bayeswork.tables.layout.lines import Lines, OpenQuoteError, split_fields, split_lines, trimmed
from bayeswork.tables.layout.preambles import likely_skips
from bayeswork.tables.layout.rows import rows_of
from bayeswork.tables.options import MAX_ROWS, ReadOptions, check_size
from bayeswork.tables.table import Table, index_columns, name_columns
from bayeswork.wording import counted

_PREAMBLE_LINES = 10_000


def gathered(pieces: Iterable[str]) -> Iterator[str]:
    """All the text, in large pieces. Its size is checked first, so that a refusal is quick."""
    held, lines, characters = deque[str](), 0, 0
    for piece in pieces:
        held.append(piece)
        lines, characters = lines + piece.count("\n"), characters + len(piece)
        check_size(rows=lines if lines > MAX_ROWS + _PREAMBLE_LINES else 0, characters=characters)
    while held:
        group, size = [], 0
        while held and size < 2**20:
            group.append(held.popleft())
            size += len(group[-1])
        yield "".join(group)


def whole_table(pieces: Iterator[str], source: str, options: ReadOptions) -> Table:
    start = next(pieces)
    try:
        table = _joined(list(table_blocks(chain([start], pieces), source, options)))
    except InputError as error:
        raise InputError(f"{error}{_skip_advice(start, options, str(error))}") from None
    if all(table.kind(name) is not Kind.NUMBER for name in table.names) and (
        advice := _skip_advice(start, options)
    ):
        raise InputError(f"No column holds numbers.{advice}")
    return table


def _skip_advice(start: str, options: ReadOptions, said: str = "") -> str:
    """Advice for a file with a long preamble, if following it gives a table of numbers."""
    for skip in likely_skips(start) if options.skip is None else ():
        with suppress(InputError):
            table = _joined(list(table_blocks([start], "", replace(options, skip=skip))))
            if table.numeric_names():
                advice = f" If the table starts at line {skip + 1}, give --skip {skip}."
                return "" if f"--skip {skip}" in said else advice
    return ""


def _joined(blocks: list[Table]) -> Table:
    cells = {
        name: pa.chunked_array(
            [part for block in blocks for part in block.cells[name].chunks], TEXT
        )
        for name in blocks[0].names
    }
    notes = tuple(note for block in blocks for note in block.notes)
    return replace(blocks[-1], cells=cells, notes=notes, first_row=1)


def table_blocks(pieces: Iterable[str], source: str, options: ReadOptions) -> Iterator[Table]:
    """A table for each piece of whole lines. The last one has the note of any footer."""
    pieces = iter(pieces)
    layout, start = _begin(pieces, options)
    names, index_names = name_columns(layout.typed), index_columns(layout.typed)
    # Those who part fields with semicolons often part thousands with points.
    usual_mark = None if layout.shape.separator == ";" else "."
    mark, notes, first_row = options.decimal, layout.notes, 1
    for records, footer in _records(chain([start], pieces), layout):
        columns = _columns(records, layout)
        mark = mark or find_decimal_mark(columns)
        yield Table(
            dict(zip(names, columns, strict=True)),
            source,
            options,
            has_header=any(layout.typed),
            index_names=index_names,
            decimal_mark=mark or usual_mark,
            units=layout.units,
            notes=notes + footer,
            first_row=first_row,
        )
        notes, first_row = (), first_row + len(columns[0])


def _begin(pieces: Iterator[str], options: ReadOptions) -> tuple[TableLayout, str]:
    """The layout, and the text so far from its first data line. A slow pipe gives few lines."""
    text, first, layout = "", 1, None
    for piece in pieces:
        text += piece
        if (skip := min((options.skip or 0) + 1 - first, text.count("\n"))) > 0:
            text, first = text.split("\n", skip)[-1], first + skip
        with suppress(InputError):
            layout = find_layout(text, first, options)
            if len(layout.sample) >= 3:
                break
        layout = None
        if len(split_lines(text, first)[0]) > HEAD_LINES or len(text) > 2**24:
            break
    layout = layout or find_layout(text, first, options)
    return layout, text.split("\n", layout.first_line - first)[-1]


def _records(pieces: Iterator[str], layout: TableLayout) -> Iterator[tuple[Lines, tuple[str, ...]]]:
    """What may be a footer, or the start of a quoted field, waits for the next piece."""
    hash_lines = HashLines(layout)

    def split(text: str) -> Lines:
        lines, comments = split_lines(text, line)
        lines = lines.joined(hash_lines.data_among(comments))
        return split_fields(lines, layout.shape.separator, join_times=layout.join_times)

    held, line = "", layout.first_line
    for piece in pieces:
        held += piece
        try:
            records = split(held)
        except OpenQuoteError:
            continue
        end = len(records) - len(layout.shape.footer(rows_of(records[-FOOTER_LINES:])))
        done = held.count("\n") if end == len(records) else int(records.numbers[end]) - line
        held, line = "" if end == len(records) else held.split("\n", done)[-1], line + done
        yield records[:end], ()
    rest = split(held)
    if notes := hash_lines.notes() + skipped(rows_of(rest), "below the table"):
        yield rest[:0], notes


def _columns(records: Lines, layout: TableLayout) -> list[Cells]:
    fields = trimmed(records.items.flatten())
    counts = pc.list_value_length(records.items).to_numpy()
    starts = np.cumsum(counts) - counts
    filled = np.concatenate([[0], np.cumsum(pc.binary_length(fields).to_numpy() > 0)])

    def filled_between(first: int, stop: int) -> Array:
        return (
            filled[starts + np.minimum(stop, counts)] - filled[starts + np.minimum(first, counts)]
        )

    in_all = filled[starts + counts] - filled[starts]
    inside = filled_between(0 if layout.row_names else layout.fields.start, layout.fields.stop)
    # Bare separators are an empty row, but "" alone is the blank cell of a single column.
    wanted = (in_all > 0) | ((counts == 1) & (layout.shape.width == 1))
    wrong = wanted & ((in_all > inside) | (counts < layout.fewest_fields))
    if wrong.any():
        raise _wrong_length(records[int(np.argmax(wrong)) :][:1], layout)
    starts, counts = starts[wanted], counts[wanted]
    return [
        pa.chunked_array([fields.take(pa.array(starts + i, mask=counts <= i))])
        for i in layout.fields
    ]


def _wrong_length(record: Lines, layout: TableLayout) -> InputError:
    (row,) = rows_of(record)
    if len(row.cells) < layout.fewest_fields:
        advice = "Write NA for a missing value, and start a comment with #."
    else:
        advice = "Quote any field that holds the separator, or name the right one with --separator."
    return InputError(
        f"Line {row.line}, {row}, has {counted(len(row.cells), 'field')}, but the table has "
        f"{layout.fields.stop}. {advice}"
    )
