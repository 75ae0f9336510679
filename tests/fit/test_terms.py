"""Smooths, correlated noise and formulas for the noise, against R and against dense algebra."""

import json

import numpy as np
import pandas as pd
import pytest
from places import REFERENCE
from scipy import stats

import bayeswork
from bayeswork.analyses.fit.problem import problem
from bayeswork.baselines import kalman
from bayeswork.models import guide
from bayeswork.runtime.program import NumpyProgram

TEXTBOOK = REFERENCE / "textbook"
MODELS = json.loads((TEXTBOOK / "models.json").read_text())
QUICK = {"model": "blind", "check": False}


def series(rng, times, length):
    correlation = np.exp(-np.abs(times[:, None] - times) / length)
    return np.linalg.cholesky(correlation) @ rng.standard_normal(len(times))


def table(seed=0, groups=6, rows=15):
    """It has every kind of term in it: a wave, groups, a widening scatter and correlated noise."""
    rng = np.random.default_rng(seed)
    g, t = (
        np.arange(groups).repeat(rows),
        np.tile(np.arange(rows), groups) + rng.random(groups * rows) / 2,
    )
    x, z = rng.uniform(0, 6, len(g)), rng.normal(size=len(g))
    noise = np.concatenate([series(rng, own, 3) for own in t.reshape(groups, -1)])
    linear = 1.5 + np.sin(x) + 0.5 * z + rng.normal(0, 0.4, groups)[g]
    y = linear + 0.3 * np.exp(0.3 * z) * (noise + rng.normal(0, 0.5, len(g)))
    count = rng.poisson(np.exp(linear + 0.3 * noise))
    columns = {"y": y, "count": count, "x": x, "z": z, "t": t, "e": rng.uniform(0.05, 0.15, len(g))}
    return pd.DataFrame(columns | {"g": [f"g{k}" for k in g], "below": y < np.quantile(y, 0.1)})


@pytest.mark.parametrize("name", ["salaries_scatter", "ovary_ar", "prestige_smooth"])
def test_fits_match_r(name):
    case = MODELS[name]
    result = bayeswork.fit(TEXTBOOK / f"tables/{name}.csv", **case["options"], model="blind")
    assert result.record.headline.trusted and result.record.headline.cross_check.agrees
    for coefficient, right in case["estimates"].items():
        found = result.parameters.loc[coefficient]
        assert abs(found["median"] - right["value"]) < 0.5 * right["se"]
        assert 0.75 < found["sd"] / right["se"] < 1.6
    if curve := case.get("curve"):
        found = result.predict(pd.DataFrame(curve["at"]))["curve_median"]
        assert np.all(np.abs(found - curve["value"]) < curve["se"])


EVERYTHING = {
    "measurements": {
        "formula": ["y ~ z + s(x) + (1 | g) + ar(t, by=g)", "scatter ~ z + (1 | g)"],
        "yerr": "e",
        "upper_limit": "below",
    },
    "counts": {
        "formula": ["count ~ z + s(x) + (z | g) + ar(t, by=g)", "shape ~ z"],
        "family": "negative-binomial",
    },
}


@pytest.fixture(scope="module", params=EVERYTHING)
def everything(request):
    return bayeswork.fit(table(), **EVERYTHING[request.param], model="global", check=False)


def test_all_terms_combine(everything, tmp_path, check_page):
    slope = everything.parameters.loc["z"]
    assert (
        everything.record.headline.trusted and everything.record.headline.log_evidence_error < 0.2
    )
    assert abs(slope["median"] - 0.5) < 3 * slope["sd"] < 0.4
    assert {"sd(s(x))", "correlation_length"} <= set(everything.parameters.index)
    assert "x" not in everything.parameters.index
    assert "s(x)" in check_page(everything.save(tmp_path) / "report.html", figures=6)
    new = table(1).iloc[::9].replace({"g": {"g0": "new"}})
    pd.testing.assert_frame_equal(bayeswork.load(tmp_path).predict(new), everything.predict(new))


