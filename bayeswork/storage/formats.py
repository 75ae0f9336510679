"""The CSV and netCDF files of a run."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

if TYPE_CHECKING:
    from xarray import DataTree

    from bayeswork.draws import Groups

_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "double"}
# Spreadsheets run a cell that starts with one of these; a leading apostrophe keeps it text.
_FORMULA = re.compile(r"^(?=[=+\-@\t\r'])")


def write_csv(table: pd.DataFrame, target: Path | BinaryIO, *, header: bool = True) -> None:
    columns = [
        column
        if pd.api.types.is_numeric_dtype(column)
        else column.astype("str").str.replace(_FORMULA, "'", regex=True)
        for _, column in table.items()
    ]
    names = [_FORMULA.sub("'", str(name)) for name in table.columns]
    arrow = pa.table([pa.array(column, from_pandas=True) for column in columns], names=names)
    pyarrow.csv.write_csv(arrow, target, pyarrow.csv.WriteOptions(include_header=header))


def column_types(table: pd.DataFrame) -> dict[str, str]:
    """CSV has no types, and a label such as 007 must come back as text."""
    return {str(name): _TYPES.get(column.dtype.kind, "string") for name, column in table.items()}


def read_csv(content: bytes, types: Mapping[str, str]) -> pd.DataFrame:
    types = {_FORMULA.sub("'", name): kind for name, kind in types.items()}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        parse_options=pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        convert_options=pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )
    frame = table.rename_columns([n.removeprefix("'") for n in table.column_names]).to_pandas()
    for name in frame.select_dtypes("str"):
        frame[name] = frame[name].str.removeprefix("'")
    return frame


def netcdf(groups: Groups) -> bytes:
    """netCDF-4, which is HDF5 with named dimensions; xarray's writer takes twenty times as long.

    It is built in memory, since HDF5 cannot recover from a full disk.
    """
    import h5py

    with h5py.File(content := io.BytesIO(), "w", track_order=True) as file:
        for title, (variables, labels) in groups.items():
            group = file.create_group(title, track_order=True)
            for axis, ticks in labels.items():
                group.create_dataset(axis, data=ticks.tolist()).make_scale(axis)
            for name, (dims, values) in variables.items():
                is_flag = values.dtype == bool
                data = values.view("int8") if is_flag else values
                # HDF5's own checksum still guards a file that was copied without its run's.
                stored = group.create_dataset(name, data=data, fletcher32=data.size > 1)
                if is_flag:
                    stored.attrs["dtype"] = "bool"
                for dimension, axis in zip(stored.dims, dims, strict=True):
                    dimension.attach_scale(group[axis])
    return content.getvalue()


def read_netcdf(path: Path) -> DataTree:
    import xarray

    return xarray.load_datatree(path, engine="h5netcdf")
