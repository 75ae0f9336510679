"""The saved log prior, and the report's check of whether the answer depends on it."""

import arviz as az
import numpy as np
import pymc as pm
import pytest
from scipy import stats

import bayeswork
from bayeswork.draws import groups_in
from bayeswork.reporting.posterior.sensitivity import prior_sensitivity
from bayeswork.runtime.priors import top_level_variables

Y = np.random.default_rng(0).normal(10, 2, 16)


def doubts_priors(result):
    return any("depends on the priors" in warning for warning in result.page().warnings)


def exact_sensitivity(prior_mean, prior_sd, grid):
    """The rate at which the conjugate posterior moves, in cumulative Jensen-Shannon distance."""

    def posterior(power):
        precisions = np.array([len(Y) / 2**2, power / prior_sd**2])
        centre = np.average([Y.mean(), prior_mean], weights=precisions)
        return stats.norm(centre, precisions.sum() ** -0.5)

    distances = []
    for side in ("cdf", "sf"):
        p, q = (getattr(posterior(power), side)(grid) for power in (1, 1.001))
        divergence = p * np.log2(2 * p / (p + q)) + q * np.log2(2 * q / (p + q))
        distances.append(np.sqrt(divergence.sum() / (p + q).sum()))
    return max(distances) / np.log2(1.001)


@pytest.mark.parametrize(("centre", "sd", "speaks"), [(8, 0.5, True), (8, 5, False)])
def test_a_mean_is_as_sensitive_as_its_closed_form(centre, sd, speaks, tmp_path):
    result = bayeswork.mean({"y": Y}, noise_sd=2, prior_mean=centre, prior_sd=sd, check=False)
    result = bayeswork.load(result.save(tmp_path, report=False))
    tree = result.to_arviz()
    means = tree["posterior"]["mean"].to_numpy()
    exact = exact_sensitivity(centre, sd, np.linspace(means.min(), means.max(), 2000))
    reported = prior_sensitivity(groups_in(result.draws, "mean"), ["mean"]).values["mean"]
    assert reported == pytest.approx(exact, rel=0.1)
    assert az.psense_summary(tree, round_to=9).loc["mean", "prior"] == pytest.approx(reported, 1e-3)
    assert doubts_priors(result) == speaks


def test_a_fit_saves_its_priors_without_jacobians():
    priors = ["intercept=Normal(0, 100)", "slope=Gamma(2, 1)", "scatter=HalfNormal(50)"]
    result = bayeswork.fit("example:hogg", yerr="none", model="blind", prior=priors, check=False)
    tree = result.to_arviz()
    draws = tree["posterior"]
    expected = (
        stats.norm.logpdf(draws["intercept"], 0, 100)
        + stats.gamma.logpdf(draws["slope"], 2)
        + stats.halfnorm.logpdf(draws["scatter"], scale=50)
    )
    assert np.allclose(tree["log_prior"]["priors"], expected)


def test_the_priors_of_the_outliers_alone_raise_no_warning():
    result = bayeswork.fit("example:hogg", model="background", check=False)
    found = az.psense_summary(result.to_arviz())["prior"]
    assert found["outlier_scale"] > 0.05 > found["slope"]
    assert not doubts_priors(result)


def test_a_prior_that_drives_the_slope_is_named_on_the_page_only():
    result = bayeswork.fit(
        "example:hogg", model="global", prior="slope=Normal(1.8, 0.1)", check=False
    )
    before = result.to_json()
    assert "would move intercept and slope" in result.html()
    assert result.trusted and result.to_json() == before


def test_data_that_say_little_leave_the_answer_to_the_default_prior():
    separated = {"x": np.arange(10), "y": np.arange(10) // 5}
    result = bayeswork.fit(separated, formula="y ~ x", family="binomial", check=False)
    assert doubts_priors(result)


def test_a_pooled_fit_scales_only_its_top_level_priors():
    priors = {
        "intercept": "Normal(250, 100)",
        "sd(intercept|Subject)": "HalfNormal(60)",
        "scatter": "HalfNormal(80)",
    }
    formula = "Reaction ~ 1 + (1 | Subject)"
    result = bayeswork.fit(
        "example:sleepstudy", formula=formula, model="blind", prior=priors, check=False
    )
    tree = result.to_arviz()
    level, between, within = (tree["posterior"][name] for name in priors)
    expected = (
        stats.norm.logpdf(level, 250, 100)
        + stats.halfnorm.logpdf(between, scale=60)
        + stats.halfnorm.logpdf(within, scale=80)
    )
    assert np.allclose(tree["log_prior"]["priors"], expected)


def test_the_effects_of_a_hierarchy_are_not_top_level():
    with pm.Model() as model:
        tau, slopes = pm.HalfNormal("tau"), pm.Normal("slopes", shape=2)
        centred, z = pm.Normal("centred", 0, tau, shape=3), pm.Normal("z", shape=3)
        location = np.ones((3, 2)) @ slopes + centred + tau * z
        pm.Normal("y", location, observed=np.zeros(3))
    assert top_level_variables(model) == [tau, slopes]


@pytest.mark.parametrize("discrete", [False, True])
def test_an_own_model_has_a_term_for_each_prior(discrete):
    with pm.Model() as model:
        sd = pm.Gamma("sd", 50, 50)
        shift = pm.Bernoulli("shift", 0.5) if discrete else 0
        pm.Normal("y", 10 + shift, sd, observed=Y)
    result = bayeswork.sample(model, check=False)
    tree = result.to_arviz()
    expected = stats.gamma.logpdf(tree["posterior"]["sd"], 50, scale=1 / 50)
    assert np.allclose(tree["log_prior"]["sd"], expected)
    assert "conflict" in az.psense_summary(tree).loc["sd", "diagnosis"]
    assert doubts_priors(result)


def test_a_flat_prior_moves_nothing():
    with pm.Model() as model:
        pm.Normal("y", pm.Uniform("level", 0, 20), 2, observed=Y)
    draws = groups_in(bayeswork.sample(model, check=False).draws, "posterior")
    assert prior_sensitivity(draws, ["level"]).values == {"level": 0}
