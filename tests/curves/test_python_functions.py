"""A Python function as the curve. `np.asarray` keeps one from being read as arithmetic."""

import json
import math
import pickle
import threading
import warnings
from functools import partial

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from scipy.integrate import odeint, quad, solve_ivp
from scipy.special import lambertw

import bayeswork
from bayeswork import parallel
from bayeswork.formulas import Curve
from bayeswork.functions import curve_of, loaded
from bayeswork.functions.curve import FunctionCurve
from bayeswork.functions.patch import Patch

QUICK = {"model": "blind", "check": False}
DECAY = "a*exp(-x/tau) + c"
X = np.linspace(0, 10, 30)


def decay(x, a, tau, c):
    return a * np.exp(-np.asarray(x) / tau) + c


def decay_by_solver(t, a, tau, c):
    return solve_ivp(lambda _, y: -y / tau, (0, t[-1]), [a], t_eval=t, rtol=1e-6).y[0] + c


def rise_by_integral(x, a, m, s):
    if s <= 0:
        raise ValueError("A width is positive.")
    return np.array([a * quad(lambda u: math.exp(-u * u), 0, (own - m) / s)[0] for own in x])


def wave(x, K, P, phi, c):
    return K * np.sin(2 * np.pi * np.asarray(x) / P + phi) + c


def table_of(function, values, sd, x=X, wild=()):
    y = function(x, *values) + np.random.default_rng(0).normal(0, sd, len(x))
    y[list(wild)] += 10 * sd
    return {"x": x, "y": y, "yerr": np.full(len(x), sd)}


def curve_on(function, x=X, **columns):
    curve = curve_of(loaded(function), x_name=None, columns=list(columns))
    return curve.on_table({"x": x, **columns})


def assert_alike(first, second):
    """Each quantile within four Monte Carlo errors, as for a Gaussian, and the evidence too."""
    assert first.best == second.best and first.outliers == second.outliers
    assert first.trusted and second.trusted
    one, other = first.parameters, second.parameters.loc[first.parameters.index]
    error = sum(1 / own[["ess", "ess_tail"]].min(axis=1) for own in (one, other)) ** 0.5
    for key, factor in (("median", 1.25), ("q05", 2.1), ("q95", 2.1)):
        sd = one["sd"] if key == "median" else np.fmax(one["sd"], abs(one[key] - one["median"]))
        assert (abs(one[key] - other[key]) < 4 * factor * sd * error).all()
    one, other = first.record.headline, second.record.headline
    room = 4 * np.hypot(one.log_evidence_error, other.log_evidence_error) + 0.01
    assert one.log_evidence == pytest.approx(other.log_evidence, abs=room)


def test_outliers_predictions_and_checks_are_those_of_the_text():
    table = table_of(decay, (5, 2, 1), 0.2, wild=[4, 17])
    called, typed = (bayeswork.fit(table, curve=own, predict=12) for own in (decay, DECAY))
    assert_alike(called, typed)
    assert called.outliers == [5, 18] and called.record.headline.cross_check.agrees
    assert np.abs(called.points["p_outlier"] - typed.points["p_outlier"]).max() < 0.03
    one, other = (own.record.predictions[0].curve for own in (called, typed))
    assert one.median == pytest.approx(other.median, abs=0.25 * other.sd)


@pytest.mark.parametrize(
    ("function", "text", "values", "options"),
    [
        (rise_by_integral, "a*sqrt(pi)/2*erf((x - m)/s)", (3, 4, 2), {}),
        (decay, DECAY, (5, 2, 1), {"prior": "tau=LogNormal(1, 0.05)"}),
        pytest.param(decay_by_solver, DECAY, (5, 2, 1), {}, marks=pytest.mark.slow),
        pytest.param(decay, DECAY, (5, 2, 1), {"xerr": "xerr"}, marks=pytest.mark.slow),
    ],
)
def test_a_function_equals_its_text(function, text, values, options):
    table = table_of(function, values, 0.2) | ({"xerr": 0.05 + 0 * X} if "xerr" in options else {})
    assert_alike(*(bayeswork.fit(table, curve=own, **QUICK, **options) for own in (function, text)))


