"""Run folders: their files' formats, and replacing a run whole or not at all."""

from __future__ import annotations

import io
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from filelock import FileLock

from bayeswork.errors import InputError
from bayeswork.records import FORMAT

if TYPE_CHECKING:
    from xarray import DataTree

RECORD, REPORT = "result.json", "report.html"
_PARTIAL, _FINISHED, _LOCK = ".bayeswork-partial-", ".bayeswork-finished", ".bayeswork-lock"
_FILE_NAME = re.compile(r"[\w+-]+\.(csv|nc)")
_TYPES = {"b": "bool", "i": "int64", "u": "int64", "f": "double"}
# Spreadsheets run a cell that starts with one of these; a leading apostrophe keeps it text.
_FORMULA = re.compile(r"^(?=[=+\-@\t\r'])")


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Give a staging folder, whose files replace the run in `folder` if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as held:
        with FileLock(folder / _LOCK):
            _sweep(folder)
            scratch = held.enter_context(tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=folder))
            held.enter_context(FileLock(Path(scratch, _LOCK)))
        stage = Path(scratch, "run")
        stage.mkdir()
        yield stage
        with FileLock(folder / _LOCK):
            _publish(folder)
            _refuse_to_overwrite(folder, stage)
            # This rename is the commit: whoever next opens the folder completes the move.
            stage.rename(folder / _FINISHED)
            _publish(folder)


def _sweep(folder: Path) -> None:
    """Remove what killed runs left behind. A live run holds the lock in its own scratch folder."""
    for stage in folder.glob(f"{_PARTIAL}*/run"):
        with suppress(OSError), FileLock(stage.parent / _LOCK, blocking=False):
            shutil.rmtree(stage.parent)


def _publish(folder: Path) -> None:
    """Move a finished run into place. It can be cut short and repeated at any step."""
    finished = folder / _FINISHED
    if (finished / RECORD).exists():
        for name in _run_files(folder):
            (folder / name).unlink(missing_ok=True)
        # With no record in the folder meanwhile, a mix of two runs never looks finished.
        for file in sorted(finished.iterdir(), key=lambda file: file.name == RECORD):
            file.replace(folder / file.name)
    shutil.rmtree(finished, ignore_errors=True)


def _run_files(folder: Path) -> list[str]:
    """The files that belong to the run in `folder`, with its record last."""
    try:
        return [*read_record(folder)["files"], REPORT, RECORD] if (folder / RECORD).exists() else []
    except InputError:
        return []


def _refuse_to_overwrite(folder: Path, stage: Path) -> None:
    ours = {*_run_files(folder), REPORT, RECORD}
    for file in stage.iterdir():
        if file.name not in ours and (folder / file.name).exists():
            raise InputError(
                f"{folder / file.name} is not part of an earlier run, and would be overwritten. "
                "Move it, or choose another output folder."
            )


def write_whole(path: Path, content: bytes) -> None:
    """Replace one file, so that readers find the old content or the new and never a part."""
    with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=path.parent) as scratch:
        draft = Path(scratch, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    try:
        record = orjson.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"{folder} is in format {record['format']}, and this bayeswork reads up to "
                f"format {FORMAT}. Upgrade bayeswork to open it."
            )
        if not all(_FILE_NAME.fullmatch(name) for name in record["files"]):
            raise InputError(f"{path} names a file that is not part of a run.")
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no finished run: it has no {RECORD}.") from None
    except (orjson.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by bayeswork.") from error
    return record


def read_run(
    folder: Path, *, streamed: bool = True
) -> tuple[dict[str, Any], dict[str, pd.DataFrame], dict[str, DataTree]]:
    """The record, tables and draws of a saved run. All three are plain data: nothing is run.

    A table that was `streamed` to disk, and so has no column types on record, may be vast.
    """
    if (folder / _FINISHED).exists():
        with FileLock(folder / _LOCK):
            _publish(folder)
    record = read_record(folder)
    paths = [folder / name for name in record["files"]]
    types = record.get("column_types", {})
    wanted = [path for path in paths if path.suffix == ".csv" and (streamed or path.stem in types)]
    try:
        tables = {path.stem: read_csv(path, types.get(path.stem, {})) for path in wanted}
        draws = {path.stem: read_netcdf(path) for path in paths if path.suffix == ".nc"}
    except (OSError, ValueError) as error:
        raise InputError(f"The run in {folder} has a missing or damaged file: {error}") from error
    return record, tables, draws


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


def read_csv(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    types = {_FORMULA.sub("'", name): kind for name, kind in types.items()}
    table = pyarrow.csv.read_csv(
        path,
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


def netcdf(tree: DataTree) -> bytes:
    """netCDF-4, which is HDF5 with named dimensions; xarray's writer takes twenty times as long.

    It is built in memory, since HDF5 cannot recover from a full disk.
    """
    import h5py

    with h5py.File(content := io.BytesIO(), "w", track_order=True) as file:
        for title, node in tree.children.items():
            group = file.create_group(title, track_order=True)
            for axis in node.sizes:
                group.create_dataset(axis, data=node.dataset[axis].to_numpy().tolist()).make_scale(
                    axis
                )
            for name, variable in node.data_vars.items():
                is_flag = variable.dtype == bool
                values = variable.to_numpy().astype("int8" if is_flag else variable.dtype)
                stored = group.create_dataset(name, data=values)
                if is_flag:
                    stored.attrs["dtype"] = "bool"
                for dimension, axis in zip(stored.dims, variable.dims, strict=True):
                    dimension.attach_scale(group[axis])
    return content.getvalue()


def read_netcdf(path: Path) -> DataTree:
    import xarray

    return xarray.load_datatree(path, engine="h5netcdf")
