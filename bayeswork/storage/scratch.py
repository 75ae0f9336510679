"""Files are written aside and moved into place, so that nobody ever finds half of one."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from bayeswork.errors import InputError

LOCK = ".bayeswork-lock"
_PARTIAL = ".bayeswork-partial-"


def require_writable(folder: Path) -> None:
    """Try it, since permissions do not tell of a read-only disk. Nothing is left behind."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"Cannot write in {folder}: {nearest} is a file, not a folder.")
    try:
        tempfile.TemporaryFile(prefix=_PARTIAL, dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write in the folder {folder}: {error.strerror}.") from error


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """An empty, hidden folder. It goes with the block or, after a kill, with the next such one."""
    _sweep(parent)
    with (
        tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=parent) as scratch,
        FileLock(Path(scratch, LOCK)),
    ):
        Path(scratch, "begun").touch()
        Path(scratch, "run").mkdir()
        yield Path(scratch, "run")


def _sweep(parent: Path) -> None:
    """A live run takes the lock in its scratch folder before it puts anything else there."""
    for scratch in parent.glob(f"{_PARTIAL}*/"):
        with suppress(OSError):
            if any(entry.name != LOCK for entry in scratch.iterdir()):
                FileLock(scratch / LOCK, blocking=False).acquire().lock.release()
                shutil.rmtree(scratch)


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Give a file to write, which takes the place of `path` if the block succeeds."""
    with scratch_folder(path.parent) as scratch:
        yield (draft := scratch / path.name)
        keep_mode(path, draft)
        draft.replace(path)


def write_whole(path: Path, content: bytes) -> None:
    with drafting(path) as draft:
        draft.write_bytes(content)


def keep_mode(old: Path, new: Path) -> None:
    """A file that its owner made private stays private."""
    with suppress(FileNotFoundError):
        shutil.copymode(old, new)
