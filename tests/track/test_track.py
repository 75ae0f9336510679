import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayeswork
from bayeswork.analyses.track.result import TRACE_ROWS, ThinnedRows
from bayeswork.tables import read_table, select

NAMES = ["flux [erg/s]", "$ per kg", "<b>x</b>", "=1+1"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    drift = np.linspace(0, 1, 600)[:, None] * [3, -3, 2, 0]
    return pd.DataFrame(drift + rng.normal(size=(600, 4)), columns=NAMES)


def test_a_given_factor_equals_pandas(table):
    result = bayeswork.track(table, forgetting=0.9)
    np.testing.assert_allclose(result.running_mean, table.expanding().mean(), atol=1e-12)
    np.testing.assert_allclose(result.running_tracked, table.ewm(alpha=0.1).mean(), atol=1e-12)
    record = result.to_dict()
    assert (record["count"], record["forgetting"]) == (600, 0.9)
    assert record["sd"] == pytest.approx(table.std().tolist())
    assert record["mean"] == result.running_mean[-1].tolist()
    assert record["tracked"] == result.running_tracked[-1].tolist()


def test_it_tells_drifting_columns_from_steady_ones(table):
    assert bayeswork.track(table).to_dict()["drifts"] == [True, True, True, False]
    assert "No drift shows" in repr(bayeswork.track(table, columns=[4]))


def test_the_stated_error_is_the_scatter_over_replicates():
    tracker = bayeswork.Tracker(forgetting=0.9)
    tracker.update(np.random.default_rng(1).normal(size=(200, 4000)))
    assert tracker.state.tracked_se.mean() == pytest.approx(tracker.tracked.std(), rel=0.045)


def test_a_blank_or_masked_cell_is_a_deleted_row():
    values = np.random.default_rng(2).normal(size=40)
    deleted = bayeswork.track({"v": np.delete(values, 5)})
    hidden = np.arange(40) == 5
    for column in (np.where(hidden, np.nan, values), np.ma.array(values, mask=hidden)):
        result = bayeswork.track({"v": column})
        assert result.to_dict()["input"]["dropped"] == [6]
        assert np.isnan(result.running_tracked[5]).all()
        np.testing.assert_array_equal(result.running_tracked[~hidden], deleted.running_tracked)


@pytest.mark.parametrize(("scale", "offset"), [(1e-17, 0), (1e9, 0), (1, 1.7e9)])
def test_printed_numbers_read_back_in_any_units(table, scale, offset):
    plain, moved = bayeswork.track(table), bayeswork.track(table * scale + offset)
    assert moved.forgetting == plain.forgetting
    np.testing.assert_allclose((moved.tracked - offset) / scale, plain.tracked, atol=1e-6)
    mean, _, mean_se, sd, tracked, _, tracked_se = repr(moved).splitlines()[-1].split()[1:]
    assert abs(float(mean) - moved.mean[-1]) < 0.1 * float(mean_se)
    assert abs(float(sd) - moved.sd[-1]) < 0.1 * float(mean_se)
    assert abs(float(tracked) - moved.tracked[-1]) < 0.1 * float(tracked_se)


@pytest.mark.parametrize("forgetting", [0, -0.5, 1.01, float("nan"), True, "fast", [0.5]])
def test_a_factor_out_of_range_gets_the_range(table, forgetting):
    with pytest.raises(bayeswork.InputError, match="above 0 and at most 1"):
        bayeswork.track(table, forgetting=forgetting)


@pytest.mark.parametrize("values", [[3.5], [1, 2], [0.1] * 9])
@pytest.mark.filterwarnings("error")
def test_the_smallest_and_constant_tables_get_a_page(values):
    result = bayeswork.track({"v": values})
    assert result.mean == pytest.approx(np.mean(values))
    assert result.figures()


def test_the_trace_is_bounded_and_does_not_depend_on_blocks():
    values = np.random.default_rng(3).normal(size=9001)
    whole = bayeswork.track({"v": values}).tables["trace"]
    tracker, trace, first = bayeswork.Tracker(), ThinnedRows(), 1
    for part in np.split(values, [1, 700, 701, 4003]):
        block = replace(select(read_table({"v": part}), {"1": "v"}, min_rows=0), first_row=first)
        trace.add(block, tracker.take(block))
        first += len(part)
    pd.testing.assert_frame_equal(trace.table.reset_index(drop=True), whole)
    assert TRACE_ROWS / 2 < len(whole) <= TRACE_ROWS + 1
    assert whole["row"].iloc[[0, -1]].tolist() == [1, 9001]


def test_a_pipe_gives_the_numbers_of_python_and_a_page(cli, tmp_path, table, check_page):
    run = cli("track", "-", "--out", "run", "--json", input=table.to_csv(index=False))
    expected, saved = bayeswork.track(table), bayeswork.load(tmp_path / "run")
    assert json.loads(run.stdout)["tracked"] == expected.tracked.tolist()
    np.testing.assert_array_equal(saved.running_tracked, expected.running_tracked)
    page = tmp_path / "run" / "report.html"
    assert saved.html() == page.read_text()
    text = check_page(page, figures=2)
    assert all(name in text for name in NAMES)
    assert ',"=' not in (tmp_path / "run" / "estimates.csv").read_text()


def test_without_a_report_nothing_heavy_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "bayeswork", "track", "example:mcycle"]
    run = subprocess.run([*command, "--no-report"], cwd=tmp_path, capture_output=True, text=True)
    imported = {line.split("|")[-1].strip() for line in run.stderr.splitlines()}
    assert run.returncode == 0 and "pandas" in imported
    assert not imported & {"pymc", "pytensor", "matplotlib", "xarray"}


def test_bad_input_is_one_line_and_leaves_no_folder(cli, tmp_path):
    run = cli("track", "example:mcycle", "--columns", "speed")
    assert run.returncode == 2 and run.stderr.count("\n") == 1 and "accel" in run.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("forgetting", ["auto", 0.9])
@pytest.mark.parametrize(("place", "wild"), [(0, -543), (70, 1.2e6), (199, -543)])
def test_a_wild_value_is_named_and_still_counts(forgetting, place, wild):
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    a[place], b[5] = wild, np.nan
    result = bayeswork.track({"a": a, "b": b}, forgetting=forgetting)
    assert result.record.outliers == {"a": [place + 1]}
    assert f"in row {place + 1}." in result.warnings[0]
    assert result.mean[0] == pytest.approx(np.delete(a, 5).mean())


def test_a_change_of_level_and_rare_counts_are_not_wild():
    late = np.arange(200) >= 190
    level = np.random.default_rng(0).normal(size=200) + 1000 * late
    assert bayeswork.track({"level": level, "count": 1 * (np.arange(200) == 9)}).warnings == []


@pytest.mark.parametrize("places", [[0], [7, 199], list(range(40, 120))])
def test_a_code_for_missing_is_a_blank_unless_it_is_kept(places):
    coded, blank = np.random.default_rng(0).normal(20, 1, size=(1, 200)).repeat(2, axis=0)
    coded[places], blank[places] = -999, np.nan
    result, rows = bayeswork.track({"v": coded}), [place + 1 for place in places]
    assert result.record.input.dropped == rows == result.record.missing_codes["v"]
    assert len(result.warnings) == 1 and "-999" in result.warnings[0]
    np.testing.assert_array_equal(result.running_mean, bayeswork.track({"v": blank}).running_mean)
    assert bayeswork.track({"v": coded}, keep_wild=True).mean[0] == pytest.approx(coded.mean())
