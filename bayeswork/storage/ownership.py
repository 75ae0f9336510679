"""Which files in a folder are an earlier run's, and so may be replaced.

A run leaves a hidden manifest with a digest of each file that it wrote, whatever its kind.
"""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import orjson

from bayeswork.errors import InputError
from bayeswork.records import FORMAT
from bayeswork.storage.checksums import is_unchanged
from bayeswork.storage.origin import Origin, fingerprint

RECORD, REPORT, INDEX, MANIFEST = "result.json", "report.html", "index.html", ".bayeswork-files"
_FILE_NAME = re.compile(r"[^./\\:\0][^/\\:\0]*")
_ADVICE = "Move it, or choose another output folder."


@dataclass(frozen=True)
class Manifest:
    """`origin` is an `Origin.key`. Format 1 kept no digests, so its files count as unchanged."""

    origin: str | None = None
    files: dict[str, str | None] = field(default_factory=dict)


def read_record(folder: Path) -> dict[str, Any]:
    path = folder / RECORD
    try:
        record = orjson.loads(path.read_bytes())
        if record["format"] > FORMAT:
            raise InputError(
                f"{folder} is in format {record['format']}, and this bayeswork reads up to "
                f"format {FORMAT}. Upgrade bayeswork to open or replace it."
            )
        if not all(_FILE_NAME.fullmatch(name) for name in record["files"]):
            raise InputError(f"{path} names a file that is not part of a run.")
        common = [record["command"], record["version"], record["options"], record.get("input")]
        msgspec.convert(common, tuple[str, str, dict, dict | None])
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        raise InputError(f"{folder} holds no finished run: it has no {RECORD}.") from None
    except (orjson.JSONDecodeError, msgspec.ValidationError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or was not written by bayeswork.") from error
    return record


def read_manifest(folder: Path) -> Manifest:
    """That of the run in `folder`. It is empty where no file can be shown to be a run's."""
    with suppress(OSError, msgspec.DecodeError):
        manifest = msgspec.json.decode((folder / MANIFEST).read_bytes(), type=Manifest)
        if all(map(_FILE_NAME.fullmatch, manifest.files)):
            return manifest
    with suppress(InputError):
        if (record := read_record(folder))["format"] == 1:
            pages = [REPORT, INDEX] if record["command"] == "demo" else [REPORT]
            names = [*record["files"], *(n for n in pages if _is_our_page(folder / n)), RECORD]
            return Manifest(Origin.of(record).key(folder), dict.fromkeys(names))
    return Manifest()


def _is_our_page(path: Path) -> bool:
    """Format 1 did not note whether it wrote a page."""
    marks = (b"Made by bayeswork ", b"<title>The bayeswork demo")
    return path.is_file() and any(mark in path.read_bytes() for mark in marks)


def check_run(folder: Path, origin: Origin, names: Iterable[str]) -> None:
    """Refuse unless the earlier run may go, and the files `names` may be written."""
    if (folder / RECORD).is_file():
        try:
            record = read_record(folder)
        except InputError as error:
            raise InputError(f"{error} It would be overwritten. {_ADVICE}") from error
        if origin.runs and fingerprint(record) in origin.runs:
            raise InputError(
                f"The run in {folder} is this run's input, and would be lost. "
                "Choose another output folder."
            )
        if Origin.of(record).groups and origin.groups is False:
            raise InputError(
                f"{folder} holds the run of all the groups, which the run of one group would "
                "delete. Choose another output folder, or leave out --out."
            )
    manifest = read_manifest(folder)
    for name in dict.fromkeys([*manifest.files, *names, RECORD]):
        if origin.reads(folder / name):
            raise InputError(f"{folder / name} is this run's input, and would be lost. {_ADVICE}")
        check_file(folder / name, manifest)


def check_file(path: Path, manifest: Manifest) -> None:
    """Refuse unless nothing is there, or what a run wrote."""
    if not os.path.lexists(path):
        return
    if path.name not in manifest.files:
        raise InputError(
            f"{path} is not known to be part of an earlier run, and would be overwritten. {_ADVICE}"
        )
    written = manifest.files[path.name]
    if path.is_symlink() or not path.is_file() or not is_unchanged(path, written):
        raise InputError(
            f"{path} has been changed since its run wrote it, and would be lost. {_ADVICE}"
        )
