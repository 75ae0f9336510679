"""A default fit of a table that does not suit it: a rival answers, or the run is not trusted."""

import re
import shlex

import numpy as np
import pytest
from places import CASES
from scipy import stats
from simulated import line

import bayeswork
from bayeswork.criticism.tails import ratio_tail


def fit(name, **options):
    table = "example:batches" if name == "batches" else CASES / f"misfits/{name}.csv"
    return bayeswork.fit(table, check=False, **options)


def slope(result):
    return result.parameters.loc["slope"]


@pytest.mark.parametrize(("freedom", "below"), [(1, 20), (3, 8), (12, 300), (40, 1e9)])
def test_the_screens_tails_are_near_scipys(freedom, below):
    for p in (0.1, 0.01):
        ratio = stats.f(freedom, below).isf(p)
        assert ratio_tail(ratio, freedom, below) == pytest.approx(p, rel=0.1)


@pytest.mark.parametrize(
    ("name", "best", "value", "error"),
    [
        ("cal_cv", "blind+gamma", 1010, 10),
        ("ar1", "blind+correlated", -0.008, 0.012),
        ("walk", "blind+correlated", 0.015, 0.04),
        ("batches", "blind+batches", -0.05, 0.4),
        ("counts", "blind+poisson", 0.15, 0.04),
        ("lognormal", "blind+gamma", 1.92, 0.34),  # From R's glm, with Gamma("identity").
    ],
)
def test_a_rival_noise_gives_the_answer(name, best, value, error):
    result = fit(name)
    assert (result.best, result.trusted, result.outliers, len(result.warnings)) == (
        best,
        True,
        [],
        1,
    )
    assert abs(slope(result)["median"] - value) < error
    assert 0.6 < (slope(result)["q95"] - slope(result)["q05"]) / (3.29 * error) < 1.5


def test_a_few_percent_of_noise_on_a_wide_range_multiplies_y():
    x = np.repeat([0.5, 1, 2, 5, 10, 20, 50, 100], 3)
    y = (1 + 2 * x) * np.random.default_rng(0).normal(1, 0.01, len(x))
    result = bayeswork.fit({"x": x, "y": y}, check=False)
    weighted = np.polyfit(x, y, 1, w=1 / y, cov=True)
    assert (result.best, result.trusted, result.outliers) == ("blind+gamma", True, [])
    assert slope(result)["sd"] == pytest.approx(weighted[1][0, 0] ** 0.5, rel=0.15)


def test_a_fan_predicts_with_its_own_scatter(tmp_path, check_page):
    result = fit("fan", predict=100)
    new = result.record.predictions[0].new_point
    assert result.trusted and result.outliers == []
    assert [new.q05, new.q95] == pytest.approx([151, 249], abs=10)
    assert "Does the model fit?" in check_page(result.save(tmp_path) / "report.html", figures=8)
    assert bayeswork.load(tmp_path).to_dict() == result.to_dict()


@pytest.mark.parametrize("name", ["plateau", "parabola", "anscombe2", "sat"])
def test_no_line_fits_a_bend(name):
    result = fit(name)
    assert (result.best, result.trusted, result.outliers) == ("blind+bend", False, [])
    assert str(result).startswith("No straight line fits") and "Try next: bayeswork" in str(result)


def test_a_bend_predicts_and_its_advice_works(cli):
    result = fit("square", predict=20)
    curve = result.record.predictions[0].curve
    assert abs(curve.median - 400) < 4 * curve.sd and "beyond the data" in result.warnings[0]
    (advice,) = (text for text in str(result).splitlines() if text.startswith("Try next"))
    words = shlex.split(advice)[3:]
    assert cli(words[0], CASES / "misfits/square.csv", *words[2:], "--no-report").returncode == 0


@pytest.mark.parametrize(
    ("name", "cause"), [("binary", "--family binomial"), ("twopop", "two populations")]
)
def test_good_rows_do_not_take_the_blame(name, cause):
    result = fit(name)
    assert not result.trusted and result.outliers == [] and cause in str(result).splitlines()[0]


def test_a_row_that_decides_the_answer_is_named():
    result = fit("anscombe4")
    assert result.trusted and "Row 8 alone decides" in result.warnings[0]


def test_bars_that_are_too_large_get_the_slope_that_the_scatter_supports():
    result, table = fit("bars5x"), bayeswork.read_table(CASES / "misfits/bars5x.csv").frame
    said = re.search(r"too large.* slope (\S+) ± ([\d.]+)", result.warnings[0])
    plain = stats.linregress(table["x"], table["y"])
    assert result.trusted and float(said[2]) == pytest.approx(plain.stderr, abs=1e-3)
    assert float(said[1]) == pytest.approx(plain.slope, abs=5 * slope(result)["mcse"])


def test_two_labels_are_told_their_family():
    with pytest.raises(bayeswork.InputError, match="--family binomial"):
        bayeswork.fit({"x": np.arange(8), "y": ["no", "yes"] * 4}, formula="y ~ x")


def test_a_named_model_stays_and_is_refuted():
    result = fit("fan", model="global")
    assert (list(result.models), result.trusted) == (["global"], False)
    assert result.record.headline.trusted and "--spread" in str(result)
    assert fit("fan", model="global", spread=True).trusted
    assert not bayeswork.fit(line(0), model="blind", check=False).trusted


def test_a_named_family_stays_and_is_refuted():
    rng = np.random.default_rng(0)
    table = {"x": np.arange(80), "y": rng.negative_binomial(2, 0.1, 80)}
    result = bayeswork.fit(table, family="poisson", check=False)
    assert not result.trusted and "--family negative-binomial" in str(result)


