"""What the modes alone say of a posterior, before any chain is run."""

from dataclasses import dataclass

import numpy as np

from bayeswork.inference.modes import Search, search
from bayeswork.inference.problem import Problem, Seed, streams
from bayeswork.inference.proposal import Mixture, tuned
from bayeswork.parallel import one_thread


@dataclass(frozen=True)
class RoughEvidence:
    """A log evidence by importance sampling, which is NaN if there was no search for modes.

    `efficiency` is the share of the draws that count. Below about 0.1 the estimate is likely
    too low, by more than its `error`.
    """

    log_evidence: float
    error: float
    efficiency: float
    search: Search


def laplace_evidence(problem: Problem, *, seed: Seed) -> RoughEvidence:
    """Search for the modes, and weigh a few draws around them.

    `infer(problem, seed=seed, search=rough.search)` then gives what it would have given alone.
    """
    density, random = problem.density, streams(seed)
    with one_thread(), np.errstate(all="ignore"):
        found = search(problem, random.search)
        if found.modes is None:
            return RoughEvidence(np.nan, np.nan, 0.0, found)
        count, rounds = density.affordable(1000, 40), density.affordable(3, 1)
        mixture = Mixture.around(found.modes)
        sample = tuned(mixture, density, random.main, count, rounds=rounds, enough=0.3)[1]
        error = np.sqrt(max(1 / max(sample.effective, 1) - 1 / count, 0))
        return RoughEvidence(sample.log_mean_weight, float(error), sample.efficiency, found)
