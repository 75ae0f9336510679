"""`fit --by`."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from simulated import line

import bayeswork

QUICK = {"by": "star", "model": "global", "check": False}


def catalogue(labels):
    frames = [
        pd.DataFrame(line(seed, 15, 1)).assign(star=label) for seed, label in enumerate(labels)
    ]
    return pd.concat(frames, ignore_index=True)


@pytest.fixture(scope="module")
def table():
    table = catalogue(["007", "=1+1", "flat", "zero", "empty"])
    table.loc[table["star"] == "flat", "x"] = 1.0
    table.loc[table["star"] == "empty", "y"] = np.nan
    table.loc[50, "yerr"] = 0
    return table


@pytest.fixture(scope="module")
def result(table):
    return bayeswork.fit(table, **QUICK)


def test_bad_groups_are_reported_and_stop_nothing(result):
    groups = result.to_dict()["groups"]
    assert groups["=1+1"]["trusted"] and groups["=1+1"]["models"]["global"]["outliers"] == [16]
    assert "'x'" in groups["flat"]["error"] and "Row 51" in groups["zero"]["error"]
    assert "Too few rows" in groups["empty"]["error"]
    assert not result.trusted
    assert list(result.points.query("outlier == 1")["row"]) == [1, 16]


def test_the_summary_names_each_cause_of_failure(table):
    failing = bayeswork.fit(table[table["star"].isin(["flat", "zero", "empty"])], **QUICK)
    summary = repr(failing)
    assert "0 of 3 groups fitted." in summary
    for label, outcome in failing.to_dict()["groups"].items():
        assert f"Failed: {label}. {outcome['error']}" in summary


def test_one_group_in_full_has_the_same_numbers(table, result):
    alone = bayeswork.fit(table, only="=1+1", **QUICK)
    assert (
        alone.to_dict()["models"]["global"]["parameters"]
        == result.to_dict()["groups"]["=1+1"]["models"]["global"]["parameters"]
    )


def test_the_overview_leads_to_the_groups_that_need_a_look(result, tmp_path, check_page):
    text = check_page(result.save(tmp_path) / "report.html", figures=2)
    assert "Row 51" in text and "--only" in text
    loaded = bayeswork.load(tmp_path)
    assert list(loaded.groups["group"]) == ["007", "=1+1", "flat", "zero", "empty"]
    assert loaded.to_dict() == result.to_dict() and loaded.html() == result.html()
    assert '"\'=1+1"' in (tmp_path / "groups.csv").read_text()


def test_one_groups_report_leaves_the_catalogue(table, cli, tmp_path):
    table.to_csv(tmp_path / "t.csv", index=False)
    arguments = ["fit", "t.csv", "--by", "star", "--model", "global", "--no-check", "--no-report"]
    assert (cli(*arguments).returncode, cli(*arguments, "--only", "007").returncode) == (3, 0)
    assert len(bayeswork.load(tmp_path / "reports/t-fit").groups) == 5
    assert bayeswork.load(tmp_path / "reports/t-fit-007").best == "global"


def test_one_core_two_cores_and_dask_give_the_same_numbers(table, result, monkeypatch):
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        on_dask = bayeswork.fit(table, scheduler=cluster.scheduler_address, **QUICK)
    monkeypatch.setattr("bayeswork.parallel._usable_cores", lambda: 2)
    assert on_dask.to_dict() == result.to_dict() == bayeswork.fit(table, **QUICK).to_dict()


def test_a_file_of_the_users_is_never_taken_for_a_checkpoint(table, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(bayeswork.InputError, match="not a checkpoint"):
        bayeswork.fit(table, checkpoint=notes, **QUICK)
    assert notes.read_text() == "mine"


def test_a_killed_run_goes_on_from_its_finished_groups(cli, tmp_path):
    table = catalogue([f"s{index}" for index in range(40)])
    table.to_csv(tmp_path / "stars.csv", index=False)
    arguments = [
        "fit",
        "stars.csv",
        "--by",
        "star",
        "--model",
        "global",
        "--no-check",
        "--no-report",
        "--out",
        "run",
        "--json",
    ]
    checkpoint = tmp_path / "run/.bayeswork-checkpoint"
    process = subprocess.Popen([sys.executable, "-m", "bayeswork", *arguments], cwd=tmp_path)
    while not checkpoint.exists() or checkpoint.read_bytes().count(b"\n") < 3:
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert not (tmp_path / "run/result.json").exists()

    # A mark in a finished group shows that it is reused, and a torn last line that it is not.
    marked = checkpoint.read_bytes().replace(rb"warnings\":[]", rb"warnings\":[\"kept\"]", 1)
    checkpoint.write_bytes(marked[:-50])
    groups = json.loads(cli(*arguments).stdout)["groups"]
    assert groups["s0"].pop("warnings") == ["kept"]
    unbroken = bayeswork.fit(tmp_path / "stars.csv", **QUICK).to_dict()["groups"]
    del unbroken["s0"]["warnings"]
    assert groups == unbroken and not checkpoint.exists()
