"""What a state remembers of the tables that it took, so as to count each row once."""

import hashlib
from contextlib import suppress
from dataclasses import field

from bayeswork.analyses.track.overlap import Recent
from bayeswork.baselines.running import State
from bayeswork.paths import ShownPath
from bayeswork.records import Record


class File(Record):
    """`path` is a digest too."""

    path: str
    size: int
    modified: int

    def grew_from(self, then: "File | None") -> bool:
        return then is not None and self.path == then.path and self.size > then.size


class Batch(Record):
    """Rows that were taken together, or only the `head` of such rows."""

    rows: int
    digest: str
    telling: bool
    head: bool = False
    file: File | None = None


class OpenLine(Record):
    """A last line with no end. It has been counted, but `19.` may yet become `19.95`.

    Until the next table shows which it is, the rest of the history leaves it out. `follows` is
    the checksum of the row before it. `cut` are the batches of its table without it, and `whole`
    those with it. `text` is the digest of its `length` characters.
    """

    marks: tuple[int, int]
    follows: int | None
    cut: list[Batch]
    whole: list[Batch]
    text: str
    length: int
    count: int  # The state's, which `Tracker.update` may have moved on since.


class History(Record):
    """`before` is the state as it was before the open line."""

    batches: list[Batch] = field(default_factory=list)
    recent: Recent = field(default_factory=Recent)
    open_line: OpenLine | None = None
    before: State | None = None


def short_digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


def file_of(source: str) -> File | None:
    if isinstance(source, ShownPath):
        with suppress(OSError):
            path, status = bytes(source.file.resolve()), source.file.stat()
            return File(path=short_digest(path), size=status.st_size, modified=status.st_mtime_ns)
    return None
