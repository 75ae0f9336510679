"""Whole fits of curves: the hard cases, periods, limits, groups and errors in x."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from places import CASES
from scipy import optimize, stats

import bayeswork
from bayeswork.analyses.fit import curves
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.problem import problem
from bayeswork.design import Relation
from bayeswork.inference import infer
from bayeswork.models.simulation import expected
from bayeswork.tables import read_table, select

HILL = "bottom+(top-bottom)/(1+(x/ec50)^h)"
WAVE = "K*sin(2*pi*(x-2459000)/P+phi)+gamma"
DECAY = "a*exp(-x/tau)"
QUICK = {"model": "blind", "check": False}
NIST = [
    *("BoxBOD", "Gauss3", "MGH17", "Rat43", "Thurber"),
    *(
        pytest.param(name, marks=pytest.mark.slow)
        for name in ("Bennett5", "ENSO", "Hahn1", "Lanczos3", "Misra1b", "Nelson")
    ),
]


def decay(rows=12, sd=0.4, seed=0):
    x = np.linspace(0, 6, rows)
    y = 5 * np.exp(-x / 2) + np.random.default_rng(seed).normal(0, sd, rows)
    return {"x": x, "y": y, "yerr": np.full(rows, sd)}


def shares_below(summary, grid, density):
    """The true probability below a summary's three quantiles, and four Monte Carlo errors."""
    total = (np.cumsum(density) - density / 2) / density.sum()
    found = np.interp(summary[["q05", "median", "q95"]].astype(float), grid, total)
    expected = np.array([0.05, 0.5, 0.95])
    room = 4 * np.sqrt(expected * (1 - expected) / min(summary["ess"], summary["ess_tail"]))
    return np.abs(found - expected) < room


@pytest.mark.parametrize("name", NIST)
def test_nist(reference, name):
    folder = reference / "reference/nist/curves"
    known = json.loads((folder / "certified.json").read_text())[name]
    result = bayeswork.fit(folder / f"{name}.csv", curve=known["curve"], **QUICK)
    assert result.record.baseline.scatter == pytest.approx(known["residual_sd"], rel=1e-6)
    assert result.models["blind"].trusted
    swapped = {"b4": "b7", "b5": "b8", "b6": "b9"} if name == "ENSO" else {}
    swapped |= {second: first for first, second in swapped.items()}
    for parameter, certified in known["certified"].items():
        summary = result.models["blind"].parameters[swapped.get(parameter, parameter)]
        assert summary.q05 < certified["value"] < summary.q95


def test_the_posterior_is_that_of_jeffreys_prior_however_the_curve_is_written():
    x, y, yerr = decay().values()
    a, tau = np.linspace(3, 7.5, 300), np.linspace(0.8, 5, 400)
    shape = np.exp(-x / tau[:, None])
    heights, slope = a[:, None, None] * shape, shape * x / tau[:, None] ** 2
    gram = np.vecdot(shape, shape) * np.vecdot(slope, slope) - np.vecdot(shape, slope) ** 2
    width = 10 * np.abs(y - np.median(y)).mean()
    away = np.mean((heights - np.median(y)) ** 2, axis=-1) / width**2
    prior = a[:, None] * np.sqrt(gram) / len(x) / width**2 * (1 + away) ** -1.5 / (2 * np.pi)
    density = prior * stats.norm.pdf(y, heights, yerr).prod(axis=-1)

    plain = bayeswork.fit(decay(), curve=DECAY, **QUICK)
    assert shares_below(plain.parameters.loc["tau"], tau, density.sum(axis=0)).all()
    other = bayeswork.fit(decay(), curve="exp(c - k*x)", **QUICK)
    assert shares_below(other.parameters.loc["c"], np.log(a), density.sum(axis=1)).all()
    evidence = np.log(density.sum() * np.diff(a)[0] * np.diff(tau)[0])
    for fit in (plain.models["blind"], other.models["blind"]):
        assert fit.log_evidence == pytest.approx(evidence, abs=4 * fit.log_evidence_error + 0.002)


def test_a_posterior_far_below_the_best_fit_is_not_trusted():
    selection = select(read_table(decay()), {n: n for n in ("x", "y", "yerr")}, min_rows=3)
    relation = Relation.of(formula=None, curve=DECAY, degree=None)
    (model,) = Plan(relation, named_models=("blind",)).models(selection)
    posterior = infer(problem(model), seed=0, check=False)
    assert curves.judged(model, posterior).record.trusted
    posterior.points[..., -1] += 0.1
    assert "far worse" in curves.judged(model, posterior).record.doubts[0]