@pytest.mark.parametrize("stuck", [False, True])
def test_a_run_of_bad_rows_stays_a_run_of_outliers(stuck):
    rng = np.random.default_rng(0)
    y = rng.normal(size=60)
    y[30:40] = 15 + (0 if stuck else y[30:40])
    result = bayeswork.fit({"x": np.arange(60), "y": y}, check=False)
    assert result.trusted and result.outliers == list(range(31, 41))
    assert abs(slope(result)["median"]) < 3 * slope(result)["sd"] < 0.05


def test_bars_that_follow_y_do_not_drag_the_fit_down():
    rng = np.random.default_rng(0)
    x = rng.uniform(1, 10, 400)
    y = 2 * x * rng.normal(1, 0.2, 400)
    result = bayeswork.fit({"x": x, "y": y, "yerr": 0.2 * y}, check=False)
    assert result.trusted and abs(slope(result)["median"] - 2) < 3 * slope(result)["sd"]
    assert np.polyfit(x, y, 1, w=1 / y)[0] < 2 - 3 * slope(result)["sd"]


def test_root_n_bars_on_a_curve_give_way_to_counts():
    table = CASES / "jobs/decay_err.csv"
    result = bayeswork.fit(table, curve="A*exp(-x/tau)+bg", check=False)
    assert (result.best, result.trusted) == ("blind+poisson", True)
    assert result.parameters.loc["bg", "median"] == pytest.approx(2.16, abs=0.05)


def test_checks_are_always_there_with_chi_square():
    table = line(0, outliers=0)
    checks = bayeswork.fit(table, model="blind", check=False).to_dict()["checks"]
    x, y, yerr = table.values()
    chi_square = np.polyfit(x, y, 1, w=1 / yerr, full=True)[1][0]
    (text,) = (check["text"] for check in checks if check["name"] == "chi-square")
    assert all(check["passed"] for check in checks) and "28 degrees" in text
    assert float(text.split()[2]) == pytest.approx(chi_square, abs=0.2)


def columns(rows=90):
    rng = np.random.default_rng(0)
    return rng.uniform(1, 10, rows), rng.normal(size=rows), rng.normal(size=rows)


def test_each_level_may_have_its_own_scatter(tmp_path):
    level = np.arange(90) % 3
    table = {"g": np.array(list("ABC"))[level], "y": 3 * level + columns()[2] * (1 + level % 2 * 5)}
    result = bayeswork.fit(table, formula="y ~ g", check=False)
    assert (result.best, result.trusted, result.outliers) == ("blind+unequal", True, [])
    a, b, c = (table["y"][level == k].std(ddof=1) / np.sqrt(30) for k in range(3))
    welch = [np.hypot(a, b), np.hypot(a, c)]
    assert list(result.parameters.loc[["g[B]", "g[C]"], "sd"]) == pytest.approx(welch, rel=0.12)
    new = bayeswork.load(result.save(tmp_path)).predict({"g": ["A", "B"]})
    narrow, wide = new["new_point_q95"] - new["new_point_q05"]
    assert wide / narrow == pytest.approx(b / a, rel=0.2)


def test_a_fan_is_seen_in_a_y_that_was_scaled_to_one():
    x, _, noise = columns()
    y = x - 4 + 0.15 * x * noise
    assert bayeswork.fit({"x": x, "y": y / y.max()}, check=False).best == "blind+spread"


def test_the_advice_is_the_term_that_a_formula_lacks():
    a, b, noise = columns()
    table = {"a 1": a, "b": b, "product": a * b + noise, "cube": b**3 + 0.3 * noise}
    for formula, term in (("product ~ `a 1` + b", "`a 1`:b"), ("cube ~ b + I(b^2)", "s(b)")):
        result = bayeswork.fit(table, formula=formula, check=False)
        assert not result.trusted and result.outliers == []
        assert f"{formula} + {term}" in str(result)
        assert bayeswork.fit(table, formula=f"{formula} + {term}", check=False).trusted


def test_bars_that_follow_y_keep_the_errors_in_x():
    x, slip, noise = columns()
    y = 10 * x * (1 + 0.05 * noise)
    table = {"x": 5 * x + 3 * slip, "xerr": 0 * x + 3, "y": y, "yerr": 0.05 * y}
    result = bayeswork.fit(table, xerr="xerr", check=False)
    assert (result.best, result.trusted) == ("blind+bars", True)
    assert abs(slope(result)["median"] - 2) < 3 * slope(result)["sd"]


def test_a_rival_never_takes_the_name_of_a_coefficient():
    x = columns()[0]
    y = np.random.default_rng(1).negative_binomial(2, 1 / (1 + 2 * x))
    result = bayeswork.fit({"shape": x, "y": y}, formula="y ~ shape", check=False)
    found = result.parameters.loc["shape"]
    assert "negative-binomial" not in result.best and abs(found["median"] - 4) < 3 * found["sd"]


def test_rare_successes_pass_and_too_varied_ones_do_not():
    rng, options = np.random.default_rng(2), {"family": "binomial", "trials": "n", "check": False}
    x = rng.normal(size=3000)
    rare = {"x": x, "n": 0 * x + 3, "y": rng.binomial(3, stats.logistic.cdf(1.6 * x - 6))}
    assert bayeswork.fit(rare, model="blind", **options).trusted
    _, x, noise = columns(60)
    varied = {"x": x, "n": 0 * x + 50, "y": rng.binomial(50, stats.logistic.cdf((x + noise) / 2.4))}
    result = bayeswork.fit(varied, **options)
    assert not result.trusted and result.outliers == [] and "vary more" in str(result)
