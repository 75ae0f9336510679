"""Columns such as il-6, whose names were typed without the backticks that they need."""

import re
from collections.abc import Collection

from bayeswork.formulas.arithmetic import LABEL, NAME, ReadError

_NAME_OF_COLUMN = re.compile(rf"({NAME})(?![\w.]|\s*\()")


def advice_on_backticks(text: str, columns: Collection[str]) -> str | None:
    names = _bare_names(text, columns)
    return _advice(names[0]) if names else None


def check_backticks(text: str, columns: Collection[str]) -> None:
    """`dose-group` would be read as dose less a term that is not there, and so pass unseen."""
    known = {name.casefold() for name in columns}
    for name in _bare_names(text, columns):
        if any(word.casefold() not in known for word in _NAME_OF_COLUMN.findall(name)):
            raise ReadError(_advice(name))


def _advice(name: str) -> str:
    return f"the column {name!r} needs backticks. Write `{name}`, within single quotes in a shell"


def _bare_names(text: str, columns: Collection[str]) -> list[str]:
    """The longest first, as it may hold a shorter one."""
    bare = re.sub(rf"`[^`]+`|(?<!\w)(?:{LABEL})", "``", text)
    return [
        name
        for name in sorted(columns, key=len, reverse=True)
        if name in bare
        and f"`{name}`" not in text
        and not re.fullmatch(NAME, name)
        and re.search(r"[^\W\d]", name)
        and re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.])", bare)
    ]
