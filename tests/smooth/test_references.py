"""Against R's loess and NIST's certified values."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from places import REFERENCE

import bayeswork

NIST = ["Norris", "Pontius", "Filip", *(f"Wampler{number}" for number in range(1, 6))]


@pytest.fixture(scope="module")
def r_loess():
    return json.loads((REFERENCE / "loess.json").read_text())


def test_rat_diet_curves(r_loess):
    expected = r_loess["ratdiet"]["grid"]
    for curve in bayeswork.smooth("example:ratdiet", k=[5, 15, 30], grid=1001).curves:
        assert_allclose(curve.y[expected["index"]], expected["y"][str(curve.k)], atol=1e-7)


@pytest.mark.parametrize("keep_ends", [False, True])
def test_rat_diet_errors(r_loess, keep_ends):
    choice = bayeswork.smooth("example:ratdiet", keep_ends=keep_ends).to_dict()["selection"]
    expected = r_loess["ratdiet"]["loo_keep_ends" if keep_ends else "loo"]
    assert choice["values"] == expected["k"]
    assert_allclose(choice["loo_rms"], expected["rms"], atol=1e-8)
    assert_allclose(choice["train_rms"], r_loess["ratdiet"]["train"]["rms"][:-1], atol=1e-8)


@pytest.mark.parametrize("degree", [1, 2])
def test_motorcycle_standard_errors(r_loess, degree):
    expected = r_loess["mcycle"][f"degree{degree}"]
    [curve] = bayeswork.smooth("example:mcycle", span=0.3, degree=degree, grid=21).to_dict()[
        "curves"
    ]
    assert_allclose(curve["y"], expected["fit"], atol=1e-7, rtol=0)
    assert_allclose(curve["se"], expected["se_fit"], atol=1e-7, rtol=0)
    for name in ("k", "residual_scale", "df", "trace_hat", "one_delta", "two_delta"):
        assert curve[name] == pytest.approx(expected[name], rel=1e-8)


def test_robust_fit_equals_r():
    # loess(accel ~ times, span = 0.3, family = "symmetric", surface = "direct",
    #       statistics = "exact"), with 150 added to row 50.
    table = bayeswork.example("mcycle")
    table.loc[49, "accel"] += 150
    [curve] = bayeswork.smooth(table, span=0.3, robust=True, at=[5, 20, 33]).curves
    assert_allclose(curve.y, [-1.66428434, -106.0200276, 23.6850587], rtol=1e-8)
    assert_allclose(curve.se, [6.647168005, 5.477080868, 4.89066862], rtol=1e-8)


@pytest.mark.parametrize("name", NIST)
def test_nist_polynomials(reference, name):
    folder = reference / "reference/nist"
    certified = json.loads((folder / "certified.json").read_text())["linear"][name]
    result = bayeswork.smooth(
        folder / f"{name}.csv", method="polynomial", degree=certified["degree"]
    )
    [curve] = result.to_dict()["curves"]
    assert_allclose(curve["coefficients"], np.array(certified["coefficients"], float), rtol=1e-8)
    if float(certified["residual_sd"]):
        errors = np.array(certified["coefficient_sd"], float)
        assert_allclose(curve["coefficient_se"], errors, rtol=1e-8)