@pytest.mark.parametrize("prior", [None, "P=Uniform(1, 10)"])
def test_radial_velocities(prior):
    result = bayeswork.fit(CASES / "jobs/rv.csv", curve=WAVE, prior=prior, **QUICK)
    period, amplitude = result.parameters.loc["P"], result.parameters.loc["K"]
    assert result.trusted and not result.record.aliases
    assert period["q05"] < 4.2308 < period["q95"] < period["q05"] + 0.005
    assert 50 < amplitude["q05"] < 55 < amplitude["q95"]


def test_aliases_have_the_weights_that_quadrature_gives():
    rng = np.random.default_rng(0)
    x = np.sort(rng.choice(60, 25, replace=False)) + rng.normal(0, 0.05, 25)
    y = 2 * np.sin(2 * np.pi * x / 3.1 + 1) + rng.normal(0, 1, 25)
    table = {"x": x, "y": y, "yerr": np.ones(25)}
    result = bayeswork.fit(table, curve="K*sin(2*pi*x/P+phi)", **QUICK)
    aliases = result.record.aliases["P"]
    assert "more than one value of P" in str(result) and len(aliases) > 1

    # Jeffreys' prior cancels each peak's width, which leaves its height and the prior on frequency.
    frequency = np.arange(1, 100_000) / 20_000
    waves = np.stack([f(2 * np.pi * frequency[:, None] * x) for f in (np.sin, np.cos)], axis=1)
    sums = waves @ y
    gain = np.vecdot(sums, np.linalg.solve(waves @ waves.mT, sums[..., None])[..., 0]) / 2
    heights = np.exp(gain - gain.max()) / (1 + frequency * np.ptp(x) / 12.5)
    peaks = np.flatnonzero((heights[1:-1] > heights[2:]) & (heights[1:-1] > heights[:-2])) + 1
    for alias in aliases:
        nearest = peaks[np.abs(frequency[peaks] - 1 / alias.value).argmin()]
        assert alias.weight == pytest.approx(heights[nearest] / heights[peaks].sum(), abs=0.04)


def test_a_missing_plateau_gives_limits():
    result = bayeswork.fit(CASES / "jobs/partial.csv", curve=HILL, **QUICK)
    limits = result.record.limits
    assert {name: limit.side for name, limit in limits.items()} == {
        "bottom": "below",
        "ec50": "above",
    }
    assert 45 < limits["bottom"].value < 60 and 3000 < limits["ec50"].value < 6000
    assert "do not fix bottom and ec50" in str(result)


def test_an_exponential_in_calendar_years():
    table = decay(30, 0.1)
    plain = bayeswork.fit(table, curve=DECAY, **QUICK).parameters.loc["tau"]
    dated = bayeswork.fit(table | {"x": 1990 + 5 * table["x"]}, curve=DECAY, **QUICK)
    assert dated.trusted and not dated.record.limits
    error = 4 * 1.25 * plain["sd"] * np.sqrt(2 / 1000)
    assert dated.parameters.loc["tau", "median"] / 5 == pytest.approx(plain["median"], abs=error)


def test_a_logistic_in_calendar_years():
    years = np.arange(1950, 2020.0)
    y = 9 / (1 + np.exp(-0.12 * (years - 1990))) + np.random.default_rng(0).normal(0, 0.2, 70)
    result = bayeswork.fit({"x": years, "y": y}, curve="a/(1 + b*exp(-k*x))", **QUICK)
    rate = result.parameters.loc["k"]
    assert result.models["blind"].trusted and abs(rate["median"] - 0.12) < 3 * rate["sd"] < 0.02
    assert not result.record.limits


def test_a_decay_that_looks_straight_sets_a_limit():
    x = np.linspace(0, 10, 50)
    y = 5 - 0.3 * x + np.random.default_rng(2).normal(0, 0.1, 50)
    result = bayeswork.fit({"x": x, "y": y}, curve="a*exp(-x/tau) + c", **QUICK)
    limit = result.record.limits["tau"]
    assert result.models["blind"].trusted and limit.side.endswith("above") and limit.value > 10


