"""One harness for every sampler, and the cross-check on cases that must fail."""

from dataclasses import replace
from itertools import count

import numpy as np
import pymc as pm
import pytest
from places import CASES
from scipy import stats

import bayeswork
from bayeswork.inference import Problem, independence, infer, laplace_evidence, regions, sampling
from bayeswork.inference.crosscheck import compare, cross_check
from bayeswork.inference.diagnostics import summarise
from bayeswork.inference.modes import search
from bayeswork.inference.walking import Run
from bayeswork.runtime import Density
from bayeswork.runtime.compiling import compile_model

METHODS = ["independence", "hamiltonian", "nuts"]


@pytest.fixture(scope="module")
def model():
    with pm.Model() as model:
        pm.NormalMixture(
            "x", w=[0.3, 0.7], mu=pm.Data("centres", np.array([-8.0, 8.0])), sigma=[1, 0.5]
        )
        pm.Gamma("g", 3, 2)
    return compile_model(model)


def problem(model, centres=(-8, 8), reach=(-12, 12)):
    density = Density(model, {"centres": centres})
    return Problem(
        density,
        lambda rng, n: density.pack({"x": rng.uniform(*reach, n), "g": rng.uniform(0.1, 4, n)}),
    )


def assert_right(draws):
    halves = stats.norm(-8, 1), stats.norm(8, 0.5)
    levels = {"x": 0.3 * halves[0].cdf(draws["x"]) + 0.7 * halves[1].cdf(draws["x"])}
    levels["g"] = stats.gamma(3, scale=0.5).cdf(draws["g"])
    for values in levels.values():
        for level in (0.05, 0.3, 0.6, 0.95):
            below = summarise((values < level).astype(float))
            assert abs(below.mean - level) < 4 * below.mcse


def force(method, monkeypatch):
    """Take away the samplers that would come first."""
    if method != "independence":
        monkeypatch.setattr(sampling, "_INDEPENDENCE_RUNS", ())
    if method == "nuts":
        monkeypatch.setattr(sampling, "can_walk", lambda *_: False)


@pytest.mark.parametrize("method", METHODS)
def test_every_sampler_gets_the_posterior_and_evidence(model, method, monkeypatch):
    force(method, monkeypatch)
    posterior = infer(problem(model), seed=0)
    record = posterior.record
    assert record.trusted and (record.sampler.method, record.sampler.modes) == (
        method,
        2,
    )
    assert_right(posterior.draws)
    assert_right(posterior.emcee)
    assert abs(record.log_evidence) < 4 * record.log_evidence_error


def test_a_run_that_grows_at_both_ends_keeps_its_draws_in_step_and_right(model):
    task, rng = problem(model), np.random.default_rng(0)
    run = replace(Run.start(task, search(task, rng).modes, rng, 1800), stride=3)
    for draws in (1800, 2500, 5000):
        run = run.lengthened(draws, rng)
    chains, whole = run.chains()
    assert (chains.points[:, ::3] == whole).all()
    assert chains.logp == pytest.approx(task.density.logp(chains.points))
    assert_right(task.draws(chains.points))


def test_a_mode_that_nuts_cannot_weigh_is_not_trusted(model, monkeypatch):
    force("nuts", monkeypatch)
    monkeypatch.setattr(sampling, "_NUTS_TUNINGS", ((0.8, True),))
    monkeypatch.setattr(regions, "_MOST_RUNS", 1)
    record = infer(problem(model), seed=0, check=False).record
    assert not record.trusted and "separate modes" in record.doubts[0]
    assert np.isnan(record.log_evidence)


def test_a_rough_evidence_leaves_a_search_to_go_on_from(model):
    rough = laplace_evidence(problem(model), seed=3)
    assert abs(rough.log_evidence) < 4 * rough.error < 0.2
    alone = infer(problem(model), seed=3, check=False)
    no_starts = Problem(problem(model).density, None)
    assert (infer(no_starts, seed=3, check=False, search=rough.search).points == alone.points).all()


