"""The batched fits through subsets of rows, beside one least-squares call for each."""

import numpy as np
import pytest

from bayeswork.baselines.subsets import _concentrated, exact_fits


@pytest.fixture(params=["numbers", "categories", "repeated column"])
def table(request):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 3))
    matrix = {
        "numbers": x,
        "categories": np.column_stack([np.eye(4)[rng.integers(4, size=40)], x[:, 0]]),
        "repeated column": x[:, [0, 1, 1]],
    }[request.param]
    return matrix, rng.standard_t(2, len(matrix))


def test_exact_fits_are_the_least_solutions(table):
    matrix, y = table
    rows, size = matrix.shape
    chosen = np.random.default_rng(1).random((50, rows)).argsort(axis=1)[:, :size]
    expected = [np.linalg.lstsq(matrix[own], y[own], 1e-12)[0] for own in chosen]
    assert exact_fits(matrix, y, np.random.default_rng(1), 50) == pytest.approx(np.array(expected))


def test_trimmed_fits_equal_those_made_one_at_a_time(table):
    matrix, y = table
    rows, size = matrix.shape
    starts = np.random.default_rng(1).normal(size=(3, size))
    found = _concentrated(matrix, y, starts)
    for fit, share, own in zip(starts, (0.9, 0.75, 0.55), found, strict=True):
        for _ in range(3):
            kept = np.abs(y - matrix @ fit).argsort()[: size + int(np.ceil(share * (rows - size)))]
            fit = np.linalg.lstsq(matrix[kept], y[kept])[0]
        assert own == pytest.approx(fit)
