"""Marginal means, contrasts, slopes and tests of terms, and the words that report them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

import bayeswork
from bayeswork import InputError
from bayeswork.analyses.fit.effects.terms import tail_probability
from bayeswork.cli import main

TESTS = Path(__file__).parents[1]
TEXTBOOK = TESTS / "reference/textbook"
CASES = json.loads((TEXTBOOK / "models.json").read_text())
QUICK = {"model": "blind", "check": False}


@pytest.fixture(scope="module")
def table():
    """Unbalanced, with an interaction of g and x."""
    rng = np.random.default_rng(0)
    g, h = rng.choice(list("abc"), 120, p=[0.5, 0.3, 0.2]), rng.choice(["<i>", "v\x1b"], 120)
    x = rng.uniform(1, 9, 120)
    y = 10 + 2 * (h == "<i>") + x * (1 + (g == "b")) + rng.normal(size=120)
    return pd.DataFrame({"g": g, "h": h, "x": x, "dose": rng.choice([1, 2, 10], 120), "y": y})


@pytest.fixture(scope="module")
def fitted(table):
    return bayeswork.fit(table, formula="y ~ g * x + h + C(dose)", **QUICK)


@pytest.mark.parametrize("name", [name for name in CASES if name.endswith("_effects")])
def test_effects_match_emmeans_and_type_ii_tests(name):
    case = CASES[name]
    result = bayeswork.fit(TEXTBOOK / f"tables/{name}.csv", **case["options"], **QUICK)
    means = result.means(case["factor"]).set_index(case["factor"])
    contrasts = result.contrasts(case["factor"]).set_index(["first", "second"])
    pairs = [(means.loc[own["level"]], own) for own in case["means"]]
    pairs += [(contrasts.loc[own["first"], own["second"]], own) for own in case["contrasts"]]
    assert len(pairs) == len(means) + len(contrasts)
    for found, expected in pairs:
        assert abs(found["median"] - expected["value"]) < 0.5 * expected["se"]
        assert 0.75 < found["sd"] / expected["se"] < 1.6
    assert list(result.terms.index) == list(case["terms"])
    for term, expected in case["terms"].items():
        p = result.terms.loc[term, "p"]
        assert max(p, expected) < 0.001 or 1 / 3 < p / expected < 3


def test_means_are_those_of_predictions_on_the_whole_grid(table, fitted):
    levels = {name: sorted(set(table[name])) for name in ("g", "h", "dose")}
    grid = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    grid["curve"] = fitted.predict(grid.assign(x=table["x"].mean()))["curve_median"]
    for column, by in (("dose", []), ("g", ["h"]), ("h", ["dose", "g"])):
        expected = grid.groupby([*by, column])["curve"].mean().to_numpy()
        assert fitted.means(column, by)["median"].to_numpy() == pytest.approx(expected, abs=0.03)


def test_terms_match_the_f_tests_of_least_squares(table):
    table = table.assign(y=np.random.default_rng(1).normal(size=120) + 0.1 * table["x"])
    terms = bayeswork.fit(table, formula="y ~ g * x", **QUICK).terms
    one, x = np.ones((120, 1)), table[["x"]].to_numpy()
    g = pd.get_dummies(table["g"], drop_first=True).to_numpy(float)

    def misfit(*columns):
        return np.linalg.lstsq(np.hstack([one, *columns]), table["y"])[1].item()

    full, added = misfit(g, x, g * x), misfit(g, x)
    gains = {"g": misfit(x) - added, "x": misfit(g) - added, "g:x": added - full}
    assert terms["df"].to_dict() == {"g": 2, "x": 1, "g:x": 2}
    for name, (df, p) in terms.iterrows():
        assert p == pytest.approx(stats.f.sf(gains[name] / df / (full / 114), df, 114), rel=0.5)


def test_few_draws_of_many_coefficients_do_not_make_zero_look_far():
    rng = np.random.default_rng(0)
    found = [tail_probability(rng.normal(size=60) + rng.normal(size=(400, 60))) for _ in range(200)]
    assert 0.01 <= np.mean(np.less(found, 0.05)) <= 0.08


def test_a_long_tail_away_from_zero_does_not_hide_an_effect():
    assert tail_probability(np.random.default_rng(0).lognormal(1, 0.5, (4000, 1)) + 2) < 0.001


def test_the_findings_come_before_the_verdict_and_labels_stay_text(fitted):
    text = str(fitted)
    assert text.startswith("The effect of x depends on g (p < 0.001). With g = a, y rises by")
    assert text.index("no clear effect of C(dose)") < text.index("Trusted")
    assert "not corrected for their number" in text and "\x1b" not in text
    assert "Every point is good" not in fitted.methods() and "blind" not in fitted.methods()


def test_a_saved_run_gives_the_same(fitted, tmp_path):
    folder = fitted.save(tmp_path / "run", report=False)
    loaded = bayeswork.load(folder)
    pd.testing.assert_frame_equal(loaded.contrasts("g", "h"), fitted.contrasts("g", "h"))
    assert loaded.terms.equals(fitted.terms) and str(loaded) == str(fitted)
    saved = pd.read_csv(folder / "means.csv").query("column == 'g'")
    assert saved["median"].tolist() == pytest.approx(loaded.means("g")["median"].tolist())
    assert {"low", "response_high"} <= set(loaded.means("g", level=0.5))

    arguments = ["effects", str(folder), "g", "--within", "h"]
    printed = CliRunner().invoke(main, arguments)
    assert printed.exit_code == 0 and "These 6 intervals" in printed.output
    assert "\x1b" not in printed.output
    assert len(json.loads(CliRunner().invoke(main, [*arguments, "--json"]).output)["means"]) == 6


def test_a_run_of_an_earlier_release_has_them_too():
    old = bayeswork.load(TESTS / "fixtures/format-2/fit-category")
    name = next(role[6:] for role in old.record.input.columns if role.startswith("group:"))
    assert old.terms["p"].between(0, 1).all() and len(old.means(name)) > 1


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda r: r.means("x"), r"is a number.*C\(x\)"),
        (lambda r: r.contrasts("G2"), "categories are: 'g', 'h', 'dose'"),
        (lambda r: r.means("g", "g"), "named twice"),
    ],
)
def test_a_wrong_column_is_explained(fitted, ask, message):
    with pytest.raises(InputError, match=message):
        ask(fitted)


def test_a_log_of_y_gives_ratios_in_any_base(table):
    table = table.assign(y=table["x"] ** 2 * np.where(table["g"] == "b", 3, 1) * table["y"] ** 0.01)
    result = bayeswork.fit(table, formula="log10(y) ~ 0 + g + log(x)", **QUICK)
    assert result.contrasts("g")["ratio_median"].tolist() == pytest.approx([3, 1, 1 / 3], rel=0.02)
    (slope,) = result.record.effects.slopes
    assert slope.over == "doubling" and slope.ratio.median == pytest.approx(4, rel=0.02)
    assert result.terms.loc["g", "df"] == 2 and "ratio of geometric means" in str(result)


def test_a_weibull_fit_gives_time_and_hazard_ratios():
    formula = "Surv(days, died) ~ sex + age"
    result = bayeswork.fit("example:lung", formula=formula, family="weibull", **QUICK)
    male, classical = result.contrasts("sex").iloc[0], result.record.baseline
    coefficient = classical.estimates["sex[male]"].value
    assert male["ratio_median"] == pytest.approx(np.exp(coefficient), rel=0.03)
    hazard = np.exp(-classical.shape * coefficient)
    assert male["hazard_ratio_median"] == pytest.approx(hazard, rel=0.03)
    assert "shorter for male than for female, with a time ratio" in str(result)


def test_many_levels_are_set_against_their_mean():
    rng, level = np.random.default_rng(0), np.repeat(np.arange(15), 4)
    table = pd.DataFrame({"g": level, "y": level + rng.normal(size=60)})
    result = bayeswork.fit(table, formula="y ~ C(g)", **QUICK)
    given = result.tables["contrasts"]
    assert set(given["first"]) == {"(mean)"} and len(result.contrasts("g")) == 105
    expected = table.groupby("g")["y"].mean() - table["y"].mean()
    assert given["median"].tolist() == pytest.approx(expected.tolist(), abs=0.1)


def test_a_binomial_fit_inverts_a_chance():
    rng, dose = np.random.default_rng(0), np.repeat(np.arange(1.0, 7), 3)
    n = rng.integers(15, 25, 18)
    table = pd.DataFrame({"dose": dose, "n": n, "k": rng.binomial(n, stats.logistic.cdf(dose - 3))})
    result = bayeswork.fit(table, formula="cbind(k, n - k) ~ dose", invert=0.5, **QUICK)
    ends = ["q05", "median", "q95"]
    expected = result.derive("half=-intercept/dose")[ends].to_numpy()
    assert result.invert(0.5)[ends].to_numpy() == pytest.approx(expected, abs=0.01)
    assert "A chance of 0.5 is reached at dose" in str(result) and "odds ratio" in str(result)
    with pytest.raises(InputError, match="a chance between 0 and 1"):
        result.invert(5)
