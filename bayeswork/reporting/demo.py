"""The demo's contents, and the index with a thumbnail, a finding and a command for each run."""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

from bayeswork.analyses.demo.records import DemoRecord, DemoRun
from bayeswork.parallel import run_tasks
from bayeswork.reporting.page import Grid, Page, Section, Verdict, command_line
from bayeswork.reporting.style import house_style
from bayeswork.result import Result
from bayeswork.wording import counted, listed

THUMBNAIL_DPI = 90


def summary(result: Result[DemoRecord]) -> list[str]:
    return [*contents(result).lines(), verdict(result).text]


def contents(result: Result[DemoRecord]) -> Grid:
    rows = [[name, run.command, run.title] for name, run in result.record.runs.items()]
    return Grid(["Folder", "Command", "What it shows"], rows)


def verdict(result: Result[DemoRecord]) -> Verdict:
    runs = result.record.runs
    if doubtful := [name for name, run in runs.items() if not run.trusted]:
        return Verdict(False, f"Not trusted: {listed(doubtful)}. Each one's report says why.")
    return Verdict(True, f"All {counted(len(runs), 'run')} are trusted.")


def page(result: Result[DemoRecord]) -> Page:
    return Page("The bayeswork demo", [], verdict(result), [], [Section("", [contents(result)])])


class Card(NamedTuple):
    name: str
    run: DemoRun
    finding: str
    caption: str
    thumbnail: str
    line: str


def index_page(summary: Result[DemoRecord], results: Mapping[str, Result]) -> str:
    from bayeswork.reporting.render import fill

    def card(name: str) -> Card:
        result, png = results[name], io.BytesIO()
        main = (own := result.page()).plot()
        with house_style():
            main.figure().savefig(png, format="png", dpi=THUMBNAIL_DPI)
        thumbnail = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
        run, line = summary.record.runs[name], command_line(result.record, *result.origin.sources)
        return Card(name, run, " ".join(own.answer), main.caption, thumbnail, line)

    cards = list(run_tasks(card, list(results), label="Drawing"))
    groups = {
        "Analyses of the bundled tables": [c for c in cards if c.run.command != "study"],
        "Studies, on simulated data": [c for c in cards if c.run.command == "study"],
    }
    version = summary.record.version
    return fill("index.html", groups=groups, verdict=verdict(summary), version=version)
