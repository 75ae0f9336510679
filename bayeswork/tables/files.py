"""Files as text or as a DataFrame, with one clear message for each way that can fail."""

import bz2
import codecs
import csv
import gzip
import io
import lzma
import sys
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bayeswork.errors import InputError
from bayeswork.global_state import one_at_a_time
from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.memory import table_of
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import Table
from bayeswork.tables.text import whole_table
from bayeswork.wording import itemised, quoted

WORKBOOKS, PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
_UNREAD = (".xls", ".ods", ".fits", ".fit", ".vot", ".h5", ".nc", ".npy", ".npz", ".json", ".zip")
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_PIECE_BYTES, _LONGEST_LINE = 2**20, 2**24


@contextmanager
def _reading(path: Path | None, *damage: type[Exception]) -> Iterator[None]:
    shown = path or "standard input"
    failures: tuple[type[Exception], ...] = (OSError, *damage)
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {shown}.") from None
    except UnicodeError:
        raise InputError(
            f"Cannot read {shown} as text. Save it as UTF-8, or name its encoding: Excel on "
            "Windows writes --encoding cp1252, and for Unicode text --encoding utf-16."
        ) from None
    except failures as error:
        cause = getattr(error, "strerror", None) or f"it is damaged, or of another kind ({error})"
        raise InputError(f"Cannot read {shown}: {cause}.") from None


def text_pieces(path: Path | None, options: ReadOptions) -> Iterator[str]:
    """Whole lines as soon as they come, from a file or, with no path, from standard input."""
    if path and path.suffix.lower() in _UNREAD:
        raise InputError(f"{path.suffix} files are not read. Save it as .csv, .xlsx or .parquet.")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(options.codec)(), True)
    with _reading(path, EOFError, zlib.error, lzma.LZMAError), _open(path) as stream:
        rest = ""
        while data := stream.read1(_PIECE_BYTES):
            # Byte-order marks are in the middle too, where files were joined.
            text = rest + decoder.decode(data).replace("\ufeff", "")
            if "\0" in text:
                raise InputError(
                    f"{path or 'Standard input'} holds NUL characters, so it is not a text table. "
                    "If it is UTF-16, give --encoding utf-16."
                )
            end = text.rfind("\n") + 1
            if len(rest := text[end:]) > _LONGEST_LINE:
                raise InputError(f"A line is past the limit of {_LONGEST_LINE:,} characters.")
            if end:
                yield text[:end]
        if rest := rest + decoder.decode(b"", final=True):
            yield f"{rest}\n"


def _open(path: Path | None) -> Any:
    if path is None:
        return nullcontext(sys.stdin.buffer)
    opener = _OPENERS.get(path.suffix.lower())
    # A decompressor's read1 gives only a few kilobytes at a time.
    return io.BufferedReader(opener(path), _PIECE_BYTES) if opener else path.open("rb")


def parquet_table(path: Path, source: str, options: ReadOptions) -> Table:
    from pyarrow import ArrowException, parquet

    with _reading(path, ArrowException), path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        check_size(rows=file.metadata.num_rows, columns=len(file.schema_arrow))
        return table_of(_frame(file.read()), source, options)


def parquet_blocks(path: Path, source: str, options: ReadOptions) -> Iterator[Table]:
    from pyarrow import ArrowException, parquet

    with _reading(path, ArrowException), path.open("rb") as stream:
        first_row = 1
        for batch in parquet.ParquetFile(stream, pre_buffer=False).iter_batches():
            yield replace(table_of(_frame(batch), source, options), first_row=first_row)
            first_row += len(batch)


def _frame(columns: Any) -> pd.DataFrame:
    return columns.to_pandas(integer_object_nulls=True)


def workbook_table(path: Path, source: str, options: ReadOptions) -> Table:
    """A sheet goes through the text reader, which knows titles, units and footers."""
    # openpyxl has no error class of its own, and warns of styles that do not matter here.
    quietly = warnings.catch_warnings(action="ignore")
    with (
        _reading(path, Exception),
        one_at_a_time(),
        quietly,
        pd.ExcelFile(path, engine="openpyxl") as book,
    ):
        cells = _sheet_cells(book, _choose_sheet(book, options.sheet))
    mark = options.decimal or "."
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [repr(cell).replace(".", mark) if isinstance(cell, float) else cell for cell in row]
        for row in cells.fillna("").itertuples(index=False)
    )
    table = whole_table([text.getvalue()], source, replace(options, separator="tab"))
    return replace(table, options=options)


def _sheet_cells(book: pd.ExcelFile, sheet: Any, rows: int | None = None) -> pd.DataFrame:
    return book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=rows)


def _choose_sheet(book: pd.ExcelFile, wanted: str | int | None) -> str:
    names = [str(name) for name in book.sheet_names]
    if wanted is not None:
        known = {str(i): name for i, name in enumerate(names, 1)} | {name: name for name in names}
        if str(wanted) not in known:
            raise InputError(f"Unknown sheet {quoted(wanted)}. The sheets are {itemised(names)}.")
        return known[str(wanted)]
    tables = [name for name in names if len(names) > 1 and _holds_numbers(book, name)]
    if len(tables) > 1:
        raise InputError(f"Several sheets hold numbers: {itemised(tables)}. Name one with --sheet.")
    return (tables or names)[0]


def _holds_numbers(book: pd.ExcelFile, sheet: str) -> bool:
    rows = _sheet_cells(book, sheet, rows=100).itertuples(index=False)
    return sum(any(kind_of(str(cell)) is Kind.NUMBER for cell in row) for row in rows) > 1
