"""Correlated noise is found and allowed for, and real features are not taken for it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from places import CASES
from smooth import slow_smoothers as slow

import bayeswork
from bayeswork.baselines.smoothing import Local, Sample
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.noise_evidence import find_correlation


def series(rng, rows, correlation):
    values = rng.normal(size=rows)
    for row in range(1, rows):
        values[row] = correlation * values[row - 1] + np.sqrt(1 - correlation**2) * values[row]
    return values


def test_the_band_of_a_correlated_series_covers_its_level(tmp_path):
    result = bayeswork.smooth(CASES / "misfits/s_ar.csv")
    band = result.tables["curves"]
    assert ((band["low"] < 0) & (band["high"] > 0)).all()
    assert "noise is correlated" in result.warnings[0]
    assert bayeswork.load(result.save(tmp_path)).html() == result.html()
    naive = bayeswork.smooth(CASES / "misfits/s_ar.csv", independent=True)
    assert naive.curves[0].k < result.curves[0].k / 3 and naive.record.correlation is None


def test_the_band_covers_at_its_stated_rate():
    rng, x, covered = np.random.default_rng(0), np.arange(80.0), []
    for _ in range(40):
        truth = 2 * np.sin(x / 25)
        [curve] = bayeswork.smooth({"x": x, "y": truth + series(rng, 80, 0.7)}, at="data").curves
        covered.append(np.mean(np.abs(curve.y - truth) < curve.band_width * curve.se))
    assert np.mean(covered) > 0.95 - 3 * np.std(covered) / np.sqrt(len(covered))


@pytest.mark.parametrize("even", [True, False])
@pytest.mark.parametrize(("k", "length"), [(8, 1), (8, 10), (40, 3), (120, 10)])
def test_standard_errors_are_near_those_of_the_full_covariance(even, k, length):
    x = np.arange(150.0) if even else np.sort(np.random.default_rng(0).uniform(0, 150, 150))
    sample, one = Sample.of(x, x), np.ones(1)
    noise = CorrelatedNoise(sample, one, 0.2 * one, 0.8 * one, length * one)
    covariance = 0.2 * np.eye(150) + 0.8 * np.exp(-np.abs(x - x[:, None]) / length)
    shares = slow.matrix(x, x, degree=1, k=k)
    variance = Local(degree=1, k=k).at_rows(sample).variance
    ours = variance * noise.effective_variance(x, variance)
    ratios = np.sqrt(ours / np.diag(shares @ covariance @ shares.T))
    assert np.median(ratios) == pytest.approx(1, abs=0.05)
    assert_allclose(ratios, 1, atol=0.25)


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: 0 * x,
        lambda x: 300 * np.sin(9 * x),
        lambda x: 5.0 * (x > 0.4),
        lambda x: 1.5 * np.sin(60 * x) + 5 * x**2,
        lambda x: 5 * np.sin(4 * x) + 8 * np.exp(-(((x - 0.4) / 0.03) ** 2)),
    ],
    ids=["flat", "steep", "step", "seasons", "peak"],
)
def test_real_features_are_seldom_taken_for_correlated_noise(truth):
    rng = np.random.default_rng(0)
    tables = (np.sort(rng.random(100)) for _ in range(15))
    found = [find_correlation(Sample.of(x, truth(x) + rng.normal(size=100))) for x in tables]
    assert sum(noise is not None for noise in found) <= 2


@pytest.mark.parametrize(("rows", "correlation"), [(1500, 0.6), (60_000, 0.995)])
def test_the_length_is_found_in_a_long_series(rows, correlation):
    y = series(np.random.default_rng(0), rows, correlation)
    noise = find_correlation(Sample.of(np.arange(rows), y))
    assert noise.length == pytest.approx(-1 / np.log(correlation), rel=0.4)
    assert noise.sd == pytest.approx(1, rel=0.2)


def test_units_and_order_change_nothing():
    rng = np.random.default_rng(0)
    x, y, order = np.arange(90) // 1.5, series(rng, 90, 0.8), rng.permutation(90)
    usual = bayeswork.smooth({"x": x, "y": y})
    moved = bayeswork.smooth({"x": 1e-7 * x[order] + 1e-3, "y": 1e9 * y[order] + 1e10})
    assert usual.record.correlation and moved.curves[0].k == usual.curves[0].k
    assert_allclose(moved.curves[0].se / 1e9, usual.curves[0].se, rtol=1e-5)


@pytest.mark.parametrize("robust", [False, True])
def test_a_run_of_codes_is_dropped(robust):
    result = bayeswork.smooth(CASES / "misfits/sentinel_run.csv", robust=robust)
    [curve] = result.curves
    assert result.record.set_aside == list(range(21, 29)) and len(result.warnings) == 1
    assert_allclose(curve.y, 10 + curve.x / 10, atol=0.6)


def test_a_peak_of_three_rows_is_kept():
    result = bayeswork.smooth(CASES / "misfits/s_spike3.csv", at="data")
    assert result.record.set_aside == result.warnings == []
    assert result.curves[0].y[81] > 100


@pytest.mark.parametrize("seed", range(4))
def test_a_chirp_with_little_noise_is_not_taken_for_noise(seed):
    x = np.linspace(0, 1, 200)
    chirp = 5 * np.sqrt(x * (1 - x)) * np.sin(2.1 * np.pi / (x + 0.05))
    noise = np.random.default_rng(seed).normal(0, 0.02, len(x))
    assert find_correlation(Sample.of(x, chirp + noise)) is None
