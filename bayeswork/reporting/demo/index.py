"""The index over the demo's reports: a thumbnail, a finding and a command for each."""

import base64
import io
from collections.abc import Mapping

from bayeswork.parallel import run_tasks
from bayeswork.reporting.demo.text import verdict
from bayeswork.reporting.page import command_line
from bayeswork.reporting.render import fill
from bayeswork.reporting.style import house_style
from bayeswork.result import Record, Result

THUMBNAIL_DPI = 90


def index_page(summary: Result, results: Mapping[str, Result]) -> str:
    def card(name: str) -> Record:
        return {"name": name, **summary.record["runs"][name], **_preview(results[name])}

    cards = list(run_tasks(card, list(results), label="Drawing"))
    groups = {
        "Analyses of the bundled tables": [c for c in cards if c["command"] != "study"],
        "Studies, on simulated data": [c for c in cards if c["command"] == "study"],
    }
    version = summary.record["version"]
    return fill("index.html", groups=groups, verdict=verdict(summary), version=version)


def _preview(result: Result) -> Record:
    page, record, png = result.page(), result.record, io.BytesIO()
    with house_style():
        page.plot().figure().savefig(png, format="png", dpi=THUMBNAIL_DPI)
    return {
        "finding": " ".join(page.answer),
        "caption": page.plot().caption,
        "thumbnail": "data:image/png;base64," + base64.b64encode(png.getvalue()).decode(),
        "line": command_line(record, record.get("study") or record["input"]["source"]),
    }
