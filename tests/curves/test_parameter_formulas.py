"""Formulas for a curve's parameters."""

import json

import numpy as np
import pandas as pd
import pytest
from places import REFERENCE
from scipy import optimize, stats

import bayeswork
from bayeswork.analyses.fit.problem import problem

TEXTBOOK = REFERENCE / "textbook"
QUICK = {"x": "x", "y": "y", "model": "blind", "check": False}
DECAY, HILL = "a*exp(-x/tau)", "top/(1 + (x/10^logec50)^h)"


def decays(levels, *, spreads=(1.5, 0.5), sd=0.3, seed=0):
    rng = np.random.default_rng(seed)
    x, g = np.tile(np.linspace(0.3, 8, 8), levels), np.arange(levels).repeat(8)
    a, tau = rng.normal([10, 3], spreads, (levels, 2))[g].T
    y = rng.normal(a * np.exp(-x / tau), sd)
    return pd.DataFrame({"x": x, "y": y, "yerr": sd, "g": g})


def wells(seed=0):
    rng = np.random.default_rng(seed)
    x, plate = np.tile([0, 0.1, 0.3, 1, 3, 10, 30, 100, 300], 10), np.arange(10).repeat(9)
    logec50 = 0.5 + 0.6 * (plate % 2) + rng.normal(0, 0.2, 10)[plate]
    y = rng.normal(100 / (1 + (x / 10**logec50) ** 1.2), 3)
    return pd.DataFrame({"x": x, "y": y, "plate": plate, "drug": np.where(plate % 2, "B", "A")})


def assert_equals_least_squares(found, best, covariance):
    errors = np.sqrt(covariance.diagonal())
    assert np.abs((found["median"] - best) / errors).max() < 0.25
    assert list(found["sd"] / errors) == pytest.approx([1] * len(best), abs=0.12)


def test_theophylline_matches_nlme(tmp_path, check_page):
    case = json.loads((TEXTBOOK / "models.json").read_text())["theoph"]
    result = bayeswork.fit(TEXTBOOK / "theoph.csv", model="blind", **case["options"])
    assert result.models["blind"].trusted
    for name, own in case["estimates"].items():
        found, classical = result.parameters.loc[name], result.record.baseline.estimates[name]
        assert abs(found["median"] - own["value"]) < 0.5 * own["se"]
        assert 0.75 < found["sd"] / own["se"] < 1.6
        assert classical.value == pytest.approx(own["value"], abs=0.05 * own["se"])
    assert set(result.group_effects["term"]) == {"lKa~intercept", "lCl~intercept"}
    assert "lKa ~ 1 + (1 | Subject)" in check_page(result.save(tmp_path) / "report.html", figures=6)


def test_fixed_terms_and_an_offset_equal_least_squares():
    rng, x = np.random.default_rng(0), np.tile(np.linspace(0, 6, 10), 8)
    z, is_b, w = rng.uniform(20, 30, 80), np.arange(80) >= 40, rng.normal(0, 0.2, 80)

    def curve(_, a, a_b, a_z, tau, tau_b):
        return (a + a_b * is_b + a_z * z) * np.exp(-x / (tau + tau_b * is_b + w))

    y = rng.normal(curve(x, 2, 1, 0.2, 2, 1), 0.05)
    table = {"x": x, "y": y, "yerr": 0.05 + 0 * x, "z": z, "w": w, "d": np.where(is_b, "B", "A")}
    options = QUICK | {"curve": DECAY, "formula": ["a ~ d + z", "tau ~ d + offset(w)"]}
    result = bayeswork.fit(table, **options)
    names = ["a~intercept", "a~d[B]", "a~z", "tau~intercept", "tau~d[B]"]
    best, covariance = optimize.curve_fit(curve, x, y, [1, 0, 0, 2, 0], table["yerr"], True)
    assert list(result.parameters.index) == names
    assert_equals_least_squares(result.parameters, best, covariance)
    classical = [result.record.baseline.estimates[name].value for name in names]
    assert classical == pytest.approx(best, rel=1e-4)

    # A prior as narrow as the data, two errors off, moves the coefficient half of the way.
    error = np.sqrt(covariance[4, 4])
    prior = {"tau~d[B]": f"Normal({best[4] + 2 * error}, {error})"}
    moved = bayeswork.fit(table, prior=prior, **options).parameters.loc["tau~d[B]"]
    assert moved["median"] == pytest.approx(best[4] + error, abs=0.15 * error)


def test_more_than_sixty_free_values_equal_least_squares():
    table = decays(70, spreads=(1.5, 0), sd=0.1)
    x, y, yerr, g = table.to_numpy().T
    best, covariance = optimize.curve_fit(
        lambda _, *p: np.take(p, g.astype(int)) * np.exp(-x / p[-1]), x, y, [3] * 71, yerr, True
    )
    result = bayeswork.fit(table, curve=DECAY, vary="a=g", **QUICK)
    assert result.trusted
    assert_equals_least_squares(result.parameters, best, covariance)


