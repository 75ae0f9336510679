"""The index over the demo's reports: a thumbnail, a finding and a command for each."""

import base64
import io
from collections.abc import Mapping
from typing import NamedTuple

from bayeswork.analyses.demo.records import DemoRecord, DemoRun
from bayeswork.parallel import run_tasks
from bayeswork.reporting.demo.text import verdict
from bayeswork.reporting.page import command_line
from bayeswork.reporting.render import fill
from bayeswork.reporting.style import house_style
from bayeswork.result import Result

THUMBNAIL_DPI = 90


class Card(NamedTuple):
    name: str
    run: DemoRun
    finding: str
    caption: str
    thumbnail: str
    line: str


def index_page(summary: Result[DemoRecord], results: Mapping[str, Result]) -> str:
    def card(name: str) -> Card:
        return _card(name, summary.record.runs[name], results[name])

    cards = list(run_tasks(card, list(results), label="Drawing"))
    groups = {
        "Analyses of the bundled tables": [c for c in cards if c.run.command != "study"],
        "Studies, on simulated data": [c for c in cards if c.run.command == "study"],
    }
    version = summary.record.version
    return fill("index.html", groups=groups, verdict=verdict(summary), version=version)


def _card(name: str, run: DemoRun, result: Result) -> Card:
    page, png = result.page(), io.BytesIO()
    with house_style():
        page.plot().figure().savefig(png, format="png", dpi=THUMBNAIL_DPI)
    thumbnail = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    line = command_line(result.record, *result.origin.sources)
    return Card(name, run, " ".join(page.answer), page.plot().caption, thumbnail, line)
