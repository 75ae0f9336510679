"""Parquet files, whole or a block at a time."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pyarrow import ArrowException

from bayeswork.tables.formats.files import reading, reading_by_library
from bayeswork.tables.formats.frames import table_of
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import Table


def parquet_tables(path: Path, source: str, options: ReadOptions, whole: bool) -> Iterator[Table]:
    from pyarrow import parquet

    with reading(path, ArrowException), path.open("rb") as stream:
        file, first_row = parquet.ParquetFile(stream, pre_buffer=whole), 1
        check_size(rows=file.metadata.num_rows if whole else 0, columns=len(file.schema_arrow))
        if b"table_meta_yaml" in (file.schema_arrow.metadata or {}):
            import astropy.table  # Its units and masks are in metadata that only it reads.

            with reading_by_library(path):
                table = astropy.table.Table.read(path, format="parquet")
            yield table_of(table, source, options)
            return
        for batch in [file.read()] if whole else file.iter_batches():
            table = table_of(batch.to_pandas(integer_object_nulls=True), source, options)
            yield replace(table, first_row=first_row)
            first_row += len(batch)