def test_a_cached_curve_needs_no_pytensor():
    curve = Relation.of(formula=None, curve="a*exp(-(x-m)^2/(2*s^2)) + (x/s)^3", degree=None)
    selection = select(read_table(decay()), {n: n for n in ("x", "y", "yerr")}, min_rows=3)
    (model,) = Plan(curve, named_models=("blind",)).models(selection)
    assert b"pytensor" not in pickle.dumps(model.density().model)


def test_two_drugs(tmp_path, check_page, monkeypatch):
    options = {"vary": {"ec50": "drug"}, "derive": "ratio=ec50[B]/ec50[A]", "model": "background"}
    result = bayeswork.fit("example:dose", curve=HILL, **options)
    ratio = result.parameters.loc["ratio"]
    assert result.trusted and 23 in result.outliers and not result.record.limits
    assert [ratio["q05"], ratio["median"], ratio["q95"]] == pytest.approx([3, 3.5, 4.1], abs=0.2)
    folder = result.save(tmp_path)
    assert "--vary ec50=drug" in check_page(folder / "report.html", figures=4)

    monkeypatch.delattr("bayeswork.baselines.curves.exploring.CurveSearch")
    saved, middle = bayeswork.load(folder), result.parameters.loc["ec50[B]", "median"]
    found = saved.predict({"drug": ["A", "B"], "dose": [middle, middle]})["curve_median"]
    assert found[0] < 30 and found[1] == pytest.approx(51, abs=2)
    with pytest.raises(bayeswork.InputError, match="'C'"):
        saved.predict({"drug": ["C"], "dose": [middle]})


def test_errors_in_x_on_a_straight_curve_give_the_lines_posterior():
    rng, ones = np.random.default_rng(0), np.ones(60)
    true, noise = stats.norm.ppf((np.arange(60) + 0.5) / 60), rng.normal(size=(2, 60))
    table = {"x": true + 0.5 * noise[0], "y": 2 * true + 0.3 * (0.6 * noise[0] + 0.8 * noise[1])}
    table |= {"yerr": 0.3 * ones, "xerr": 0.5 * ones, "rho": 0.6 * ones}
    options = QUICK | {"xerr": "xerr", "rho": "rho"}
    line = bayeswork.fit(table, **options).parameters.loc["slope"]
    curve = bayeswork.fit(table, curve="a + b*x", **options).parameters.loc["b"]
    assert np.polyfit(table["x"], table["y"], 1)[0] < line["median"] - 2 * line["sd"]
    assert curve["median"] == pytest.approx(line["median"], abs=0.5 * line["sd"])
    assert curve["sd"] == pytest.approx(line["sd"], rel=0.25)


@pytest.mark.parametrize(
    ("options", "name", "truth"),
    [
        ({"curve": "a*sin(w*x)"}, "a", 3),
        pytest.param({"degree": 2}, "c2", 1, marks=pytest.mark.slow),
    ],
)
def test_errors_in_x_do_not_flatten_a_bend(options, name, truth):
    rng, ones = np.random.default_rng(0), np.ones(400)
    true = rng.uniform(-3, 3, 400)
    y = (true**2 if "degree" in options else 3 * np.sin(1.5 * true)) + rng.normal(0, 0.1, 400)
    table = {"x": true + rng.normal(0, 0.4, 400), "y": y, "yerr": 0.1 * ones, "xerr": 0.4 * ones}
    result = bayeswork.fit(table, xerr="xerr", **options, **QUICK)
    found = result.parameters.loc[name]
    assert result.models["blind"].trusted and abs(found["median"] - truth) < 3 * found["sd"]
    assert result.record.baseline.estimates[name].value < truth - 4 * found["sd"]


def plates(levels=6, rows=8, sd=0.3, seed=0):
    rng = np.random.default_rng(seed)
    x, plate = np.tile(np.linspace(0, 6, rows), levels), np.repeat(np.arange(levels), rows)
    y = rng.normal(5, 0.4, levels)[plate] * np.exp(-x / 2) + rng.normal(0, sd, len(x))
    return {"x": x, "y": y, "yerr": np.full(len(x), sd), "plate": plate}


