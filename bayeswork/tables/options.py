"""The options that settle how a file is read, and the limits on its size."""

import io
from dataclasses import asdict, dataclass
from typing import Any

from bayeswork.errors import InputError, check_choice

MAX_ROWS = 10_000_000
MAX_COLUMNS = 2_000
MAX_CHARACTERS = 2_000_000_000
MAX_SHEET_CELLS = 20_000_000

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """None means that the table itself has to show it."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip: int | None = None
    day_first: bool | None = None
    sheet: str | int | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None and not _can_separate(self.separator):
            raise InputError(
                "The separator must be comma, semicolon, tab, space or one punctuation mark, "
                f"not {self.separator!r}."
            )
        if self.decimal is not None:
            check_choice("decimal mark", self.decimal, (".", ","))
        for name, value in (("header", self.header), ("day_first", self.day_first)):
            if not isinstance(value, bool | None):
                raise InputError(f"{name} must be True or False, not {value!r}.")
        if self.skip is not None and (type(self.skip) is not int or self.skip < 0):
            raise InputError(f"The lines to skip must be 0 or more, not {self.skip!r}.")
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, TypeError):
            raise InputError(
                f"Unknown encoding {self.encoding!r}. Common ones are utf-8, cp1252 and utf-16."
            ) from None

    @property
    def delimiter(self) -> str | None:
        """The separator as a character."""
        return self.separator and SEPARATOR_NAMES.get(self.separator, self.separator)

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


def _can_separate(separator: object) -> bool:
    return separator in [*SEPARATOR_NAMES, *" \t,;|:!$&*/@\\^~"]


def check_size(*, rows: int = 0, columns: int = 0, characters: int = 0, cells: int = 0) -> None:
    for count, limit, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (characters, MAX_CHARACTERS, "characters"),
        (cells, MAX_SHEET_CELLS, "cells on a sheet"),
    ):
        if count > limit:
            raise InputError(f"The table is past the limit of {limit:,} {what}.")
