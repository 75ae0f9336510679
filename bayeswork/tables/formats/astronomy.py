"""Astronomers' formats, which astropy reads. It is loaded only for them."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.formats.files import named_part, opened, reading_by_library
from bayeswork.tables.formats.frames import table_of
from bayeswork.tables.formats.latex import as_printed
from bayeswork.tables.formats.nulls import read_cds, read_fits, read_ipac, with_empty_as_null
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import Table
from bayeswork.tables.units import units_in_row
from bayeswork.wording import itemised

_RDB_TYPE = "(?:[0-9]+[nsdNSD]|[NS])"
_RDB_TYPES = rf"\A((?:#.*\n|\n)*[^#\n].*\n)({_RDB_TYPE}(?:\t{_RDB_TYPE})+)\n"
# Each is known by its first lines, since .dat and .txt may be any of them.
_SIGNATURES = {
    "votable": r"\A\s*<(?s:.*?)\bVOTABLE\b",
    "ecsv": r"\A# %ECSV",
    "cds": r"\n *Byte-by-byte Description",
    "aastex": r"\\begin\{deluxetable",
    "latex": r"\\begin\{tabular",
    "ipac": r"\A(?:\\.*\n|\n)*(?:\|.*\| *\n){1,4} +[^ |\n]",
    "sextractor": r"\A# +1 [A-Z][A-Z0-9_]+\b.*\n(?:# +[0-9]+ [A-Z].*\n)+[^#]",
    "rdb": _RDB_TYPES,
}


def format_of(start: str, path: Path | None) -> str | None:
    """astropy's name for the format of text that starts so, or None for a plain table."""
    start = start[:30_000]
    found = next((name for name, sign in _SIGNATURES.items() if re.search(sign, start)), None)
    return found or ("readme" if _readme_of(path) else None)


def astronomy_table(
    text: str, form: str, path: Path | None, source: str, options: ReadOptions
) -> Table:
    from astropy.io import ascii

    with reading_by_library(path):
        if form == "votable":
            table = _votable(text, options)
        elif form in ("latex", "aastex"):
            table = _latex(text, form, options)
        elif form == "readme":
            table = read_cds(str(path), _readme_of(path))
        elif form == "cds":
            table = read_cds(text)
        elif form == "ipac":
            table = read_ipac(text)
        elif form == "rdb":
            # As text, because gauges give dates a type of their own, and put words among numbers.
            as_text = re.sub(
                _RDB_TYPES, lambda top: f"{top[1]}{re.sub(_RDB_TYPE, 'S', top[2])}\n", text
            )
            table = ascii.read(as_text.split("\n"), format=form, guess=False, fast_reader=False)
        else:
            table = ascii.read(text.rstrip().split("\n"), format=form, guess=False)
    return table_of(table, source, options)


def fits_table(path: Path, source: str, options: ReadOptions) -> Table:
    from astropy.io import fits

    with reading_by_library(path), opened(path) as stream:
        with fits.open(io.BytesIO(stream.read())) as units:
            tables = [unit for unit in units if isinstance(unit, fits.BinTableHDU | fits.TableHDU)]
            chosen = tables[_choose([unit.name for unit in tables], options)]
            check_size(rows=chosen.header["NAXIS2"], columns=chosen.header["TFIELDS"])
            table = read_fits(chosen)
        return table_of(table, source, options)


def _readme_of(path: Path | None) -> str | None:
    """The text of the ReadMe beside a catalogue from the CDS, if it describes this file."""
    if path and path.suffix == ".dat":
        with suppress(OSError):
            readme = path.with_name("ReadMe").read_text("latin-1")
            lists = re.findall(r"Description of file: *(.*)", readme)
            if any(fnmatchcase(path.name, name) for name in re.split("[, ]+", " ".join(lists))):
                return readme
    return None


def _choose(names: Sequence[str], options: ReadOptions) -> int:
    names = [name or str(position) for position, name in enumerate(names, 1)]
    if not names:
        raise InputError("The file holds no table.")
    if options.sheet is None and len(names) > 1:
        raise InputError(f"The file has several tables: {itemised(names)}. Name one with --sheet.")
    return named_part(names, options.sheet) if options.sheet is not None else 0


def _votable(text: str, options: ReadOptions) -> Any:
    from astropy.io import votable

    if re.search(r"<(?:\w+:)?(?:STREAM|PARQUET)\b[^>]*\bhref\b", text):
        raise InputError("This VOTable only points to its data. Save it with the data inside.")
    # The text is decoded already, so the declaration of its encoding no longer holds.
    xml = re.sub(r"\A\s*<\?xml.*?\?>", "", with_empty_as_null(text)).encode()
    tables = list(votable.parse(io.BytesIO(b'<?xml version="1.0"?>' + xml)).iter_tables())
    return tables[_choose([table.name for table in tables], options)].to_table(
        use_names_over_ids=True
    )


def _latex(text: str, form: str, options: ReadOptions) -> Any:
    from astropy.io import ascii

    text = re.sub(r"(?<!\\)%.*|\\(?:hline|(?:top|mid|bottom)rule)\b", "", text)
    parts = re.split(f"(?={_SIGNATURES[form]})", text)[1:]
    lines = parts[_choose([""] * len(parts), options)].split("\n")
    table = ascii.read(lines, format=form, guess=False, converters={"*": str}, fill_values=None)
    for column in list(table.itercols()):
        table[column.name] = [as_printed(cell) for cell in column]
    names = [as_printed(name) for name in table.colnames]
    if any(kind_of(name) is Kind.NUMBER for name in names[1:]):
        raise InputError("The first row of the LaTeX table holds numbers. Add a row of names.")
    if len(table) and any(units := units_in_row([str(cell) for cell in table[0]]) or []):
        for column, unit in zip(table.itercols(), units, strict=True):
            column.unit = unit or None
        table.remove_row(0)
    table.rename_columns(table.colnames, names)
    return table
