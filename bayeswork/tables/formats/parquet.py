"""Parquet files, whole or a block at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyarrow import ArrowException

from bayeswork.tables.formats.files import reading, reading_by_library
from bayeswork.tables.formats.frames import table_of
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import Table

SUFFIXES = (".parquet", ".pq")


def parquet_table(path: Path, source: str, options: ReadOptions) -> Table:
    from pyarrow import parquet

    with reading(path, ArrowException), path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        check_size(rows=file.metadata.num_rows, columns=len(file.schema_arrow))
        if not _from_astropy(file):
            return _table(file.read(), source, options)
    import astropy.table

    with reading_by_library(path):
        return table_of(astropy.table.Table.read(path, format="parquet"), source, options)


def parquet_blocks(path: Path, source: str, options: ReadOptions) -> Iterator[Table]:
    from pyarrow import parquet

    with reading(path, ArrowException), path.open("rb") as stream:
        file, first_row = parquet.ParquetFile(stream, pre_buffer=False), 1
        if _from_astropy(file):
            yield parquet_table(path, source, options)
            return
        for batch in file.iter_batches():
            yield replace(_table(batch, source, options), first_row=first_row)
            first_row += len(batch)


def _from_astropy(file: Any) -> bool:
    """Its units and masks are then in metadata that only astropy reads."""
    return b"table_meta_yaml" in (file.schema_arrow.metadata or {})


def _table(columns: Any, source: str, options: ReadOptions) -> Table:
    return table_of(columns.to_pandas(integer_object_nulls=True), source, options)
