"""Users' text in messages, kept short and on one line."""

from collections.abc import Sequence

from bayeswork.arrays import Array


def quoted(text: object, *, most: int = 60) -> str:
    text = str(text)
    return repr(text if len(text) <= most else f"{text[:most]}…")


def listed(items: Sequence[object] | Array, *, most: int = 40) -> str:
    shown = ", ".join(quoted(item) if isinstance(item, str) else str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def at_cell(row: int, name: str, cell: object, problem: str) -> str:
    return f"Row {row}, column {quoted(name)}: {quoted(cell)} {problem}"
