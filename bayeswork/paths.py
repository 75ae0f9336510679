"""Paths as they appear in results, which get sent to other people."""

from os import PathLike
from pathlib import Path


class ShownPath(str):
    """A file's name in a result. It knows the file, so that saving can spare it."""

    file: Path


def shown_path(path: str | PathLike[str]) -> ShownPath:
    """A relative path as it was typed; of an absolute one, which is private, only the name."""
    shown = ShownPath(Path(path).name if Path(path).is_absolute() else path)
    shown.file = Path(path).absolute()
    return shown
