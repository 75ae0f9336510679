import numpy as np
import pytest

from bayeswork.quantiles import quantile


@pytest.mark.parametrize("shape", [(1,), (37,), (3, 20), (2, 3, 11)])
@pytest.mark.parametrize("shares", [0.3, [0, 0.05, 0.5, 1]])
def test_quantiles_equal_numpys_and_leave_the_values_alone(shape, shares):
    values = np.random.default_rng(0).normal(size=shape).round(1)
    if len(shape) > 1:
        values.flat[2] = np.nan
    before = values.copy()
    found, expected = quantile(values, shares), np.quantile(values, shares, axis=-1)
    np.testing.assert_allclose(found, expected, atol=1e-15, strict=True)
    np.testing.assert_array_equal(values, before)