def test_counts():
    table = {"x": X, "y": np.random.default_rng(0).poisson(decay(X, 80, 2, 5))}
    options = QUICK | {"family": "poisson"}
    assert_alike(*(bayeswork.fit(table, curve=own, **options) for own in (decay, DECAY)))


def test_the_period_of_a_wave_is_found():
    table = table_of(wave, (5, 3.7, 1, 2), 1, np.random.default_rng(1).uniform(0, 300, 50))
    text = "K*sin(2*pi*x/P + phi) + c"
    assert_alike(*(bayeswork.fit(table, curve=own, **QUICK) for own in (wave, text)))


@pytest.mark.parametrize("option", ["vary", pytest.param("pool", marks=pytest.mark.slow)])
def test_values_that_differ_between_rows(option):
    rng, x, plate = np.random.default_rng(0), np.tile(X[::3], 4), np.repeat(range(4), 10)
    y = decay(x, 5, np.array([1.6, 2, 2.2, 2.7])[plate], 1) + rng.normal(0, 0.1, 40)
    table, options = {"x": x, "y": y, "yerr": 0.1 + 0 * x, "plate": plate}, {option: "tau=plate"}
    assert_alike(*(bayeswork.fit(table, curve=own, **QUICK, **options) for own in (decay, DECAY)))


def test_sampling_takes_few_calls_and_each_has_one_value_for_each_parameter():
    calls = []

    def counted(x, a, tau, c):
        found = decay(x, a, tau, c)
        calls.append(all(isinstance(own, float) for own in (a, tau, c)))
        return found

    result = bayeswork.fit(table_of(decay, (5, 2, 1), 0.2), curve=counted)
    check = result.record.headline.cross_check
    # Called for each of emcee's steps alone, with the four calls of its slopes, it would be more.
    assert all(calls) and len(calls) < 4 * check.walkers * check.steps


def test_a_function_that_starts_at_the_first_time_predicts_from_that_time():
    def elimination(t, C0, Vmax, Km):
        return odeint(lambda c, _: -Vmax * c / (Km + c), C0, t)[:, 0]

    def exact(t, C0, Vmax, Km):
        return Km * lambertw(C0 / Km * np.exp((C0 - Vmax * (t - 1)) / Km)).real

    times = np.random.default_rng(0).permutation(np.repeat(np.linspace(1, 24, 12), 2))
    curve, values = curve_on(elimination, times), {"C0": 20, "Vmax": 1.6, "Km": 5}
    for x in (times, np.array([7.5]), np.array([30, 2.0])):
        assert curve.evaluate({"x": x} | values) == pytest.approx(exact(x, **values), abs=1e-5)
    assert np.isnan(curve.evaluate({"x": np.array([0.5, 3])} | values)).tolist() == [True, False]


def test_a_function_of_the_whole_column_keeps_the_tables_values():
    curve = curve_on(lambda x, a, k: a * np.cumsum(np.exp(-k * x)))
    own, values = 2 * np.cumsum(np.exp(-X)), {"a": 2, "k": 1}
    found = curve.evaluate({"x": np.array([X[7], X[2:4].mean(), 11])} | values)
    assert found[:2] == pytest.approx([own[7], own[2:4].mean()]) and np.isnan(found[2])


@pytest.mark.parametrize(
    ("function", "linear"),
    [
        (decay, ("a", "c")),
        (lambda x, a, b, k: a * b * np.exp(-k * np.asarray(x)), ("a",)),
        (lambda x, a, k: abs(a) * np.exp(-k * np.asarray(x)), ()),
        (lambda x, a, k: min(a, 1e4) * np.exp(-k * np.asarray(x)), ()),
    ],
)
def test_linear_parameters_are_found(function, linear):
    assert curve_on(function).linear == linear


