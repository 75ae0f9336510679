"""Errors in x, limits, curves, priors, the Student-t model and predictions."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from simulated import line, monte_carlo_errors

import bayeswork


def test_errors_in_x_leave_the_slope_unbiased():
    rng, size, groups = np.random.default_rng(0), 100, 40
    true = rng.normal(size=size * groups)
    table = {
        "x": true + rng.normal(0, 0.7, true.size),
        "y": 2 * true + rng.normal(0, 0.3, true.size),
        "yerr": np.full(true.size, 0.3),
        "xerr": np.full(true.size, 0.7),
        "table": np.repeat(np.arange(groups), size),
    }
    fits = bayeswork.fit(table, xerr="xerr", by="table", model="blind", check=False).groups
    assert np.polyfit(table["x"], table["y"], 1)[0] < 1.45
    assert abs(fits["slope_median"].mean() - 2) < 4 * fits["slope_median"].sem()
    covered = ((fits["slope_q05"] < 2) & (fits["slope_q95"] > 2)).sum()
    assert stats.binomtest(covered, groups, 0.9).pvalue > 1e-3


def test_hoggs_full_table(tmp_path, check_page):
    result = bayeswork.fit("example:hogg", xerr="sigma_x", rho="rho_xy", model="blind,background")
    assert result.trusted and {2, 3, 4} <= set(result.outliers)
    assert 2 < result.parameters.loc["slope", "median"] < 2.5
    assert "Kelly" in check_page(result.save(tmp_path) / "report.html", figures=7)


@pytest.mark.parametrize(("role", "sign"), [("upper_limit", 1), ("lower_limit", -1)])
def test_limits_leave_the_slope_unbiased(role, sign):
    table = line(0, rows=400, outliers=0, spread=8)
    censored = sign * (table["y"] - 45) < 0
    table |= {"y": np.where(censored, 45, table["y"]), "yerr": 8 * table["yerr"], "limit": censored}
    result = bayeswork.fit(table, model="blind", **{role: "limit"})
    slope = result.parameters.loc["slope"]
    assert 0.4 < censored.mean() < 0.6 and result.trusted
    assert abs(slope["median"] - 0.5) < 3 * slope["sd"]
    assert np.polyfit(table["x"], table["y"], 1)[0] < 0.5 - 5 * slope["sd"]


def test_a_polynomial_equals_least_squares():
    table = line(0, outliers=0)
    table["y"] += 0.004 * (table["x"] - 30) ** 2
    result = bayeswork.fit(table, degree=2, model="blind", check=False)
    expected = np.polyfit(table["x"], table["y"], 2, w=1 / table["yerr"])[::-1]
    for power, value in enumerate(expected):
        assert monte_carlo_errors(result.parameters.loc[f"c{power}"], value) < 4


def test_a_peak_at_a_julian_date_needs_no_starting_values():
    def peak(x, a, m, s):
        return a * np.exp(-((x - m) ** 2) / (2 * s**2))

    rng = np.random.default_rng(0)
    x, yerr = np.linspace(0, 20, 60), np.full(60, 0.1)
    y = peak(x, 5, 12, 1.5) + rng.normal(0, yerr)
    best, covariance = optimize.curve_fit(peak, x[1:], y[1:], (5, 12, 1.5), yerr[1:], True)
    y[0] = 300
    table = {"x": x + 2460000, "y": y * 1e-9, "yerr": yerr * 1e-9}
    result = bayeswork.fit(table, curve="a*exp(-(x-m)^2/(2*s^2))", model="cauchy")
    found = result.parameters.loc[["a", "m", "s"], "median"] * [1e9, 1, 1] - [0, 2460000, 0]
    assert result.trusted and result.outliers == [1]
    assert np.abs((found - best) / np.sqrt(covariance.diagonal())).max() < 0.3
    assert result.to_dict()["priors"]["s"].endswith("positive")


def test_misra1a(reference):
    certified = json.loads((reference / "reference/nist/certified.json").read_text())["nonlinear"][
        "Misra1a"
    ]
    table = pd.read_csv(reference / "reference/nist/Misra1a.csv")
    curve, errors = "b1*(1-exp(-b2*x))", np.array(certified["coefficient_sd"])
    blind = bayeswork.fit(table, curve=curve, model="blind").parameters.loc[["b1", "b2"]]
    assert np.abs((blind["median"] - certified["coefficients"]) / errors).max() < 0.15
    assert list(blind["sd"] / errors) == pytest.approx([1.155, 1.155], abs=0.08)

    table.loc[len(table)] = {"x": 400, "y": 90}
    result = bayeswork.fit(table, curve=curve, model="global")
    moved = result.parameters.loc[["b1", "b2"], "median"] - certified["coefficients"]
    assert result.outliers == [15] and np.abs(moved / errors).max() < 0.3
    assert result.record.headline.trusted
    # By default the set's correlated residuals are allowed for, which widens the answer.
    default = bayeswork.fit(table, curve=curve, check=False)
    ends = default.parameters.loc[["b1", "b2"]]
    assert default.trusted and default.outliers == [15]
    assert (
        (ends["q05"] < certified["coefficients"]) & (ends["q95"] > certified["coefficients"])
    ).all()


def test_a_normal_prior_and_predictions_equal_their_closed_form():
    table = line(0, outliers=0)
    basis = np.vander(table["x"], 2) / table["yerr"][:, None]
    precision = np.diag([1 / 0.01**2, 1 / 2**2])
    covariance = np.linalg.inv(basis.T @ basis + precision)
    mean = covariance @ (basis.T @ (table["y"] / table["yerr"]) + precision @ [0.45, 15])
    prior = ["slope=Normal(0.45, 0.01)", "intercept=Normal(15, 2)"]
    result = bayeswork.fit(table, model="blind", prior=prior, predict=[150], check=False)
    assert monte_carlo_errors(result.parameters.loc["slope"], mean[0]) < 4

    at, (prediction,) = np.array([150, 1]), result.to_dict()["predictions"]
    variance = at @ covariance @ at
    assert prediction["curve"]["mean"] == pytest.approx(at @ mean, abs=4 * np.sqrt(variance / 1000))
    assert prediction["curve"]["sd"] == pytest.approx(np.sqrt(variance), rel=0.09)
    new = np.sqrt(variance + np.median(table["yerr"]) ** 2)
    assert prediction["new_point"]["sd"] == pytest.approx(new, rel=0.09)


@pytest.mark.parametrize(
    ("options", "name"),
    [({"prior": "intercept=Normal(0, 1e9)"}, "slope"), ({"curve": "a+b*x"}, "b")],
)
def test_a_remote_origin_does_not_narrow_the_slope(options, name):
    table = line(0, outliers=0)
    variance = np.polyfit(table["x"], table["y"], 1, w=1 / table["yerr"], cov="unscaled")[1][0, 0]
    table["x"] += 2_460_000
    slope = bayeswork.fit(table, model="blind", check=False, **options).parameters.loc[name]
    assert slope["ess"] > 4000
    assert slope["sd"] == pytest.approx(np.sqrt(variance), rel=4 / np.sqrt(2 * slope["ess"]))


def test_student_resists_and_flags_outliers():
    result = bayeswork.fit(line(0), model="student")
    slope = result.parameters.loc["slope"]
    assert result.trusted and result.outliers == [1, 2, 3]
    assert abs(slope["median"] - 0.5) < 4 * slope["sd"] < 0.08


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": "robust"}, "Choose from: blind"),
        ({"degree": 2, "curve": "a*x"}, "not both"),
        ({"degree": 99}, "0 to 10"),
        ({"rho": "e"}, "needs --xerr"),
        ({"curve": "__import__('os')"}, "not allowed"),
        ({"curve": "scatter*x"}, "Rename"),
        ({"prior": "gradient=Normal(0, 1)"}, "intercept, slope"),
        ({"prior": "scatter=HalfNormal(1)"}, "needs --scatter"),
        ({"prior": "outlier_scale=Normal(5, 1)"}, "is positive"),
        ({"upper_limit": "flag", "lower_limit": "flag"}, "flag|Row 1"),
        ({"predict": ["soon"]}, "soon"),
        ({"curve": "a*log(x)+b", "predict": 0}, "undefined at x = 0"),
        ({"only": "a"}, "need --by"),
        ({"seed": -1}, "seed"),
    ],
)
def test_refusals_name_their_cause(options, cause):
    table = line(0) | {"e": np.full(30, 0.5), "flag": np.arange(30) < 3}
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.fit(table, **options)
