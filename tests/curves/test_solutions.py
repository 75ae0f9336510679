"""Curves whose solutions are hard to find, or more than one."""

import numpy as np
import pandas as pd
import pytest
from curves import problems
from places import CASES

import bayeswork

ORAL = "100/V*ka/(ka-ke)*(exp(-ke*x)-exp(-ka*x))"


def solutions(curve, name):
    x, y = pd.read_csv(CASES / f"faults/{name}.csv").to_numpy().T
    return problems.fit(curve, x, y).solutions


def test_both_solutions_of_an_oral_dose_are_given():
    result = bayeswork.fit(CASES / "faults/oral.csv", curve=ORAL)
    volumes, ess = (
        result.draws[result.record.best].posterior["V"],
        result.parameters.loc["V", "ess"],
    )
    # They draw the same curves, so Jeffreys' prior gives each one half.
    assert float((volumes > 7).mean()) == pytest.approx(0.5, abs=4 * 0.5 / ess**0.5)
    assert result.trusted and not result.record.limits
    assert all(text in str(result) for text in ("separate solutions", "V = 2.4", "V = 19."))


@pytest.mark.parametrize(
    "curve",
    ["A*ka/(ka-ke)*(exp(-ke*x)-exp(-ka*x))", "100/V*ka/(ka-CL/V)*(exp(-CL/V*x)-exp(-ka*x))"],
)
def test_both_are_found_however_the_curve_is_written(curve):
    assert set(solutions(curve, "oral")[:, 1].round(1)) >= {0.1, 1.1}


def test_terms_that_only_trade_names_are_one_solution():
    found = solutions("A*(f*exp(-a*x)+(1-f)*exp(-b*x))", "biexp")
    assert (found[:, 2] < found[:, 3]).all() and found[0, 1] < 0.1


def test_a_loose_second_fit_does_not_spoil_the_search_for_modes():
    """One plant of R's CO2. NUTS would take over, for minutes."""
    x, y = [95, 175, 250, 350, 500, 675, 1000], [16, 30.4, 34.8, 37.2, 35.3, 39.2, 39.7]
    result = bayeswork.fit({"x": x, "y": y}, curve="A*(1-exp(-k*(x-c)))", model="blind")
    assert result.trusted and result.models["blind"].sampler.method == "independence"
    assert result.parameters.loc["A", "median"] == pytest.approx(38.14, abs=0.3)


@pytest.mark.parametrize(
    ("curve", "period_of"),
    [
        ("K*sin(2*pi*(x-2458000)/P+phi)+c", lambda values: values[1]),
        ("K*cos(2*pi*(x-t0)/P)+c", lambda values: values[2]),
        ("a*sin(2*pi*f*x)+b*cos(2*pi*f*x)+c", lambda values: 1 / values[1]),
        ("K*sin(2*pi*(x-2458000)/10^logP+phi)+c", lambda values: 10 ** values[1]),
        ("K*sin(pi*(x-t0)/P)^2+c", lambda values: values[2]),
    ],
)
def test_a_wave_of_hundreds_of_cycles(curve, period_of):
    for rng in map(np.random.default_rng, range(3)):
        days, period = np.sort(rng.uniform(0, 900, 60)), rng.uniform(0.4, 3)
        y = rng.normal(4 * np.sin(2 * np.pi * (days / period + rng.random())))
        best = problems.fit(curve, 2458000 + days, y, np.ones(60)).solutions[0]
        assert 900 / period_of(best) == pytest.approx(900 / period, abs=0.1)
