"""What every registered family must do. A new one needs only its entry in `TRUTHS`."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit

import bayeswork
from bayeswork.analyses.fit.plan import Plan
from bayeswork.design import Relation
from bayeswork.models.families import FAMILIES, functions
from bayeswork.runtime.program import NumpyProgram
from bayeswork.tables import read_table, select

TRIALS, CUTS = 12, np.array([-1.5, 0, 1.2])
OWN = {"width": 0.4, "shape": 3.0, "precision": 9.0, "gap.0": 1.5, "gap.2": 1.2}
# Made with SciPy alone, for a location on the scale of the link.
TRUTHS = {
    "normal": lambda at: stats.norm(at, 0.4),
    "lognormal": lambda at: stats.lognorm(0.4, scale=np.exp(at)),
    "gamma": lambda at: stats.gamma(3, scale=np.exp(at) / 3),
    "weibull": lambda at: stats.weibull_min(3, scale=np.exp(at)),
    "beta": lambda at: stats.beta(9 * expit(at), 9 * expit(-at)),
    "poisson": lambda at: stats.poisson(np.exp(at)),
    "negative-binomial": lambda at: stats.nbinom(3, 3 / (3 + np.exp(at))),
    "binomial": lambda at: stats.binom(TRIALS, expit(at)),
    "beta-binomial": lambda at: stats.betabinom(TRIALS, 9 * expit(at), 9 * expit(-at)),
    "ordinal": lambda at: stats.rv_discrete(values=(range(4), np.diff([0, *expit(CUTS - at), 1]))),
}
MOST_FLAGGED = 0.02  # Of one clean table. The calibration holds the mean of many to far less.
QUICK = {"check": False, "formula": "y ~ x"}


def those(test):
    return [name for name, family in FAMILIES.items() if test(family)]


every_family = pytest.mark.parametrize("name", FAMILIES)


def drawn(name, location, rng):
    if FAMILIES[name].has_levels:
        return np.searchsorted(CUTS, rng.logistic(location)).astype(float)
    return TRUTHS[name](location).rvs(random_state=rng).astype(float)


def table(name, rows=200, extra=lambda frame: 0):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(-1, 1, rows), "g": np.arange(rows) % 8, "n": TRIALS})
    frame["t"] = np.arange(rows)
    return frame.assign(y=drawn(name, (0.5 + 0.8 * frame["x"] + extra(frame)).to_numpy(), rng))


def fit(name, frame, **options):
    trials = "n" if FAMILIES[name].has_trials else None
    return bayeswork.fit(frame, family=name, trials=trials, **QUICK | options)


def with_limits(frame):
    low, high = frame["y"].quantile([0.15, 0.85], interpolation="lower")
    flags = {"under": frame["y"] <= low, "over": frame["y"] >= high}
    return frame.assign(y=frame["y"].clip(low, high), **flags)


def model_of(name, frame, formula="y ~ x", outliers="blind", **options):
    cells, relation = read_table(frame), Relation.of(formula=formula, curve=None, degree=None)
    roles = relation.roles(cells) | ({"trials": "n"} if FAMILIES[name].has_trials else {})
    if "under" in frame:
        roles |= {"upper_limit": "under", "lower_limit": "over"}
    plan = Plan(relation, named_family=name, named_models=(outliers,), **options)
    return plan.models(select(cells, roles, min_rows=3))[0]


def own_of(model):
    own = {name: np.array(value) for name, value in OWN.items()}
    return own | {"trials": model.design.trials[:1]}


def assert_near(result, name, truth):
    found = result.parameters.loc[name]
    assert abs(found["median"] - truth) < 3.5 * found["sd"], found


def assert_quick(model):
    compiled = model.density().model
    assert compiled.gradient
    slow = [n for n, program in compiled.programs.items() if not isinstance(program, NumpyProgram)]
    assert slow == ["leapfrog"]  # That one is compiled only when it is needed.


@every_family
def test_the_density_and_the_limits_are_scipys(name):
    frame = with_limits(table(name, 60))
    model, truth, y = model_of(name, frame), TRUTHS[name](0.7), frame["y"].to_numpy()
    family = model.family
    density = truth.logpmf(y) if family.is_discrete else truth.logpdf(y)
    if family.has_width and family.link.name == "log":
        density += np.log(y)
    tails = truth.logcdf(y), truth.logsf(y - family.is_discrete)
    right = np.select([frame["under"], frame["over"]], tails, density)
    if family.has_levels:  # The limits may have hidden a level.
        family = model_of(name, table(name, 60)).family
    below, here, above = (
        functions.parabola(family, model.design, np.array(0.7 + step), own_of(model))
        for step in (-1e-5, 0, 1e-5)
    )
    assert here.log_likelihood == pytest.approx(right, abs=1e-9)
    slope = (above.log_likelihood - below.log_likelihood) / 2e-5
    assert here.score == pytest.approx(slope, rel=1e-5, abs=1e-6)
    assert here.information == pytest.approx((below.score - above.score) / 2e-5, abs=1e-4)


@every_family
def test_no_wild_location_is_likelier_than_the_truth(name):
    model = model_of(name, with_limits(table(name, 60)))
    locations = np.array([0.5, -1e100, -1e3, -50, 50, 1e3, 1e100])[:, None]
    rows = functions.parabola(model.family, model.design, locations, own_of(model))
    near, *wild = rows.log_likelihood.sum(axis=1)
    assert np.isfinite(near) and not (np.array(wild) > near).any()


@every_family
def test_the_draws_and_the_moments_are_scipys(name):
    model, truth = model_of(name, table(name)), TRUTHS[name](0.7)
    family, own, count = model.family, own_of(model), 20_000
    y = functions.draw(family, np.random.default_rng(0), np.full(count, 0.7), own)
    for edge in truth.ppf([0.05, 0.3, 0.6, 0.95]):
        assert np.mean(y <= edge) == pytest.approx(truth.cdf(edge), abs=2 / np.sqrt(count))
    mean, variance, on_link = functions.spread(family, np.array([0.7]), own)
    if family.has_width:
        assert on_link == pytest.approx(0.4**2)
    else:
        trials = model.design.trials[0]
        assert (mean * trials, variance * trials**2) == pytest.approx(truth.stats())


@pytest.mark.parametrize("name", those(lambda family: family.is_count))
@pytest.mark.parametrize("truncated", [False, True])
def test_zeros_are_added_and_taken_away(name, truncated):
    frame = pd.DataFrame({"y": np.arange(TRIALS + 1.0), "n": TRIALS})
    model = model_of(name, frame, ["y ~ 1", "zeros ~ 1"], truncated=truncated)
    family, own, at = model.family, own_of(model) | {"zeros": np.array(0.25)}, np.array([-0.5])
    counts = np.arange(200)
    right = TRUTHS[name](at[0]).pmf(counts) * (counts >= truncated)
    right = 0.8 * right / right.sum() + 0.2 * (counts == 0)
    found = functions.parabola(family, model.design, at, own).log_likelihood
    assert np.exp(found) == pytest.approx(right[: len(frame)])
    low, high = functions.places(family, model.design, at, own, at)
    assert (high - low, high) == (pytest.approx(np.exp(found)), pytest.approx(right.cumsum()[:13]))
    assert functions.curve(family, at, own) * own["trials"] == pytest.approx(right @ counts)
    y = functions.draw(family, np.random.default_rng(0), at.repeat(20_000), own)
    assert np.bincount(y.astype(int), minlength=200) / len(y) == pytest.approx(right, abs=0.015)


@pytest.mark.parametrize("name", those(lambda family: not family.has_width))
def test_the_outliers_tails_are_those_of_their_density(name):
    outlier, own = FAMILIES[name].outlier, {"trials": 12.0, "width": 0.3}
    y = np.arange(3.0, 9) if outlier.is_discrete else np.linspace(0.2, 0.9, 2001)
    density = np.exp(outlier.log_density(y, 0.7, own).eval(mode="FAST_COMPILE")) + 0 * y
    below, above = (
        np.exp(outlier.log_tail(y, np.array(side), 0.7, own).eval(mode="FAST_COMPILE"))
        for side in (1, -1)
    )
    mass = density[1:].sum() if outlier.is_discrete else np.trapezoid(density, y)
    assert (below[-1] - below[0], below + above) == (pytest.approx(mass), pytest.approx(1))


@every_family
def test_a_fit_with_limits_finds_the_truth_and_is_saved(name, tmp_path):
    limits = {"upper_limit": "under", "lower_limit": "over"}
    result = fit(name, with_limits(table(name)), model="global", **limits)
    assert result.trusted and result.points["outlier"].mean() <= MOST_FLAGGED
    assert_near(result, "x", 0.8)
    assert_quick(result.sampled().model)
    classical, found = result.record.baseline.estimates["x"], result.parameters.loc["x"]
    assert classical.value == pytest.approx(found["median"], abs=0.6 * found["sd"])
    assert classical.se == pytest.approx(found["sd"], rel=0.2)
    new = pd.DataFrame({"x": [-1, 1]})
    predicted = result.predict(new)
    assert predicted["curve_median"][0] < predicted["curve_median"][1]
    assert bayeswork.load(result.save(tmp_path, report=False)).predict(new).equals(predicted)


@pytest.mark.slow
@pytest.mark.parametrize("name", those(lambda own: not own.is_discrete and own.link.name == "log"))
def test_units_change_nothing(name):
    frame = table(name, 80)
    frame.loc[5, "y"] *= 1e4
    plain = fit(name, frame, model="global")
    assert 6 in plain.outliers
    for unit in (1e-17, 1e9):
        scaled = fit(name, frame.assign(y=frame["y"] * unit), model="global")
        assert (scaled.outliers, scaled.trusted) == (plain.outliers, plain.trusted)
        moved = (scaled.parameters - plain.parameters)["median"]
        moved["intercept"] -= np.log(unit)
        assert (moved.abs() < 0.15 * plain.parameters["sd"])[["intercept", "x"]].all()
        evidence = scaled.record.headline.log_evidence + len(frame) * np.log(unit)
        assert evidence == pytest.approx(plain.record.headline.log_evidence, abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("name", those(lambda family: family.takes_zeros))
def test_extra_zeros_are_fitted_and_are_no_outliers(name):
    frame, rng = table(name, 400), np.random.default_rng(1)
    frame.loc[rng.random(400) < expit(frame["x"] - 1), "y"] = 0
    result = fit(name, frame, formula=["y ~ x", "zeros ~ x"], model="global")
    assert result.trusted and result.points["outlier"].mean() <= MOST_FLAGGED
    assert_quick(result.sampled().model)
    for parameter, truth in {"x": 0.8, "zeros~intercept": -1, "zeros~x": 1}.items():
        assert_near(result, parameter, truth)
        classical = result.record.baseline.estimates[parameter]
        assert abs(classical.value - truth) < 3.5 * classical.se
    tree = result.to_arviz()
    share = float((tree["posterior_predictive"]["y"] == 0).mean())
    assert share == pytest.approx((frame["y"] == 0).mean(), abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("name", those(lambda family: not family.has_width))
@pytest.mark.parametrize("term", ["(1 | g)", "s(t)", "ar(t)"])
def test_terms(name, term):
    def extra(frame):
        return 0.5 * np.sin(frame["g"] if "g" in term else frame["t"] / 12)

    result = fit(name, table(name, 120, extra), formula=f"y ~ x + {term}", model="blind")
    assert result.trusted, result
    assert_near(result, "x", 0.8)
    assert_quick(result.sampled().model)
    classical = result.record.baseline.estimates["x"]
    assert abs(classical.value - 0.8) < 4 * classical.se
    assert result.predict({"x": [0], "t": [60]})["curve_median"].notna().all()


@pytest.mark.slow
@pytest.mark.parametrize("name", those(lambda own: not (own.has_levels or own.name == "normal")))
def test_a_curve_and_the_identity_link_give_the_mean_itself(name):
    rng, link = np.random.default_rng(0), FAMILIES[name].link
    frame = pd.DataFrame({"x": rng.uniform(-1, 1, 200), "n": TRIALS})
    frame["y"] = drawn(name, link.exact(0.5 + 0.3 * frame["x"].to_numpy()), rng)
    linear = fit(name, frame, link="identity", model="blind")
    curve = fit(name, frame, formula=None, x="x", y="y", curve="a + b*x", model="blind")
    for result, slope in ((linear, "x"), (curve, "b")):
        assert result.trusted
        assert_near(result, slope, 0.3)
        at_one = result.predict({"x": [1]})["curve_median"][0]
        assert at_one == pytest.approx(result.parameters["median"].iloc[:2].sum(), abs=0.02)
    assert linear.record.baseline.estimates["x"].value == pytest.approx(
        curve.record.baseline.estimates["b"].value, abs=1e-4
    )
    assert list(bayeswork.compare([linear, curve])["verdict"]) == ["best", "about as good"]
