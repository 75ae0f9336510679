"""What the modes alone say of a posterior, before any chain is run."""

from dataclasses import dataclass, replace

import numpy as np

from bayeswork.inference.chains import Chains, Evidence
from bayeswork.inference.independence import CHAINS
from bayeswork.inference.modes import Search
from bayeswork.inference.modes import search as search_modes
from bayeswork.inference.posterior import Posterior, diagnosed
from bayeswork.inference.problem import Problem, Seed, streams
from bayeswork.inference.proposal import Mixture, Weighted, tuned
from bayeswork.inference.records import Sampler
from bayeswork.parallel import one_thread

_APPROXIMATE_DRAWS, _ENOUGH = 250, 100
_APPROXIMATED = "it was only approximated"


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
    sample: Weighted | None = None

    def approximated(self, problem: Problem, rng: np.random.Generator) -> Posterior:
        """Resampled draws, or if too few count, those of the heaviest mode's Laplace fit."""
        modes = self.search.modes
        assert modes is not None
        noise = rng.standard_normal((CHAINS, _APPROXIMATE_DRAWS, len(problem.shared)))
        points = modes.points[0] + noise @ modes.roots[0].T
        logp = modes.logp[0] - np.vecdot(noise, noise) / 2
        if self.sample and self.sample.effective >= _ENOUGH:
            chosen = rng.choice(len(self.sample.points), logp.shape, p=self.sample.weights)
            points, logp = self.sample.points[chosen], self.sample.logp[chosen]
        sampler = Sampler(
            method="laplace", starts=len(self.search.starts), climbed=self.search.climbed
        )
        evidence = Evidence(self.log_evidence, self.error)
        chains = Chains(points, logp, np.zeros(logp.shape, bool), sampler, evidence, _APPROXIMATED)
        with np.errstate(all="ignore"):
            posterior = diagnosed(chains, problem.held().draws(points))
        return replace(posterior, points=problem.with_effects(points, rng)).amended(
            doubts=[_APPROXIMATED], unchecked="its evidence is too low to matter"
        )


def find_modes(problem: Problem, *, seed: Seed) -> Search:
    """The search with which `infer` and `laplace_evidence` begin, for one who may need both."""
    with one_thread(), np.errstate(all="ignore"):
        return search_modes(problem, streams(seed).search)


def laplace_evidence(
    problem: Problem, *, seed: Seed, search: Search | None = None
) -> RoughEvidence:
    """Search for the modes, and weigh a few draws around them.

    `infer(problem, seed=seed, search=rough.search)` then gives what it would have given alone.
    """
    density, random = problem.held().density, streams(seed)
    with one_thread(), np.errstate(all="ignore"):
        found = search or find_modes(problem, seed=seed)
        if found.modes is None:
            return RoughEvidence(np.nan, np.nan, 0.0, found)
        count, rounds = density.affordable(1000, 40), density.affordable(3, 1)
        mixture = Mixture.around(found.modes)
        sample = tuned(mixture, density, random.main, count, rounds=rounds, enough=0.3)[1]
        error = np.sqrt(max(1 / max(sample.effective, 1) - 1 / count, 0))
        return RoughEvidence(sample.log_mean_weight, float(error), sample.efficiency, found, sample)
