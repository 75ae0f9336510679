"""What a sampler gives, and the evidence that follows from it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from bayeswork.arrays import Array

MOST_DIVERGENT_SHARE = 0.001


class Merit(NamedTuple):
    """How good a run is. A better one compares greater."""

    trusted: bool
    ess: float


@dataclass(frozen=True)
class Chains:
    """Arrays start with (chain, draw). Log weights are of the posterior over a fitted proposal."""

    points: Array
    logp: Array
    diverging: Array
    log_weights: Array | None
    proposed_log_weights: Array | None
    settings: dict[str, Any]
    sound: bool = True  # False where the sampler knows that it missed a part of the posterior.

    @property
    def diverged(self) -> bool:
        return bool(self.diverging.mean() > MOST_DIVERGENT_SHARE)

    def log_evidence(self, effective_draws: float) -> tuple[float, float]:
        """By bridge sampling from the proposal (Meng & Wong 1996), with its error."""
        if self.log_weights is None or self.proposed_log_weights is None:
            return np.nan, np.nan
        own, proposed = self.log_weights.ravel(), self.proposed_log_weights.ravel()
        balance = np.log(effective_draws / len(proposed))
        estimate = float(np.median(own))
        for _ in range(100):
            forward, back = expit(proposed + balance - estimate), expit(estimate - balance - own)
            if not (forward.any() and back.any()):
                return estimate, np.nan
            change = np.log(forward.mean() / back.mean()) - balance
            estimate += change
            if abs(change) < 1e-5:
                break
        variance = np.var(forward / forward.mean()) / len(proposed)
        return estimate, float(np.sqrt(variance + np.var(back / back.mean()) / effective_draws))
