import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.stats import gaussian_kde

from bayeswork.baselines.clusters.density import KernelDensity
from bayeswork.baselines.clusters.split import boundary


def two_clusters(rows, size, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, size)) @ (np.eye(size) + 0.3 * rng.normal(size=(size, size)))
    points[: rows // 3] += 6
    return points


def estimate(points, factor=None):
    return KernelDensity.of(points, np.zeros(points.shape[1]), factor)


@pytest.mark.parametrize(("size", "factor"), [(1, 0.08), (2, 0.2), (2, None), (4, None)])
def test_peaks_are_those_of_plain_mean_shift(size, factor):
    points = two_clusters(150, size)
    slow = gaussian_kde(points.T, factor)
    root = np.linalg.cholesky(slow.covariance)
    white = places = np.linalg.solve(root, points.T).T
    for _ in range(600):
        kernels = np.exp(-((places[:, None] - white) ** 2).sum(axis=2) / 2)
        places = kernels @ white / kernels.sum(axis=1, keepdims=True)
    together = np.abs(places[:, None] - places).max(axis=2) < 0.05
    firsts = np.unique(together.argmax(axis=1)[together.sum(axis=1) > 2])
    expected = places[firsts] @ root.T
    expected = expected[np.argsort(-slow(expected.T))]

    peaks = estimate(points, factor).peaks()
    np.testing.assert_allclose(peaks.locations, expected, atol=1e-3)
    np.testing.assert_allclose(peaks.densities, slow(peaks.locations.T), rtol=1e-9)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_peaks_of_a_large_table_are_exact_maxima(size):
    points = two_clusters(8000, size)
    slow, peaks = gaussian_kde(points.T), estimate(points).peaks()
    for location in peaks.locations[:2]:
        polished = minimize(lambda x: -slow.logpdf(x)[0], location, tol=1e-7)
        np.testing.assert_allclose(location, polished.x, atol=1e-4)
    np.testing.assert_allclose(peaks.densities, slow(peaks.locations.T), rtol=1e-9)
    assert peaks.rows[peaks.locations.mean(axis=1) > 3].sum() == pytest.approx(8000 / 3, rel=0.15)


def test_sketch_of_a_large_table_is_close():
    points = two_clusters(8000, 2)
    exact = gaussian_kde(points.T)(points[::80].T)
    np.testing.assert_allclose(estimate(points).sketch(points[::80]), exact, atol=exact.max() / 100)


def test_kernel_never_shows_the_grid():
    points = np.random.default_rng(0).normal(0, 1.5, (20_000, 1)).round()
    assert len(estimate(points).peaks().rows) > 5
    density = KernelDensity.of(points, np.ones(1))
    assert density.widened and len(density.peaks().rows) == 1


@pytest.mark.parametrize("rows", [60, 5000])
def test_boundary_is_the_minimum_between_the_modes(rows):
    points = two_clusters(rows, 1)
    slow = gaussian_kde(points.T)
    lowest = minimize_scalar(lambda x: slow.logpdf(x)[0], bounds=(1, 5), options={"xatol": 1e-8})
    assert boundary(estimate(points), clear=True) == pytest.approx(lowest.x, abs=1e-5)


def test_boundary_in_a_gap_where_the_density_underflows():
    points = np.random.default_rng(0).normal(size=(200, 1)) + np.repeat([[0], [1e4]], 100, axis=0)
    assert boundary(estimate(points, 0.01), clear=True) == pytest.approx(5000, abs=5)


def test_one_gaussian_seldom_has_a_boundary():
    rng = np.random.default_rng(0)
    found = [boundary(estimate(rng.normal(size=(300, 1))), clear=True) for _ in range(40)]
    assert sum(value is not None for value in found) <= 2
