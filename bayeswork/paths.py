"""Paths as they appear in results, which get sent to other people."""

from os import PathLike, fsencode
from pathlib import Path


class ShownPath(str):
    """A file's name in a result. It knows the file, so that saving can spare it."""

    file: Path


def shown_path(path: str | PathLike[str]) -> ShownPath:
    """A relative path as it was typed; of an absolute one, which is private, only the name."""
    name = fsencode(Path(path).name if Path(path).is_absolute() else path)
    shown = ShownPath(name.decode(errors="replace"))  # JSON cannot hold bytes that are not text.
    shown.file = Path(path).absolute()
    return shown
