"""Paths as they appear in results, which get sent to other people."""

from os import PathLike
from pathlib import Path


def shown_path(path: str | PathLike[str]) -> str:
    """A relative path as it was typed; of an absolute one, which is private, only the name."""
    return Path(path).name if Path(path).is_absolute() else str(path)
