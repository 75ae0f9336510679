"""Text, a piece at a time, as tables. Whole files and streams are both read this way."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import TEXT, Cells, find_decimal_mark
from bayeswork.tables.layout import HEAD_LINES, Layout, find_layout, is_summary, named_lines
from bayeswork.tables.options import MAX_ROWS, ReadOptions, check_size
from bayeswork.tables.records import Lines, OpenQuoteError, split_fields, split_lines
from bayeswork.tables.separators import rows_of
from bayeswork.tables.table import Table, index_columns, name_columns
from bayeswork.wording import counted

_FOOTER_LINES = 50
_PREAMBLE_LINES = 10_000


def whole_table(pieces: Iterable[str], source: str, options: ReadOptions) -> Table:
    """The size is checked before any cell is read, so that a refusal is quick."""
    held, lines, characters = [], 0, 0
    for piece in pieces:
        held.append(piece)
        lines, characters = lines + piece.count("\n"), characters + len(piece)
        check_size(rows=lines if lines > MAX_ROWS + _PREAMBLE_LINES else 0, characters=characters)
    blocks = list(table_blocks(_regrouped(held), source, options))
    cells = {
        name: pa.chunked_array(
            [part for block in blocks for part in block.cells[name].chunks], TEXT
        )
        for name in blocks[0].names
    }
    notes = tuple(note for block in blocks for note in block.notes)
    return replace(blocks[-1], cells=cells, notes=notes, first_row=1)


def _regrouped(pieces: list[str]) -> Iterator[str]:
    """In large pieces, so that the result does not depend on how a pipe delivered them."""
    pieces.reverse()
    while pieces:
        group, size = [], 0
        while pieces and size < 2**20:
            group.append(pieces.pop())
            size += len(group[-1])
        yield "".join(group)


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
            notes=notes + footer,
            first_row=first_row,
        )
        notes, first_row = (), first_row + len(columns[0])


def _begin(pieces: Iterator[str], options: ReadOptions) -> tuple[Layout, str]:
    """The layout, and the text so far from its first data line. A slow pipe gives few lines."""
    text, first, layout = "", 1, None
    for piece in pieces:
        text += piece
        if (skip := min((options.skip or 0) + 1 - first, text.count("\n"))) > 0:
            text, first = text.split("\n", skip)[-1], first + skip
        with suppress(InputError):
            layout = find_layout(text, first, options)
            if layout.rows_seen >= 3:
                break
        layout = None
        if len(split_lines(text, first)[0]) > HEAD_LINES or len(text) > 2**24:
            break
    layout = layout or find_layout(text, first, options)
    return layout, text.split("\n", layout.first_line - first)[-1]


def _records(pieces: Iterator[str], layout: Layout) -> Iterator[tuple[Lines, tuple[str, ...]]]:
    """What may be a footer, or the start of a quoted field, waits for the next piece."""

    def split(text: str) -> Lines:
        lines = split_lines(text, line)[0]
        return split_fields(lines, layout.shape.separator, join_times=layout.join_times)

    held, line = "", layout.first_line
    for piece in pieces:
        held += piece
        try:
            records = split(held)
        except OpenQuoteError:
            continue
        end = _footer_start(records, layout)
        done = held.count("\n") if end == len(records) else int(records.numbers[end]) - line
        held, line = "" if end == len(records) else held.split("\n", done)[-1], line + done
        yield records[:end], ()
    rest = split(held)
    if footer := [row for row in rows_of(rest) if any(row.cells)]:
        yield rest[:0], (f"Skipped {named_lines(footer)} below the table.",)


def _footer_start(records: Lines, layout: Layout) -> int:
    start = len(records)
    last = rows_of(records[-_FOOTER_LINES:])
    for index in reversed(range(len(last))):
        row = last[index]
        if not any(row.cells):
            continue
        # A label that earlier rows have too is a group's name, though it be "total".
        label = is_summary(row) and any(row.cells[0] == other.cells[0] for other in last[:index])
        if label or not layout.shape.is_footer(row):
            break
        start = len(records) - len(last) + index
    return start


def _columns(records: Lines, layout: Layout) -> list[Cells]:
    fields = pc.utf8_trim_whitespace(records.items.flatten())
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


def _wrong_length(record: Lines, layout: Layout) -> InputError:
    (row,) = rows_of(record)
    if len(row.cells) < layout.fewest_fields:
        advice = "Write NA for a missing value, and start a comment with #."
    else:
        advice = "Quote any field that holds the separator, or name the right one with --separator."
    return InputError(
        f"Line {row.line}, {row}, has {counted(len(row.cells), 'field')}, but the table has "
        f"{layout.fields.stop}. {advice}"
    )
