"""The fits that need no sampler: the choice of K, and maximum likelihood."""

import numpy as np
import pytest
from cluster.simulated import as_table, separate
from sklearn.mixture import GaussianMixture

from bayeswork.analyses.cluster.fits import best_fits
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.baselines.clusters.fitting import maximum_likelihood
from bayeswork.baselines.clusters.gaussians import Mixture, matching
from bayeswork.tables import read_table


def inputs_of(source):
    table = read_table(source)
    return prepare(table, table.numeric_names(), None, keep_wild=True)


def chosen_k(points):
    return best_fits(inputs_of(as_table(points)), None)[1].best


@pytest.mark.parametrize("k", [1, 3, 5])
@pytest.mark.parametrize("size", [1, 2, 4, 10])
def test_auto_finds_separate_clusters(k, size):
    assert chosen_k(separate(k, size, 400, seed=10 * k + size)[0]) == k


def test_a_shared_covariance_does_not_tile_wide_clusters():
    assert chosen_k(separate(8, 10, 2000, gap=8)[0]) == 8


def test_auto_goes_past_eight_when_the_last_is_best():
    assert chosen_k(separate(10, 2, 600)[0]) == 10


def heaped(points):
    points[: len(points) // 4, 0] = 0.3
    return points


def one_row_repeated(points):
    points[:40] = points[0]
    return points


@pytest.mark.parametrize("size", [1, 2])
@pytest.mark.parametrize(
    "spoil",
    [
        np.round,
        lambda p: np.round(1.5 * p),
        heaped,
        one_row_repeated,
        lambda p: p[:60].repeat(8, 0),
    ],
)
def test_ties_do_not_make_clusters(spoil, size):
    assert chosen_k(spoil(np.random.default_rng(size).normal(size=(2000, size)))) == 1


def test_sharp_clusters_on_a_grid_are_not_taken_for_heaps():
    rng = np.random.default_rng(0)
    points = (rng.normal(0, 0.5, (600, 1)) + rng.choice([0, 6, 20], (600, 1))).round()
    assert not inputs_of(as_table(points)).ties.heaped.any()
    assert chosen_k(points) == 3


@pytest.mark.parametrize("wild", [-999, 9.99e6])
def test_a_wild_row_gets_a_component_and_spoils_no_other(wild):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 2)) + np.repeat([[0], [8]], 150, axis=0)
    points[0] = wild
    inputs = inputs_of(as_table(points))
    best = inputs.in_units(best_fits(inputs, None)[0][0])
    assert len(best.weights) == 3
    np.testing.assert_allclose(best.covariances[best.weights > 0.1], [np.eye(2)] * 2, atol=0.35)


@pytest.mark.parametrize(("k", "size"), [(1, 2), (2, 1), (3, 3)])
def test_maximum_likelihood_equals_scikit_learn(k, size):
    inputs = inputs_of(as_table(separate(k, size, 400, gap=4)[0]))
    fit, score, guarded = maximum_likelihood(
        best_fits(inputs, k)[0], inputs.points, inputs.rounding
    )
    peer = GaussianMixture(k, reg_covar=0, tol=1e-12, n_init=3, max_iter=2000, random_state=0)
    peer.fit(inputs.points)
    assert not guarded and score == pytest.approx(400 * peer.score(inputs.points), abs=1e-5)
    ours, theirs = fit.weights.argsort(), peer.weights_.argsort()
    np.testing.assert_allclose(fit.covariances[ours], peer.covariances_[theirs], atol=1e-4)


@pytest.mark.parametrize("k", [4, 6, 8])
def test_maximum_likelihood_does_not_collapse_on_the_geyser(k):
    inputs = inputs_of("example:geyser")
    fit = maximum_likelihood(best_fits(inputs, k)[0], inputs.points, inputs.rounding)[0]
    fit = inputs.in_units(fit)
    near_the_heap = np.abs(fit.means[:, 1] - 4) < 0.1
    assert (fit.covariances[near_the_heap, 1, 1] > 0.1**2).all()
    assert (fit.covariances[:, 1, 1] > (1 / 60) ** 2).all()


def test_matching_tells_components_apart_by_shape_alone():
    rng = np.random.default_rng(0)
    crossed = np.array([np.diag([9, 1]), np.diag([1, 9]), np.eye(2) / 4], float)
    reference = Mixture(np.full(3, 1 / 3), np.zeros((3, 2)), crossed)
    orders = np.array([rng.permutation(3) for _ in range(50)])
    draws = Mixture(reference.weights[orders], rng.normal(0, 0.1, (50, 3, 2)), crossed[orders])
    assert (draws.reordered(matching(draws, reference)).covariances == crossed).all()
