"""Predictions, inversions and derived values, on fresh results and on saved runs."""

import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from places import CASES, FIXTURES
from scipy import stats

import bayeswork
from bayeswork import InputError

QUICK = {"model": "blind", "check": False}
ERROR = 0.5
Z = stats.norm.ppf(0.95)


@pytest.fixture(scope="module")
def plane():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"a": rng.uniform(0, 10, 40), "kind": ["p", "q"] * 20, "yerr": ERROR})
    table["b"] = table["a"] + rng.normal(0, 1, 40)
    mean = 1 + 2 * table["a"] - table["b"] + 3 * (table["kind"] == "q")
    return table.assign(y=rng.normal(mean, ERROR))


@pytest.fixture(scope="module")
def fitted(plane):
    derive = ["total=a+b", "twice=2*total - kind[q]"]
    return bayeswork.fit(plane, formula="y ~ a + b + kind", yerr="yerr", derive=derive, **QUICK)


@pytest.fixture(scope="module")
def saved(fitted, tmp_path_factory):
    return fitted.save(tmp_path_factory.mktemp("after") / "run", report=False)


def matrix(table):
    return np.column_stack([np.ones(len(table)), table["a"], table["b"], table["kind"] == "q"])


def exact(plane):
    """The posterior of the coefficients under flat priors."""
    design = matrix(plane)
    return np.linalg.lstsq(design, plane["y"])[0], ERROR**2 * np.linalg.inv(design.T @ design)


def assert_gaussian(found, mean, sd, z=Z):
    """The Monte Carlo error of a 5% quantile of 4,000 effective draws is 0.033 sd."""
    for values, shift in zip(found, (-z, 0, z), strict=True):
        assert np.all(np.abs(values - mean - shift * sd) < 0.13 * sd)


def test_predictions_equal_the_closed_form(plane, fitted):
    new = pd.DataFrame({"kind": list("pqpq"), "b": [2, 5, 30, 9], "a": [2, 5, 30, 1]}, list("wxyz"))
    found, (mean, covariance) = fitted.predict(new, level=0.68), exact(plane)
    curve, sd = matrix(new) @ mean, np.sqrt(np.diag(matrix(new) @ covariance @ matrix(new).T))
    for part, width in (("curve", sd), ("new_point", np.hypot(sd, ERROR))):
        assert_gaussian([found[f"{part}_{q}"] for q in ("q05", "median", "q95")], curve, width)
        ends = [found[f"{part}_{q}"] for q in ("low", "median", "high")]
        assert_gaussian(ends, curve, width, stats.norm.ppf(0.84))
    # The last row is within both ranges, but far from how a and b go together.
    assert found["extrapolated"].to_dict() == {"w": False, "x": False, "y": True, "z": True}
    assert not fitted.predict(plane)["extrapolated"].any()


def test_derived_values_and_the_covariance_equal_the_closed_form(plane, fitted):
    mean, covariance = exact(plane)
    for name, weights in (("total", [0, 1, 1, 0]), ("twice", [0, 2, 2, -1])):
        own, sd = fitted.parameters.loc[name], np.sqrt(weights @ covariance @ weights)
        assert_gaussian(own[["q05", "median", "q95"]], mean @ weights, sd)
    sds = np.sqrt(covariance.diagonal())
    assert (
        np.abs((fitted.covariance.iloc[:4, :4] - covariance) / np.outer(sds, sds)).max(axis=None)
        < 0.08
    )
    shifted = fitted.derive(f"gap=`a`-{mean[1] - sds[1]}").loc["gap"]
    assert shifted["p_positive"] == pytest.approx(stats.norm.cdf(1), abs=0.02)
    assert fitted.derive("again=a+b").loc["again"].equals(fitted.parameters.loc["total"])
    assert fitted.derive(f"root=sqrt(a-{mean[1]})")["undefined"].item() == pytest.approx(0.5, 0.06)


def test_a_saved_run_gives_the_same(plane, fitted, saved):
    for other in (bayeswork.load(saved), pickle.loads(pickle.dumps(fitted))):
        assert other.predict(plane).equals(fitted.predict(plane))
        assert other.invert(8, at={"b": 4}).equals(fitted.invert(8, at={"b": 4}))
        assert other.derive("r=a/b").equals(fitted.derive("r=a/b"))
        assert other.covariance.equals(fitted.covariance)
        assert other.to_arviz().equals(fitted.to_arviz())


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.predict({"a": [1], "b": [1], "kind": ["z"]}), "no level 'z' of 'kind'"),
        (lambda r: r.predict({"a": [1], "kind": ["p"]}), "needs the column 'b'"),
        (lambda r: r.predict({"a": ["2020-01-01"], "b": [1], "kind": ["p"]}), "holds dates"),
        (lambda r: r.invert(3), "Fix all but one of a and b"),
        (lambda r: r.invert("many", at={"b": 1}), "finite numbers"),
        (lambda r: r.invert(3, at={"c": 1}), "no predictor 'c'"),
        (lambda r: r.derive("r=a/c"), "'c' is not a parameter"),
        (lambda r: r.derive("a=2*b"), "already a parameter"),
        (lambda r: r.derive("r=a.sum()"), "not a known function"),
        (lambda r: r.derive("r=a", level=95), "--level is a share"),
        (lambda r: r.to_arviz("cauchy"), "Unknown model"),
    ],
)
def test_what_cannot_be_answered_is_refused(fitted, ask, message):
    with pytest.raises(InputError, match=message):
        ask(fitted)