def test_slopes_hold_at_any_scale():
    curve = curve_on(lambda x, a, m, c: a * 1e-20 * np.tanh(np.asarray(x) - m) + c, 2459000 + X)
    values = {"x": 2459000 + X, "a": 3e20, "m": 2459004.0, "c": 7.0}
    _, by_a, by_m = curve.differentiate(("a", "m"), values)
    assert by_a * 1e20 == pytest.approx(np.tanh(X - 4), abs=1e-6)
    assert by_m == pytest.approx(-3 / np.cosh(X - 4) ** 2, abs=1e-4)
    curve = curve_on(lambda x, m: np.tanh(np.asarray(x) - m))
    by_m = curve.differentiate(("m",), {"x": X, "m": 1e-20})[1]
    assert by_m == pytest.approx(-1 / np.cosh(X) ** 2, abs=1e-4)


def test_arithmetic_is_read_as_its_text():
    def plain(t, a, tau, c):
        return a * np.exp(-t / tau) + c

    assert curve_on(plain) == Curve.parse(DECAY)
    for function in (lambda x, a: x * a if a > 0 else x, lambda x, a: a * x / np.sum(x)):
        assert isinstance(curve_on(function), FunctionCurve)


def test_arguments():
    def function(t, dose, a, b=2.0, method="RK45", c=3, *, rtol=1e-8):
        return dose * a * np.asarray(t) ** b + c

    class Instrument:
        def __call__(self, x, gain):
            return gain * np.asarray(x)

    curve = curve_on(function, dose=X + 1)
    assert (curve.variables, curve.hints) == (("x", "dose"), {"b": 2, "c": 3})
    found = curve.evaluate({"x": X, "dose": X + 1, "a": 2, "b": 1, "c": 5})
    assert found == pytest.approx(2 * X * (X + 1) + 5)
    assert curve_on(partial(function, dose=1, b=1)).parameters == ("a", "c")
    assert curve_on(Instrument()).text == "Instrument(x, gain)"
    assert curve_on(np.vectorize(lambda x, k: math.exp(-k * x))).parameters == ("k",)


def test_wild_values_may_raise_warn_or_never_end():
    def wild(x, a, tau, c):
        while tau > 50:
            pass
        if tau < 0:
            raise RuntimeError
        warnings.warn("Mind.", stacklevel=1)
        return decay(x, a, tau, c) if tau > 0.1 else np.nan * x

    table = table_of(decay, (5, 2, 1), 0.2)
    assert_alike(*(bayeswork.fit(table, curve=own, **QUICK) for own in (wild, DECAY)))


def test_defaults_lead_to_values_that_no_search_would_try():
    def plain(x, a, tau=7e12, c=1):
        return decay(x, a, tau / 3.5e12, c) if 1e12 < tau < 2e13 else None

    table = table_of(decay, (5, 2, 1), 0.2)
    found = bayeswork.fit(table, curve=plain, **QUICK).parameters.loc["tau"]
    assert abs(found["median"] - 7e12) < 3 * found["sd"] < 2e12


def test_a_polynomial_that_strays_from_the_function_is_not_trusted(monkeypatch):
    monkeypatch.setattr("bayeswork.functions.patch._GOOD", np.inf)
    monkeypatch.setattr("bayeswork.functions.patch._TOLERABLE", np.inf)
    monkeypatch.setattr("bayeswork.functions.curve._RADII", (40.0,))
    result = bayeswork.fit(table_of(decay, (5, 2, 1), 0.2), curve=decay, **QUICK)
    assert not result.trusted and "strays" in str(result.record.doubts)


@pytest.mark.slow
def test_both_solutions_of_an_oral_dose_are_found_through_a_solver():
    def oral(t, ka, ke, V):
        def rates(_, own):
            return [-ka * own[0], ka * own[0] - ke * own[1]]

        return solve_ivp(rates, (0, t[-1]), [4, 0], t_eval=t).y[1] / V

    table = table_of(oral, (1.5, 0.1, 0.5), 0.2, np.geomspace(0.25, 24, 14))
    result = bayeswork.fit(table, curve=oral, **QUICK)
    draws = result.draws["blind"].posterior
    # Jeffreys' prior weighs the two alike.
    assert result.trusted and float((draws["ka"] > draws["ke"]).mean()) == pytest.approx(
        0.5, abs=0.07
    )


