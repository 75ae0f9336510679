"""A row with the kind of each of its cells."""

from dataclasses import dataclass
from functools import cached_property

from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.layout.lines import Lines
from bayeswork.wording import listed, quoted

VALUES = (Kind.NUMBER, Kind.DATE, Kind.SPOILT)


@dataclass(frozen=True)
class Row:
    """One of the few rows that are looked at one by one."""

    line: int
    cells: list[str]

    @cached_property
    def kinds(self) -> list[Kind]:
        return [kind_of(cell) for cell in self.cells]

    @cached_property
    def values(self) -> set[int]:
        """The positions of the cells that are meant as numbers or dates."""
        return {position for position, kind in enumerate(self.kinds) if kind in VALUES}

    @cached_property
    def words(self) -> set[int]:
        return {position for position, kind in enumerate(self.kinds) if kind is Kind.TEXT}

    def __str__(self) -> str:
        return quoted(" ".join(filter(None, self.cells)))


def rows_of(records: Lines) -> list[Row]:
    return [
        Row(int(line), [cell.strip() for cell in cells])
        for line, cells in zip(records.numbers, records.items.to_pylist(), strict=True)
    ]


def one_line(name: str) -> str:
    return " ".join(filter(None, map(str.strip, name.splitlines())))


def named_lines(numbers: list[int]) -> str:
    """By number only: notes go into reports, and the lines may be private."""
    return f"{'line' if len(numbers) == 1 else 'lines'} {listed(numbers)}"
