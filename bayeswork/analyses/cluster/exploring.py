"""Better first fits, where ties weigh so much that EM's are far from the posterior's modes.

EM averages a tied value over its interval, while the Bayesian mixture guards against it. If a
column is tied in most of a component, the two may share out the rows quite differently.
"""

from itertools import islice

import numpy as np

from bayeswork.analyses.cluster.gibbs import Gibbs
from bayeswork.analyses.cluster.inputs import Inputs
from bayeswork.analyses.cluster.problem import BayesianMixture
from bayeswork.arrays import Array
from bayeswork.baselines.clusters import fitting
from bayeswork.baselines.clusters.gaussians import Mixture, matching
from bayeswork.inference import modes

_CHAINS, _SWEEPS, _MOST_ROUNDS = 32, 60, 20
_PATIENCE = 4  # Rounds without a gain.


def posterior_fits(inputs: Inputs, fits: Mixture) -> Mixture:
    """`fits` as they are, or else the posterior's modes, labelled alike and with the best first."""
    if (k := fits.weights.shape[1]) == 1 or not BayesianMixture(inputs, fits).heavily_guarded:
        return fits
    rivals = Mixture.joined([fits, fitting.search(inputs.points, inputs.rounding, k=k)])
    model = BayesianMixture(inputs, rivals)
    problem, rng = model.problem(settle=False), np.random.default_rng(0)
    if not isinstance(problem.sampler, Gibbs):
        return fits
    with np.errstate(all="ignore"):
        starts = np.resize(problem.starts(rng, _CHAINS), (_CHAINS, problem.density.size))
        found = modes.search(problem.including(_fittest(problem.sampler, starts, rng)), rng).modes
    if found is None:
        return fits
    fits = model.mixtures(problem.density.parameters(found.points))
    return fits.reordered(matching(fits, fits[0]))


def _fittest(gibbs: Gibbs, points: Array, rng: np.random.Generator) -> Array:
    """Where chains end if, after each round, the lower half starts again from the higher."""
    best, stalls = -np.inf, 0
    for _ in range(_MOST_ROUNDS):
        path, logp, _ = zip(*islice(gibbs.sweeps(points, rng), _SWEEPS), strict=True)
        heights = np.mean(logp[_SWEEPS // 2 :], axis=0)
        higher = np.argsort(-heights, kind="stable")[: _CHAINS // 2]
        points = np.tile(path[-1][higher], (2, 1))
        best, stalls = (heights.max(), 0) if heights.max() > best + 2 else (best, stalls + 1)
        if stalls == _PATIENCE:
            break
    return points[: _CHAINS // 2]
