"""Runs that a release saved open whole, and draw their report again."""

import json
import shutil

import pytest
from places import FIXTURES

import bayeswork

RUNS = sorted(FIXTURES.glob("format-*/*"))


def lost(saved, opened, path=""):
    """The places in the saved JSON whose values did not survive."""
    if isinstance(saved, dict) and isinstance(opened, dict):
        return [p for key in saved for p in lost(saved[key], opened.get(key), f"{path}/{key}")]
    if isinstance(saved, list) and isinstance(opened, list) and len(saved) == len(opened):
        return [p for pair in zip(saved, opened, strict=True) for p in lost(*pair, f"{path}[]")]
    return [] if saved == opened else [path]


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parent.name}/{run.name}")
def test_a_released_run_opens_whole_and_redraws(run, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    saved = json.loads((folder / "result.json").read_text())
    result = bayeswork.load(folder)
    assert set(lost(saved, result.to_dict())) <= {"/format"}
    names = [f"{name}.csv" for name in result.tables] + [f"{name}.nc" for name in result.draws]
    assert sorted(names) == saved["files"]
    assert str(bayeswork.report(folder)) == str(result)
    assert "<img" in (folder / "report.html").read_text()
