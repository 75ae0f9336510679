"""Clusters are told from components, and peaks from ripples."""

import numpy as np
import pandas as pd
import pytest
from cluster.simulated import as_table, separate
from places import CASES

import bayeswork
from bayeswork.analyses.cluster.fits import best_fits
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.analyses.cluster.shape import clusters_of, density_summary
from bayeswork.baselines.clusters.gaussians import quadratic_features
from bayeswork.tables import read_table


def clusters_and_peaks(source, k=None):
    table = read_table(as_table(source) if isinstance(source, np.ndarray) else source)
    inputs = prepare(table, table.numeric_names(), k)
    fit = best_fits(inputs, k)[0][0]
    clusters = clusters_of(inputs, fit)
    return len(set(clusters)), len(density_summary(inputs, None, fit, clusters).maxima)


@pytest.mark.parametrize("name", ["k_uniform", "k_lognormal", "k_t3"])
def test_one_cloud_is_one_cluster_with_one_peak(name):
    assert clusters_and_peaks(CASES / f"misfits/{name}.csv") == (1, 1)


@pytest.mark.parametrize("k", [None, 2, 4, 5])
def test_the_geyser_has_two_clusters_whatever_the_components(k):
    assert clusters_and_peaks("example:geyser", k) == (2, 2)


def test_flat_and_skewed_clouds_are_seldom_parted():
    rng = np.random.default_rng(0)
    clouds = [draw(size=(200, 1 + i % 2)) for draw in (rng.random, rng.lognormal) for i in range(8)]
    assert sum(clusters_and_peaks(cloud)[0] > 1 for cloud in clouds) <= 2


@pytest.mark.parametrize(("gap", "rows"), [(3, 3000), (4, 300)])
def test_touching_clusters_stay_apart(gap, rows):
    points = np.random.default_rng(0).normal(size=(rows, 2))
    points[::2, 0] += gap
    assert clusters_and_peaks(points) == (2, 2)


def test_a_background_is_no_bridge():
    rng = np.random.default_rng(0)
    parts = rng.normal(-4, 1, (150, 2)), rng.normal(4, 1, (150, 2)), rng.normal(0, 12, (80, 2))
    assert clusters_and_peaks(np.concatenate(parts), 3) == (2, 2)


def test_a_component_that_the_posterior_empties_is_no_cluster():
    table = read_table(as_table(separate(3, 2, 150)[0]))
    inputs = prepare(table, table.names, 3)
    fit = best_fits(inputs, 3)[0][0]
    labels = fit.log_terms(quadratic_features(inputs.points)).argmax(axis=0)
    assert len(set(clusters_of(inputs, fit, labels))) == 3
    assert len(set(clusters_of(inputs, fit, np.minimum(labels, 1)))) == 2


def test_many_columns_have_one_peak_for_each_cluster():
    assert clusters_and_peaks(separate(3, 10, 1000)[0], 3) == (3, 3)


def test_the_result_leads_with_clusters_and_drops_codes():
    table = pd.read_csv(CASES / "misfits/k_uniform.csv")
    table.iloc[:30] = -999
    result = bayeswork.cluster(table, k=2, check=False)
    assert "The rows form 1 cluster." in repr(result) and "is -999" in result.warnings[0]
    [cluster] = result.clusters
    assert (cluster["components"], cluster["count"]) == ([1, 2], 170)
    assert cluster["weight"] == pytest.approx(1) and result.record.split is None
    assert result.to_dict()["cluster_labels"] == [None] * 30 + [1] * 170
    assert set(result.labels[30:]) == {1, 2}
