"""Tables that are in memory: DataFrames, astropy Tables, mappings of arrays, and NumPy arrays."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import TEXT, Cells, find_decimal_mark
from bayeswork.tables.options import ReadOptions, check_size
from bayeswork.tables.table import Table, index_columns, name_columns
from bayeswork.wording import quoted

# Categories that Arrow cannot show as text, such as the bins of `pd.cut`.
_OBJECTS = ("interval", "period", "mixed", "mixed-integer")


def table_of(data: Any, source: str, options: ReadOptions) -> Table:
    """Contiguous numbers are shared with `data`, not copied."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    elif hasattr(data, "colnames"):
        data = _astropy_columns(data)
    elif hasattr(data, "to_pandas"):
        data = data.to_pandas()
    columns = _columns(data)
    if not columns:
        raise InputError("The table has no columns.")
    check_size(columns=len(columns))
    keys = [key for key, _ in columns]
    typed = ["" if key is None else _name(key) for key in keys]
    cells = {
        name: _cells(name, values)
        for name, (_, values) in zip(name_columns(typed), columns, strict=True)
    }
    if len({len(column) for column in cells.values()}) > 1:
        lengths = ", ".join(f"{quoted(name)} has {len(column)}" for name, column in cells.items())
        raise InputError(f"The columns differ in length: {lengths}.")
    levels = _index_levels(data) if isinstance(data, pd.DataFrame) else {}
    index = {name: _cells(name, values) for name, values in levels.items() if name not in cells}
    return Table(
        cells | index,
        source,
        options,
        has_header=any(typed) and keys != list(range(len(keys))),
        index_names=(*index_columns(typed), *index),
        decimal_mark=options.decimal or find_decimal_mark(cells.values()) or ".",
        units={name: _unit(values) for name, (_, values) in zip(cells, columns, strict=True)},
    )


def _astropy_columns(table: Any) -> dict[str, Any]:
    """A single row of arrays, as spectra are often saved, is turned into columns."""
    columns = dict(table.columns)
    arrays = {name: column for name, column in columns.items() if np.ndim(column) > 1}
    if len(table) == 1 and len({column.shape for column in arrays.values()}) == 1:
        return {name: column.ravel() for name, column in arrays.items()}
    # An array in each row is no value, but must not keep the other columns from being used.
    return columns | {
        name: column.ravel() if column.size == len(table) else ["an array"] * len(table)
        for name, column in arrays.items()
    }


def _unit(values: Any) -> str:
    unit = getattr(values, "unit", None) if isinstance(values, np.ndarray) else None
    return "" if unit is None else str(unit).strip()


def _columns(data: Any) -> list[tuple[Any, Any]]:
    if isinstance(data, pd.DataFrame):
        check_size(columns=data.shape[1])
        return list(data.items())
    if isinstance(data, Mapping):
        _refuse_reordered([values for values in data.values() if isinstance(values, pd.Series)])
        return list(data.items())
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(name, data[name]) for name in data.dtype.names]
    if isinstance(data, np.ndarray) and data.ndim in (1, 2):
        return [(None, values) for values in np.atleast_2d(data.T)]
    raise InputError(
        f"A table is a path, a DataFrame or a mapping of arrays, not {type(data).__name__}."
    )


def _refuse_reordered(series: list[pd.Series]) -> None:
    """Series pair by position, which is not what pandas would do with these."""
    for other in series[1:]:
        first = series[0].index
        if (
            len(first) == len(other)
            and not first.equals(other.index)
            and first.isin(other.index).all()
        ):
            raise InputError(
                "The Series have the same index in different orders, so their rows can be paired "
                "two ways. Pass a DataFrame to pair them by index, or arrays to pair by position."
            )


def _index_levels(frame: pd.DataFrame) -> dict[str, pd.Index]:
    return {
        str(name): frame.index.get_level_values(level)
        for level, name in enumerate(frame.index.names)
        if name is not None
    }


def _name(key: object) -> str:
    return " ".join(map(str, key)).strip() if isinstance(key, tuple) else str(key)


def _cells(name: str, values: Any) -> Cells:
    if type(values).__module__.startswith("astropy.time"):
        values = values.to_value("datetime") if hasattr(values, "sec") else values.datetime64
    if isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        array, mask = pd.array(values, copy=False), None
    else:
        # As objects, a list keeps its Nones, and its numbers are not turned into text.
        array = np.asanyarray(values, object if isinstance(values, list | tuple) else None)
        if array.ndim != 1:
            raise InputError(
                f"Column {quoted(name)} must have one value a row, but its shape is {array.shape}."
            )
        mask = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
        array = _native(np.asarray(array))
    if isinstance(array, pd.Categorical) and array.categories.inferred_type in _OBJECTS:
        array = array.map(str, na_action="ignore")
    with suppress(pa.ArrowException, TypeError, ValueError, OverflowError):
        # In an array of floats NaN stays, since to make it null would cost a copy.
        cells = pa.array(array, mask=mask, from_pandas=array.dtype != float)
        cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
        if pa.types.is_primitive(cells.type) or pa.types.is_dictionary(cells.type):
            return cells
        if not isinstance(cells.type, pa.BaseExtensionType):
            return pc.utf8_trim_whitespace(cells.cast(TEXT))
    # The type is mixed or unusual. A float's text reads back as the same float.
    missing = np.asarray(pd.isna(array)) | (False if mask is None else mask)
    text = pa.array([str(value).strip() for value in array], TEXT, mask=missing)
    return pa.chunked_array([text])


def _native(array: Array) -> Array:
    """In a type that Arrow takes."""
    if array.dtype.kind == "S":
        return np.char.decode(array, "utf-8", "replace")
    if array.dtype.kind == "f":
        return array.astype(float, copy=False)
    array = array.astype(array.dtype.newbyteorder("="), copy=False)
    return pd.array(array).to_numpy() if array.dtype.kind in "mM" else array
