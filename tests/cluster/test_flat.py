"""Clusters with next to no spread in some direction: collinear columns, and tied ones."""

import re
from dataclasses import replace

import numpy as np
import pytest
from cluster.simulated import as_table

import bayeswork
from bayeswork.analyses.cluster.fits import best_fits
from bayeswork.analyses.cluster.gibbs import Gibbs
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.analyses.cluster.problem import CONCENTRATION, PRIOR_ROWS, BayesianMixture
from bayeswork.inference import infer
from bayeswork.inference.crosscheck import compare
from bayeswork.tables import read_table

SECOND = np.arange(160) % 2 == 1


def two_clusters(size):
    return np.random.default_rng(size).normal(size=(len(SECOND), size)) + 7 * SECOND[:, None]


def shares_of_a_whole(size):
    """As in a chemical analysis: they sum to about 100, and the second cluster lacks one part."""
    points = two_clusters(size)
    points[:, 0] = np.where(SECOND, 0, np.maximum(points[:, 0] + 1, 0))
    traces = np.random.default_rng(0).exponential(0.05, len(points))
    points[:, -1] = 100 - points[:, :-1].sum(axis=1) - traces
    return points.round(2)


def collinear_in_one(size):
    points = two_clusters(size)
    points[SECOND, 0] = points[SECOND, 1:].sum(axis=1)
    return points


def constant_in_one(size):
    points = two_clusters(size)
    points[:, 0] = np.where(SECOND, 0, np.abs(points[:, 0]))
    return points


def model_of(points, k):
    table = read_table(as_table(points))
    inputs = prepare(table, table.names, k)
    return BayesianMixture(inputs, best_fits(inputs, k)[0])


@pytest.mark.parametrize("size", [pytest.param(3, marks=pytest.mark.slow), 6])
@pytest.mark.parametrize("table", [shares_of_a_whole, collinear_in_one, constant_in_one])
def test_flat_clusters_are_found_and_trusted(table, size):
    result = bayeswork.cluster(as_table(table(size)))
    labels = np.array(result.to_dict()["cluster_labels"])
    assert result.trusted and len(result.clusters) == 2
    np.testing.assert_array_equal(labels == labels[1], SECOND)


@pytest.mark.parametrize("overrelaxed", [False, True])
def test_gibbs_equals_the_general_sampler_where_the_guards_weigh_heavily(overrelaxed, monkeypatch):
    if overrelaxed:
        monkeypatch.setattr("bayeswork.analyses.cluster.gibbs.PLAIN_SWEEPS", 0)
    problem = model_of(constant_in_one(2), 2).problem(settle=False)
    gibbs = Gibbs(problem.density, CONCENTRATION, PRIOR_ROWS)
    ours = infer(replace(problem, sampler=gibbs), seed=0, check=False, loo=False)
    general = infer(problem, seed=1, check=False, loo=False)
    assert (ours.record.sampler.method, general.record.sampler.method) == ("gibbs", "independence")
    assert compare(general.draws, ours.draws).agrees


def test_the_draws_of_a_chain_that_strays_can_still_be_judged():
    problem = model_of(shares_of_a_whole(6), 2).problem(settle=False)
    strays = np.random.default_rng(0).normal(0, 20, (4, 50, problem.density.size))
    assert all(np.isfinite(values).all() for values in problem.draws(strays).values())


def test_ruspini_has_four_clusters(reference):
    result = bayeswork.cluster(reference / "cases/faults/ruspini.csv")
    assert result.trusted and result.record.sampler.method == "gibbs"
    assert sorted(cluster["count"] for cluster in result.clusters) == [15, 17, 20, 23]


@pytest.mark.parametrize("name", ["fgl", "quakes"])
def test_clusters_outlast_the_doubt_about_their_components(reference, name):
    result = bayeswork.cluster(reference / f"cases/faults/{name}.csv", check=False)
    [agreed] = re.findall(r"8 chains agree on the cluster of (\d+) of", repr(result))
    assert not result.trusted and int(agreed) > 0.95 * len(result.labels)


@pytest.mark.slow
def test_forensic_glass(reference):
    table = reference / "cases/faults/fgl.csv"
    chosen = bayeswork.cluster(table)
    assert chosen.trusted or "try a smaller --k" in chosen.warnings[-1]
    assert bayeswork.cluster(table, k=2).trusted