def test_a_pooled_rate_equals_quadrature():
    table = decays(5, spreads=(0, 0.6), sd=1.0)
    priors = {"tau~intercept": "Normal(3, 0.5)", "sd(tau~intercept|g)": "HalfNormal(0.5)"}
    options = {"curve": "10*exp(-x/tau)", "formula": "tau ~ (1 | g)", "prior": priors}
    result = bayeswork.fit(table, **options, **QUICK)
    tau, mean, sd = np.linspace(0.5, 7, 1300), np.linspace(1, 5, 100), np.linspace(0.01, 2.5, 125)
    curves = 10 * np.exp(-table["x"].to_numpy() / tau[:, None])
    each = stats.norm.pdf(table["y"], curves).reshape(-1, 5, 8).prod(axis=2)
    density = (stats.norm.pdf(tau, mean[:, None, None], sd[:, None]) @ each).prod(axis=2)
    density *= stats.norm.pdf(mean, 3, 0.5)[:, None] * stats.norm.pdf(sd, 0, 0.5)
    for name, grid, axis in (("tau~intercept", mean, 1), ("sd(tau~intercept|g)", sd, 0)):
        found, exact = result.parameters.loc[name], np.average(grid, weights=density.sum(axis))
        assert found["mean"] == pytest.approx(exact, abs=4 * found["mcse"])


def test_drugs_and_plates_with_a_dose_of_zero(tmp_path):
    result = bayeswork.fit(wells(), curve=HILL, formula="logec50 ~ drug + (1 | plate)", **QUICK)
    found = result.parameters.loc["logec50~drug[B]"]
    assert result.trusted and abs(found["median"] - 0.6) < 3 * found["sd"] < 0.5

    saved = bayeswork.load(result.save(tmp_path, report=False))
    new = saved.predict({"x": [3, 3], "drug": ["A", "A"], "plate": [0, 99]})
    seen, unseen = new["new_point_q95"] - new["new_point_q05"]
    assert list(new["new_group"]) == [False, True] and unseen > 2.5 * seen

    task = problem(saved.sampled().model)
    point = task.starts(np.random.default_rng(0), 3)[2]
    steps = 1e-7 * np.eye(len(point))
    rises = task.density.logp(point + steps) - task.density.logp(point - steps)
    assert task.density.model.gradient
    gradient = task.density.gradient(point[None])[0]
    assert gradient == pytest.approx(rises / 2e-7, rel=1e-3, abs=1e-3)


def test_the_gradient_holds_where_rows_tie_for_the_largest_scatter():
    options = QUICK | {"curve": DECAY, "formula": ["a ~ (1 | g)", "scatter ~ x"], "yerr": "none"}
    result = bayeswork.fit(decays(8), **options | {"model": "global"})
    task = problem(result.sampled().model)
    point, steps = task.starts(np.random.default_rng(0), 3)[1], 1e-7 * np.eye(task.density.size)
    rises = task.density.logp(point + steps) - task.density.logp(point - steps)
    gradient = task.density.gradient(point[None], np.ones(len(point)))[0]
    assert gradient == pytest.approx(rises / 2e-7, rel=1e-3, abs=1e-3)


def test_the_guides_peak_is_the_posteriors_where_two_parameters_share_their_groups():
    rng, x, g = np.random.default_rng(0), np.tile(np.arange(12.0), 30), np.arange(30).repeat(12)
    b, c = rng.normal([7, 3], [2, 5], (30, 2))[g].T
    table = {"x": x, "y": rng.normal(b * x + c * np.maximum(x - 5.5, 0), 3), "g": g}
    result = bayeswork.fit(table, curve="b*x + c*max(x - 5.5, 0)", pool=["b=g", "c=g"], **QUICK)
    task = problem(result.sampled().model)
    peak = task.draws(task.starts(rng, 1))
    for name in ("sd(b|g)", "sd(c|g)"):
        found = result.parameters.loc[name]
        assert abs(peak[name].item() - found["median"]) < found["sd"]


def test_a_smooth_term_of_a_parameter():
    rng = np.random.default_rng(0)
    x, heat = rng.uniform(0, 6, 200), rng.uniform(0, 6, 200)
    table = {"x": x, "heat": heat, "y": rng.normal(10 * np.exp(-x / (2 + np.sin(heat))), 0.2)}
    result = bayeswork.fit(table, curve=DECAY, formula="tau ~ s(heat)", **QUICK)
    places = np.linspace(0.5, 5.5, 9)
    found = result.predict({"x": 2 + 0 * places, "heat": places})
    sds = (found["curve_q95"] - found["curve_q05"]) / 3.29
    misses = found["curve_median"] - 10 * np.exp(-2 / (2 + np.sin(places)))
    assert result.models["blind"].trusted and (abs(misses) < 4 * sds).all() and sds.max() < 0.15


