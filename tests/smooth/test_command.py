"""The command line, the saved run and the report."""

import json
import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayeswork


def test_report_opens_and_redraws(cli, tmp_path, check_page):
    table = bayeswork.example("ratdiet").set_axis(["$ per kg$", "<b>y</b>"], axis=1)
    table.to_csv(tmp_path / "rats.csv", index=False)
    done = cli("smooth", "rats.csv", "--out", "run")
    assert (done.returncode, done.stderr) == (0, "")
    assert "k = 9" in done.stdout
    page = tmp_path / "run/report.html"
    assert "<b>y</b> against $ per kg$" in check_page(page, figures=3)
    assert len(pd.read_csv(tmp_path / "run/points.csv")) == 39
    assert bayeswork.load(tmp_path / "run").html() == page.read_text()


def test_the_printed_command_repeats_the_run(cli):
    result = bayeswork.smooth("example:hogg", span=[0.5, 1], robust=True, at=[100, 60.5])
    words = shlex.split(result.page().sections[-1].blocks[-1].text)
    again = json.loads(cli(*words[1:], "--json", "--no-report").stdout)
    assert again == result.to_dict()


def test_a_bad_size_is_one_line(cli):
    done = cli("smooth", "example:ratdiet", "--k", "40")
    assert done.returncode == 2
    assert (
        done.stderr == "Error: --k 40 is out of range. It runs from 3 to 39, the number of rows.\n"
    )


def test_nothing_heavy_is_imported():
    code = "import sys, bayeswork; print(bayeswork.smooth('example:ratdiet')); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"pymc", "pytensor", "matplotlib", "scipy.special"} & set(done.stdout.split())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "options",
    [{"method": "polynomial"}, {"method": "knn", "k": 1}, {"robust": True, "at": "data"}],
    ids=str,
)
def test_degenerate_runs_survive_saving(options, tmp_path):
    result = bayeswork.smooth({"x": np.arange(9), "y": [2] * 8 + [np.nan]}, **options)
    result.save(tmp_path, report=False)
    loaded = bayeswork.load(tmp_path)
    assert repr(loaded) == repr(result)
    np.testing.assert_array_equal(loaded.curves[0].y, result.curves[0].y)
    assert {"curves", "residuals"} <= set(loaded.figures())


def test_the_page_does_not_grow_with_the_table():
    def size(rows):
        x, y = np.random.default_rng(0).normal(size=(2, rows))
        return len(bayeswork.smooth({"x": x, "y": y}, span=0.3, at="data").html())

    assert size(100_000) < 1.3 * size(10_000)


def test_a_damaged_or_unwritable_cache_only_costs_time(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from bayeswork.baselines.jit import jit\n"
        "@jit\n"
        "def double(x): return 2 * x\n"
        "print(double(21), len(double.stats.cache_hits))\n"
    )

    def run(cache=tmp_path / "cache"):
        only_there = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator"}
        env = {**os.environ, **only_there, "NUMBA_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, script], env=env, text=True).split()

    assert run() == ["42", "0"]
    for pattern in ("*.nbi", "*.nbc"):
        for file in tmp_path.rglob(pattern):
            content = file.read_bytes()
            file.write_bytes(
                content[: len(content) // 2] + bytes(64) + content[len(content) // 2 + 64 :]
            )
        assert run() == ["42", "0"]
    assert run() == ["42", "1"]
    assert run(script / "not a folder") == ["42", "0"]
