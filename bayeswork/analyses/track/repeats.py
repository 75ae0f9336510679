"""Rows that a state has counted already: a table given twice, a log that grew, or its tail.

The state keeps checksums of the tables that it took and of their last rows, and none of the rows.
"""

import hashlib
from bisect import bisect_right
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.analyses.track.history import Batch, File, History, OpenLine, file_of, short_digest
from bayeswork.analyses.track.log_reader import LogReader, checksums
from bayeswork.analyses.track.overlap import (
    WINDOW,
    Overlap,
    are_distinct,
    end_of_window,
    overlap_at_top,
)
from bayeswork.arrays import Array
from bayeswork.baselines.running import State
from bayeswork.tables import Selection

MOST_BATCHES, HEAD_ROWS = 4000, 20
_TELLING_DIGITS = 8  # With fewer digits than this, new rows may well equal earlier ones by chance.


class _HashedRows:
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
            (start := _HashedRows()).add(head)
            found.append(replace(start.batches(None)[0], head=True))
        return found


class Repeats:
    """Reads a table's blocks in order, and tells how far it repeats the rows of a history.

    The first block must be the whole table, or have more rows than the window of recent ones.
    """

    def __init__(self, history: History, state: State, reader: LogReader, source: str) -> None:
        self.count = 0  # The complete rows at the top that were counted before.
        self.completes = False  # Whether the next row is the open line, with a new value.
        self.begins_earlier = False  # Whether it has rows from before the state's first.
        self._history, self._state, self._reader = history, state, reader
        self._file, self._open = file_of(source), history.open_line
        self._lengths = sorted({batch.rows for batch in history.batches})
        self._whole = self._rest = _HashedRows()
        self._overlap, self._departs, self._open_is_next = Overlap(), False, False
        self._marks = np.empty((0, 2), np.uint32)  # Of the table's last rows.
        self._cut: list[Batch] | None = None  # Its batches without an open line of its own.

    def scan(self, block: Selection) -> int:
        """The number of this block's rows that end a repeat, or 0 if none ends in it."""
        if not len(block):
            return 0
        rows = np.column_stack(list(block.values.values())) + 0.0  # Adding zero turns -0 into 0.
        assert block.row_names is not None
        stamps = block.row_names[block.rows - block.first_row]
        marks = np.column_stack([checksums(pd.DataFrame(rows, copy=False)), stamps])
        overlap = self._overlap_in(marks)
        cut = len(rows) - 1 if block.rows[-1] == self._reader.open_row else -1
        done = repeated = 0
        while done < len(rows):
            if done == cut:
                self._cut = self._batches()
            is_open, self._open_is_next = self._open_is_next, False
            stops = [stop - done for stop in (len(rows), overlap, cut) if stop > done]
            stretches = {self._whole, self._rest}
            step = 1 if is_open else min(*stops, *map(self._rows_to_next_length, stretches))
            for stretch in stretches:
                stretch.add(rows[done : done + step])
            done += step
            if self._ends_repeat(marks[done - 1], is_open=is_open, is_overlap=done == overlap):
                repeated, self.count, self._rest = done, self._whole.rows, _HashedRows()
        self._marks = np.concatenate([self._marks, marks])[-WINDOW - 1 :]
        return repeated

    @property
    def departs(self) -> bool:
        """Whether the rest begins as earlier rows did, and then differs."""
        return self._departs or self._overlap.departs > self.count

    @property
    def looks_repeated(self) -> bool:
        """Whether the first new rows equal earlier ones, but are too few or plain to be sure."""
        digest, whole = self._rest.hash.hexdigest(), self._open.whole if self._open else []
        is_batch = any(batch.digest == digest for batch in [*self._history.batches, *whole])
        return is_batch or (self._overlap.may_be_chance and not self.count)

    def history(self, before: State | None, count: int) -> History:
        """What the next run must know. `before` is the state before this table's open line."""
        batches, recent, line = self._history.batches, self._history.recent, self._open
        if line and not self.completes:  # It was whole, so a table that ends before it is cut.
            heads = [replace(batch, head=True) for batch in line.cut if batch.telling]
            batches = [*(batch for batch in batches if batch not in line.cut), *heads, *line.whole]
            if line.cut:
                recent = replace(recent, cuts=[*recent.cuts, len(recent.marks)])
            recent = recent.extended(np.array([line.marks]), 1, overlapped=False)
        if not recent.packed:  # A state that has no marks yet takes those of the repeated rows.
            recent, known = replace(recent, rows=self._state.count), len(self._marks)
        else:
            known = min(self._whole.rows - self.count, len(self._marks))
        marks, rows = self._marks[len(self._marks) - known :], self._whole.rows - self.count
        own, line = self._batches(), None
        if self._cut is not None:
            line = self._own_open_line(self._cut, own, count)
            own, marks, rows = line.cut, marks[:-1], rows - 1
        return History(
            batches=list(dict.fromkeys([*batches, *own]))[-MOST_BATCHES:],
            recent=recent.extended(marks, rows, overlapped=self.count > 0),
            open_line=line,
            before=before if line else None,
        )

    def _overlap_in(self, marks: Array) -> int:
        """The number of a block's rows that end an overlap, or 0 if none ends in it."""
        recent, state = self._history.recent, self._state
        if not self._whole.rows:
            is_clock = ~(state.swings > 0).all(axis=1) & (state.squares > 0)
            self._overlap = overlap_at_top(
                recent, marks, has_clock=bool(is_clock.any()), has_date=self._reader.has_date
            )
            self._open_is_next = not self._overlap.rows and self._starts_with_open_line()
            if self._overlap.rows:
                return self._overlap.rows
        if self._overlap.rows:
            return 0
        end = end_of_window(recent, np.concatenate([self._marks, marks])) - len(self._marks)
        if end > 0:
            self._overlap = self._overlap._replace(
                rows=self._whole.rows + end, end=len(recent.marks)
            )
        return max(end, 0)

    def _ends_repeat(self, marks: Array, *, is_open: bool, is_overlap: bool) -> bool:
        """Judge the rows up to the one that has these `marks`."""
        line, recent = self._open, self._history.recent
        found = [b for s in {self._whole, self._rest} for b in self._equal_to(s)]
        batches = [batch for batch in found if not batch.head and self._is_no_chance(batch)]
        if line and is_open:
            self.completes = marks[0] != line.marks[0]
            if not self.completes:
                self._open = replace(line, marks=(int(marks[0]), int(marks[1])))
                return True
        if not batches and not is_overlap:
            self._departs |= any(batch.head for batch in self._equal_to(self._rest))
            return False
        # Only rows that were all compared, up to a table's end, show that this is no edited copy.
        end = self._overlap.end if is_overlap else 0
        if batches or (end in recent.ends and self._overlap.rows <= end):
            self._departs = False
        elif self._whole.rows > recent.rows:
            self.begins_earlier = True
        self.completes = False
        if line and marks[0] == line.follows:
            self._open_is_next = end == len(recent.marks) or any(b in line.cut for b in batches)
        return True

    def _starts_with_open_line(self) -> bool:
        """A piece may start just there, as one does that goes on from a count of whole lines."""
        line, reader, now = self._open, self._reader, self._file
        if not line or line.text != _text_digest(reader.first_cells, line.length):
            return False
        then = line.whole[-1].file
        if now and line.follows is None:  # It was the file's only row.
            return now == then or (now.grew_from(then) and reader.open_row != 1)
        known = self._history.recent.marks
        is_dated = len(known) > 2 and are_distinct(known[:, 0] ^ known[:, 1])
        return is_dated and len(reader.first_cells) > 1

    def _own_open_line(self, cut: list[Batch], whole: list[Batch], count: int) -> OpenLine:
        # One row fewer is still enough to know the table by.
        telling = {batch.rows - 1 for batch in whole if batch.telling}
        length = len(_text(self._reader.open_cells))
        return OpenLine(
            marks=(int(self._marks[-1, 0]), int(self._marks[-1, 1])),
            follows=int(self._marks[-2, 0]) if len(self._marks) > 1 else None,
            cut=[replace(b, telling=b.telling or b.rows in telling) for b in cut],
            whole=whole,
            text=_text_digest(self._reader.open_cells, length),
            length=length,
            count=count,
        )

    def _batches(self) -> list[Batch]:
        rest = self._rest.batches(None) if self.count else []
        return [*rest, *self._whole.batches(self._file)]

    def _rows_to_next_length(self, stretch: _HashedRows) -> int:
        place = bisect_right(self._lengths, stretch.rows)
        return self._lengths[place] - stretch.rows if place < len(self._lengths) else 2**62

    def _equal_to(self, stretch: _HashedRows) -> list[Batch]:
        digest = stretch.hash.hexdigest()
        return [batch for batch in self._history.batches if batch.digest == digest]

    def _is_no_chance(self, batch: Batch) -> bool:
        """Even one plain row is a repeat if its file is untouched since, or has only grown."""
        now, then = self._file, batch.file
        if now and (now == then or now.grew_from(then)):
            return batch.telling or batch.rows == self._whole.rows
        return batch.telling


def _text(cells: list[str]) -> str:
    return "\t".join(cells).rstrip("\t")


def _text_digest(cells: list[str], length: int) -> str:
    return short_digest(_text(cells)[:length].encode())


def _digits(rows: Array) -> float:
    """About how many digits chance would have to match. The first two of a value count little."""
    changed = rows[1:][rows[1:] != rows[:-1]][:100]
    lengths = [len(f"{abs(value):.5e}"[:7].replace(".", "").rstrip("0")) for value in changed]
    return sum(max(length - 2, 0.5) for length in lengths)