@pytest.mark.slow
def test_counts_on_a_pooled_curve():
    table = decays(30, spreads=(1.5, 0), sd=1e-9).drop(columns="yerr")
    table["y"] = np.random.default_rng(1).poisson(10 * table["y"])
    result = bayeswork.fit(table, curve=DECAY, formula="a ~ (1 | g)", family="poisson", **QUICK)
    found = result.parameters.loc["tau"]
    assert result.models["blind"].trusted and abs(found["median"] - 3) < 3 * found["sd"]
    for name in ("a~intercept", "tau"):
        own, classical = result.parameters.loc[name], result.record.baseline.estimates[name]
        assert classical.value == pytest.approx(own["median"], abs=0.5 * own["sd"])


@pytest.mark.slow
def test_errors_in_x_on_a_pooled_curve():
    table, rng = decays(12, spreads=(1.5, 0), sd=0.05), np.random.default_rng(1)
    table = table.assign(x=rng.normal(table["x"], 0.1), xerr=0.1)
    result = bayeswork.fit(table, curve=DECAY, formula="a ~ (1 | g)", xerr="xerr", **QUICK)
    found = result.parameters.loc["tau"]
    assert result.models["blind"].trusted and abs(found["median"] - 3) < 3 * found["sd"] < 0.2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"formula": "b ~ g"}, r"its parameters \(a and tau\)"),
        ({"formula": "log(a) ~ g"}, "just the name"),
        ({"formula": ["a ~ g", "a ~ 1"]}, "two formulas"),
        ({"formula": "a ~ g", "pool": "a=g"}, "not both"),
        ({"formula": "a ~ ar(x)"}, r"ar\(\) belongs"),
        ({"formula": "a ~ dish"}, "dish"),
        ({"formula": "a ~ tau"}, "tau"),
        ({"formula": "a ~ g + I(2*g)"}, "repeats"),
        ({"formula": "a ~ g", "prior": "a=Normal(0, 1)"}, "a~intercept"),
        ({"formula": "a ~ x", "yerr": "none", "xerr": "yerr"}, "With --xerr"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.fit(decays(4), curve=DECAY, **QUICK | options)


@pytest.mark.parametrize("rates", [("lKa", "lKe"), ("lKe", "lKa")])
def test_the_order_of_two_rates_does_not_decide_which_is_pooled(rates):
    case = json.loads((TEXTBOOK / "models.json").read_text())["theoph"]
    curve = "Dose*exp({0}+{1}-lCl)*(exp(-exp({0})*x)-exp(-exp({1})*x))/(exp({1})-exp({0}))"
    options = QUICK | case["options"] | {"curve": curve.format(*rates)}
    result = bayeswork.fit(TEXTBOOK / "theoph.csv", **options)
    own = case["estimates"]["lKa~intercept"]
    assert abs(result.parameters.loc["lKa~intercept", "median"] - own["value"]) < 0.5 * own["se"]


def test_a_second_solution_of_a_pooled_curve_needs_a_prior():
    rng, x = np.random.default_rng(0), np.tile([0.25, 0.5, 1, 2, 4, 8, 12, 24], 6)
    g = np.arange(6).repeat(8)
    y = rng.normal(10, 1, 6)[g] * 1.5 / 1.3 * (np.exp(-0.2 * x) - np.exp(-1.5 * x))
    table = {"x": x, "g": g, "y": rng.normal(y, 0.2)}
    options = QUICK | {"curve": "c*ka/(ka-ke)*(exp(-ke*x)-exp(-ka*x))", "formula": "c ~ (1 | g)"}
    assert "another solution" in bayeswork.fit(table, **options).record.doubts[0]
    result = bayeswork.fit(table, prior="ka=LogNormal(0.5, 0.3)", **options)
    found = result.parameters.loc["ke"]
    assert result.trusted and abs(found["median"] - 0.2) < 3 * found["sd"]


def test_the_short_form_has_a_report_with_both_samplers(tmp_path, check_page):
    table = decays(5, spreads=(1.5, 0)).assign(g=lambda rows: "p" + rows["g"].astype(str))
    options = QUICK | {"check": True, "derive": "ratio=a[p1]/a[p0]"}
    result = bayeswork.fit(table, curve=DECAY, pool="a=g", **options)
    levels = result.parameters["median"]
    assert levels["ratio"] == pytest.approx(levels["a[p1]"] / levels["a[p0]"], rel=0.01)
    assert "from both samplers" in check_page(result.save(tmp_path) / "report.html", figures=5)


def test_the_next_step_keeps_the_groups():
    table = decays(8, spreads=(1.5, 0), sd=0.1).assign(kind=lambda rows: rows["g"] % 2)
    table["y"] += np.sin(table["x"])
    options = QUICK | {"curve": DECAY, "formula": "a ~ C(kind) + (1 | g)", "model": None}
    found = bayeswork.fit(table, **options).record.next
    assert found["formula"] == ["y ~ s(x) + C(kind) + (1 | g)"]
