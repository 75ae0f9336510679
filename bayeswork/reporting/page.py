"""What a report is made of. Each command's reporter fills these in, and `render` draws them."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Concatenate

from bayeswork.errors import check_choice
from bayeswork.records import Input, RunRecord
from bayeswork.reporting.style import Figure, Sheet, house_style
from bayeswork.wording import printable

_OPPOSITES = {"--check": "--no-check", "--header": "--no-header", "--day-first": "--month-first"}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[Sheet], None]

    def figure(self) -> Figure:
        with house_style():
            self.draw(sheet := Sheet())
            return sheet.finished()


def plot[**P](
    name: str,
    caption: str,
    draw: Callable[Concatenate[Sheet, P], None],
    *arguments: P.args,
    **keywords: P.kwargs,
) -> Plot:
    """Nothing is drawn until the figure is asked for."""
    return Plot(name, caption, lambda sheet: draw(sheet, *arguments, **keywords))


@dataclass(frozen=True)
class Grid:
    """A table of text. Numbers are rounded before they get here, by `reporting.numbers`."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""

    def lines(self) -> list[str]:
        """For the terminal, without the caption."""
        rows = [list(map(printable, row)) for row in (self.header, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]

    def spaced(self) -> list[str]:
        """The same under a blank line, and over the caption."""
        return ["", *self.lines(), *([f"  {self.caption}"] if self.caption else [])]

    def shortened(self, most: int) -> Grid:
        if len(self.rows) <= most:
            return self
        more = [f"and {len(self.rows) - most:,} more", "in result.json", *[""] * len(self.header)]
        return replace(self, rows=[*self.rows[:most], more[: len(self.header)]])


@dataclass(frozen=True)
class Code:
    text: str


type Block = str | Plot | Grid | Code


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Verdict:
    trusted: bool
    text: str


@dataclass(frozen=True)
class Page:
    """The answer and the verdict come first; the first plot is the main figure.

    A section with no blocks is not shown.
    """

    title: str
    answer: Sequence[str]
    verdict: Verdict | None
    warnings: Sequence[str]
    sections: Sequence[Section]

    @property
    def plots(self) -> list[Plot]:
        return [b for section in self.sections for b in section.blocks if isinstance(b, Plot)]

    def plot(self, name: str | None = None) -> Plot:
        plots = {plot.name: plot for plot in self.plots}
        if name is None:
            return self.plots[0]
        check_choice("figure", name, plots)
        return plots[name]


def repeat_command(record: RunRecord, *sources: str) -> list[Block]:
    """The end of every method section: the command that gives these numbers again."""
    made = f"Made by bayeswork {record.version}. To repeat it:"
    return [made, Code(command_line(record, *sources))]


def command_line(record: RunRecord, *sources: str) -> str:
    table: Input | None = getattr(record, "input", None)
    words = ["bayeswork", record.command, *(sources or [table.source] if table else sources)]
    for name, value in (record.options | (table.read if table else {})).items():
        words += option_words(name, value)
    return shlex.join(words)


def option_words(name: str, value: Any) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is False and flag in _OPPOSITES:
        return [_OPPOSITES[flag]]
    if flag == "--check":
        return []
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    if flag == "--formula" and isinstance(value, list):
        return [word for formula in value for word in (flag, formula)]
    if isinstance(value, dict):
        return [word for key, item in value.items() for word in (flag, f"{key}={_joined(item)}")]
    return [flag, _joined(value)] if _joined(value) else []


def _joined(value: Any) -> str:
    return ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
