"""What every command returns: a JSON record, tables and draws. All else derives from these."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from pandas import DataFrame

from bayeswork import storage
from bayeswork.draws import groups_in
from bayeswork.global_state import keeping_warning_filters
from bayeswork.records import Record, RunRecord, as_json, fields_of
from bayeswork.wording import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree

    from bayeswork.reporting.page import Page, Plot

_RAW_CONTROL = re.compile(rb"\x7f|\xc2[\x80-\x9f]")  # JSON allows these, and a terminal obeys them.


def safe_json(value: object) -> bytes:
    text = as_json(value, orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
    if b"\x7f" in text or b"\xc2" in text:
        return _RAW_CONTROL.sub(lambda found: b"\\u%04x" % found[0][-1], text)
    return text


def frame_of(records: Mapping[str, Record]) -> DataFrame:
    """A row for each record, under its name."""
    return DataFrame(list(map(fields_of, records.values())), index=list(records))


@dataclass(frozen=True, repr=False, eq=False)
class Result[R: RunRecord]:
    """`tables` are saved as `<name>.csv`, and `draws`, which ArviZ takes, as `<name>.nc`.

    `made_from` has the fingerprints of the runs that were its input, which it must not replace.
    A loaded result has the fingerprint that it was `saved_as`, and `folder_notes` on its files.
    """

    record: R
    tables: Mapping[str, DataFrame] = field(default_factory=dict)
    draws: Mapping[str, DataTree] = field(default_factory=dict)
    made_from: tuple[str, ...] = ()
    saved_as: str | None = None
    folder_notes: tuple[str, ...] = ()

    @property
    def command(self) -> str:
        return self.record.command

    @property
    def origin(self) -> storage.Origin:
        return replace(storage.Origin.of(fields_of(self.record)), runs=self.made_from)

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """A run of an earlier release gains keys as it loads, and so has two."""
        now = storage.fingerprint(fields_of(self.record))
        return (now, self.saved_as) if self.saved_as else (now,)

    @property
    def trusted(self) -> bool:
        return bool(getattr(self.record, "trusted", True))

    @property
    def warnings(self) -> list[str]:
        return [*self.record.warnings, *self.folder_notes]

    @property
    def notes(self) -> list[str]:
        """The warnings, as the summary prints them."""
        return [f"Note: {warning}" for warning in self.warnings]

    @property
    def _files(self) -> list[str]:
        files = {f"{name}.csv" for name in self.tables} | {f"{name}.nc" for name in self.draws}
        return sorted(files.union(self.record.files, self._texts(), self._plots()))

    def _texts(self) -> dict[str, Callable[[], str]]:
        """The run's own text files, by name."""
        return {}

    def _plots(self) -> dict[str, Plot]:
        """The files of the figures, if the run was asked for them."""
        kind = self.record.options.get("figures")
        return {f"{plot.name}.{kind}": plot for plot in self.page().plots} if kind else {}

    def to_json(self) -> bytes:
        """The content of result.json."""
        contents = {
            "files": self._files,
            "column_types": self.record.column_types
            or {name: storage.column_types(table) for name, table in self.tables.items()},
        }
        return safe_json(fields_of(self.record) | contents)

    def to_dict(self) -> dict[str, Any]:
        return orjson.loads(self.to_json())

    @keeping_warning_filters()
    def page(self) -> Page:
        return self._reporter().page(self)

    def html(self) -> str:
        """The report, as one self-contained page."""
        from bayeswork.reporting.render import render

        return render(self.page())

    def figures(self) -> dict[str, Figure]:
        """Every figure of the report, by name."""
        return {plot.name: plot.figure() for plot in self.page().plots}

    def figure(self, name: str | None = None) -> Figure:
        """One figure of the report; by default the main one."""
        return self.page().plot(name).figure()

    def save(self, folder: str | PathLike[str], *, report: bool = True) -> Path:
        """Replace the run in `folder`, whole or not at all, unless a file would be lost."""
        place = storage.Destination(Path(folder), self.origin)
        place.check([*self._files, *([storage.REPORT] if report else [])])
        with place.replacing() as stage:
            self.write(stage, report=report)
        return Path(folder)

    @keeping_warning_filters()
    def write(self, stage: Path, *, report: bool) -> None:
        """Write the files into an empty folder. Every file put there belongs to the run."""
        for name, table in self.tables.items():
            storage.write_csv(table, stage / f"{name}.csv")
        for name in self.draws:
            (stage / f"{name}.nc").write_bytes(storage.netcdf(groups_in(self.draws, name)))
        for name, text in self._texts().items():
            (stage / name).write_text(text(), encoding="utf-8")
        if plots := self._plots():
            from bayeswork.reporting.render import figure_files

            for name, content in figure_files(plots).items():
                (stage / name).write_bytes(content)
        if report:
            (stage / storage.REPORT).write_text(self.html(), encoding="utf-8")
        (stage / storage.RECORD).write_bytes(self.to_json())

    def __repr__(self) -> str:
        """The short summary that the command prints."""
        lines = self._reporter().summary(self)
        notes = [note for note in self.notes if note not in lines]  # A summary may place them.
        return "\n".join(map(printable, [*lines, *notes]))

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook.
        frame = '<iframe sandbox srcdoc="{}" style="width:100%;height:40em;border:0"></iframe>'
        return frame.format(escape(self.html()))

    def _reporter(self, *part: str) -> Any:
        return import_module(".".join(["bayeswork.reporting", self._topic, *part]))

    @property
    def _topic(self) -> str:
        """The module under `reporting` that words and draws this result."""
        return self.command
