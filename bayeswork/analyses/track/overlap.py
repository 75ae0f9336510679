"""How far a table overlaps the rows that a state took last, as the pieces of `tail` do.

A row is known by its marks: a checksum of its values, and its stamp. Rows also match by chance,
so a match is an overlap only if the rows that the state knows make chance unlikely.
"""

from dataclasses import field
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.records import Record

WINDOW = 10_000
LONG = 20  # A table that matches for so many rows, and then differs, is an edited copy.
_SAMPLE, _FEW = 1000, 10
_UNLIKELY = 1e-5
_UNLIKELY_IF_EXPECTED = 0.025


class Recent(Record):
    """The marks of the last of all the `rows` taken, and the places among them where tables ended.

    `cuts` are the places of last lines that had no end, and may have been half written.
    `overlapped` is whether the last table began among the rows before it.
    """

    packed: bytes = b""
    ends: list[int] = field(default_factory=list)
    cuts: list[int] = field(default_factory=list)
    rows: int = 0
    overlapped: bool = False

    def __post_init__(self) -> None:
        if len(self.packed) % 8:
            raise ValueError("A row's marks are cut short.")

    @property
    def marks(self) -> Array:
        return np.frombuffer(self.packed, "<u4").reshape(-1, 2)

    def extended(self, marks: Array, rows: int, *, overlapped: bool) -> "Recent":
        """After a table with so many new `rows`, the last of which have these `marks`."""
        joined = np.concatenate([self.marks, marks]).astype("<u4")
        gone = max(len(joined) - WINDOW, 0)
        return Recent(
            packed=joined[gone:].tobytes(),
            ends=sorted({end - gone for end in (*self.ends, len(joined)) if end > gone}),
            cuts=[cut - gone for cut in self.cuts if cut > gone],
            rows=self.rows + rows,
            overlapped=overlapped,
        )


class Overlap(NamedTuple):
    """The table's first `rows` were taken before, and `end` is their end among the recent rows.

    It is an edited copy, unless its first `departs` rows are known in some other way.
    """

    rows: int = 0
    end: int = 0
    departs: int = 0
    may_be_chance: bool = False


def overlap_at_top(recent: Recent, marks: Array, *, has_clock: bool, has_date: bool) -> Overlap:
    """`marks` are those of the whole table, or of more rows than the window holds.

    The clock is a followed column that only rises or falls, and the date is in any cell.
    """
    known = recent.marks
    if not len(known) or not len(marks):
        return Overlap()
    # Row numbers, or the hours of a day, start again in each table, and so prove nothing.
    may_restart = len(recent.ends) == 1 and known[0, 1] == marks[0, 1]
    stamps_differ = len(known) > 2 and are_distinct(known[:, 1])
    stamped = known[:, 1].any() and (has_date or (stamps_differ and not may_restart))
    lines, own = (m[:, 0] ^ m[:, 1] if stamped else m[:, 0] for m in (known, marks))
    # Where no row has ever come twice, one that does is a repeat.
    unique = len(lines) >= _FEW and are_distinct(lines)
    dated = bool(stamped and stamps_differ) or (unique and has_clock)
    found = _longest(lines, own, recent, expected=unique or recent.overlapped, dated=dated)
    if found.rows or found.departs or not stamped:
        return found
    # The other cells may differ in a repeat too, as when a column has been added.
    by_values = _longest(known[:, 0], marks[:, 0], recent, expected=False, dated=False)
    return by_values._replace(may_be_chance=found.may_be_chance)


def end_of_window(recent: Recent, marks: Array) -> int:
    """The number of rows up to the end of a copy of all the recent rows, or 0 if there is none."""
    known = recent.marks[:, 0]
    if len(known) < LONG or (start := _find(known, marks[:, 0])) < 0:
        return 0
    chance = _chance(known, 0, len(known), _recurrence(known))
    return start + len(known) if chance * len(marks) < _UNLIKELY else 0


def are_distinct(rows: Array) -> bool:
    return len(np.unique(rows[-_SAMPLE:])) == len(rows[-_SAMPLE:])


def _longest(known: Array, own: Array, recent: Recent, *, expected: bool, dated: bool) -> Overlap:
    """An overlap reaches the end of an earlier table, or else is all of this one."""
    best, rate, stops = Overlap(), _recurrence(known), np.array([0, *recent.ends])
    for start in np.flatnonzero(known == own[0]).tolist():
        same = known[start : start + len(own)] == own[: len(known) - start]
        length = len(same) if same.all() else int(same.argmin())
        is_all = length == len(own)
        end = start + length if is_all else int(stops[stops <= start + length][-1])
        beyond = length - max(end - start, 0)
        if beyond >= LONG and _chance(known, start, start + length, rate) * len(known) < _UNLIKELY:
            best = best._replace(departs=max(best.departs, length))
        if end - start <= best.rows:
            continue
        is_last, chance = end == len(known), _chance(known, start, end, rate)
        if is_all:  # New readings may all equal the last ones, and would then be refused.
            sure = len(known) >= _FEW and chance * (1 if is_last else len(known)) < _UNLIKELY
        elif is_last:
            sure = chance < (_UNLIKELY_IF_EXPECTED if expected else _UNLIKELY)
        else:
            sure = chance * len(known) < _UNLIKELY
        if sure or dated:
            best = best._replace(rows=end - start, end=end)
            goes_on = beyond and (dated or _chance(known, end, end + beyond, rate) < _UNLIKELY)
            if goes_on or (end in recent.cuts and not is_all):
                best = best._replace(departs=max(best.departs, length + 1))
        elif is_last and chance < _UNLIKELY_IF_EXPECTED:
            best = best._replace(may_be_chance=True)
    return best


def _recurrence(known: Array) -> float:
    """The chance that a new row equals a given recent one. Neighbours may be more alike."""
    rows = known[-_SAMPLE:]
    counts = np.unique(rows, return_counts=True)[1]
    of_any = ((counts * (counts - 1)).sum() + 2) / (len(rows) * (len(rows) - 1) + 2)
    of_near = [np.mean(rows[lag:] == rows[:-lag]) for lag in (1, 2) if lag < len(rows)]
    return float(max([of_any, *of_near]))


def _chance(known: Array, start: int, end: int, rate: float) -> float:
    """That new rows equal these. A run of equal rows counts once, and a cycle hardly at all."""
    rows = known[start:end]
    chance = rate ** (1 + np.count_nonzero(rows[1:] != rows[:-1]))
    if chance > _UNLIKELY_IF_EXPECTED:
        return chance
    probe = rows[-(len(known) + 1) // 2 :]
    copies = known.tobytes().count(probe.tobytes())
    is_alone = copies == 1 and _find(probe, known) == end - len(probe)
    return chance if is_alone else max(chance, copies * len(probe) / len(known))


def _find(part: Array, whole: Array) -> int:
    text, wanted, place = whole.astype("<u4").tobytes(), part.astype("<u4").tobytes(), -1
    while (place := text.find(wanted, place + 1)) > 0 and place % 4:
        pass
    return place // 4