@pytest.mark.parametrize("method", METHODS)
def test_many_correlated_coefficients(method, monkeypatch):
    force(method, monkeypatch)
    rng = np.random.default_rng(0)
    design = (rng.normal(size=(300, 80)) + 30 * rng.normal(size=(300, 1))) * np.logspace(-2, 2, 80)
    y = design @ rng.normal(size=80) + rng.normal(size=300)
    with pm.Model() as model:
        pm.Normal("y", pm.Data("design", design) @ pm.Normal("beta", shape=80), observed=y)
    task = Problem(Density(compile_model(model)), lambda rng, n: rng.normal(size=(n, 80)))
    record = infer(task, seed=0, loo=False, check=method != "nuts").record
    assert record.trusted and record.sampler.method == method
    assert method == "nuts" or record.cross_check.sampler == "hamiltonian"
    covariance = np.linalg.inv(design.T @ design + np.eye(80))
    found = np.array([(s.mean, s.sd, s.mcse) for s in record.parameters.values()]).T
    assert np.abs((found[0] - covariance @ design.T @ y) / found[2]).max() < 4.5
    assert found[1] == pytest.approx(np.sqrt(np.diag(covariance)), rel=0.1)
    # By QR, since the covariance of y would lose half of the digits.
    pivots = np.abs(
        np.linalg.qr(np.c_[np.r_[design, np.eye(80)], np.r_[y, [0] * 80]], "r").diagonal()
    )
    evidence = -np.log(pivots[:-1]).sum() - (pivots[-1] ** 2 + 300 * np.log(2 * np.pi)) / 2
    # The walkers' Gaussian is this very posterior, which leaves them only rounding errors.
    assert record.log_evidence == pytest.approx(evidence, 1e-10, 4 * record.log_evidence_error)


@pytest.mark.parametrize("case", ["three", "perfect"])
def test_starts_that_coincide_do_not_freeze_the_search(case):
    """Lines through pairs of these rows are equal but for rounding, which is no scale."""
    result = bayeswork.fit(CASES / f"misfits/{case}.csv", model="blind")
    blind = result.record.models["blind"]
    assert blind.trusted and blind.sampler.method == "independence"
    x, y = np.loadtxt(CASES / f"misfits/{case}.csv", delimiter=",", skiprows=1).T
    line, slope = stats.linregress(x, y), blind.parameters["slope"]
    assert slope.q25 < line.slope < slope.q75 and slope.q75 - slope.q25 > line.stderr


def test_the_check_fails_on_a_shifted_density(model):
    # This moves a sixth of the mass past the median: seven errors at 400 effective draws.
    shifted = infer(problem(model, centres=(-8, 8.3)), seed=0, check=False)
    check = cross_check(problem(model), shifted, np.random.default_rng(0))
    assert shifted.record.trusted and "disagrees on x" in check.doubt


def test_the_check_fails_on_a_missed_mode(model):
    blinkered = infer(problem(model, reach=(6, 10)), seed=0, check=False)
    assert blinkered.record.trusted and blinkered.draws["x"].min() > 0
    check = cross_check(problem(model), blinkered, np.random.default_rng(0))
    assert "disagrees on x" in check.doubt


def test_a_mode_that_only_emcee_found_is_recovered(model):
    searches = count()
    narrow, wide = problem(model, reach=(6, 10)), problem(model)

    def starts(rng, size):
        return (wide if next(searches) == 1 else narrow).starts(rng, size)

    posterior = infer(Problem(wide.density, starts), seed=0)
    assert posterior.record.trusted
    assert_right(posterior.draws)


@pytest.mark.parametrize("spread", [0.1, 1, 8])
def test_the_steps_are_those_of_a_chain_that_takes_them_in_turn(spread):
    weights = np.random.default_rng(0).normal(0, spread, 1200)
    weights[::7] = -np.inf
    bids, expected = weights + np.random.default_rng(1).standard_exponential(1200), []
    for step, bid in enumerate(bids):
        expected.append(step if step % 300 == 0 or bid > weights[expected[-1]] else expected[-1])
    assert independence._visits(weights, 300, np.random.default_rng(1)).tolist() == expected


def test_a_wrong_sampler_is_not_trusted(model, monkeypatch):
    monkeypatch.setattr(independence, "_visits", lambda weights, *_: np.arange(len(weights)))
    record = infer(problem(model), seed=0).record
    assert not record.trusted and not record.cross_check.agrees


def test_huge_errors_do_not_pass_as_agreement():
    rng = np.random.default_rng(0)
    record = compare({"x": rng.normal(size=(4, 1000))}, {"x": rng.normal(size=(8, 10))})
    assert record.worst_z < record.limit and not record.agrees


def test_the_comparison_does_not_cry_wolf_on_slow_chains():
    rng = np.random.default_rng(0)

    def slow(chains, length, memory):
        draws = rng.normal(size=(chains, length))
        for step in range(1, length):
            draws[:, step] = memory * draws[:, step - 1] + np.sqrt(1 - memory**2) * draws[:, step]
        return {"x": draws}

    assert all(compare(slow(4, 500, 0.3), slow(64, 100, 0.8)).agrees for _ in range(100))