def test_a_loose_solver_is_smoothed_over_with_a_note():
    def epidemic(t, beta=0.5, gamma=0.1, first=3, *, rtol=1e-3):
        def rates(_, own):
            new = beta * own[0] * own[1] / 1000
            return [-new, new - gamma * own[1]]

        return solve_ivp(rates, (0, t[-1]), [1000 - first, first], t_eval=t, rtol=rtol).y[1]

    tight = partial(epidemic, rtol=1e-6)
    table = table_of(tight, (0.5, 0.12, 3), 8, np.arange(1, 41.0))
    loose, right = (bayeswork.fit(table, curve=own, **QUICK) for own in (epidemic, tight))
    assert loose.trusted and "tighten" in str(loose) and "tighten" not in str(right)
    gaps = (loose.parameters["median"] - right.parameters["median"]) / right.parameters["sd"]
    assert gaps.abs().max() < 0.35  # That is the solver's own error, in units of the noise.


def test_functions_reach_workers_and_none_is_mistaken_for_another(monkeypatch):
    def scaled(factor, lock):
        def function(x, a, tau, c):
            with lock:  # It cannot be pickled.
                return decay(x, factor * a, tau, c)

        return function

    monkeypatch.setattr(parallel, "_usable_cores", lambda: 2)
    table, options = table_of(decay, (5, 2, 1), 0.2), {"model": "blind,global", "check": False}
    one, two = (bayeswork.fit(table, curve=scaled(k, threading.Lock()), **options) for k in (1, 2))
    assert one.parameters["median"]["a"] == pytest.approx(2 * two.parameters["median"]["a"], 0.01)
    assert pickle.loads(pickle.dumps(one)).best == one.best
    sent = cloudpickle.dumps(curve_on(lambda x, a: a * np.asarray(x)))
    monkeypatch.setattr("bayeswork.functions.function._known", {})
    assert pickle.loads(sent).evaluate({"x": X, "a": 2}) == pytest.approx(2 * X)


def test_a_changed_function_does_not_reuse_finished_groups(tmp_path):
    table = pd.concat([pd.DataFrame(table_of(decay, (5, 2, 1), 0.2)).assign(g=g) for g in "ab"])
    options = QUICK | {"by": "g", "checkpoint": tmp_path / "checkpoint"}
    found = [
        bayeswork.fit(table, curve=function, **options).groups["a_median"]
        for function in (lambda x, a, tau, c, *, k=k: decay(x, k * a, tau, c) for k in (1, 2))
    ]
    assert list(found[0]) == pytest.approx(list(2 * found[1]), rel=0.01)


@pytest.mark.parametrize(
    ("code", "name", "message"),
    [
        ("def f(x, a):\n    return a * (x", "f", r"m\.py, line 2: '\(' was never closed"),
        ("def f(x, a):\n    return a * np.exp(x)", "f", r"m\.py, line 2: NameError: name 'np'"),
        ("def f(x, a):\n    return a * x if a > 0 else oops", "f", r"line 2: NameError"),
        ("import math\ndef f(x, a):\n    return math.exp(a*x)", "f", r"line 3: TypeError"),
        ("def f(x, a):\n    return (a * x)[1:]", "f", r"line 1: .* For 30 .* shape \(29,\)"),
        ("def f(x, a):\n    a * x", "f", r"line 1: the function returns None"),
        ("def f(x, *p):\n    return p[0] * x", "f", r"line 1: .* by a name of its own"),
        ("def f(x, a, b):\n    return a * x", "f", r"line 1: .* does not depend on b"),
        ("def f(x, a):\n    return a * x", "g", r"has no function g\. It has: f\."),
        ("def f(x, a):\n    return a * x", "", r"as in .*m\.py:f"),
        ("def f(x, a):\n    return a * x + list(range(30))", "f", "the order of the rows"),
        ("from random import random\nf = lambda x, a: a * x + random()", "f", "line 2: .* seed"),
        ("def f(x, a, b):\n    return a * b * x.copy()", "f", "cannot tell a and b apart"),
    ],
)
def test_mistakes(tmp_path, code, name, message):
    (tmp_path / "m.py").write_text(code)
    table = table_of(decay, (5, 2, 1), 0.2, X[::-1])
    with pytest.raises(bayeswork.InputError, match=message):
        bayeswork.fit(table, curve=f"{tmp_path / 'm.py'}:{name}", **QUICK)


