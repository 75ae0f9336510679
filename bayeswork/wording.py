"""Numbers, lists and users' text as people read them, for messages and reports alike."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayeswork.arrays import Array

MISSING = "–"
# Control characters, marks that reverse the direction of text, and bytes that were not text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(line: str) -> str:
    """One line that a terminal shows, and does not obey."""
    return _UNPRINTABLE.sub(lambda c: " " if c[0] in "\t\n" else ascii(c[0])[1:-1], line)


def quoted(text: object, *, most: int = 60) -> str:
    """Kept short and on one line."""
    text = str(text)
    return repr(text if len(text) <= most else f"{text[:most]}…")


def itemised(items: Sequence[object] | Array, *, most: int = 40) -> str:
    """Such as `'a', 'b', 'c'`: names or rows that a user may have to find or type."""
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def at_cell(row: int, name: str, cell: object, problem: str) -> str:
    return f"Row {row}, column {quoted(name)}: {quoted(cell)} {problem}"


def listed(items: Sequence[object], most: int = 12, *, word: str = "and") -> str:
    """Such as `2, 6 and 19`; a long list is cut short with a count."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return f" {word} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def named_rows(rows: Sequence[int], names: Mapping[str, str] | None = None) -> str:
    """Such as `rows 2, 6 and 19`, or with `names` by number, `Vega (row 2) and row 6`."""
    if names:
        return listed(
            [f"{names[n]} (row {n})" if n in names else f"row {n}" for n in map(str, rows)]
        )
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"


def plain(value: float | None, digits: int = 3) -> str:
    """A number that has no uncertainty, to a few significant digits."""
    if value is None or not _known(value):
        return MISSING
    return f"{value:.0f}" if 10**digits <= abs(value) < 1e7 else f"{value:.{digits}g}"


def rounded(value: float | None, uncertainty: float | None) -> str:
    """`value` down to the second significant digit of `uncertainty`."""
    if value is None or not _known(value):
        return MISSING
    if not uncertainty or not _known(uncertainty):
        return f"{value:.15g}"
    last = math.floor(math.log10(abs(uncertainty))) - 1
    value = round(value, -last) + 0.0  # Adding zero drops the sign of -0.
    first = math.floor(math.log10(max(abs(value), abs(uncertainty))))
    if first >= -4 and last <= 4:
        return f"{value:.{max(0, -last)}f}"
    return f"{value:.{max(0, math.floor(math.log10(abs(value))) - last)}e}" if value else "0"


def with_error(value: float | None, error: float | None) -> str:
    if not error or not _known(error):
        return rounded(value, None)
    shown = rounded(value, error)
    if "e" in shown or "." not in shown:
        return f"{shown} ± {rounded(error, error)}"
    return f"{shown} ± {error:.{len(shown.partition('.')[2])}f}"


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)
