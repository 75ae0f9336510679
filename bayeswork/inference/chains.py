"""What a sampler gives, and the evidence that follows from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.convergence import effective_size
from bayeswork.inference.records import Sampler


class Evidence(NamedTuple):
    """A log evidence, and its Monte Carlo error."""

    value: float = np.nan
    error: float = np.nan


@dataclass(frozen=True)
class Chains:
    """Arrays start with (chain, draw). `flaw` says what the sampler knows to be wrong with them."""

    points: Array
    logp: Array | None
    diverging: Array
    sampler: Sampler
    evidence: Evidence
    flaw: str | None = None


def bridged(at_draws: Array, at_proposals: Array) -> Evidence:
    """Bridge sampling (Meng & Wong 1996).

    Both arguments are the log of the posterior's density over a proposal's: at the posterior's
    draws, as (chain, draw), and at independent draws from the proposal.
    """
    effective = np.clip(np.nan_to_num(effective_size(at_draws), nan=1), 1, at_draws.size)
    own, balance = at_draws.ravel(), np.log(effective / len(at_proposals))
    estimate = float(np.median(own))
    for _ in range(100):
        forward = 1 / (1 + np.exp(estimate - balance - at_proposals))
        back = 1 / (1 + np.exp(own + balance - estimate))
        if not (forward.any() and back.any()):
            return Evidence(estimate)
        change = np.log(forward.mean() / back.mean()) - balance
        estimate += float(change)
        if abs(change) < 1e-5:
            break
    variance = np.var(forward / forward.mean()) / len(at_proposals)
    return Evidence(estimate, float(np.sqrt(variance + np.var(back / back.mean()) / effective)))
