"""The observed variables of a user's own model, as ArviZ takes them."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from places import FIXTURES
from scipy import stats

import bayeswork

Y = np.random.default_rng(0).normal(2, 1, 12)


def test_each_variable_has_its_likelihood_and_replicates(tmp_path):
    with pm.Model(coords={"site": list("abcdefghijkl")}) as model:
        level = pm.Normal("level", 0, 10)
        pm.Normal("y", level, 1, observed=Y, dims="site")
        pm.MvNormal("pairs", level * np.ones(2), np.eye(2), observed=Y.reshape(6, 2))
    result = bayeswork.sample(model, check=False)
    tree = bayeswork.load(result.save(tmp_path, report=False)).to_arviz()
    assert tree.equals(result.to_arviz())
    levels = tree["posterior"]["level"].to_numpy()[..., None]
    expected = stats.norm.logpdf(Y, levels)
    assert np.allclose(tree["log_likelihood"]["y"], expected)
    assert np.allclose(tree["log_likelihood"]["pairs"], expected[..., ::2] + expected[..., 1::2])
    assert tree["observed_data"]["y"].sel(site="c") == Y[2]
    new = tree["posterior_predictive"]["y"]
    noise = new - tree["posterior"]["level"].sel(draw=new["draw"])
    assert (noise.mean(), noise.std()) == pytest.approx((0, 1), abs=0.05)
    scores = [az.loo(tree, var_name=name).p for name in ("y", "pairs")]
    assert 0 < sum(scores) < 2
    # Without one y, the level has the other 11 and the 12 in the pairs.
    precision = 23 + 1 / 10**2
    exact = stats.norm.cdf(Y, (2 * Y.sum() - Y) / precision, np.sqrt(1 + 1 / precision))
    assert np.allclose(az.loo_pit(tree, var_names="y")["y"], exact, atol=0.03)
    assert az.plot_ppc_dist(tree, var_names="y", backend="none", num_samples=3).viz


def test_a_large_table_keeps_a_small_file(tmp_path):
    y = np.random.default_rng(1).normal(2, 1, 20_000)
    with pm.Model() as model:
        pm.CustomDist("y", pm.Normal("level"), logp=lambda y, at: -((y - at) ** 2) / 2, observed=y)
    result = bayeswork.sample(model, check=False)
    assert (result.save(tmp_path, report=False) / "observations.nc").stat().st_size < 6e6
    tree = result.to_arviz()
    levels = tree["posterior"]["level"].to_numpy()[..., None]
    assert np.allclose(tree["log_likelihood"]["y"], -((y - levels) ** 2) / 2)
    assert "posterior_predictive" not in tree  # This density has no generator.


def test_a_run_of_format_1_says_what_it_lacks():
    with pytest.raises(bayeswork.InputError, match="format 1 did not save them"):
        bayeswork.load(FIXTURES / "format-1/sample").to_arviz()
