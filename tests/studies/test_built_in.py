"""The seven studies against formulas written out here, with tolerances from Monte Carlo error."""

import subprocess
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest

import bayeswork
from bayeswork.studies.built_in import BUILT_IN, built_in

SMALL = {
    "kernel-knn": {"replicates": 80, "set": {"n": [100, 1000, 5000]}},
    "bias-variance": {"set": {"test_n": 100}},
    "drift": {"replicates": 100, "set": {"forgetting": [0.7, 0.93, 0.99]}},
    "outliers": {"replicates": 2, "set": {"share": [0, 0.25]}},
    "misfits": {"replicates": 2, "set": {"kind": ["clean", "fan"]}},
}
FIGURES = {
    "heterogeneous-mean": ["variance", "size"],
    "mmse": ["mse", "regimes"],
    "kernel-knn": ["size", "curves", "growing", "edges", "windows"],
    "bias-variance": ["trade-off", "repeated", "risk", "fits"],
    "sequential": ["running", "cloud", "histograms"],
    "drift": ["tracks", "factor"],
    "outliers": ["mse", "coverage", "median", "examples"],
    "misfits": ["coverage", "mse"],
}


@cache
def run(name):
    return bayeswork.study(name, **SMALL.get(name, {}))


def near(figure, value):
    return abs(figure["value"] - value) < 4 * figure["mcse"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_study_has_its_findings_and_figures(name):
    result = run(name)
    assert result.trusted and len(result.findings) >= 2
    assert not [text for text in result.findings if "nan" in text or "–" in text]
    assert list(result.figures()) == FIGURES[name]


@pytest.mark.parametrize("name", BUILT_IN[:-2])
def test_simulation_agrees_with_theory(name):
    rows = run(name).rows.query("theory > 0")
    assert len(rows) >= 6
    assert (np.abs(rows.mse - rows.theory) < 4.5 * rows.mcse).all()
    assert run(name).to_dict()["theory_check"]["agrees"]


def test_the_scatter_about_theory_is_as_large_as_stated():
    """One estimator a study, since estimators that share their data are correlated."""
    rows = [run("heterogeneous-mean").rows.query("estimator == 'average'")]
    rows += [run("mmse").rows.query("estimator == 'mmse'"), run("sequential").rows]
    z = np.concatenate([(r.mse - r.theory) / r.mcse for r in rows])
    assert abs(z.mean()) < 4 / len(z) ** 0.5
    assert abs(z.std() - 1) < 4 / (2 * len(z)) ** 0.5


def test_crossings_and_slopes_come_out_of_the_simulation():
    figures = bayeswork.study(
        "heterogeneous-mean", replicates=2000, set={"variance_1": 4}
    ).to_dict()["figures"]
    high = figures.pop("crossing of group_1 and average")
    assert near(high, 12) and high["mcse"] < 0.1
    assert near(figures.pop("crossing of group_2 and average"), 4 / 3)
    assert len(figures) == 16
    assert all(near(slope, -1) and slope["mcse"] < 0.01 for slope in figures.values())


def test_a_noiseless_group_gives_the_mean_exactly():
    rows = run("heterogeneous-mean").rows.query("setting == 'variance_2' and value == 0")
    assert set(rows.estimator[rows.mse == 0]) == {"group_2", "ml"}


def test_mmse_rows_and_limits():
    rows = [row for row in run("mmse").to_dict()["rows"] if row["estimator"] == "mmse"]
    assert {row["sweep"] for row in rows} == {"prior_variance", "noise_variance", "n"}
    for row in rows:
        s = row["settings"]
        assert s[row["sweep"]] == row["value"]
        precision = 1 / s["prior_variance"] + s["n"] / s["noise_variance"]
        assert row["theory"] == pytest.approx(1 / precision)
    narrow, *_, wide = (row for row in rows if row["sweep"] == "prior_variance")
    assert abs(narrow["mse"] - narrow["value"]) < 4 * narrow["mcse"]
    assert abs(wide["mse"] - 2 / 10) < 4 * wide["mcse"]


def test_empty_windows_and_edge_bias():
    from bayeswork.studies.kernel_knn import TUNED

    assert (TUNED["h"](100_000), TUNED["k"](100_000)) == (0.01, 4000)
    result = run("kernel-knn")
    row = result.rows.query("sweep == 'h' and value == 0.01").iloc[0]
    x = np.linspace(0, 1, 10_001)
    empty = np.mean((1 - np.minimum(x + 0.01, 1) + np.maximum(x - 0.01, 0)) ** 100)
    assert abs(row.missing - empty) < 4 * row.missing_mcse
    assert any("box gave no value" in warning for warning in result.warnings)
    edges = result.rows.query("sweep == 'edges'").set_index("estimator").bias_squared
    assert edges.idxmin() == "local_linear" and edges.idxmax() == "knn"


def test_test_risk_turns_at_the_true_degree_and_its_mean_is_called_wild():
    rows = run("bias-variance").rows.set_index("value")
    train, test = rows.query("sweep == 'train'"), rows.query("sweep == 'test'")
    assert test["median"].idxmin() == 3 and train.mse.is_monotonic_decreasing
    assert test.mse[8] > 100 * test["median"][8]
    assert any("median" in warning for warning in run("bias-variance").warnings)
    split = rows.query("sweep == 'degree'")
    np.testing.assert_allclose(split.bias_squared + split.variance, split.mse, rtol=1e-9)
    assert (split.bias_squared[split.index >= 3].abs() < 1e-3).all()


def test_the_generator_takes_a_standard_deviation():
    from bayeswork.studies.sequential import draw

    first = draw(np.random.RandomState(1234), 1.3, 300)[0]
    np.testing.assert_allclose(first, [0.61286571, -0.5482684, 0.86251906], atol=1e-8)


def test_auto_comes_near_the_best_factor():
    mse = run("drift").rows.groupby("estimator").mse.min()
    assert mse["auto"] < 1.25 * mse["fixed"] < mse["no_forgetting"] / 10


def test_the_baselines_intervals_cover_on_clean_data_and_least_squares_meets_theory():
    from dataclasses import replace

    from bayeswork.studies.line_estimators import BASELINES

    baselines = replace(built_in("outliers"), estimators=BASELINES, story=None)
    rows = bayeswork.study(baselines, replicates=150, set={"share": [0, 0.25]}).rows
    clean, dirty = (rows[rows.value == share].set_index("estimator") for share in (0, 0.25))
    # RANSAC's interval makes no allowance for its choice of points, so it has no exact level.
    assert (np.abs(clean.coverage.drop("ransac") - 0.9) < 4 * (0.9 * 0.1 / 150) ** 0.5).all()
    squares = rows.query("estimator == 'least_squares'")
    assert (np.abs(squares.mse - squares.theory) < 4 * squares.mcse).all()
    assert dirty.mse.idxmax() == "least_squares"


def test_outliers_uses_the_products_own_fit():
    from bayeswork.studies.line_estimators import OURS
    from bayeswork.studies.outliers import generate

    (x, y), _ = generate(np.random.default_rng(0), 20, 0.25, 0.5, 6, 6)
    fit = bayeswork.fit({"x": x, "y": y, "yerr": np.full(20, 0.5)}, check=False)
    slope = fit.parameters.loc["slope"]
    assert OURS["headline"]((x, y), 0.5) == (slope["median"], slope["q05"], slope["q95"])


def test_ten_times_the_replicates_take_no_more_memory(monkeypatch):
    monkeypatch.setattr("bayeswork.parallel._usable_cores", lambda: 1)

    def peak(replicates):
        tracemalloc.start()
        sweeps = {"prior_variance": [1, 2], "noise_variance": [1, 2], "n": [1, 2]}
        bayeswork.study("mmse", replicates=replicates, set=sweeps)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    small = peak(300_000)
    assert peak(3_000_000) < 1.1 * small


def test_a_mean_study_loads_no_sampler_and_no_plotting():
    heavy = "{'pymc', 'pytensor', 'emcee', 'numba', 'sklearn', 'matplotlib', 'scipy.stats'}"
    code = (
        "import sys, bayeswork; repr(bayeswork.study('mmse', replicates=50));"
        f"print(sorted({heavy} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("heterogeneous-mean", {"variance_2": 0, "n": 2}),
        ("heterogeneous-mean", {"variance_1": 1e-34}),
        ("mmse", {"n": [5, 5], "noise_variance": 1e18, "prior_mean": 1.7e9}),
        ("kernel-knn", {"n": [10, 20], "k": 50, "h": 0.001, "noise_sd": 0}),
        ("bias-variance", {"degree": 0, "n": 2, "test_n": 1}),
        ("sequential", {"n": 1}),
        ("drift", {"ticks": 2, "forgetting": 1}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_settings_at_their_limits_still_give_a_report(name, changes):
    result = bayeswork.study(name, replicates=2, set=changes)
    assert "Method" in result.html() and "nan" not in repr(result)
