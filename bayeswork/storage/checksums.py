"""Whether a file is still what its run wrote."""

import hashlib
from pathlib import Path

_TEXT = (".csv", ".json", ".html", ".tex", ".svg")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_unchanged(path: Path, written: str | None) -> bool:
    """With no digest on record, there is no telling."""
    return written in (None, digest(path)) or as_written(path, written) is not None


def as_written(path: Path, written: str | None) -> bytes | None:
    """The bytes that have the digest `written`, or None if the file has been changed.

    Line endings are no change: git rewrites them between Windows and other systems.
    """
    content = path.read_bytes()
    if written in (None, hashlib.sha256(content).hexdigest()):
        return content
    for ending in (b"\n", b"\r\n") if path.suffix in _TEXT else ():
        content = content.replace(b"\r\n", b"\n").replace(b"\n", ending)
        if hashlib.sha256(content).hexdigest() == written:
            return content
    return None