def test_a_guide_leaves_the_density_as_it_is(everything):
    model = everything.sampled().model
    guided = problem(model).density
    point = problem(model).starts(np.random.default_rng(0), 1)[0]
    point += np.random.default_rng(1).normal(0, 0.1, guided.size)
    steps = 1e-6 * np.eye(guided.size)
    ahead, behind = (guide.unguided(model, guided, point + way * steps) for way in (1, -1))
    jacobian = np.linalg.slogdet((ahead - behind) / 2e-6)[1]
    plain = model.density().logp(guide.unguided(model, guided, point[None]))[0]
    assert guided.logp(point[None])[0] == pytest.approx(plain + jacobian, abs=1e-3)
    slopes = (guided.logp(point + steps) - guided.logp(point - steps)) / 2e-6
    assert guided.gradient(point[None])[0] == pytest.approx(slopes, 1e-3, 1e-3)


def test_no_program_falls_back_on_pymc(everything):
    programs = everything.sampled().model.density().model.programs
    assert [n for n, own in programs.items() if not isinstance(own, NumpyProgram)] == ["leapfrog"]


def test_the_evidence_of_a_smooth_is_that_of_a_dense_gaussian():
    frame, priors = table().iloc[:40], {"intercept": "Normal(1, 2)", "sd(s(x))": "HalfNormal(2)"}
    result = bayeswork.fit(frame.assign(e=0.5), formula="y ~ s(x)", yerr="e", prior=priors, **QUICK)
    model = result.sampled().model
    straight, wiggles = (term.block(model, model.design).values for term in model.effects)
    known = 0.25 * np.eye(40) + 4 + model.effects[0].width ** 2 * straight.T @ straight
    sds = np.linspace(0.01, 9.99, 500)
    likelihoods = [
        stats.multivariate_normal(np.ones(40), known + sd**2 * wiggles.T @ wiggles).pdf(frame["y"])
        for sd in sds
    ]
    weights = likelihoods * stats.halfnorm(scale=2).pdf(sds)
    found = result.record.headline
    assert found.log_evidence == pytest.approx(np.log(0.02 * weights.sum()), abs=0.06)
    own = found.parameters["sd(s(x))"]
    assert own.mean == pytest.approx(np.average(sds, weights=weights), abs=4 * own.mcse)


def test_a_smooth_has_a_curve_for_each_level_and_can_join_up():
    rng = np.random.default_rng(0)
    month, kind = rng.uniform(0, 36, 300), rng.choice(["a", "b"], 300)

    def truth(month, kind):
        return np.where(kind == "a", np.sin(np.pi * month / 6), 3 + np.cos(np.pi * month / 3))

    frame = {"month": month, "kind": kind, "y": rng.normal(truth(month, kind), 0.2)}
    result = bayeswork.fit(frame, formula="y ~ s(month, by=kind, period=12)", **QUICK)
    new = pd.DataFrame({"month": np.repeat([1.0, 4.5, 49, 52.5], 2), "kind": ["a", "b"] * 4})
    curve = result.predict(new)["curve_median"].to_numpy()
    assert curve == pytest.approx(truth(new["month"], new["kind"]), abs=0.2)
    assert curve[:4] == pytest.approx(curve[4:])


def test_a_smooth_does_not_mind_units_or_origins():
    frame, new = table(), pd.DataFrame({"x": [1.0, 3, 5], "z": 0.0})
    plain = bayeswork.fit(frame, formula="y ~ z + s(x)", **QUICK).predict(new)
    frame = frame.assign(x=frame["x"] + 2_460_000, y=frame["y"] * 1e-17)
    moved = bayeswork.fit(frame, formula="y ~ z + s(x)", **QUICK).predict(new + np.r_[2_460_000, 0])
    room = 0.07 * (plain["curve_q95"] - plain["curve_q05"])
    assert np.all(np.abs(1e17 * moved["curve_median"] - plain["curve_median"]) < room)


def test_a_forecast_is_the_conditional_of_a_dense_gaussian():
    rng, times = np.random.default_rng(0), np.cumsum(np.random.default_rng(1).uniform(0.5, 1.5, 30))
    y = np.concatenate([series(rng, times, 8) + rng.normal(0, 0.25, 30) for _ in "ab"])
    frame = pd.DataFrame({"t": np.tile(times, 2), "g": np.repeat(["a", "b"], 30), "y": y})
    fixed = {"intercept": 0.1, "scatter": 1, "shared_fraction": 0.9, "correlation_length": 8}
    priors = {name: f"Uniform({0.999 * v}, {1.001 * v})" for name, v in fixed.items()}
    result = bayeswork.fit(frame, formula="y ~ 1 + ar(t, by=g)", prior=priors, **QUICK)
    new = pd.DataFrame({"t": [times[-1] + 1, times[-1] + 1, 12.3, 200, 5], "g": list("abbac")})
    rows = pd.concat([frame, new])
    t, g = rows["t"].to_numpy(), rows["g"].to_numpy(object)
    joint = 0.9 * np.exp(-np.abs(t[:, None] - t) / 8) * (g[:, None] == g) + 0.1 * np.eye(65)
    gain = np.linalg.solve(joint[:60, :60], joint[:60, 60:]).T
    mean, sd = 0.1 + gain @ (y - 0.1), np.sqrt(np.diag(joint[60:, 60:] - gain @ joint[:60, 60:]))
    found = result.predict(new)
    assert np.all(np.abs(found["new_point_median"] - mean) < 0.12 * sd)
    assert np.all(np.abs(found["new_point_q95"] - mean - 1.645 * sd) < 0.2 * sd)


