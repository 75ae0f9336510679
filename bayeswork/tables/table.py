"""A table as it came, with its columns read as numbers when they are asked for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from bayeswork.errors import InputError
from bayeswork.tables.cells import Numbers, read_numbers

type Column = str | int


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    cells: Mapping[str, pd.Series]
    source: str
    has_header: bool = True
    options: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(next(iter(self.cells.values())))

    @property
    def names(self) -> list[str]:
        return list(self.cells)

    @cached_property
    def frame(self) -> pd.DataFrame:
        def tidy(cells: pd.Series) -> pd.Series:
            try:
                return pd.to_numeric(cells)
            except ValueError:
                return cells

        return pd.DataFrame({name: tidy(cells) for name, cells in self.cells.items()})

    def numbers(self, name: str) -> Numbers:
        return read_numbers(self.cells[name])

    def numeric_names(self) -> list[str]:
        return [name for name in self.cells if len(self.numbers(name).unread) < len(self) / 2]

    def column(self, wanted: Column) -> str:
        text = str(wanted)
        if text in self.cells:
            return text
        if text.isdecimal() and 1 <= int(text) <= len(self.cells):
            return self.names[int(text) - 1]
        alike = [name for name in self.cells if name.casefold() == text.casefold()]
        if len(alike) == 1:
            return alike[0]
        raise InputError(f"Unknown column {text!r}. The columns are: {', '.join(self.names)}.")