def test_a_column_of_text_is_refused_and_one_of_truths_is_not():
    def curve(x, state, a, b):
        return a * b * x + state

    table = table_of(decay, (5, 2, 1), 0.2)
    for state, message in ((["low", "high"], "--vary PARAMETER=state"), ([True, False], "a and b")):
        with pytest.raises(bayeswork.InputError, match=message):
            bayeswork.fit(table | {"state": state * 15}, x="x", y="y", curve=curve)


def test_a_wide_polynomial_cannot_pass_over_what_happens_at_other_sizes():
    def parts(points):
        return (X / (1 + X / points))[:, None]

    cloud = 1e9 + 1e11 * np.append(0, np.random.default_rng(0).normal(size=100))[:, None]
    with np.errstate(all="ignore"):
        plain = Patch.around(cloud, np.ones(1), 4).fitted(parts, 0.1 + 0 * X, 50, smooths=False)
    assert plain is None


def test_a_polynomial_in_reciprocals_reaches_a_value_that_runs_off():
    def parts(points):
        return (X / (1 + X / points))[:, None]

    cloud, noise = 1e4 + 1e6 * np.append(0, np.random.default_rng(0).normal(size=100)), 0.1 + 0 * X
    patch = Patch.around(cloud[:, None], np.ones(1), 4, -1).fitted(parts, noise, 50, smooths=False)
    points, matrix = np.array([[50], [1e12], [-80]]), patch.coefficients(parts, noise)[:, 0]
    assert patch.covers(points).all()
    assert patch.terms(points) @ matrix == pytest.approx(parts(points)[:, 0], abs=0.01)
    slopes = (X / (points + X)) ** 2
    assert patch.terms(points, 0) @ matrix == pytest.approx(slopes, abs=1e-3)


def test_a_saved_run_executes_nothing_and_asks_for_its_function(tmp_path, cli):
    code = "import numpy as np\nopen('ran', 'w')\ndef f(x, a, tau, c):\n    print('called')\n"
    (tmp_path / "m.py").write_text(code + "    return a * np.exp(-np.asarray(x) / tau) + c")
    pd.DataFrame(table_of(decay, (5, 2, 1), 0.2)).to_csv(tmp_path / "t.csv", index=False)
    options = ["--model", "blind", "--no-check", "--json", "--out", "run"]
    fitted = json.loads(cli("fit", "t.csv", "--curve", "m.py:f", *options).stdout)
    assert (
        fitted["options"]["curve"] == "m.py:f" and fitted["curve"]["formula"] == "f(x, a, tau, c)"
    )

    (tmp_path / "ran").unlink()
    assert cli("report", "run").returncode == 0
    refusal = cli("predict", "run", "t.csv")
    assert refusal.returncode == 2 and "--curve m.py:f" in refusal.stderr
    assert not (tmp_path / "ran").exists()
    assert cli("predict", "run", "t.csv", "--curve", "m.py:f", "--no-report").returncode == 0

    saved = bayeswork.load(tmp_path / "run", curve=decay)
    found = saved.predict({"x": X})
    # The fitted values are medians of 200 draws.
    errors = 1.25 * (found["curve_q95"] - found["curve_q05"]) / 3.29 / np.sqrt(200)
    assert (abs(found["curve_median"] - saved.points["fitted"]) < 4 * errors).all()
    with pytest.raises(bayeswork.InputError, match="does not give the curve"):
        saved.with_curve(lambda x, a, tau, c: decay(x, a, 2 * tau, c))
    with pytest.raises(bayeswork.InputError, match="other arguments"):
        saved.with_curve(lambda x, a: a * x)