def test_a_forecast_of_counts_starts_from_the_last_rows():
    rng, t = np.random.default_rng(0), np.arange(120.0)
    level = 5 + 0.6 * series(rng, t, 15)
    level[-10:] += np.linspace(0, 6.3 - level[-1], 10)
    frame = {"t": t, "n": rng.poisson(np.exp(level))}
    result = bayeswork.fit(frame, formula="n ~ 1 + ar(t)", family="poisson", **QUICK)
    soon, late = np.log(result.predict({"t": [120, 5000]}).filter(like="new_point")).to_numpy()
    assert soon[0] == pytest.approx(6.3, abs=0.2) and late[0] < 6
    assert np.ptp(soon) < np.ptp(late) / 2


def test_a_formula_for_the_scatter_is_in_its_log():
    rng = np.random.default_rng(0)
    x, kind = rng.uniform(10, 14, 600), rng.choice(["low", "high"], 600)
    frame = {"x": x, "kind": kind, "y": rng.normal(x, np.exp(-4 + 0.3 * x + 0.7 * (kind == "low")))}
    formula = ["y ~ x", "scatter ~ x + kind"]
    result = bayeswork.fit(frame, formula=formula, derive="ratio=exp(scatter~kind[low])", **QUICK)
    truth = {"scatter~intercept": -4, "scatter~x": 0.3, "scatter~kind[low]": 0.7, "ratio": 2.01}
    found = result.parameters.loc[list(truth)]
    assert np.all(np.abs(found["median"] - list(truth.values())) < 3 * found["sd"])
    spread = result.predict({"x": [14], "kind": ["low"]}).eval("new_point_q95 - new_point_q05")
    assert spread[0] == pytest.approx(3.29 * np.exp(0.9), rel=0.2)


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"formula": "scatter ~ x", "x": "x", "y": "y"}, "scatter~x"),
        ({"formula": ["y ~ z", "scatter ~ 0 + g"]}, "scatter~g[g0]"),
        ({"formula": ["y ~ z", "scatter ~ s(x)"]}, "sd(scatter~s(x))"),
        (
            {"formula": ["y ~ z", "scatter ~ z"], "prior": "scatter~intercept=Normal(0, 1)"},
            "scatter~intercept",
        ),
    ],
)
def test_other_forms_of_a_formula_for_the_scatter(options, name, tmp_path):
    frame = table().drop(columns="e")
    result = bayeswork.fit(frame, **options, **QUICK)
    assert result.record.headline.trusted and name in result.parameters.index
    found = bayeswork.load(result.save(tmp_path, report=False)).predict(frame)
    assert 0.8 < frame["y"].between(found["new_point_q05"], found["new_point_q95"]).mean() < 0.99


