"""Run folders are replaced whole or not at all, and open in later releases."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
from places import FIXTURES
from simulated import line

import bayeswork
from bayeswork.wording import rounded, with_error


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.name[0] != "."}


@pytest.fixture(scope="module")
def fitted():
    return bayeswork.fit("example:hogg", model="blind,global", check=False)


@pytest.fixture(scope="module")
def smoothed():
    return bayeswork.smooth("example:ratdiet")


def test_a_saved_run_comes_back_whole(fitted, tmp_path):
    loaded = bayeswork.load(fitted.save(tmp_path, report=False))
    assert loaded.to_dict() == fitted.to_dict() and repr(loaded) == repr(fitted)
    pd.testing.assert_frame_equal(loaded.points, fitted.points, check_exact=True)
    assert loaded.draws["global"].identical(fitted.draws["global"])
    assert "<iframe sandbox" in loaded._repr_html_()


def test_a_rerun_replaces_its_own_files_and_no_others(fitted, smoothed, tmp_path):
    (tmp_path / "notes.csv").write_text("mine")
    fitted.save(tmp_path, report=False)
    smoothed.save(tmp_path, report=False)
    assert set(contents(tmp_path)) == {"notes.csv", "result.json", *smoothed.to_dict()["files"]}


def test_a_file_of_the_users_is_never_overwritten(fitted, tmp_path):
    (tmp_path / "points.csv").write_text("mine")
    with pytest.raises(bayeswork.InputError, match=r"points\.csv"):
        fitted.save(tmp_path, report=False)
    assert contents(tmp_path) == {"points.csv": b"mine"}


@pytest.mark.parametrize("moves", range(4))
def test_a_run_cut_short_while_it_moves_in_is_completed(
    fitted, smoothed, tmp_path, monkeypatch, moves
):
    smoothed.save(tmp_path, report=False)
    replace, allowed = Path.replace, iter(range(moves))

    def failing(source, target):
        if next(allowed, None) is None:
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", failing)
        fitted.save(tmp_path, report=False)
    assert not (tmp_path / "result.json").exists()
    assert bayeswork.load(tmp_path).to_dict() == fitted.to_dict()


def test_a_full_disk_leaves_the_earlier_run(smoothed, cli, tmp_path):
    before = contents(smoothed.save(tmp_path / "run", report=False))
    arguments = [
        "fit",
        "example:hogg",
        "--model",
        "global",
        "--no-check",
        "--no-report",
        "--out",
        "run",
    ]
    done = cli(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99_000,) * 2)
    )
    assert (
        done.returncode == 1 and done.stderr.startswith("Error:") and done.stderr.count("\n") == 1
    )
    assert contents(tmp_path / "run") == before


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_ended_run_leaves_no_worker_and_the_earlier_run(smoothed, tmp_path, ending):
    if len(psutil.Process().cpu_affinity()) < 2:
        pytest.skip("workers need two cores")
    before = contents(smoothed.save(tmp_path / "run", report=False))
    pd.DataFrame(line(0, rows=100_000)).to_csv(tmp_path / "big.csv", index=False)
    command = [sys.executable, "-m", "bayeswork", "fit", "big.csv", "--out", "run"]
    process = psutil.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    while len(workers := process.children()) < 2:
        assert process.poll() is None
        time.sleep(0.05)
    process.send_signal(ending)
    errors = process.communicate(timeout=20)[1]  # The workers hold this pipe open while they live.
    assert (process.returncode, errors) in [(130, "Interrupted.\n"), (-signal.SIGKILL, "")]
    _, alive = psutil.wait_procs(workers, timeout=2)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert contents(tmp_path / "run") == before


def test_what_a_killed_run_left_is_swept_away(smoothed, tmp_path):
    (tmp_path / ".bayeswork-partial-old/run").mkdir(parents=True)
    smoothed.save(tmp_path, report=False)
    assert not list(tmp_path.glob(".bayeswork-partial-*"))


def test_runs_at_once_share_a_folder_and_an_empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BAYESWORK_CACHE", str(tmp_path / "cache"))
    command = [
        sys.executable,
        *[
            "-m",
            "bayeswork",
            "fit",
            "example:hogg",
            "--model",
            "background",
            "--no-check",
            "--no-report",
        ],
    ]
    runs = [subprocess.Popen([*command, "--seed", str(seed)], cwd=tmp_path) for seed in range(3)]
    assert [run.wait() for run in runs] == [0, 0, 0]
    result = bayeswork.load(tmp_path / "reports/hogg-fit")
    assert result.draws["background"]["posterior"]["slope"].mean() == pytest.approx(
        result.parameters.loc["slope", "mean"], rel=1e-12
    )


def test_format_1_opens_and_redraws(tmp_path, check_page):
    shutil.copytree(FIXTURES / "format-1/fit", tmp_path, dirs_exist_ok=True)
    result = bayeswork.report(tmp_path)
    assert result.outliers == [2, 3, 4] and len(result.points) == 20
    assert "Rows 2, 3 and 4" in check_page(tmp_path / "report.html", figures=5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 99}, "Upgrade bayeswork"),
        ({"files": ["../secret.csv"]}, "not part of a run"),
        ({"files": ["gone.csv"], "column_types": {}}, "missing or damaged"),
        ({"command": "os"}, "Unknown command"),
        ({"format": "one"}, "damaged"),
    ],
)
def test_a_run_that_cannot_be_opened_says_why(tmp_path, change, cause):
    shutil.copytree(FIXTURES / "format-1/fit", tmp_path, dirs_exist_ok=True)
    record = tmp_path / "result.json"
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.load(tmp_path)


def test_no_private_path_reaches_a_result(tmp_path):
    bayeswork.example("hogg").to_csv(tmp_path / "mine.csv", index=False)
    result = bayeswork.fit(tmp_path / "mine.csv", model="blind", check=False)
    assert not any(
        str(tmp_path).encode() in file for file in contents(result.save(tmp_path / "run")).values()
    )


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (2459000.51234, 0.0001, "2459000.51234 ± 0.00010"),
        (0.005192, 3.8e-5, "0.005192 ± 0.000038"),
        (4.567e-17, 1.2e-18, "4.57e-17 ± 1.2e-18"),
        (-0.0001, 0.5, "0.00 ± 0.50"),
        (123456, 7890, "123500 ± 7900"),
        (None, 1, "–"),
    ],
)
def test_numbers_are_rounded_by_their_uncertainty(value, error, shown):
    assert with_error(value, error).startswith(shown) and shown.startswith(rounded(value, error))