def test_a_blank_cell_gives_a_blank_row(fitted):
    found = fitted.predict({"a": [1, None, 3], "b": [1, 2, 3], "kind": list("pqp")})
    assert found["curve_median"].isna().tolist() == [False, True, False]


def test_the_calibration_inverts():
    result = bayeswork.fit("example:cal", invert=0.301, check=False)
    (found,) = result.to_dict()["inversions"]
    ends = [found["x"][name] for name in ("q05", "median", "q95")]
    assert ends == pytest.approx([14.39, 14.83, 15.26], abs=0.035)  # 0.13 sd
    assert result.invert(0.301)[["q05", "median", "q95"]].iloc[0].tolist() == pytest.approx(ends)


@pytest.mark.parametrize(("slope", "error"), [(2, 0.5), (-2, 1e-7), (0.2, 0.5)])
def test_an_inversion_is_fiellers_interval(slope, error):
    x = np.linspace(0, 10, 15)
    y = np.random.default_rng(2).normal(1 + slope * x, error)
    result = bayeswork.fit({"x": x, "y": y, "yerr": 0 * x + error}, **QUICK)
    (b, a), covariance = np.polyfit(x, y, 1, w=0 * x + 1 / error, cov="unscaled")
    for true in (3, 25):
        found = result.invert(measured := 1 + slope * true).iloc[0]
        for name, z in (("q05", -Z), ("median", 0), ("q95", Z)):
            at = np.array([found[name], 1])
            pull = (a + b * found[name] - measured) / np.sqrt(at @ covariance @ at + error**2)
            assert pull * np.sign(slope) == pytest.approx(z, abs=0.13)
        assert found["extrapolated"] == (true > 10)


def test_several_solutions_or_none():
    x = np.linspace(-3, 3, 30)
    table = {"x": x, "y": np.random.default_rng(3).normal(x**2, 0.1), "yerr": 0 * x + 0.1}
    two, none = bayeswork.fit(table, degree=2, invert=[4, -2], **QUICK).record.inversions
    assert [each.median for each in two.solutions] == pytest.approx([-2, 2], abs=0.05)
    assert (two.x, none.x, none.solutions) == (None, None, [])


def test_a_measured_y_is_in_its_columns_own_units():
    x = np.geomspace(1, 1000, 30)
    table = {"x": x, "y": 5 * x**2 * np.random.default_rng(4).lognormal(0, 0.05, 30)}
    result = bayeswork.fit(table, formula="log10(y) ~ log10(x)", **QUICK)
    assert result.invert(500)["median"].item() == pytest.approx(10, rel=0.02)
    with pytest.raises(InputError, match=r"log10\(y\) is undefined"):
        result.invert(-1)
    with pytest.raises(InputError, match="Row 2: 'log10"):
        result.predict({"x": [1, -1]})


def test_a_polynomial_far_from_zero_keeps_its_digits(tmp_path):
    x = np.linspace(0, 10, 30)
    y = np.random.default_rng(5).normal(0.1 * (x - 4) ** 3, ERROR)
    table = {"x": x + 1.7e9, "y": y, "yerr": 0 * x + ERROR}
    run = bayeswork.fit(table, degree=3, **QUICK).save(tmp_path, report=False)
    curve = bayeswork.load(run).predict(table)["curve_median"]
    assert np.abs(curve - np.polyval(np.polyfit(x, y, 3), x)).max() < 0.03


def test_dates_count_from_the_fitted_tables_first(tmp_path):
    days = pd.date_range("2024-03-01 06:00", periods=20, freq="D")
    y = np.random.default_rng(6).normal(np.arange(20), 0.01)
    run = bayeswork.fit({"x": days, "y": y, "yerr": 0 * y + 0.01}, **QUICK).save(
        tmp_path, report=False
    )
    found = bayeswork.load(run).predict({"x": ["2024-03-11 18:00", "2024-04-01 06:00"]})
    assert found["curve_median"].tolist() == pytest.approx([10.5, 31], abs=0.03)


@pytest.mark.parametrize("name", ["fit", "fit-curve", "fit-polynomial"])
def test_a_run_of_format_1_does_it_all(name):
    result = bayeswork.load(FIXTURES / "format-1" / name)
    found, points = result.predict(result.points[["x"]]), result.points
    gaps = (found["curve_median"] - points["fitted"]) / (found["curve_q95"] - found["curve_q05"])
    assert gaps.abs().max() < 0.1  # The saved medians are of 200 draws.
    inverted = result.invert(points["fitted"][0])["median"]
    assert np.abs(inverted / points["x"][0] - 1).min() < 0.02
    assert result.to_arviz()["log_likelihood"].sizes["row"] == len(points)


