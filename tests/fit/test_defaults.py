"""What a fit says with no options, on tables that go wrong in other tools."""

import numpy as np
import pytest
from simulated import line

import bayeswork
from bayeswork.baselines.rounding import rounding_step


def covers(result, name, truth):
    summary = result.to_dict()["models"][result.best]["parameters"][name]
    return abs(summary["median"] - truth) < 4 * summary["sd"]


def test_clean_data_get_the_blind_fit():
    result = bayeswork.fit(line(0, outliers=0), check=False)
    assert (result.best, result.outliers, result.warnings) == ("blind", [], [])
    assert list(result.models) == ["blind", "per-point", "global", "cauchy", "background"]


def test_small_error_bars_flag_nothing_and_are_named():
    result = bayeswork.fit(line(0, outliers=0, spread=5), check=False)
    assert (result.best, result.outliers) == ("blind+scatter", [])
    assert "bars are too small" in result.warnings[0]
    assert covers(result, "slope", 0.5)


def test_ratings_do_not_collapse_onto_their_ties():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 80)
    result = bayeswork.fit(
        {"x": x, "y": np.round(2.4 + 0.12 * x + rng.normal(0, 0.5, 80))}, check=False
    )
    assert result.outliers == []
    assert result.parameters.loc["slope", "q05"] > 0 and covers(result, "slope", 0.12)


@pytest.mark.parametrize("wild", [-999, 9.99e6, pytest.param(9.99e36, marks=pytest.mark.slow)])
def test_a_sentinel_is_flagged_and_the_line_stays(wild, tmp_path):
    table = line(3, outliers=0)
    slope = np.polyfit(table["x"][1:], table["y"][1:], 1, w=1 / table["yerr"][1:])[0]
    table["y"][0] = wild
    result = bayeswork.fit(table)
    assert result.trusted and result.outliers == [1]
    assert result.parameters.loc["slope", "median"] == pytest.approx(slope, abs=0.003)
    assert np.isfinite(result.points["odds_cauchy"]).all()
    assert result.figure("corner-blind").get_size_inches().all()
    assert result.figure().axes[0].get_ylim()[1] < 500


def test_the_giants_do_not_hide_the_main_sequence():
    result = bayeswork.fit("example:stars")
    assert result.best == "background" and result.trusted
    assert {11, 20, 30, 34} <= set(result.outliers)
    assert result.parameters.loc["slope", "q05"] > 1


def test_below_five_rows_the_headline_allows_for_no_outlier():
    result = bayeswork.fit(line(0, rows=4, outliers=1), check=False)
    assert result.best == "blind+scatter" and "fewer than 5 rows" in result.warnings[1]
    assert covers(result, "slope", 0.5)


def test_points_exactly_on_a_line():
    x = np.random.default_rng(0).uniform(0, 10, 12)
    result = bayeswork.fit({"x": x, "y": 2 * x + 1})
    assert result.trusted and result.outliers == []
    assert result.parameters.loc["slope", "median"] == pytest.approx(2, abs=1e-7)


def test_constant_y():
    table = line(0) | {"y": np.full(30, 5.0)}
    assert covers(bayeswork.fit(table, model="global", check=False), "slope", 0)
    with pytest.raises(bayeswork.InputError, match="'y'"):
        bayeswork.fit(table, yerr="none")


def test_a_large_table_is_searched_on_a_sketch():
    result = bayeswork.fit(line(0, rows=5000, outliers=50), model="global", check=False)
    assert result.trusted and covers(result, "slope", 0.5)
    assert set(range(1, 51)) <= set(result.outliers) and len(result.outliers) < 60


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([1, 2, 2, 5], 1),
        ([0, 4, 10, 14], 2),
        (np.array([1.1, 1.4, 2.1, 3.3]) * 1e-17, 1e-18),
        (np.array([1.25, 1.5, 2.0, 7.75]) + 1.7e9, 0.25),
        ([1, 1, 1, 2, 2, 2, 3, 3, 3, 2.37], 1),
        (np.random.default_rng(0).normal(size=20), 0),
    ],
)
def test_rounding_step(values, step):
    assert rounding_step(np.array(values, float)) == pytest.approx(step, rel=1e-6, abs=0)
