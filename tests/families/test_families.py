"""The families on real tables, their options, and what they refuse."""

import json

import numpy as np
import pandas as pd
import pytest
from places import CASES, REFERENCE
from scipy import stats

import bayeswork
from bayeswork.models.families import tails
from bayeswork.runtime.operations import log_rising

TEXTBOOK = REFERENCE / "textbook"
MODELS = json.loads((TEXTBOOK / "models.json").read_text())
QUICK = {"model": "blind", "check": False}
LABELS = np.array(["low", "mid", "high"])
_rng = np.random.default_rng(0)
T = pd.DataFrame({"x": _rng.normal(size=90), "share": _rng.beta(3, 4, 90)})
T = T.assign(level=np.digitize(_rng.logistic(T["x"]), [-1, 1]), n=_rng.poisson(2, 90))
T = T.assign(label=LABELS[T["level"]], percent=100 * T["share"], one=T["share"] / T["share"].max())


@pytest.mark.parametrize("name", ["cats_gamma", "swiss_beta", "cbpp_beta", "wine", "owls", "lung"])
def test_textbook_models_match_r(name):
    case = MODELS[name]
    result = bayeswork.fit(TEXTBOOK / f"{name}.csv", **case["options"], **QUICK)
    assert result.record.headline.trusted
    for parameter, right in case["estimates"].items():
        found = result.parameters.loc[parameter]
        assert found["median"] == pytest.approx(right["value"], abs=0.5 * right["se"])
        assert 0.75 < found["sd"] / right["se"] < 1.6
        classical = result.record.baseline.estimates[parameter]
        # Beside extra zeros, our Laplace approximation leaves out the rows' negative curvatures.
        room = 0.05 if "zeros~intercept" in case["estimates"] else 0.01
        assert classical.value == pytest.approx(right["value"], abs=room * right["se"])
        assert classical.se == pytest.approx(right["se"], rel=0.06)


def test_a_truncated_count():
    options = {"formula": "count ~ x", "family": "poisson", "truncated": True, "check": False}
    result = bayeswork.fit(CASES / "faults/ztrunc.csv", **options)
    assert result.trusted and not result.outliers
    assert list(result.parameters.loc["x", ["median", "sd"]]) == pytest.approx(
        [0.91, 0.14], abs=0.03
    )
    assert (result.predict({"x": [-3]})[["curve_median", "new_point_q05"]] >= 1).all(axis=None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "formula", "family"),
    [
        ("zip", ["count ~ arm", "zeros ~ arm"], "poisson"),
        ("cost", "cost ~ arm + age", "gamma"),
        ("cover", "cover ~ x + tr", "beta"),
    ],
)
def test_the_right_family_calls_no_tail_an_outlier(name, formula, family):
    result = bayeswork.fit(CASES / f"faults/{name}.csv", formula=formula, family=family)
    assert result.trusted and not result.outliers


def test_labels_take_a_stated_order(tmp_path):
    options = {"family": "ordinal", **QUICK}
    numbers = bayeswork.fit(T, formula="level ~ x", **options)
    stated = bayeswork.fit(T, formula="label ~ x", order="low, mid, high", **options)
    frame = T.assign(label=pd.Categorical(T["label"], LABELS))
    own = bayeswork.fit(frame, formula="label ~ x", **options)
    assert list(numbers.parameters.index) == ["x", "cut[0|1]", "cut[1|2]"]
    for result in (stated, own):
        assert list(result.parameters.index) == ["x", "cut[low|mid]", "cut[mid|high]"]
        assert result.parameters.to_numpy() == pytest.approx(numbers.parameters.to_numpy())
    again = bayeswork.load(stated.save(tmp_path, report=False)).predict({"x": [0]})
    assert again["curve_median"][0] == pytest.approx(
        numbers.predict({"x": [0]})["curve_median"][0] + 1
    )


def test_each_cut_takes_a_prior():
    priors = {"cut[0|1]": "Normal(-2, 0.01)", "cut[1|2]": "Normal(0.5, 0.01)"}
    result = bayeswork.fit(T, formula="level ~ x", family="ordinal", prior=priors, **QUICK)
    assert list(result.parameters["median"][list(priors)]) == pytest.approx([-2, 0.5], abs=0.01)


def test_the_classical_fit_of_measurements_includes_their_limits():
    """The values are those of survreg(Surv(time, dead) ~ age + factor(sex), dist="lognormal")."""
    options = {"formula": "Surv(time, dead) ~ age + C(sex)", "family": "lognormal", **QUICK}
    baseline = bayeswork.fit(TEXTBOOK / "lung.csv", **options).record.baseline
    age = baseline.estimates["age"]
    assert (age.value, age.se, baseline.scatter) == pytest.approx(
        (-0.0233565, 0.00838824, 1.05268), rel=1e-4
    )


