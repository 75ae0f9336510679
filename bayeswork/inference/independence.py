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
    visits = np.array(
        [_visits(row, rng) for row in sample.log_weights[: CHAINS * length].reshape(CHAINS, -1)]
    )
    sampler = Sampler(
        method="independence",
        burn_in=BURN_IN * thinning,
        thinning=thinning,
        acceptance=float(np.mean(np.diff(visits) > 0)),
    )
    kept = (visits + length * np.arange(CHAINS)[:, None])[:, BURN_IN * thinning :: thinning]
    evidence = bridged(sample.log_weights[kept], sample.log_weights)
    diverging = np.zeros(kept.shape, bool)
    return Chains(sample.points[kept], sample.logp[kept], diverging, sampler, evidence)


def _visits(log_weights: Array, rng: np.random.Generator) -> Array:
    bids = log_weights + rng.standard_exponential(len(log_weights))
    moved, current = [], -np.inf
    for bid, weight in zip(bids.data, log_weights.data, strict=True):
        if bid > current:
            moved.append(1)
            current = weight
        else:
            moved.append(0)
    return np.maximum.accumulate(np.frombuffer(bytes(moved), bool) * np.arange(len(moved)))
