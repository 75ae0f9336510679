"""Numbers and lists as people read them. A number is rounded by its own uncertainty."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

MISSING = "–"


def _known(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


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


def spread(summary: Mapping[str, Any]) -> float:
    """What a posterior summary is rounded by. Its sd can be all tail, so the quartiles cap it."""
    return min(summary["sd"] or math.inf, (summary["q75"] - summary["q25"]) / 1.349)


def interval(summary: Mapping[str, Any], low: str = "q25", high: str = "q75") -> str:
    return f"{rounded(summary[low], spread(summary))} to {rounded(summary[high], spread(summary))}"


def estimate(summary: Mapping[str, Any]) -> str:
    """Such as `0.471 (90%: 0.412 to 0.531)`."""
    return f"{rounded(summary['median'], spread(summary))} (90%: {interval(summary, 'q05', 'q95')})"


def listed(items: Sequence[object], most: int = 12) -> str:
    """Such as `2, 6 and 19`; a long list is cut short with a count."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """A table as lines for the terminal."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in (header, *rows)]
