"""Choose a run's folder, and replace the run in it whole or not at all."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

import orjson
from filelock import FileLock

from bayeswork.errors import InputError
from bayeswork.storage.checksums import digest
from bayeswork.storage.origin import Origin
from bayeswork.storage.ownership import (
    MANIFEST,
    RECORD,
    REPORT,
    Manifest,
    check_file,
    check_run,
    read_manifest,
    read_record,
)
from bayeswork.storage.scratch import (
    LOCK,
    drafting,
    keep_mode,
    require_writable,
    scratch_folder,
    write_whole,
)

_FINISHED = ".bayeswork-finished"


@dataclass
class Destination:
    """Where a run goes. If the user named no folder, `default` is the name to start from."""

    folder: Path
    origin: Origin
    default: Path | None = None

    @classmethod
    def by_default(cls, default: Path, origin: Origin) -> Self:
        """The folder of this table's earlier run, or else `default`, `default-2` and so on."""
        numbered = re.compile(rf"{re.escape(default.name)}(-\d+)?")
        taken = [f for f in sorted(default.parent.glob("*/")) if numbered.fullmatch(f.name)]
        own = [folder for folder in taken if _is_of(folder, origin)]
        names = (Path(f"{default}-{number}") if number > 1 else default for number in count(1))
        return cls(own[0] if own else next(f for f in names if not _has_run(f)), origin, default)

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse now what `replacing` would refuse later, if the run were to write `names`."""
        require_writable(self.folder)
        if self.folder.exists():
            with FileLock(self.folder / LOCK):
                _publish(self.folder)
                if not self._is_taken():
                    check_run(self.folder, self.origin, names)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Give an empty folder, whose files replace the earlier run's if the block succeeds."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(self.folder) as stage:
            yield stage
            files = {file.name: digest(file) for file in sorted(stage.iterdir())}
            while not self._commit(stage, files):  # Another table's run finished first.
                self.folder = self.by_default(self.default or self.folder, self.origin).folder
                self.folder.mkdir(exist_ok=True)

    def _is_taken(self) -> bool:
        return bool(self.default) and _has_run(self.folder) and not _is_of(self.folder, self.origin)

    def _commit(self, stage: Path, files: dict[str, Any]) -> bool:
        manifest = Manifest(self.origin.key(self.folder), files)
        (stage / MANIFEST).write_bytes(orjson.dumps(manifest))
        with FileLock(self.folder / LOCK):
            _publish(self.folder)
            if self._is_taken():
                return False
            check_run(self.folder, self.origin, files)
            for name in files:
                keep_mode(self.folder / name, stage / name)
            # This rename is the commit: whoever next opens the folder completes the move.
            stage.rename(self.folder / _FINISHED)
            _publish(self.folder)
        return True


def _has_run(folder: Path) -> bool:
    return any(os.path.lexists(folder / name) for name in (RECORD, MANIFEST, _FINISHED))


def _is_of(folder: Path, origin: Origin) -> bool:
    finished = folder / _FINISHED
    saved = read_manifest(finished if (finished / MANIFEST).exists() else folder).origin
    if saved is None or saved != origin.key(folder):
        return False
    try:  # The name cannot tell: `data-fit-A-2` may hold the group A, or the group A-2.
        record = read_record(finished if (finished / RECORD).exists() else folder)
    except InputError:
        return True  # `check_run` will say what is wrong with it.
    return Origin.of(record).only == origin.only


def complete_move(folder: Path) -> None:
    """Finish moving a run into place, if that was cut short."""
    if (folder / _FINISHED).exists():
        with FileLock(folder / LOCK):
            _publish(folder)


def _publish(folder: Path) -> None:
    """Move a finished run into place. It can be cut short and repeated at any step."""
    finished = folder / _FINISHED
    if (finished / MANIFEST).exists():
        for name in [*read_manifest(folder).files, MANIFEST]:
            (folder / name).unlink(missing_ok=True)
    if finished.exists():
        # With no record in the folder meanwhile, a mix of two runs never looks finished.
        for file in sorted(
            finished.iterdir(), key=lambda f: (f.name == RECORD, f.name == MANIFEST)
        ):
            file.replace(folder / file.name)
        shutil.rmtree(finished)


def replace_report(folder: Path, render: Callable[[], str]) -> None:
    """Write the page of the run in `folder`, unless a page of the user's is in the way."""
    require_writable(folder)
    with FileLock(folder / LOCK):
        manifest = read_manifest(folder)
        check_file(folder / REPORT, manifest)
        with drafting(folder / REPORT) as draft:
            draft.write_text(render(), encoding="utf-8")
            files = manifest.files | {REPORT: digest(draft)}
        write_whole(folder / MANIFEST, orjson.dumps(Manifest(manifest.origin, files)))
