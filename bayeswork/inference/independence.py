"""Independence Metropolis: every move comes from the fitted proposal, so modes mix at each step."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.chains import Chains
from bayeswork.inference.proposal import Weighted

CHAINS = 4
BURN_IN = 25


def proposals_needed(draws: int, thinning: int) -> int:
    return CHAINS * (BURN_IN + draws) * thinning


def walk(sample: Weighted, rng: np.random.Generator, thinning: int) -> Chains:
    """Share the proposals out among the chains, and accept or reject each in turn."""
    log_weights = sample.log_weights.reshape(CHAINS, -1)
    visits = np.array([_visits(row, rng) for row in log_weights])
    accepted = float(np.mean(np.diff(visits) > 0))
    visits += log_weights.shape[1] * np.arange(CHAINS)[:, None]
    kept = visits[:, BURN_IN * thinning :: thinning]
    settings = {
        "method": "independence",
        "burn_in": BURN_IN * thinning,
        "thinning": thinning,
        "acceptance": accepted,
    }
    diverging = np.zeros(kept.shape, bool)
    return Chains(
        sample.points[kept],
        sample.logp[kept],
        diverging,
        sample.log_weights[kept],
        sample.log_weights,
        settings,
    )


def _visits(log_weights: Array, rng: np.random.Generator) -> Array:
    bids = log_weights + rng.standard_exponential(len(log_weights))
    moved, current = [], -np.inf
    for bid, weight in zip(bids.tolist(), log_weights.tolist(), strict=True):
        moved.append(accepted := bid > current)
        if accepted:
            current = weight
    return np.maximum.accumulate(np.frombuffer(bytes(moved), bool) * np.arange(len(moved)))