def test_varied_values_equal_least_squares_and_take_priors():
    table = plates(levels=3, sd=0.05)
    x, y, yerr, plate = table.values()
    best, covariance = optimize.curve_fit(
        lambda _, tau, *a: np.array(a)[plate] * np.exp(-x / tau), x, y, [2, 5, 5, 5], yerr, True
    )
    result = bayeswork.fit(table, curve=DECAY, vary="a=plate", **QUICK)
    found, errors = result.parameters.loc[["tau", "a[0]", "a[1]", "a[2]"]], covariance.diagonal()
    assert np.abs((found["median"] - best) / errors**0.5).max() < 0.15
    assert list(found["sd"] ** 2 / errors) == pytest.approx([1] * 4, abs=0.18)
    priors = {"a": "Uniform(0, 9)", "a[1]": "Normal(4, 0.001)"}
    result = bayeswork.fit(table, curve=DECAY, vary="a=plate", prior=priors, **QUICK)
    assert result.parameters.loc["a[1]", "median"] == pytest.approx(4, abs=0.003)
    assert result.record.priors["a[2]"] == "Uniform(0, 9), as given"


def test_pooling_equals_quadrature():
    table, priors = plates(), {"a": "Normal(4.5, 0.3)", "sd(a|plate)": "HalfNormal(1)"}
    result = bayeswork.fit(table, curve="a*exp(-x/2)", pool="a=plate", prior=priors, **QUICK)
    shape = np.exp(-table["x"][:8] / 2)
    estimates, error = (
        table["y"].reshape(6, 8) @ shape / (shape @ shape),
        0.3 / np.hypot.reduce(shape),
    )
    mean, sd = np.linspace(3, 6.5, 300), np.linspace(0.002, 3, 750)
    density = stats.norm.pdf(estimates, mean[:, None, None], np.hypot(sd, error)[:, None]).prod(-1)
    density *= stats.norm.pdf(mean, 4.5, 0.3)[:, None] * stats.norm.pdf(sd)
    assert result.models["blind"].trusted
    assert shares_below(result.parameters.loc["a"], mean, density.sum(axis=1)).all()
    assert shares_below(result.parameters.loc["sd(a|plate)"], sd, density.sum(axis=0)).all()
    shrunk = (estimates[0] * sd**2 + mean[:, None] * error**2) / (sd**2 + error**2)
    first = result.parameters.loc["a[0]"]
    assert first["mean"] == pytest.approx(
        np.average(shrunk, weights=density), abs=4 * first["mcse"]
    )


def test_a_new_level_of_a_pooled_parameter_is_as_wide_as_the_population(tmp_path):
    table = plates(sd=0.05)
    result = bayeswork.fit(table, curve=DECAY, pool={"a": "plate", "tau": "plate"}, **QUICK)
    assert result.models["blind"].trusted and result.parameters.loc["sd(tau|plate)", "q95"] < 0.15
    assert "The 6 levels of plate have an sd of" in str(result) and " in tau." in str(result)
    saved = bayeswork.load(result.save(tmp_path, report=False))
    model, sampled = saved.sampled().model, saved.sampled().some_points(50)
    new = model.design.at(replace(model.design.variables[[0]], labels={"plate": np.array(["9"])}))
    typical = model.predictor.at(new, model.predictor.first_fit[None]).item()
    assert typical == pytest.approx(np.median(expected(model, new, sampled)), abs=0.3)
    found = saved.predict({"x": [0, 0], "plate": [0, 99]})
    seen, unseen = found["curve_q95"] - found["curve_q05"]
    assert seen < 0.2 and unseen > 3.29 * result.parameters.loc["sd(a|plate)", "q25"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"vary": "b=plate"}, "Choose from: a, tau"),
        ({"vary": "plate"}, "PARAMETER=COLUMN"),
        ({"vary": "a=dish"}, "dish"),
        ({"vary": "a=plate", "pool": "a=plate"}, "not both"),
        ({"vary": "a=plate", "curve": None}, "parameters of a --curve"),
        ({"vary": "a=row"}, "--by"),
        ({"pool": "a=half"}, "at least 3 levels"),
        ({"vary": "a=plate", "predict": 1}, "bayeswork predict"),
        ({"pool": "a=plate", "prior": "a[0]=Normal(0, 1)"}, r"sd\(a\|plate\)"),
        ({"pool": "a=plate", "prior": "sd(a|plate)=Normal(0, 1)"}, "is positive"),
        ({"curve": "y*exp(-x/tau)"}, "cannot be both"),
    ],
)
def test_refusals(options, cause):
    table = pd.DataFrame(plates()).assign(half=lambda rows: rows["plate"] % 2, row=range(48))
    with pytest.raises(bayeswork.InputError, match=cause):
        bayeswork.fit(table, **{"x": "x", "y": "y", "curve": DECAY} | options)
