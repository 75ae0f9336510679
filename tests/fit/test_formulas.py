"""`fit --formula` and the families, against R and on tables that are awkward."""

import json

import numpy as np
import pandas as pd
import pytest
from places import CASES, REFERENCE, regression_table

import bayeswork
from bayeswork.analyses.fit.plan import Plan
from bayeswork.design import Relation
from bayeswork.tables import read_table, select

FITS = json.loads((REFERENCE / "regression/fits.json").read_text())
PLAIN = [name for name, case in FITS.items() if "group_sd" not in case and name != "wood"]
QUICK = {"model": "blind", "check": False}


def table(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(1, 9, rows), rng.normal(size=rows)
    kinds = {"g": np.resize(list("qpr"), rows), "h": np.resize(list("uuvv"), rows)}
    y = 3 + 2 * a - b + rng.normal(size=rows)
    return pd.DataFrame({"y": y, "a": a, "b": b, "n": np.resize([10, 2, 2], rows), **kinds})


def model_of(formula, frame):
    relation, cells = Relation.of(formula=formula, curve=None, degree=None), read_table(frame)
    return Plan(relation).models(select(cells, relation.roles(cells), min_rows=3))[0]


@pytest.mark.parametrize("name", PLAIN)
def test_fits_match_r(name):
    case = FITS[name]
    result = bayeswork.fit(regression_table(case["table"]), **case["options"])
    found, baseline = result.parameters, result.record.baseline
    assert result.record.headline.trusted
    for coefficient, right in case["estimates"].items():
        value, se, classical = right["value"], right["se"], baseline.estimates[coefficient]
        assert abs(found.loc[coefficient, "median"] - value) < 0.35 * se
        assert 0.85 < found.loc[coefficient, "sd"] / se < 1.5
        assert [classical.value, classical.se] == pytest.approx([value, se], abs=0.01 * se)
    for width in {"scatter", "shape"} & case.keys():
        assert found.loc[width, "q05"] < case[width] < found.loc[width, "q95"]
        assert getattr(baseline, width) == pytest.approx(case[width], rel=1e-3)


def test_rows_far_out_in_the_predictors_do_not_hide():
    """The narrow mode without those rows holds most of the mass, and least squares the rest."""
    case = FITS["wood"]
    options = case["options"] | {"prior": "inlier_fraction=Uniform(0.5, 1)"}
    result = bayeswork.fit(REFERENCE / "regression/wood.csv", check=False, **options)
    assert result.outliers == case["outliers"]
    draws = result.draws["background"]["posterior"]
    narrow = draws["scatter"].to_numpy() < 0.014
    for name, right in case["estimates"].items():
        assert abs(np.median(draws[name].to_numpy()[narrow]) - right["value"]) < right["se"]


@pytest.mark.parametrize(
    ("right_side", "names"),
    [
        ("1", "intercept"),
        ("a * g", "intercept a g[q] g[r] a:g[q] a:g[r]"),
        ("0 + g + h", "g[p] g[q] g[r] h[v]"),
        ("a + b - 1", "a b"),
        ("h / a", "intercept h[v] h[u]:a h[v]:a"),
        ("h:g - 1", "h[u]:g[p] h[u]:g[q] h[u]:g[r] h[v]:g[p] h[v]:g[q] h[v]:g[r]"),
        ("(a + b + h)^2 - b:a", "intercept a b h[v] a:h[v] b:h[v]"),
        ("I(a ^ 2) + log10( a/200 ) + offset(b)", "intercept I(a^2) log10(a/200)"),
        ("C(n) + `a`", "intercept C(n)[10] a"),
    ],
)
def test_terms_expand_as_in_r(right_side, names):
    assert model_of(f"y ~ {right_side}", table()).predictor.names == tuple(names.split())


def test_any_column_name_in_backticks_stays_text(tmp_path, check_page):
    frame = table().rename(columns={"y": "flux [erg/s]", "a": "<b>$ ~ |:+</b>", "g": "draw"})
    formula = "log(`flux [erg/s]`) ~ sqrt(`<b>$ ~ |:+</b>`/2) + b + draw"
    result = bayeswork.fit(frame, formula=formula, model="global", check=False)
    assert "sqrt(<b>$ ~ |:+</b>/2)" in result.parameters.index
    assert "<b>$ ~ |:+</b>" in check_page(result.save(tmp_path) / "report.html", figures=6)
    assert bayeswork.load(tmp_path).html() == result.html()


def test_a_quadratic_in_calendar_years_is_least_squares():
    rng = np.random.default_rng(0)
    year = np.arange(1995.0, 2025)
    frame = {"year": year, "y": 0.01 * (year - 2005) ** 2 + rng.normal(0, 0.5, 30)}
    found = bayeswork.fit(frame, formula="y ~ year + I(year^2)", **QUICK).parameters
    right, covariance = np.polyfit(year - 2005, frame["y"], 2, cov=True)
    assert abs(found.loc["I(year^2)", "median"] - right[0]) < 0.15 * covariance[0, 0] ** 0.5


def test_a_prior_on_one_coefficient_equals_its_closed_form():
    frame = table().assign(yerr=1.0)
    result = bayeswork.fit(frame, formula="y ~ log(a) + b", prior="log(a)=Normal(7, 0.2)", **QUICK)
    basis = np.c_[np.ones(40), np.log(frame["a"]), frame["b"]]
    precision = np.diag([0, 25, 0])
    mean = np.linalg.solve(
        basis.T @ basis + precision, basis.T @ frame["y"] + precision @ [0, 7, 0]
    )
    found = result.parameters.iloc[:3]
    assert (np.abs(found["mean"] - mean) < 4 * found["mcse"]).all()


def test_errors_are_carried_through_the_left_side():
    y = np.array([10, 100, 1000, 4, 50.0])
    columns = {"y": y, "yerr": [5, 10, 100, 8, 1], "x:a": np.arange(5.0)}
    selection = select(read_table(columns), {role: role for role in columns}, min_rows=3)
    relation = Relation.of(formula="I(-log10(y)) ~ a", curve=None, degree=None)
    design = Plan(relation).models(selection)[0].design
    assert [design.errors.low[0], design.errors.high[0]] == pytest.approx(np.log10([1.5, 2]))
    assert design.errors.high[3] == pytest.approx(2 / np.log(10)) and "row 4" in design.notes[0]


def test_the_fundamental_plane():
    errors = {"logsig": "e_logsig", "logI": "e_logI"}
    options = {"formula": "logRe ~ logsig + logI", "xerr": errors, "scatter": True}
    found = bayeswork.fit(CASES / "jobs/fp.csv", **options, **QUICK).parameters
    assert list(found.loc[["logsig", "logI"], "median"]) == pytest.approx([1.30, -0.85], abs=0.015)


def test_black_hole_masses_with_limits_that_have_no_error_bars():
    options = {"yerr": "MBH_lo,MBH_hi", "xerr": "sigma=e_sigma", "upper_limit": "ul"}
    formula = "log10(MBH) ~ log10(sigma/200)"
    result = bayeswork.fit("example:msigma", formula=formula, scatter=True, **options, **QUICK)
    slope = result.parameters.loc["log10(sigma/200)", ["q05", "median", "q95"]]
    assert result.trusted and list(slope) == pytest.approx([4.95, 5.66, 6.42], abs=0.12)
    assert result.parameters.loc["scatter", "median"] == pytest.approx(0.35, abs=0.03)


def test_cells_with_a_sign_are_limits():
    frame = table().astype({"y": str})
    frame.loc[0, "y"] = "<100"
    result = bayeswork.fit(frame, formula="y ~ a + b", **QUICK)
    assert (
        result.points["upper_limit"].sum() == 1 and abs(result.parameters["median"]["a"] - 2) < 0.3
    )


def test_a_decay_of_counts():
    result = bayeswork.fit(CASES / "jobs/decay.csv", curve="A*exp(-x/tau)+bg", family="poisson")
    assert result.trusted and result.outliers == []
    assert result.parameters.loc["bg", "median"] == pytest.approx(2.16, abs=0.05)


@pytest.mark.parametrize("family", ["lognormal", "poisson", "negative-binomial", "binomial"])
def test_every_family_flags_its_outliers(family):
    rng = np.random.default_rng(0)
    x = np.linspace(-1, 1, 60)
    mean = np.exp(3 + x)
    y = {
        "lognormal": mean * rng.lognormal(0, 0.1, 60),
        "poisson": rng.poisson(mean),
        "negative-binomial": rng.negative_binomial(20, 20 / (20 + mean)),
        "binomial": rng.binomial(400, 1 / (1 + np.exp(2 - x))),
    }[family]
    y[[5, 30]] = 390, 300
    trials = "n" if family == "binomial" else None
    frame = {"x": x, "y": y, "n": np.full(60, 400)}
    result = bayeswork.fit(frame, family=family, trials=trials, model="global", check=False)
    slope = result.parameters.loc["slope"]
    assert result.outliers == [6, 31] and abs(slope["median"] - 1) < 4 * slope["sd"]


def test_perfect_separation_gives_a_finite_answer_and_says_so():
    frame = table().assign(y=lambda t: np.where(t["a"] > 5, "yes", "no"))
    result = bayeswork.fit(frame, formula="y ~ a", family="binomial", model="blind")
    assert result.trusted and 0 < result.parameters.loc["a", "q05"] < 20
    assert "'yes' counts as 1" in result.warnings[0] and "separation" in result.warnings[1]


def test_a_formula_for_each_group(tmp_path):
    result = bayeswork.fit(table(90), formula="y ~ a + b + h", by="g", **QUICK)
    assert result.trusted and (np.abs(result.groups["a_median"] - 2) < 0.4).all()
    assert "--only" in (result.save(tmp_path) / "report.html").read_text()


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ aa", {}, "'aa', which is not a column.*nearest names are 'a'"),
        ("y ~ a + b + I(a - 2*b)", {}, "repeats 'a' and 'b'"),
        ("y ~ C(a)", {}, "more rows than coefficients"),
        ("y ~ log(b)", {}, r"Row \d+: 'log\(b\)' is undefined, as b is -"),
        ("y ~ a + log(y)", {"yerr": "none"}, "both sides"),
        ("y ~ a:offset(b)", {}, "offset stands alone"),
        ("y ~ a^2", {}, r"Write I\(a\^2\)"),
        ("y ~ a +", {}, "a term is missing"),
        ("y ~ (a", {}, "brackets do not match"),
        ("y", {}, "one ~"),
        ("y ~ __import__('os').getcwd()", {}, "not allowed"),
        ("y ~ np.load(a)", {}, "not a known function"),
        ("y ~ log(g)", {}, "Row 1, column 'g'"),
        ("y ~ a", {"family": "poisson"}, "Row 1: 'y' is .*whole number"),
        ("n ~ a", {"family": "binomial"}, "--trials"),
        ("b ~ a", {"family": "lognormal"}, "above zero"),
        ("n ~ a", {"family": "poisson", "yerr": "a"}, "sets its own noise"),
        ("n ~ a", {"family": "poisson", "model": "cauchy"}, "choose from: blind, global"),
        ("y ~ a", {"family": "tweedie"}, "Choose from: normal"),
        ("y ~ a", {"x": "a"}, "leave out --x"),
        ("y ~ a", {"degree": 2}, "not both"),
        ("y ~ a + b", {"xerr": "n"}, "PREDICTOR=COLUMN"),
        ("y ~ a + I(a^2)", {"xerr": {"a": "n"}}, "only in one way"),
        ("y ~ a + b", {"predict": 3}, "one numeric predictor"),
    ],
)
def test_refusals_name_their_cause(formula, options, cause):
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.fit(table(), formula=formula, **options)


def test_an_empty_cell_is_named():
    frame = table().query("g != 'p' or h != 'v'")
    with pytest.raises(bayeswork.InputError, match="No row has g = 'p' and h = 'v'"):
        bayeswork.fit(frame, formula="y ~ g * h")
