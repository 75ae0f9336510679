"""What a run was made from, which decides where it may be saved."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import orjson

from bayeswork.paths import ShownPath
from bayeswork.records import as_json


@dataclass(frozen=True)
class Origin:
    """`sources` are the command's arguments: a model's or a study's file or runs, and a table.

    `groups` is true for a run of all the groups of `--by`, and false for one of `--only`, whose
    label is `only`. `runs` has the fingerprints of the results that it was made from.
    """

    command: str
    sources: Sequence[str] = ()
    sheet: object = None
    groups: bool | None = None
    only: str | None = None
    runs: Sequence[str] = ()

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> Self:
        """From the keys of a result.json."""
        table, options = record.get("input") or {}, record.get("options", {})
        table = table if isinstance(table, Mapping) else vars(table)
        model = record.get("model") if record.get("command") == "sample" else None
        named = record.get("sources", [model, record.get("study")])
        return cls(
            record.get("command", ""),
            [name for name in (*named, table.get("source")) if isinstance(name, str)],
            table.get("read", {}).get("sheet"),
            options.get("only") is None if options.get("by") else None,
            options.get("only"),
        )

    def reads(self, path: Path) -> bool:
        """Whether this file is an input, under any of its names, or lies in a run that is one."""
        for source in self.sources:
            with suppress(OSError):
                status = os.fstat(0) if source == "-" else _file(source).stat()
                if any(os.path.samestat(status, p.stat()) for p in (path, path.parent)):
                    return True
        return False

    def key(self, folder: Path) -> str | None:
        """Equal for the same command on the same paths. A pipe is a new table each time.

        Paths count from the run's folder, so that a project can be moved as a whole.
        """
        files = [_file(source) for source in self.sources]
        if "-" in self.sources or any(file.is_fifo() for file in files):
            return None
        places = [_seen_from(folder.resolve(), file.resolve()) for file in files]
        return hashlib.sha256(ascii([self.command, places, str(self.sheet)]).encode()).hexdigest()


def fingerprint(record: Mapping[str, Any]) -> str:
    """Equal for a result in memory and for its result.json, wherever that was saved or moved."""
    own = {key: part for key, part in record.items() if key not in ("files", "column_types")}
    return hashlib.sha256(as_json(orjson.loads(as_json(own)), orjson.OPT_SORT_KEYS)).hexdigest()


def _file(source: str) -> Path:
    if isinstance(source, ShownPath):
        return source.file
    return Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on Excel's ~$lock files)


def _seen_from(folder: Path, file: Path) -> str:
    same_drive = file.anchor == folder.anchor
    return (file.relative_to(folder, walk_up=True) if same_drive else file).as_posix()
