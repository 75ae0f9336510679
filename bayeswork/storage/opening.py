"""Read a saved run back, and use no file that is not as the run wrote it."""

from collections import UserDict
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pandas import DataFrame

from bayeswork.errors import InputError
from bayeswork.storage.checksums import as_written, is_unchanged
from bayeswork.storage.folders import complete_move
from bayeswork.storage.formats import read_csv, read_netcdf
from bayeswork.storage.ownership import MANIFEST, RECORD, read_manifest, read_record

if TYPE_CHECKING:
    from xarray import DataTree

_ADVICE = "Restore it, or run the command again in another folder."


class SavedRun(NamedTuple):
    """`notes` say what is amiss in the folder, though the run opens."""

    record: dict[str, Any]
    tables: Mapping[str, DataFrame]
    draws: dict[str, "DataTree"]
    notes: tuple[str, ...]


class _Tables(UserDict[str, Any]):
    """An edited table is its path. It is refused only when needed, so the others serve."""

    def __getitem__(self, name: str) -> DataFrame:
        if isinstance(table := self.data[name], Path):
            raise _changed(table)
        return table


def read_run(folder: Path, *, streamed: bool = True) -> SavedRun:
    """The record, tables and draws of a saved run. All three are plain data: nothing is run.

    A table that was `streamed` to disk, and so has no column types on record, may be vast.
    """
    complete_move(folder)
    record, written = read_record(folder), read_manifest(folder).files
    if not is_unchanged(folder / RECORD, written.get(RECORD)):
        raise _changed(folder / RECORD)
    types = record.get("column_types", {})
    tables, draws, notes = _Tables(), {}, []
    for path in (folder / name for name in record["files"]):
        try:
            if path.suffix == ".nc":
                if not is_unchanged(path, written.get(path.name)):
                    raise ValueError("Its checksum differs.")
                draws[path.stem] = read_netcdf(path)
            elif path.suffix == ".csv" and (streamed or path.stem in types):
                if (text := as_written(path, written.get(path.name))) is not None:
                    tables[path.stem] = read_csv(text, types.get(path.stem, {}))
                else:
                    tables[path.stem] = path
                    notes.append(
                        f"{path.name} has been changed since its run wrote it, and is not used."
                    )
        except PermissionError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (OSError, ValueError, LookupError, RuntimeError) as error:  # HDF5 raises them all.
            raise InputError(f"{path} is missing or damaged. {_ADVICE}") from error
    if record["format"] > 1 and RECORD not in written:
        notes.append(
            f"The run's checksums, in {MANIFEST}, are missing or damaged, so a change to its "
            "files would not show."
        )
    return SavedRun(record, tables, draws, tuple(notes))


def _changed(path: Path) -> InputError:
    return InputError(
        f"{path} has been changed since its run wrote it, and cannot be used. {_ADVICE}"
    )
