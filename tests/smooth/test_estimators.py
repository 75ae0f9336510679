"""The fast smoothers against the slow, obvious ones."""

import os
from fractions import Fraction
from math import factorial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import stdtrit
from smooth import slow_smoothers as slow

from bayeswork.baselines.polynomial import fit_polynomial
from bayeswork.baselines.smoothing import (
    Local,
    OnePolynomial,
    Sample,
    kernel_mean,
    knn_mean,
    loess,
    sliding,
)
from bayeswork.baselines.smoothing.noise import student_width

SMOOTHERS = [
    {"kernel": "box", "bandwidth": 0.5},
    {"kernel": "box", "bandwidth": 8.0},
    {"kernel": "box", "k": 1},
    {"kernel": "box", "k": 45},
    {"kernel": "gaussian", "bandwidth": 0.11},
    {"kernel": "gaussian", "bandwidth": 3.0},
    *({"degree": degree, "k": k} for degree in range(3) for k in (5, 12, 80)),
    *({"degree": degree, "bandwidth": width} for degree in range(3) for width in (0.75, 9.0)),
]
UNEVEN = {
    "lognormal": lambda rng, n: rng.lognormal(0, 3, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "gap": lambda rng, n: rng.random(n) + 100 * (rng.random(n) < 0.5),
    "knots": lambda rng, n: rng.choice([0, 1, 5, 1e3], n) + rng.normal(0, 1e-3, n) ** 2,
}


@pytest.fixture(params=["distinct", "tied"])
def sample(request, monkeypatch):
    monkeypatch.setattr(sliding, "FEW_VISITS", 0)  # Or so small a table would skip running sums.
    rng = np.random.default_rng(1)
    x = np.append(rng.uniform(0, 20, 118), [27, 40])
    x = np.round(x * 4) / 4 if request.param == "tied" else x
    return Sample.of(x, np.sin(x) + rng.normal(0, 0.3, 120), rng.uniform(0.2, 5, 120))


@pytest.mark.parametrize("options", SMOOTHERS, ids=str)
@pytest.mark.parametrize("robust", [False, True])
def test_values_and_variances(sample, options, robust):
    weighted = sample.reweighted(np.linspace(0.1, 1, 120)) if robust else sample
    at = np.union1d(sample.x, np.arange(-2, 43, 0.125))
    shares = slow.matrix(sample.x, at, weights=weighted.weights, **options)
    estimate = Local(**options).estimate(weighted, at)
    assert_allclose(estimate.value, shares @ sample.y, rtol=1e-7, atol=1e-9)
    assert_allclose(estimate.variance, shares**2 @ (1 / sample.weights), rtol=1e-7)


@pytest.mark.parametrize("options", SMOOTHERS, ids=str)
def test_leave_one_out_equals_refitting(sample, options):
    expected = slow.left_out(sample.x, sample.y, weights=sample.weights, **options)
    assert_allclose(Local(**options).errors(sample)[1], expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize("spacing", UNEVEN)
def test_exact_on_many_uneven_points(spacing):
    rng = np.random.default_rng(2)
    x = UNEVEN[spacing](rng, 200_000)
    sample = Sample.of(x, np.sin(x) + rng.normal(0, 0.3, len(x)))
    rows = np.r_[0, len(x) - 1, rng.integers(0, len(x), 6)]
    for options in [
        {"degree": 1, "k": 60_000},
        {"degree": 2, "k": 110_000},
        {"degree": 2, "k": 200},
        {"kernel": "gaussian", "bandwidth": 0.2},
    ]:
        estimate = Local(**options).at_rows(sample)
        shares = slow.matrix(sample.x, sample.x[rows], **options)
        assert_allclose(estimate.value[rows], shares @ sample.y, rtol=0, atol=1e-7)
        assert_allclose(estimate.variance[rows] ** 0.5, np.linalg.norm(shares, axis=1), rtol=1e-6)


def test_a_shared_series_equals_each_windows_own_sums(monkeypatch):
    rng = np.random.default_rng(6)
    x = np.append(rng.random(300_000), 1.02 + rng.random(100_000) ** 2 / 4)
    y, weights = np.sin(9 * x) + rng.standard_cauchy(len(x)), rng.lognormal(0, 1, len(x))
    weights[::40_000] = 1e7  # Each bends the curve sharply where it enters a window.
    sample = Sample.of(x, y, weights).reweighted(rng.random(len(x)))
    smoothers = [Local(k=350_000), Local(degree=1, k=200_000), Local(degree=2, bandwidth=0.8)]
    shared = [smoother.at_rows(sample) for smoother in smoothers]
    monkeypatch.setattr(sliding, "MOST_MOVE", 0)
    for smoother, estimate in zip(smoothers, shared, strict=True):
        own = smoother.at_rows(sample)
        assert np.mean(estimate.value != own.value) > 0.3  # Or the series was not in use.
        assert_allclose(estimate.value, own.value, rtol=0, atol=1e-9)
        assert_allclose(estimate[1:], own[1:], rtol=1e-9)


def test_the_series_remainder_is_a_bound():
    u, order = np.polynomial.Polynomial([0, 1]), sliding.ORDER + 1
    places = np.linspace(-2 * sliding.MOST_MOVE, 1 + 2 * sliding.MOST_MOVE, 2001)
    for power, j in np.ndindex(2, 5):
        term = (1 - u**3) ** (3 + 3 * power) * u**j
        assert np.abs(term.deriv(order)(places)).max() < sliding.REMAINDER * factorial(order)


def test_numbers_do_not_depend_on_the_cores(monkeypatch):
    x, y = np.random.default_rng(3).random((2, 50_000))
    results = []
    for cores in (1, 5):
        monkeypatch.setattr(os, "cpu_count", lambda cores=cores: cores)
        results.append(loess(x, y, x, k=9000))
    assert_array_equal(*results)


def test_plain_functions_take_any_order():
    x, y, at = np.array([3.0, 0, 1, 2]), np.array([30.0, 0, 10, 20]), np.array([9, 0.5, 2])
    assert_allclose(kernel_mean(x, y, at, bandwidth=1), [np.nan, 5, 20])
    assert_allclose(knn_mean(x, y, at, k=2), [25, 5, 20])
    assert_allclose(loess(x, y, at, k=4), [90, 5, 20])


@pytest.mark.parametrize("df", [1, 1.3, 2, 7.5, 33, 124.4, 1e4, 1e7])
def test_student_width(df):
    assert student_width(0.95, df) == pytest.approx(stdtrit(df, 0.975), rel=1e-5)


def test_polynomials_of_many_replicates():
    x, y = np.random.default_rng(4).uniform(-1, 1, (2, 30, 5))
    at = np.linspace(-1, 1, 7)
    for degree in (0, 2, 4):
        fits = fit_polynomial(x, y, degree=degree)
        each = [np.polynomial.polynomial.polyfit(*pair, degree) for pair in zip(x, y, strict=True)]
        assert_allclose(fits.coefficients, each, rtol=1e-7)
        assert_allclose(fits(at), each @ np.vander(at, degree + 1, increasing=True).T, atol=1e-7)


def test_ill_conditioned_polynomial_against_exact_arithmetic():
    rng = np.random.default_rng(5)
    x, y = rng.uniform(-9, -3, 40), rng.normal(size=40)
    rows = np.array([[Fraction(value) ** j for j in range(11)] for value in x])
    system = rows.T @ np.column_stack([rows, [Fraction(value) for value in y]])
    for j in range(11):
        pivot = system[j] / system[j, j]
        system -= np.outer(system[:, j], pivot)
        system[j] = pivot
    exact = system[:, -1].astype(float)
    assert_allclose(fit_polynomial(x, y, degree=10).coefficients, exact, rtol=1e-9)


def test_polynomial_leave_one_out_equals_refitting(sample):
    def residual(row):
        x, y, weights = (np.delete(v, row) for v in (sample.x, sample.y, sample.weights))
        return sample.y[row] - np.polynomial.Chebyshev.fit(x, y, 7, w=weights**0.5)(sample.x[row])

    assert_allclose(
        OnePolynomial(degree=7).errors(sample)[1], [*map(residual, range(120))], rtol=1e-6
    )


@pytest.mark.parametrize("far", [1, 1e17, 1e308])
def test_rows_are_sorted_however_uneven_x_is(far):
    x = np.append(np.random.default_rng(0).normal(size=500).round(2), [far, -far / 2])
    sample = Sample.of(x, np.arange(502))
    assert_array_equal(sample.x, np.sort(x))
    assert_array_equal(x[sample.order], sample.x)
    assert_array_equal(sample.unsorted(sample.y), np.arange(502))