def test_a_repeated_formula_on_the_command_line(cli, tmp_path):
    table().to_csv(tmp_path / "t.csv", index=False)
    formulas = ["--formula", "y ~ z + x", "--formula", "scatter ~ z"]
    done = cli("fit", "t.csv", *formulas, "--model", "blind", "--no-check", "--no-report")
    assert "scatter~z" in done.stdout
    assert "--formula 'y ~ z + x + s(x)' --formula 'scatter ~ z'" in done.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "y ~ s(x):z"}, "a smooth stands alone"),
        ({"formula": "y ~ s(x, z)"}, "takes one column"),
        ({"formula": "y ~ s(x, period=0)"}, "above zero"),
        ({"formula": "y ~ s(two)"}, "at least 3 different values"),
        ({"formula": "y ~ s(g)"}, "'g'"),
        ({"formula": "y ~ x + s(x)", "xerr": {"x": "e"}}, "outside s"),
        ({"formula": "y ~ ar(t) + ar(x)"}, "only one ar"),
        ({"formula": "y ~ ar(two, by=two)"}, "no series has two times"),
        ({"formula": "y ~ z + ar(t)", "correlated": True}, "not both"),
        ({"formula": ["y ~ z", "x ~ z"]}, "formulas for both"),
        ({"formula": ["y ~ z", "shape ~ z"]}, "has no shape"),
        ({"formula": ["y ~ z", "scatter ~ z", "scatter ~ x"]}, "two formulas"),
        ({"formula": ["y ~ z", "scatter ~ ar(t)"]}, "belongs in the formula for y"),
    ],
)
def test_what_cannot_be_fitted_is_refused(options, message):
    with pytest.raises(bayeswork.InputError, match=message):
        bayeswork.fit(table().assign(two=np.arange(90) % 2), **options)


@pytest.mark.parametrize("seed", range(4))
def test_the_filters_adjoints_are_their_slopes(seed):
    rng = np.random.default_rng(seed)
    inputs = [rng.normal(0, 2, 9), *rng.uniform(0.2, 0.9, (3, 9)), rng.choice([1e-30, 2, 1e30], 9)]
    for function, adjoint, count in (
        (kalman.forecasts, kalman.forecasts_adjoint, 5),
        (kalman.carried, kalman.carried_adjoint, 2),
    ):
        own = inputs[:count]
        weights = rng.normal(size=(found := function(*own)).shape)
        for index, slopes in enumerate(adjoint(*own, found, weights)[:4]):
            ahead, behind = (
                function(*own[:index], own[index] + way * 1e-6 * np.eye(9), *own[index + 1 :])
                for way in (1, -1)
            )
            changes = ((ahead - behind) * weights).reshape(9, -1).sum(axis=1) / 2e-6
            assert slopes == pytest.approx(changes, abs=1e-6)


@pytest.mark.parametrize("groups", [2, 3])
@pytest.mark.parametrize("between", [0, 3])
def test_the_funnel_of_few_groups_is_that_of_quadrature(groups, between):
    rng, g = np.random.default_rng(groups), np.arange(groups).repeat(8)
    y = rng.normal(rng.normal(0, between, groups)[g])
    priors = {"intercept": "Normal(0, 30)", "sd(intercept|g)": "HalfCauchy(3)"}
    options = {"formula": "y ~ 1 + (1 | g)", "yerr": "e", "prior": priors, "model": "blind"}
    found = bayeswork.fit({"y": y, "g": g, "e": np.ones(len(y))}, **options).record.headline
    assert found.trusted and found.cross_check.agrees
    sds, means = np.geomspace(1e-5, 1e4, 1000), y.reshape(groups, -1).mean(axis=1)
    weights = sds * stats.halfcauchy(scale=3).pdf(sds)
    weights *= [
        stats.multivariate_normal(cov=30**2 + (sd**2 + 1 / 8) * np.eye(groups)).pdf(means)
        for sd in sds
    ]
    own = found.parameters["sd(intercept|g)"]
    for level, value in {0.05: own.q05, 0.5: own.median, 0.95: own.q95}.items():
        share = weights[sds < value].sum() / weights.sum()
        assert abs(share - level) < 4 * np.sqrt(level * (1 - level) / 1000)


def test_groups_that_cross_a_series_equal_generalised_least_squares():
    rng, t = np.random.default_rng(0), np.arange(300)
    x, g, shared = rng.normal(size=300), rng.integers(20, size=300), 0.9 ** abs(t - t[:, None])
    covariance = 3 * shared + np.eye(300) + (g == g[:, None])
    y = rng.multivariate_normal(x, covariance)
    table, matrix = {"t": t, "x": x, "g": g, "y": y}, np.column_stack([np.ones(300), x])
    result = bayeswork.fit(table, formula="y ~ x + (1 | g) + ar(t)", model="blind", check=False)
    weighted = np.linalg.solve(covariance, matrix).T
    errors = np.linalg.inv(weighted @ matrix)
    found, error = result.parameters.loc["x"], np.sqrt(errors[1, 1])
    assert result.models["blind"].trusted
    assert found["median"] == pytest.approx((errors @ weighted @ y)[1], abs=0.5 * error)
    assert found["sd"] == pytest.approx(error, rel=0.2)