def test_a_run_says_what_its_contents_do_not_allow(tmp_path):
    with pytest.raises(InputError, match="keeps no draws"):
        bayeswork.load(FIXTURES / "format-1/fit-by").predict({"x": [1]})
    with pytest.raises(InputError, match="not a run of smooth"):
        bayeswork.predict(FIXTURES / "format-1/smooth", {"x": [1]})
    result = bayeswork.load(FIXTURES / "format-1/fit-polynomial")
    result.draws["blind"]["posterior"]["c0"].data[:] += 1  # As rounding does, far from x = 0.
    with pytest.raises(InputError, match="Fit the table again"):
        result.predict({"x": [1]})


def test_the_command_predicts_and_spares_the_fit(cli, plane, fitted, saved, tmp_path):
    run = shutil.copytree(saved, tmp_path / "run")
    plane.to_csv(tmp_path / "new.csv", index=False)
    done = cli("predict", "run", "new.csv", "--json", "--no-report")
    assert done.returncode == 0, done.stderr
    expected = fitted.predict(plane)["curve_q95"].tolist()
    assert json.loads(done.stdout)["predictions"]["curve_q95"] == pytest.approx(expected)
    again = bayeswork.report(tmp_path / "reports/new-predict")
    assert again.predictions["curve_q95"].tolist() == pytest.approx(expected)
    assert cli("predict", "run", "new.csv", "--out", "run").returncode == 2
    assert bayeswork.load(run).command == "fit"


def test_a_pooled_fit_knows_its_groups_and_allows_new_ones(tmp_path):
    table = bayeswork.example("sleepstudy")
    result = bayeswork.fit(table, formula="Reaction ~ Days + (Days | Subject)", **QUICK)
    result = bayeswork.load(result.save(tmp_path, report=False))
    own = result.predict(table)["curve_median"]
    assert np.abs(own - result.points["fitted"]).max() < 5  # The saved medians are of 200 draws.
    draws = result.draws["blind"]["posterior"]
    variance = draws["sd(intercept|Subject)"] ** 2 + draws["scatter"] ** 2
    sd = np.sqrt(variance.mean() + draws["intercept"].var()).item()
    for new in ({"Days": [0], "Subject": ["new"]}, {"Days": [0]}):
        found = result.predict(new)
        assert_gaussian([found[f"new_point_{q}"] for q in ("q05", "median", "q95")], 251.4, sd)
    days = result.invert(own[5], at={"Subject": table["Subject"][5]})["median"].item()
    assert days == pytest.approx(5, abs=0.1)
    assert result.to_arviz()["log_likelihood"].sizes["row"] == len(table)


def test_a_flat_curve_leaves_x_open():
    rng = np.random.default_rng(7)
    x = np.repeat([0, 1, 2, 4, 8, 16, 32, 64], 3)
    table = {"x": x, "y": rng.normal(10 - 10 * np.exp(-x / 4), 0.3), "yerr": 0 * x + 0.3}
    level = bayeswork.fit(table, curve="a-a*exp(-x/tau)", invert=[10, 12], **QUICK)
    plateau, above = level.record.inversions
    assert 8 < plateau.x.low < 16 and np.isnan(plateau.x.high) and not above.solutions
    assert "the other end is open" in str(level) and "No x gives y = 12" in str(level)
    table["y"] = np.tile([-0.3, 0, 0.3], 8)
    flat = bayeswork.fit(table, invert=0, **QUICK)
    assert flat.invert(0)[["low", "high", "solutions"]].fillna(-1).to_numpy().tolist() == [
        [-1, -1, 1]
    ]
    assert "y = 0 does not fix x" in str(flat)


def test_a_rival_headline_is_restored(tmp_path):
    fan = pd.read_csv(CASES / "misfits/fan.csv")
    fan["y"] -= 100  # Were it positive, a gamma family would explain the fan as well.
    result = bayeswork.fit(fan, predict=[20, 90], check=False)
    found = bayeswork.load(result.save(tmp_path, report=False)).predict({"x": [20, 90]})
    assert result.best == "blind+spread"
    for (_, row), asked in zip(found.iterrows(), result.record.predictions, strict=True):
        assert row["curve_q95"] == pytest.approx(asked.curve.q95)
        assert row["new_point_q95"] == pytest.approx(
            asked.new_point.q95, abs=asked.new_point.sd / 7
        )


def test_a_fit_with_no_predictor_predicts_every_row_alike():
    result = bayeswork.fit({"y": [1.0, 2.2, 2.9, 4.1, 2.4]}, formula="y ~ 1", **QUICK)
    found = result.predict({"other": ["a", "b"]})["curve_median"].tolist()
    assert found == pytest.approx([result.parameters.loc["intercept", "median"]] * 2)
