"""The ways in: a path, standard input, a bundled table, a DataFrame or a mapping of arrays."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from bayeswork.arrays import Array
from bayeswork.errors import InputError, check_choice
from bayeswork.paths import shown_path
from bayeswork.tables.checks import select
from bayeswork.tables.formats import astronomy, files, parquet
from bayeswork.tables.formats.frames import table_of
from bayeswork.tables.formats.text import gathered, table_blocks, whole_table
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.roles import choose_columns
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table

type Source = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any] | Array | Table

EXAMPLES = {
    "hogg": "hogg2010",
    "mcycle": "mcycle",
    "stars": "starsCYG",
    "galaxies": "galaxies",
    "geyser": "geyser",
    "ratdiet": "ratdiet",
    **{name: name for name in ("trees", "warpbreaks", "sleepstudy", "bcg", "oats", "lung")},
    **{name: name for name in ("msigma", "cal", "dose", "meta", "batches")},  # These are simulated.
}
# The options that apply to the text in any table's cells.
_OF_CELLS = ("decimal", "day_first")
_NO_ROWS = "The table has no rows of data."


def example(name: str) -> pd.DataFrame:
    """A bundled table, such as hogg, geyser, sleepstudy or dose."""
    return read_table(f"example:{name}").frame


def read_table(
    source: Source,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    day_first: bool | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Table:
    """Read a path, "-", "example:NAME", a DataFrame, an astropy Table or a mapping of arrays.

    Every analysis takes the result as its table. The options are for files that can be read in
    more than one way; the refusal of such a file names the option that it needs.

    separator: "comma", "semicolon", "tab", "space" (any run of them), or a punctuation mark.
    decimal: "." or ",". It settles whether 1,234 is more or less than two.
    header: whether the first row holds the names of the columns.
    skip: the number of lines to pass over at the top.
    day_first: whether 01/02/2024 is the first of February.
    sheet: a workbook's sheet, or one of a file's tables, by name or by position from 1.
    encoding: that of a text file which is not UTF-8, UTF-16 or cp1252.
    """
    options = ReadOptions(separator, decimal, header, skip, day_first, sheet, encoding)
    (table,) = _tables(source, options, whole=True)
    check_size(rows=len(table))
    if not len(table):
        raise InputError(_NO_ROWS)
    return table


def stream_blocks(
    source: Source, columns: Sequence[Column] | None = None, **options: Any
) -> Iterator[Selection]:
    """Checked blocks of `columns`, in the roles "1", "2", ..., in constant memory.

    `options` are those of `read_table`. A table in memory is one block, which shares its arrays.
    A block may have no usable rows, and yet count dropped ones or bring a warning.
    """
    return (block for _, block in stream_tables(source, columns, ReadOptions(**options)))


def stream_tables(
    source: Source,
    columns: Sequence[Column] | None,
    options: ReadOptions,
    unended: Callable[[], bool] | None = None,
) -> Iterator[tuple[Table, Selection]]:
    """The blocks of `stream_blocks`, each after the table of all its cells.

    `unended` is called on reaching a last line of text with no end, and says whether to read it.
    """
    blocks = iter(_tables(source, options, whole=False, unended=unended))
    notes: list[str] = []
    for first in blocks:
        if len(first):
            break
        notes += first.notes
    else:
        raise InputError(_NO_ROWS)
    roles = {str(i): name for i, name in enumerate(choose_columns(first, columns), 1)}
    for block in chain([replace(first, notes=(*notes, *first.notes))], blocks):
        if len(block) or block.notes:
            yield block, select(block, roles, min_rows=0, copy=False)


def _tables(
    source: Source, options: ReadOptions, *, whole: bool, unended: Callable[[], bool] | None = None
) -> Iterable[Table]:
    """One table, or if not `whole`, a table for each block of a format that has blocks."""
    if isinstance(source, Table):
        _refuse_options(options, "a Table, which has been read already")
        return [source]
    if not isinstance(source, str | os.PathLike):
        _refuse_options(options, "a table in memory", *_OF_CELLS)
        return [table_of(source, "TABLE", options)]
    path, shown = _locate(source)
    suffix = files.suffix_of(path)
    if suffix in files.UNREAD:
        raise InputError(f"{suffix} files are not read. Save it as .csv, .xlsx or .parquet.")
    if path and suffix in files.WORKBOOKS:
        from bayeswork.tables.formats.sheets import sheet_table

        _refuse_options(options, "a workbook", *_OF_CELLS, "header", "skip", "sheet")
        return [sheet_table(path, shown, options)]
    if path and suffix in files.FITS:
        _refuse_options(options, "a FITS file", *_OF_CELLS, "sheet")
        return [astronomy.fits_table(path, shown, options)]
    if path and suffix in files.PARQUET:
        _refuse_options(options, "a Parquet file", *_OF_CELLS)
        return parquet.parquet_tables(path, shown, options, whole)
    pieces = files.text_pieces(path, options, unended)
    # A whole table must not depend on how a pipe delivers its first lines.
    pieces = gathered(pieces) if whole else pieces
    start = next(pieces, "")
    pieces = chain([start], pieces)
    # Whoever describes the layout wants the file read as plain text.
    plain = options.given().keys() & {"separator", "header", "skip"}
    if not plain and (form := astronomy.format_of(start, path)):
        return [astronomy.astronomy_table("".join(pieces), form, path, shown, options)]
    if options.sheet is not None:
        raise InputError("The option sheet does not apply to a text file.")
    return [whole_table(pieces, shown, options)] if whole else table_blocks(pieces, shown, options)


def _refuse_options(options: ReadOptions, what: str, *allowed: str) -> None:
    for name in options.given():
        if name not in allowed:
            raise InputError(f"The option {name} does not apply to {what}.")


def _locate(source: str | os.PathLike[str]) -> tuple[Path | None, str]:
    """The file, or None for standard input, and a name for it that gives away no private path."""
    typed = os.fsdecode(source)
    if typed == "-":
        return None, typed
    if typed.startswith("example:"):
        name = typed.removeprefix("example:")
        name = {stem: short for short, stem in EXAMPLES.items()}.get(name, name)
        check_choice("example", name, EXAMPLES)
        package = Path(__file__).parents[1]
        # A wheel has the tables inside the package, and a checkout has them beside it.
        folder = package / "data" if (package / "data").is_dir() else package.parent / "data"
        return folder / f"{EXAMPLES[name]}.csv", f"example:{name}"
    path = Path(os.path.expanduser(typed))  # noqa: PTH111 (Path's raises on Excel's ~$lock files)
    return path, shown_path(path if path.is_absolute() else typed)
