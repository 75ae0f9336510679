"""The ways in: a path, standard input, a bundled table, a DataFrame or a mapping of arrays."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from bayeswork.arrays import Array
from bayeswork.errors import InputError, check_choice
from bayeswork.paths import shown_path
from bayeswork.tables import files
from bayeswork.tables.choosing import choose_columns
from bayeswork.tables.memory import table_of
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.selecting import check_cells
from bayeswork.tables.selection import Selection
from bayeswork.tables.table import Column, Table
from bayeswork.tables.text import table_blocks, whole_table

type Source = str | os.PathLike[str] | pd.DataFrame | Mapping[Any, Any] | Array | Table

EXAMPLES = {
    "hogg": "hogg2010",
    "mcycle": "mcycle",
    "stars": "starsCYG",
    "galaxies": "galaxies",
    "geyser": "geyser",
    "ratdiet": "ratdiet",
}
_NO_ROWS = "The table has no rows of data."


def example(name: str) -> pd.DataFrame:
    """A bundled table: hogg, mcycle, stars, galaxies, geyser or ratdiet."""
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
    """Read a path, "-", "example:NAME", a DataFrame or a mapping of arrays.

    Every analysis takes the result as its table. The options are for files that can be read in
    more than one way; the refusal of such a file names the option that it needs.

    separator: "comma", "semicolon", "tab", "space" (any run of them), or a punctuation mark.
    decimal: "." or ",". Naming it also allows thousands separators.
    header: whether the first row holds the names of the columns.
    skip: the number of lines to pass over at the top.
    day_first: whether 01/02/2024 is the first of February.
    sheet: a workbook's sheet, by name or by position from 1.
    encoding: that of a text file which is not UTF-8, such as "cp1252".
    """
    options = ReadOptions(
        separator=separator,
        decimal=decimal,
        header=header,
        skip=skip,
        day_first=day_first,
        sheet=sheet,
        encoding=encoding,
    )
    table = _whole(source, options)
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
    blocks = iter(_blocks(source, ReadOptions(**options)))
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
            yield check_cells(block, roles)


def _whole(source: Source, options: ReadOptions) -> Table:
    if isinstance(source, Table):
        _refuse_options(options, "a Table, which has been read already")
        return source
    if not isinstance(source, str | os.PathLike):
        _refuse_options(options, "a table in memory", "decimal", "day_first")
        return table_of(source, "TABLE", options)
    path, shown = _locate(source)
    if path and path.suffix.lower() in files.WORKBOOKS:
        _refuse_options(options, "a workbook", "decimal", "day_first", "header", "skip", "sheet")
        return files.workbook_table(path, shown, options)
    if path and path.suffix.lower() in files.PARQUET:
        _refuse_options(options, "a Parquet file", "decimal", "day_first")
        return files.parquet_table(path, shown, options)
    return whole_table(_text(path, options), shown, options)


def _blocks(source: Source, options: ReadOptions) -> Iterable[Table]:
    if isinstance(source, str | os.PathLike):
        path, shown = _locate(source)
        if path and path.suffix.lower() in files.PARQUET:
            _refuse_options(options, "a Parquet file", "decimal", "day_first")
            return files.parquet_blocks(path, shown, options)
        if not path or path.suffix.lower() not in files.WORKBOOKS:
            return table_blocks(_text(path, options), shown, options)
    return [_whole(source, options)]


def _text(path: Path | None, options: ReadOptions) -> Iterator[str]:
    if options.sheet is not None:
        raise InputError("The option sheet does not apply to a text file.")
    return files.text_pieces(path, options)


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
