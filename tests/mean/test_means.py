import numpy as np
import pytest
from scipy import stats

from bayeswork.baselines import means


def test_two_groups_have_the_textbook_errors():
    rows, replicates, first, second = 20, 40_000, 1.0, 5.0
    groups = np.arange(rows) % 2
    sd = np.sqrt([first, second])[groups]
    values = np.random.default_rng(0).normal(0, sd, (replicates, rows))
    theories = [
        (means.average(values, sd), (first + second) / (2 * rows)),
        (means.maximum_likelihood(values, sd), 2 * first * second / (rows * (first + second))),
    ]
    for estimate, mse in theories:
        assert estimate.se**2 == pytest.approx(mse)
        assert (estimate.value**2).mean(axis=0) == pytest.approx(
            mse, rel=4 * (2 / replicates) ** 0.5
        )


def test_mmse_equals_quadrature():
    values, sd = np.array([1.2, 0.3, 2.9, 1.9]), np.array([0.5, 1, 2, 0.7])
    grid = np.linspace(-6, 6, 4001)
    density = stats.norm.pdf(grid, -1, 0.6) * stats.norm.pdf(values, grid[:, None], sd).prod(axis=1)
    centre = np.average(grid, weights=density)
    width = np.sqrt(np.average((grid - centre) ** 2, weights=density))
    assert means.mmse(values, sd, prior_mean=-1, prior_sd=0.6) == pytest.approx((centre, width))


def test_the_limits_of_no_noise_and_no_prior_width():
    values = np.array([1.0, 3.0, 8.0])
    assert means.maximum_likelihood(values, np.array([0, 0, 1.0])) == (2, 0)
    assert means.mmse(values, 1.0, prior_mean=7, prior_sd=0) == (7, 0)
    assert means.mmse(values, 0.0, prior_mean=7, prior_sd=1) == pytest.approx((4, 0))
