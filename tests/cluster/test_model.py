"""The PyMC density against SciPy, and its posterior against a Gibbs sampler."""

from dataclasses import replace

import numpy as np
import pytest
from cluster.simulated import as_table, separate
from scipy import stats
from scipy.special import logsumexp

import bayeswork
from bayeswork.analyses.cluster.fits import best_fits
from bayeswork.analyses.cluster.gibbs import Gibbs
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.analyses.cluster.problem import CONCENTRATION, GUARD, PRIOR_ROWS, BayesianMixture
from bayeswork.inference import infer
from bayeswork.inference.crosscheck import compare
from bayeswork.tables import read_table


def model_of(points, k):
    table = read_table(as_table(points))
    inputs = prepare(table, table.names, k)
    return BayesianMixture(inputs, best_fits(inputs, k)[0])


def natural(model, point):
    """One unconstrained point as masses, and as means and covariances in the user's units."""
    problem, size = model.problem(settle=False), model.inputs.points.shape[1]
    draws = {name: v[0, 0] for name, v in problem.density.parameters(point[None, None]).items()}
    root = model.inputs.scale[:, None] * np.linalg.cholesky(model.typical)
    covariances = root @ np.linalg.inv(draws["triangle"].mT @ draws["triangle"]) @ root.T
    means = model.inputs.centre + draws["mean"] @ root.T
    flat = np.concatenate([draws["mass"], *means, *covariances[:, *np.triu_indices(size)]])
    return draws["mass"], means, covariances, flat


@pytest.mark.parametrize("size", [1, 3])
def test_density_equals_scipy(size):
    rng = np.random.default_rng(size)
    values = (rng.normal(size=(80, size)) + 2 * rng.integers(2, size=(80, 1))).round()
    model = model_of(values * [1, 2, 5][:size], 2)
    inputs, problem = model.inputs, model.problem(settle=False)
    units = np.outer(inputs.scale, inputs.scale)
    table = np.atleast_2d(np.cov(inputs.values.T, ddof=0))
    mean_prior = stats.multivariate_normal(inputs.values.mean(0), model.breadth**2 * table)
    covariance_prior = stats.invwishart(size + 1 + PRIOR_ROWS, PRIOR_ROWS * model.typical * units)

    def expected(point):
        masses, means, covariances, _ = natural(model, point)
        terms, prior = [], stats.gamma(CONCENTRATION).logpdf(masses).sum()
        for weight, mean, covariance in zip(masses / masses.sum(), means, covariances, strict=True):
            ratios = inputs.ties.widths**2 / 12 * np.diag(np.linalg.inv(covariance))
            bell = stats.multivariate_normal(mean, covariance).logpdf(inputs.values)
            terms.append(np.log(weight) + bell - ((GUARD * ratios) ** 4).sum(axis=1))
            prior += mean_prior.logpdf(mean) + covariance_prior.logpdf(covariance)
        slopes = [
            (natural(model, point + step)[3] - natural(model, point - step)[3]) / 2e-5
            for step in 1e-5 * np.eye(len(point))
        ]
        likelihood = logsumexp(terms, axis=0).sum() + len(values) * np.log(inputs.scale).sum()
        likelihood += len(values) * np.linalg.slogdet(model.typical)[1] / 2
        return likelihood + prior + np.linalg.slogdet(slopes)[1]

    points = problem.starts(rng, 3) + rng.normal(0, 0.2, (3, problem.density.size))
    np.testing.assert_allclose(problem.density.logp(points), list(map(expected, points)), atol=1e-5)


def test_settled_rows_leave_the_density_as_it_was():
    model = model_of(separate(2, 2, 5000, gap=6)[0], 2)
    quick, whole = model.problem(settle=True), model.density()
    points = quick.starts(np.random.default_rng(0), 30)
    assert quick.density.cost < whole.cost / 2
    assert np.std(whole.logp(points) - quick.density.logp(points)) < 0.05


def test_posterior_equals_a_gibbs_sampler():
    rng = np.random.default_rng(0)
    x = np.concatenate([rng.normal(0, 1, 50), rng.normal(5, 0.7, 25)])
    result = bayeswork.cluster({"x": x}, k=2, check=False)
    priors = result.to_dict()["priors"]
    prior_variance, typical = priors["breadth"] ** 2 * x.var(), priors["typical_covariance"][0][0]
    weights, means, variances, draws = np.full(2, 0.5), np.array([0.0, 5]), np.ones(2), []
    for _ in range(6000):
        terms = weights * np.exp(-((x[:, None] - means) ** 2) / (2 * variances)) / variances**0.5
        second = rng.random(len(x)) < terms[:, 1] / terms.sum(axis=1)
        members = np.array([~second, second])
        counts = members.sum(axis=1)
        weights = rng.dirichlet(CONCENTRATION + counts)
        precision = counts / variances + 1 / prior_variance
        centre = (members @ x / variances + x.mean() / prior_variance) / precision
        means = rng.normal(centre, precision**-0.5)
        scatter = PRIOR_ROWS * typical + (members * (x - means[:, None]) ** 2).sum(axis=1)
        variances = scatter / rng.chisquare(PRIOR_ROWS + 2 + counts)
        draws.append([*weights, *means, *np.sqrt(variances), *second])
    draws = np.array(draws)
    for column, summary in zip(draws.T, result.to_dict()["parameters"].values(), strict=False):
        # Each sampler has over 1,000 effective draws: four standard errors of the difference.
        assert summary["mean"] == pytest.approx(column.mean(), abs=0.18 * column.std())
        assert summary["sd"] == pytest.approx(column.std(), rel=0.13)
    np.testing.assert_allclose(result.membership["p2"], draws[:, 6:].mean(axis=0), atol=0.06)


def test_gibbs_reports_the_whole_density_of_its_draws():
    problem = model_of(separate(2, 2, 300, gap=4)[0], 2).problem(settle=True)
    rng = np.random.default_rng(0)
    chains = next(Gibbs(problem.density, CONCENTRATION, PRIOR_ROWS)(problem.starts(rng, 3), rng))
    np.testing.assert_allclose(chains.logp, problem.density.logp(chains.points), rtol=1e-12)


@pytest.mark.parametrize("overrelaxed", [False, True])
def test_our_gibbs_sampler_equals_the_general_one_where_rounding_and_overlap_matter(
    overrelaxed, monkeypatch
):
    if overrelaxed:
        monkeypatch.setattr("bayeswork.analyses.cluster.gibbs.PLAIN_SWEEPS", 0)
    rng = np.random.default_rng(0)
    points = np.concatenate([rng.normal(0, [0.6, 2], (80, 2)), rng.normal(3.5, 1.2, (40, 2))])
    problem = model_of(points.round(), 2).problem(settle=False)
    gibbs = Gibbs(problem.density, CONCENTRATION, PRIOR_ROWS)
    ours = infer(replace(problem, sampler=gibbs), seed=0, check=False, loo=False)
    general = infer(problem, seed=1, check=False, loo=False)
    assert (ours.record.sampler.method, general.record.sampler.method) == ("gibbs", "independence")
    assert ours.record.sampler.acceptance < 0.95  # The proposal alone would be wrong.
    assert compare(general.draws, ours.draws).agrees