def test_a_count_below_a_limit_excludes_it():
    def baseline(cell):
        frame = T.assign(n=T["n"].astype(str).where(T["n"] > 1, cell))
        return bayeswork.fit(frame, formula="n ~ x", family="poisson", **QUICK).record.baseline

    assert baseline("<2").estimates == baseline("<=1").estimates != baseline("<=2").estimates


def test_other_ways_to_name_a_family():
    gaussian = bayeswork.fit(T, formula="share ~ x", family="gaussian", **QUICK)
    survival = bayeswork.fit(T, formula="Surv(share, n > 0) ~ x", **QUICK)
    assert (gaussian.record.curve.family, survival.record.curve.family) == ("normal", "weibull")


@pytest.mark.slow
def test_the_precision_takes_a_formula():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 400)
    frame = {"x": x, "y": rng.beta(0.3 * np.exp(3 + x), 0.7 * np.exp(3 + x))}
    result = bayeswork.fit(frame, formula=["y ~ x", "precision ~ x"], family="beta", **QUICK)
    for name, truth in {"precision~intercept": 3, "precision~x": 1}.items():
        found, classical = result.parameters.loc[name], result.record.baseline.estimates[name]
        assert found["median"] == pytest.approx(truth, abs=3.5 * found["sd"])
        assert classical.value == pytest.approx(found["median"], abs=0.5 * found["sd"])


@pytest.mark.parametrize("y", [0, 250, 1000, 1990])
def test_the_tails_of_many_trials(y):
    found = tails.beta_binomial(np.array([1, -1]), y, 2000, np.log(2), np.log(3))
    right = stats.betabinom(2000, 2, 3)
    assert np.exp(found) == pytest.approx([right.cdf(y), right.sf(y)], rel=1e-3)


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("percent ~ x", {"family": "beta"}, "percentages, write I(percent/100)"),
        ("one ~ x", {"family": "beta"}, "never quite reaches"),
        ("I(1 - one) ~ x", {"family": "beta"}, '"zeros ~ 1"'),
        ("n ~ x", {"family": "gamma"}, '"zeros ~ 1"'),
        ("Surv(x, n > 0) ~ share", {}, "a time cannot be negative"),
        ("label ~ x", {"family": "ordinal"}, '--order "high,low,mid"'),
        ("label ~ x", {"family": "ordinal", "order": "low,high"}, "lacks 'mid'"),
        ("label ~ x", {"family": "ordinal", "order": "low,mid,low,high"}, "'low' twice"),
        ("share ~ x", {"family": "ordinal"}, "whole numbers"),
        ("level ~ x - 1", {"family": "ordinal"}, "in place of an intercept"),
        (None, {"family": "ordinal", "x": "x", "y": "level"}, '--formula "level ~ x"'),
        (None, {"family": "ordinal", "y": "level", "curve": "a*x"}, "give a --formula"),
        ("level ~ x", {"family": "ordinal", "link": "identity"}, "Choose from: logit."),
        ("level ~ x", {"order": "0,1,2"}, "under --family ordinal"),
        ("n ~ x", {"family": "poisson", "truncated": True}, "truncated count must be above zero"),
        ("share ~ x", {"family": "gamma", "truncated": True}, "is for counts"),
        ("share ~ x", {"family": "gamma", "link": "inverse"}, "Choose from: log, identity."),
        ("share ~ ar(x)", {"family": "gamma", "link": "identity"}, "leave out --link"),
        (["share ~ x", "zeros ~ 1"], {}, "no zeros for a formula"),
        (["share ~ x", "shape ~ x"], {"family": "beta"}, "Only precision and zeros"),
        ("I(n > 1) ~ x", {"family": "beta-binomial"}, "one trial in each row"),
    ],
)
def test_bad_input_is_told_its_cause(formula, options, message):
    with pytest.raises(bayeswork.InputError) as error:
        bayeswork.fit(T, formula=formula, **options)
    assert message in str(error.value)


@pytest.mark.parametrize("most", [1, 8, 24, 60, 5000])
@pytest.mark.parametrize("shape", [(), (3, 1), (200,), (3, 200)])
@pytest.mark.parametrize("size", [1e-200, 1.0, 1e8, 1e20])
def test_a_rising_factorial_is_the_sum_of_its_factors_logs(most, shape, size):
    rng = np.random.default_rng(0)
    start, count = size * rng.lognormal(size=shape), rng.integers(most + 1, size=200)
    steps = np.arange(most)
    exact = (np.log(np.asarray(start)[..., None] + steps) * (steps < count[:, None])).sum(axis=-1)
    assert log_rising(start, 1.0 * count) == pytest.approx(exact, rel=1e-11, abs=1e-11)
