"""The main sampler: ever longer runs, by the cheapest method that suits the posterior."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from bayeswork.inference import independence
from bayeswork.inference.chains import Chains, Merit
from bayeswork.inference.hamiltonian import Hamiltonian
from bayeswork.inference.modes import MOST_DIMENSIONS, Modes, Search, search, typical_spread
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, Weighted, improved, tuned
from bayeswork.runtime import Density

_LEAST_EFFICIENCY = 0.02
_SOUND_EFFICIENCY = 0.12
_FEW_DIMENSIONS = 8
_INDEPENDENCE_RUNS = (1, 1, 2, 2, 4, 4)  # Relative lengths.
_ACCEPTANCES = (0.8, 0.95)
_FIRST_DRAWS, _MOST_DRAWS = 500, 4000
_AIMED_ESS = 1400

type Judge = Callable[[Chains], Merit]


def sample(
    density: Density, found: Search, rng: np.random.Generator, judge: Judge, *, patient: bool
) -> None:
    """Hand runs to `judge` until it trusts one, or the budget ends. It gets at least one."""
    mixture = weighted = None
    if found.modes is not None:
        mixture = Mixture.around(found.modes)
        if found.resolvable:
            mixture, weighted, trusted = _by_independence(density, mixture, rng, judge)
            if trusted:
                return
        if not (found.resolvable and patient):
            judge(replace(_walk(mixture, _proposals(density, mixture, rng, 1), rng), sound=False))
            return
    _by_paths(_hamiltonian(density, found, mixture, weighted, rng), judge)


def gaussianity(problem: Problem) -> float:
    """From 0 to 1, how well Laplace fits describe the posterior on the scale that it is sampled."""
    rng, small = np.random.default_rng(0), problem.sketch or problem.density
    with np.errstate(all="ignore"):
        modes = search(replace(problem, density=small, sketch=None), rng).modes
        return Mixture.around(modes).draw(small, rng, 1000).efficiency if modes else 0.0


def _by_independence(
    density: Density, mixture: Mixture, rng: np.random.Generator, judge: Judge
) -> tuple[Mixture, Weighted, bool]:
    count, few = density.affordable(3000, 600), density.size <= _FEW_DIMENSIONS
    mixture, weighted, spent = tuned(mixture, density, rng, count, rounds=8)

    def judged(weighted: Weighted, thinning: int) -> Merit:
        # Very uneven weights mean that the proposal misses a part of the posterior, which chains
        # drawn from it cannot show.
        if weighted.efficiency < _SOUND_EFFICIENCY:
            return Merit(False, 0)
        return judge(_walk(mixture, weighted, rng, thinning, spent))

    for length in _INDEPENDENCE_RUNS:
        if weighted.efficiency < _LEAST_EFFICIENCY and not few:
            break
        thinning = length * ceil(density.affordable(100, 55) / 100 / max(weighted.efficiency, 0.2))
        weighted = _proposals(density, mixture, rng, thinning)
        merit = judged(weighted, thinning)
        if not merit.trusted and merit.ess > _AIMED_ESS / 3:  # A near miss needs only more draws.
            weighted = weighted.joined_by(_proposals(density, mixture, rng, thinning))
            merit = judged(weighted, thinning)
        if merit.trusted:
            return mixture, weighted, True
        spent += len(weighted.points)
        mixture = improved(mixture, weighted, rng)
        mixture, weighted, more = tuned(mixture, density, rng, 2 * count, rounds=3)
        spent += more
    return mixture, weighted, False


def _proposals(
    density: Density, mixture: Mixture, rng: np.random.Generator, thinning: int
) -> Weighted:
    count = independence.proposals_needed(density.affordable(2000, 600), thinning)
    return mixture.draw(density, rng, count)


def _walk(
    mixture: Mixture,
    weighted: Weighted,
    rng: np.random.Generator,
    thinning: int = 1,
    spent: int = 0,
) -> Chains:
    return _with_tuning(independence.walk(weighted, rng, thinning), spent, mixture)


def _by_paths(sampler: Hamiltonian, judge: Judge) -> None:
    """Lengthen a run while that can earn trust; otherwise tune again, for finer steps."""
    for acceptance in _ACCEPTANCES:
        sampler.tune(acceptance)
        draws = _FIRST_DRAWS
        while True:
            chains = sampler.run_to(draws)
            merit = judge(_with_tuning(chains, sampler.tuning, sampler.mixture))
            if merit.trusted:
                return
            needed = draws * _AIMED_ESS / max(merit.ess, 1)
            if draws == _MOST_DRAWS or needed > 2 * _MOST_DRAWS or chains.diverged:
                break
            draws = min(ceil(max(needed, 1.6 * draws)), _MOST_DRAWS)


def _with_tuning(chains: Chains, draws: int, mixture: Mixture | None) -> Chains:
    tuning = {"tuning_draws": draws, "components": len(mixture.shares) if mixture else 0}
    return replace(chains, settings=chains.settings | tuning)


def _hamiltonian(
    density: Density,
    found: Search,
    mixture: Mixture | None,
    weighted: Weighted | None,
    rng: np.random.Generator,
) -> Hamiltonian:
    count = density.affordable(16, 6)
    if found.modes is not None and weighted is not None and _resembles(found.modes, weighted):
        points = weighted.points[weighted.pick(rng, count)]
        # A chain in each mode that may matter: if they never mix, R-hat will say so.
        rivals = found.modes[found.modes.log_mass > found.modes.log_mass[0] - 6][: count // 2]
        points[: len(rivals)] = rivals.points
        return Hamiltonian(density, rng, points, found.modes.frames[0], mixture)
    scales = 0.1 * typical_spread(found.starts)
    frame = np.diag(scales) if density.size <= MOST_DIMENSIONS else scales
    better = found.starts[: max(count, len(found.starts) // 8)]
    points = np.resize(rng.permutation(better), (count, density.size))
    return Hamiltonian(density, rng, points, frame, None)


def _resembles(modes: Modes, weighted: Weighted) -> bool:
    """False for a peak that is a spike, as in hierarchical models, and says little of the mass."""
    size = weighted.points.shape[1]
    return bool(modes.logp[0] - np.quantile(weighted.logp, 0.75, method="lower") < 10 + 1.5 * size)
