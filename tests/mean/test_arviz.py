"""A mean's rows, as ArviZ takes them."""

import arviz as az
import numpy as np
import pytest
from places import CASES
from scipy import stats

import bayeswork

Y = np.random.default_rng(0).normal(10, 2, 30)


def test_with_known_errors_the_likelihood_is_gaussian(tmp_path):
    run = bayeswork.mean({"y": Y}, noise_sd=2, check=False).save(tmp_path, report=False)
    tree = bayeswork.load(run).to_arviz()
    means = tree["posterior"]["mean"].to_numpy()[..., None]
    assert np.allclose(tree["log_likelihood"]["y"], stats.norm.logpdf(Y, means, 2))
    assert (tree["posterior_predictive"]["y"] - means).std() == pytest.approx(2, rel=0.01)


def test_with_fitted_noise_a_row_that_is_left_out_follows_students_t():
    others = np.array([np.delete(Y, row) for row in range(len(Y))])
    widths = others.std(axis=1, ddof=1) * np.sqrt(len(Y) / (len(Y) - 1))
    exact = stats.t.logpdf(Y, len(Y) - 2, others.mean(axis=1), widths).sum()
    tree = bayeswork.mean({"y": Y}, check=False).to_arviz()
    assert az.loo(tree).elpd == pytest.approx(exact, abs=0.1)


def test_an_outlier_model_keeps_every_row():
    result = bayeswork.mean("example:meta", check=False)
    assert result.outliers == [5]
    assert (
        result.to_arviz()["observed_data"]["y"].to_numpy().tolist() == result.points["y"].tolist()
    )


def test_the_means_of_groups_have_no_rows():
    result = bayeswork.mean(CASES / "misfits/m_groups.csv", group="g", check=False)
    with pytest.raises(bayeswork.InputError, match="means of groups"):
        result.to_arviz()
