"""The demo, with few replicates and no cross-check."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import bayeswork
from bayeswork.analyses import demo
from bayeswork.cli.commands import fit as command
from bayeswork.studies.built_in import BUILT_IN


def test_the_jobs_are_those_of_the_tutorial():
    """The tutorial's own test runs them."""
    text = (Path(__file__).parents[2] / "docs/tutorial.md").read_text().replace("\\\n", "")
    lines = re.findall(r"^bayeswork fit (.*)", text, re.MULTILINE)
    for line, job in zip(lines, demo.JOBS, strict=True):
        given = command.make_context("fit", shlex.split(line)).params
        default = command.make_context("fit", ["table"]).params
        changed = {name: value for name, value in given.items() if value != default[name]}
        assert changed == {"table": f"example:{job.table}", **job.options}


@pytest.mark.slow
def test_the_index_leads_to_every_report(tmp_path, check_page):
    without_jobs = (
        "from bayeswork.analyses import demo; from bayeswork.cli import main;"
        "demo.EXAMPLES = [each for each in demo.EXAMPLES if each not in demo.JOBS]; main()"
    )
    arguments = [sys.executable, "-c", without_jobs, "demo", "--replicates", "2", "--no-check"]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    folder = tmp_path / "reports" / "demo"
    assert done.returncode == 0, done.stderr
    text = check_page(folder / "index.html", figures=14)
    links = set(re.findall(r'href="([\w-]+)/report.html"', (folder / "index.html").read_text()))
    assert len(links) == len(demo.EXAMPLES) - len(demo.JOBS) + len(BUILT_IN) and links >= set(
        BUILT_IN
    )
    runs = {name: bayeswork.load(folder / name) for name in links}
    assert {r.command for r in runs.values()} == {
        "fit",
        "cluster",
        "smooth",
        "mean",
        "track",
        "study",
    }
    assert "bayeswork mean example:" in text
    for name, run in runs.items():
        assert (folder / name / "report.html").exists() and run.page().answer[0] in text
    assert [curve["k"] for curve in runs["curves"].to_dict()["curves"]] == [5, 15, 30]
    assert runs["curve"].to_dict()["selection"]["best"] == 9


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(demo, "BUILT_IN", ("mmse",))
    monkeypatch.setattr(demo, "EXAMPLES", demo.EXAMPLES[-1:])


def test_a_rerun_replaces_the_demo_whole_or_not_at_all(tmp_path, short, monkeypatch):
    def files():
        return {p: p.read_bytes() for p in tmp_path.rglob("[!.]*") if p.is_file()}

    assert "mmse" in bayeswork.demo(out=tmp_path, replicates=2).html()
    index = (tmp_path / "index.html").read_text()
    assert 'href="mmse/report.html"' in index and "bayeswork study mmse" in index
    before = files()

    def full_disk(*_, **__):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr("bayeswork.analyses.study.StudyResult.write", full_disk)
        bayeswork.demo(out=tmp_path, replicates=3, seed=1, report=False)
    assert files() == before
    bayeswork.demo(out=tmp_path, replicates=3, report=False)
    assert not list(tmp_path.rglob("*.html"))
    assert bayeswork.load(tmp_path / "mmse").to_dict()["options"]["replicates"] == 3


def test_someone_elses_index_is_left_alone(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(bayeswork.InputError, match="would be overwritten"):
        bayeswork.demo(out=tmp_path)
    assert (tmp_path / "index.html").read_text() == "mine"
