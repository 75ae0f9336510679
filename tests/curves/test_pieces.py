"""Piecewise curves, against sums over every place of the break."""

import numpy as np
import pytest
from curves.problems import evaluator

import bayeswork
from bayeswork.baselines.curves.jumps import find_jumps

LEVELS = np.array([0.05, 0.5, 0.95])


def noisy(rows, seed, curve):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(0, 10, rows))
    return {"x": x, "y": rng.normal(curve(x)), "yerr": np.ones(rows)}


def density_of_break(table, places, columns, volume=None):
    """The posterior density of the break at these places, up to a constant.

    The linear values are integrated out. Their Cauchy is so wide that its value at their best
    serves. `volume` gives Jeffreys' prior of a bend, for each unit of the last linear value.
    """
    x, y = table["x"], table["y"]
    width, masses = 10 * np.abs(y - np.median(y)).mean(), []
    for k in places:
        matrix = np.column_stack(columns(x, k)).astype(float)
        best, _, rank, _ = np.linalg.lstsq(matrix, y)
        if rank < len(best):
            masses.append(0.0)
            continue
        away = np.mean((matrix @ best - np.median(y)) ** 2) / width**2
        count, mass = len(best) + bool(volume), np.exp(-np.sum((y - matrix @ best) ** 2) / 2)
        if volume:  # The prior's volume is that of the linear values, times what the bend adds.
            sd = np.linalg.inv(matrix.T @ matrix)[-1, -1] ** 0.5
            added = volume(x, k) - matrix @ np.linalg.lstsq(matrix, volume(x, k))[0]
            sizes = np.abs(best[-1] + sd * np.linspace(-5, 5, 101))
            mass *= np.linalg.norm(added) * sizes @ np.exp(-(np.linspace(-5, 5, 101) ** 2) / 2)
        masses.append(mass * (1 + away) ** (-(count + 1) / 2))
    return np.array(masses)


def assert_matches(result, edges, masses):
    summary, total = result.parameters.loc["k"], np.append(0, np.cumsum(masses * np.diff(edges)))
    found = np.interp(summary[["q05", "median", "q95"]].astype(float), edges, total / total[-1])
    error = np.sqrt(LEVELS * (1 - LEVELS) / min(summary["ess"], summary["ess_tail"]))
    assert result.trusted and (np.abs(found - LEVELS) < 4 * error).all()


def two_lines(x, k):
    return [x < k, x >= k, x * (x < k), x * (x >= k)]


@pytest.mark.parametrize(
    ("curve", "columns", "height"),
    [
        ("ifelse(x < k, a, b)", lambda x, k: [x < k, x >= k], 1),
        ("ifelse(x < k, a, b)", lambda x, k: [x < k, x >= k], 8),
        ("a + b*x + (x > k)*(d + c*(x - k))", two_lines, 3),
    ],
)
def test_the_place_of_a_jump_is_that_of_enumeration(curve, columns, height):
    table = noisy(40, 0, lambda x: height * (x > 4))
    result, x = bayeswork.fit(table, curve=curve, model="blind"), table["x"]
    assert_matches(result, x, density_of_break(table, (x[1:] + x[:-1]) / 2, columns))
    assert "Uniform" in result.models["blind"].priors["k"]
    assert np.isnan(result.record.baseline.estimates["k"].se)
    assert 0 < result.record.baseline.estimates["a"].se < 1


@pytest.mark.parametrize(
    "curve", ["a + b*x + c*max(x - k, 0)", "a + ifelse(x < k, b*x, b*k + c*(x - k))"]
)
def test_the_place_of_a_bend_is_that_of_quadrature(curve):
    table = noisy(40, 1, lambda x: 1.2 * np.maximum(x - 6, 0))
    edges = np.linspace(table["x"][0], table["x"][-1], 2001)
    masses = density_of_break(
        table,
        (edges[1:] + edges[:-1]) / 2,
        lambda x, k: [x * 0 + 1, x, np.maximum(x - k, 0)],
        lambda x, k: 1.0 * (x > k),
    )
    assert_matches(bayeswork.fit(table, curve=curve, model="blind"), edges, masses)


@pytest.mark.parametrize(
    ("curve", "ranges"),
    [
        ("a + b*(x - 100 > k)", {"k": (1, 9)}),
        ("a*(log(x) >= k)", {"k": (np.log(101), np.log(109))}),
        ("c - d*(abs(x - m) < w/2)", {"m": (101, 109), "w": (0, 16)}),
        ("(x < k)*a*x + (x >= k)*a*k", {}),
        ("ifelse(a*x < c, a*x, c)", {}),
    ],
)
def test_the_range_of_a_jump(curve, ranges):
    own = evaluator(curve, np.arange(101.0, 110))
    found = {own.names[j]: (at[0], at[-1]) for j, at in find_jumps(own, {}).items()}
    assert found == {name: pytest.approx(ends) for name, ends in ranges.items()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curve": "ifelse(x < 10^k, a, b)"}, "the rows give no range"),
        (
            {"curve": "ifelse(x < k, a, b)", "pool": {"k": "g"}},
            "cannot have a formula or be pooled",
        ),
    ],
)
def test_jumps_that_are_refused(options, message):
    table = noisy(40, 0, np.sign) | {"g": list("abcd") * 10}
    with pytest.raises(bayeswork.InputError, match=message):
        bayeswork.fit(table, x="x", y="y", **options)


def test_a_jump_is_found_among_many_values():
    x, g = np.tile(np.arange(10.0), 70), np.arange(70).repeat(10)
    y = np.random.default_rng(0).normal(g / 10 + 3 * (x > 5.5), 0.3)
    options = {"x": "x", "y": "y", "model": "blind", "vary": "a=g", "check": False}
    result = bayeswork.fit({"x": x, "y": y, "g": g}, curve="a + b*(x > k)", **options)
    found = result.parameters
    assert 5 < found.loc["k", "q05"] < found.loc["k", "q95"] < 6
    assert abs(found.loc["b", "median"] - 3) < 3 * found.loc["b", "sd"] < 0.1
