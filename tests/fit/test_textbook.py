"""The default run on real tables, and on tables that once got a wrong answer and were trusted."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from places import CASES, REFERENCE

import bayeswork

TEXTBOOK = REFERENCE / "textbook"
JUDGE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/textbook.py"))
QUICK = ("cars", "mtcars", "attitude", "npk", "faithful", "hills", "titanic", "cloth", "huron")
ANALYSES = {
    name: case
    for name, case in json.loads((TEXTBOOK / "cases.json").read_text()).items()
    if (TEXTBOOK / f"tables/{name}.csv").exists()
}


def fault(name, formula=None, **options):
    return bayeswork.fit(CASES / f"faults/{name}.csv", formula=formula, check=False, **options)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.slow) for n in ANALYSES]
)
def test_an_everyday_analysis_is_right(name):
    case, table = ANALYSES[name], TEXTBOOK / f"tables/{name}.csv"
    options = case["options"] | {"check": False}
    result = bayeswork.fit(table, **options)
    assert JUDGE["is_right"](name, case, result)
    assert result.record.headline.trusted or "bend" in result.best
    if result.trusted:
        assert JUDGE["is_sane"](name, case, result) and result.to_dict()["next"] is None
    elif "|" not in options["formula"]:
        assert JUDGE["steps_to_trust"](table, options, result)


@pytest.mark.parametrize(
    ("name", "formula", "options", "best", "coefficient", "value", "error"),
    [
        ("slopes", "y ~ x + (1 | subj)", {}, "slopes", "x", 0.48, 0.22),
        ("ztrunc", "count ~ x", {"family": "poisson"}, "truncated", "x", 0.91, 0.14),
        ("zip", "count ~ arm", {"family": "poisson"}, "zeros", "zeros~arm[trt]", 1.84, 0.44),
        ("cost", "cost ~ arm + age", {}, "gamma", "arm[B]", 1007, 400),
        pytest.param(
            *("hetero", "events ~ treat + (1 | study)", {"family": "binomial", "trials": "n"}),
            *("slopes", "treat", 0.30, 0.32),
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_rival_answers_and_its_options_give_it(
    name, formula, options, best, coefficient, value, error, tmp_path
):
    result = fault(name, formula, **options)
    found = result.parameters.loc[coefficient]
    assert (result.best, result.trusted, result.outliers) == (f"blind+{best}", True, [])
    assert abs(found["median"] - value) < error / 2 and 0.8 < found["sd"] / error < 1.3
    own = result.to_dict()["models"][result.best]["options"]
    again = fault(name, **{"formula": formula} | options | own)
    assert again.trusted and again.best == "blind" and "To ask for this model" in str(result)
    other = again.parameters.loc[coefficient]
    assert abs(other["median"] - found["median"]) < 5 * np.hypot(other["mcse"], found["mcse"])
    saved = bayeswork.load(result.save(tmp_path))
    assert np.isfinite(saved.predict(CASES / f"faults/{name}.csv")["curve_median"]).all()


def test_a_share_is_told_its_family():
    result = fault("cover", "cover ~ x + tr")
    assert not result.trusted and result.record.next["family"] == "beta"
    again = fault("cover", "cover ~ x + tr", **result.record.next)
    assert again.trusted and again.parameters.loc["x", "median"] == pytest.approx(1.1, abs=0.15)


def test_a_rating_is_told_its_family():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    y = 1 + np.digitize(rng.logistic(x), [-2, -1, -0.5, 0])
    result = bayeswork.fit({"x": x, "y": y}, formula="y ~ x", check=False)
    assert not result.trusted and result.record.next["family"] == "ordinal"


def test_a_fit_that_misses_on_one_side_is_given_an_intercept():
    rng = np.random.default_rng(0)
    x = rng.normal(size=60)
    result = bayeswork.fit({"x": x, "y": rng.normal(5 + x)}, formula="y ~ 0 + x", check=False)
    assert not result.trusted and result.record.next == {"formula": "y ~ 0 + x + 1"}


def test_a_gross_row_refutes_a_blind_pooled_fit():
    result = fault("out30", "y ~ x + z + k + (1 | g)", model="blind")
    assert not result.trusted and result.record.next == {"model": None}


def test_a_y_that_repeats_within_groups_is_refused():
    with pytest.raises(bayeswork.InputError, match="never varies within a level of 'area:terr'"):
        fault("constin", "y ~ x + (1 | area/terr)")


@pytest.mark.slow
def test_a_peak_of_counts_is_found():
    curve = "B*exp(-(E-100)/tau) + S/(sqrt(2*pi)*w)*exp(-0.5*((E-m)/w)^2)"
    result = fault("peak", curve=curve, family="poisson")
    assert (result.best, result.trusted) == ("blind", True)
    assert list(result.parameters.loc["S", ["median", "sd"]]) == pytest.approx([150, 22], abs=6)


def test_a_long_tail_is_not_outliers():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=1500)
    result = bayeswork.fit({"x": x, "y": x + rng.laplace(size=1500)}, formula="y ~ x", check=False)
    assert (list(result.models), result.trusted) == (["blind"], True)
    assert "long tail" in result.warnings[0]


def test_many_levels_are_not_taken_for_outliers():
    rng, level = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    table = {"g": [f"L{k}" for k in level], "y": rng.normal(rng.normal(size=100)[level])}
    result = bayeswork.fit(table, formula="y ~ g", check=False)
    assert (result.best, result.trusted) == ("blind", True)
