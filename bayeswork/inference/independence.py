"""Independence Metropolis: every move comes from the fitted proposal, so modes mix at each step."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.chains import Chains, bridged
from bayeswork.inference.proposal import Weighted
from bayeswork.inference.records import Sampler

CHAINS = 4
BURN_IN = 25


def walk(sample: Weighted, rng: np.random.Generator, thinning: int = 1) -> Chains:
    """Share the proposals out among the chains, and accept or reject each in turn."""
    length = len(sample.points) // CHAINS
    visits = _visits(sample.log_weights[: CHAINS * length], length, rng).reshape(CHAINS, -1)
    sampler = Sampler(
        method="independence",
        burn_in=BURN_IN * thinning,
        thinning=thinning,
        acceptance=float(np.mean(np.diff(visits) > 0)),
    )
    kept = visits[:, BURN_IN * thinning :: thinning]
    evidence = bridged(sample.log_weights[kept], sample.log_weights)
    diverging = np.zeros(kept.shape, bool)
    return Chains(sample.points[kept], sample.logp[kept], diverging, sampler, evidence)


def _visits(log_weights: Array, length: int, rng: np.random.Generator) -> Array:
    """The proposal at which each step ends, in chains of this length that lie end to end.

    All are first taken as accepted. A step is then decided again whenever the one before changes.
    """
    bids = log_weights + rng.standard_exponential(len(log_weights))
    visits = np.arange(len(bids))
    undecided = visits[visits % length > 0]
    while len(undecided):
        before = visits[undecided - 1]
        after = np.where(bids[undecided] > log_weights[before], undecided, before)
        following = undecided[after != visits[undecided]] + 1
        visits[undecided] = after
        undecided = following[following % length > 0]
    return visits
