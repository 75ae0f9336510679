"""Rows that a state has counted already: a table given twice, or the start of a log that grew.

The state keeps a digest of the values of each table that it took, and none of the values.
"""

import hashlib
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.paths import ShownPath
from bayeswork.records import Record
from bayeswork.tables import Selection

MOST_BATCHES, HEAD_ROWS = 2000, 20
_TELLING_DIGITS = 8  # With fewer digits than this, new rows may well equal earlier ones by chance.


class File(Record):
    """`path` is a digest too."""

    path: str
    size: int
    modified: int


class Batch(Record):
    """Rows that were taken together, or only the `head` of such rows."""

    rows: int
    digest: str
    telling: bool
    head: bool = False
    file: File | None = None


class _Stretch:
    """The rows from some point of the table up to now."""

    def __init__(self) -> None:
        self.rows, self.hash = 0, hashlib.blake2b(digest_size=12)
        self._head: list[Array] = []

    def add(self, rows: Array) -> None:
        self.hash.update(rows.astype("<f8").tobytes())
        self._head += list(rows[: HEAD_ROWS - len(self._head)].copy())
        self.rows += len(rows)

    def batches(self, file: File | None) -> list[Batch]:
        if not self.rows:
            return []
        head = np.array(self._head)
        telling = _digits(head) >= _TELLING_DIGITS
        found = [Batch(rows=self.rows, digest=self.hash.hexdigest(), telling=telling, file=file)]
        if telling and self.rows > HEAD_ROWS:
            (start := _Stretch()).add(head)
            found.append(replace(start.batches(None)[0], head=True))
        return found


class Repeats:
    """Reads a table's blocks in order, and tells how far it repeats the batches `known`."""

    def __init__(self, known: Sequence[Batch], source: str) -> None:
        self.count = 0  # The complete rows at the top that were counted before.
        self.departs = False  # Whether the rest begins as a batch did, and then differs.
        self._known, self._file = list(known), _file(source)
        self._lengths = sorted({batch.rows for batch in known})
        self._whole = self._rest = _Stretch()

    def scan(self, block: Selection) -> int:
        """The number of this block's rows that end a repeat, or 0 if none ends in it."""
        rows = np.column_stack(list(block.values.values())) + 0.0  # Adding zero turns -0 into 0.
        done = repeated = 0
        while done < len(rows):
            stretches = {self._whole, self._rest}
            step = min(len(rows) - done, *map(self._rows_to_next_length, stretches))
            for stretch in stretches:
                stretch.add(rows[done : done + step])
            done += step
            found = [b for s in stretches for b in self._equal_to(s) if self._is_no_chance(b)]
            if any(not batch.head for batch in found):
                repeated, self.count, self._rest = done, self._whole.rows, _Stretch()
                self.departs = False
            elif any(batch.head for batch in self._equal_to(self._rest)):
                self.departs = True
        return repeated

    @property
    def looks_repeated(self) -> bool:
        """Whether the new rows equal a batch that is too short or plain to be sure of."""
        return bool(self._equal_to(self._rest))

    def history(self) -> list[Batch]:
        """What the next run must know."""
        rest = self._rest.batches(None) if self.count else []
        new = [*rest, *self._whole.batches(self._file)]
        return list(dict.fromkeys([*self._known, *new]))[-MOST_BATCHES:]

    def _rows_to_next_length(self, stretch: _Stretch) -> int:
        place = bisect_right(self._lengths, stretch.rows)
        return self._lengths[place] - stretch.rows if place < len(self._lengths) else 2**62

    def _equal_to(self, stretch: _Stretch) -> list[Batch]:
        digest = stretch.hash.hexdigest()
        return [batch for batch in self._known if batch.digest == digest]

    def _is_no_chance(self, batch: Batch) -> bool:
        """Even one plain row is a repeat if its file is untouched since, or has only grown."""
        now, then = self._file, batch.file
        if now and then and now.path == then.path and (now == then or now.size > then.size):
            return batch.telling or batch.rows == self._whole.rows
        return batch.telling


def _digits(rows: Array) -> float:
    """About how many digits chance would have to match. The first two of a value count little."""
    changed = rows[1:][rows[1:] != rows[:-1]][:100]
    lengths = [len(f"{abs(value):.5e}"[:7].replace(".", "").rstrip("0")) for value in changed]
    return sum(max(length - 2, 0.5) for length in lengths)


def _file(source: str) -> File | None:
    if isinstance(source, ShownPath):
        with suppress(OSError):
            path, status = bytes(source.file.resolve()), source.file.stat()
            name = hashlib.blake2b(path, digest_size=8).hexdigest()
            return File(path=name, size=status.st_size, modified=status.st_mtime_ns)
    return None
