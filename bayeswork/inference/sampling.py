"""The main sampler: ever longer runs, by the cheapest method that suits the posterior."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from bayeswork.errors import InputError
from bayeswork.inference import independence, regions, walking
from bayeswork.inference.chains import Chains
from bayeswork.inference.diagnostics import LEAST_ESS, diverged
from bayeswork.inference.modes import Search
from bayeswork.inference.nuts import SamplerError
from bayeswork.inference.posterior import Posterior, diagnosed
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, Weighted, improved, tuned
from bayeswork.runtime import Density

_MARGIN = 1.4  # Runs aim at this many times the effective draws that they need.
_LEAST_EFFICIENCY = 0.02
# Very uneven weights mean that the proposal misses a part of the posterior, which chains drawn
# from it cannot show.
_SOUND_EFFICIENCY = 0.12
_FEW_DIMENSIONS = 8
_OWN_CHAINS, _MOST_OWN_STEPS = 8, 32_000
_MOVING = 0.15  # The least acceptance at which a model's own sampler is doing its job.
_INDEPENDENCE_RUNS = (1, 1, 2, 2, 4, 4)  # Relative lengths.
# The target acceptance, and whether to start from the mode search or as PyMC would.
_NUTS_TUNINGS = ((0.8, True), (0.95, False), (0.99, True))
_MOST_NUTS_DRAWS = 8000
_MOST_FULL_TREES = 2000  # The budget of gradients, in paths of the greatest length.
_FIRST_DRAWS = 1800  # Of Hamiltonian walkers, for a thousand effective ones.
_MOST_WALKED = 200_000
_MOST_WORK, _MORE_GRADIENTS = 4e8, 40_000  # Their budget in the density's cost, and beyond that.
_BRIEF = 8  # A model that may not matter has so much less.
_UNEVEN = "no proposal was found that covers the whole posterior"
_UNRESOLVABLE = "the model misses the data by so much that floats cannot resolve its posterior"


def attempts(
    problem: Problem, found: Search, rng: np.random.Generator, *, thorough: bool
) -> Iterator[Posterior]:
    """At least one posterior, and a more costly one each time that the caller asks again."""
    if (yield from by_own_sampler(problem, found, rng)):
        return
    if not found.resolvable:
        yield _flawed(problem, found, rng, _UNRESOLVABLE)
        return
    if found.modes is not None and not problem.effects:
        yield from _by_independence(problem, found, Mixture.around(found.modes), rng)
    has_many = problem.effects or problem.density.size > _FEW_DIMENSIONS
    if can_walk(problem, found) and (thorough or has_many):
        yield from by_walking(problem, found, rng, thorough=thorough)
        # NUTS could do better only by a run for each of several modes.
        if not thorough or problem.effects or problem.walkers_alone or found.notable == 1:
            return
    if (thorough and not problem.stepped) or found.modes is None:  # NUTS cannot cross a step.
        yield from by_nuts(problem, found, rng)
    else:
        yield _flawed(problem, found, rng, _UNEVEN)


def can_walk(problem: Problem, found: Search) -> bool:
    """Hamiltonian walkers lean on the modes. A user's own model may have none that mean much."""
    has_slopes = bool(problem.density.model.gradient or problem.effects)
    return found.modes is not None and problem.informed and has_slopes


def by_walking(
    problem: Problem,
    found: Search,
    rng: np.random.Generator,
    wanted: int = LEAST_ESS,
    *,
    thorough: bool = True,
    run: walking.Run | None = None,
) -> Iterator[Posterior]:
    """Ever longer runs, while the `wanted` effective draws are within the budget."""
    assert found.modes is not None
    held, more = problem.held(), _FIRST_DRAWS * wanted / LEAST_ESS
    run = run or walking.Run.start(problem, found.modes, rng, _FIRST_DRAWS)
    work = _MOST_WORK + _MORE_GRADIENTS * problem.density.cost
    most = min(_MOST_WALKED, work / run.work) / (1 if thorough else _BRIEF)
    while more:
        run = run.lengthened(more, rng)
        chains, whole = run.chains()
        posterior = _judged(held, found, chains)
        needed = run.draws * np.clip(_MARGIN * wanted / max(posterior.ess, 1), 1.4, 3)
        is_hopeless = run.draws * wanted > 2 * most * posterior.ess and run.draws > most / 8
        more = 0 if is_hopeless or run.draws > most / 1.2 else min(needed, most) - run.draws
        if wanted < LEAST_ESS:  # A check needs no more than its draws.
            yield replace(posterior, points=whole)
        elif posterior.record.trusted or not more:
            value, error = run.evidence(rng, thorough=posterior.record.trusted)
            posterior = posterior.amended(log_evidence=value, log_evidence_error=error)
            yield replace(posterior.with_log_prior(held.density), points=whole)


def by_own_sampler(
    problem: Problem, found: Search, rng: np.random.Generator
) -> Generator[Posterior, None, bool]:
    """Chains start in every mode that may matter: if they never mix, R-hat will say so.

    Returns whether the general samplers are to be spared.
    """
    alone = False
    if problem.sampler and found.modes is not None and found.resolvable:
        modes = found.modes.points[: found.notable]
        runs = problem.sampler(np.resize(modes, (_OWN_CHAINS, modes.shape[1])), rng)
        for chains in runs:
            yield (posterior := _judged(problem, found, chains))
            alone = problem.sampler_alone and (chains.sampler.acceptance or 0) > _MOVING
            # With nothing to fall back on, it goes on while its longest run could earn trust.
            share = chains.points.shape[1] * chains.sampler.thinning / _MOST_OWN_STEPS
            if posterior.ess < LEAST_ESS * (share if alone else 0.1):
                break
    return alone


def by_nuts(
    problem: Problem, found: Search, rng: np.random.Generator, draws: int = LEAST_ESS
) -> Iterator[Posterior]:
    """Begin with so many `draws` in each chain, and aim at a few more effective ones in all.

    A run is lengthened while that can earn trust. Otherwise it is tuned again, for finer steps.
    """
    density, leapfrogs = problem.density, 0
    budget = _MOST_FULL_TREES * max(2**problem.tree_depth, 256)
    for acceptance, guided in _NUTS_TUNINGS:
        try:
            explored = regions.explore(problem, found, rng, acceptance, draws, guided=guided)
            while True:
                chains = explored.chains(rng)
                yield (posterior := _judged(problem, found, chains))
                growth = max(_MARGIN * draws / max(posterior.ess, 1), 1.6)
                if (
                    explored.length * growth > _MOST_NUTS_DRAWS
                    or leapfrogs + explored.leapfrogs * growth > budget
                    or diverged(chains.diverging)
                    or not explored.complete
                ):
                    break
                explored = explored.lengthened(density, rng, ceil(explored.length * (growth - 1)))
        except SamplerError as error:
            yield _flawed(problem, found, rng, str(error))
            continue
        leapfrogs += explored.leapfrogs
        if leapfrogs > budget / 2:
            return


def _flawed(problem: Problem, found: Search, rng: np.random.Generator, flaw: str) -> Posterior:
    """Where no sampler serves: draws around the modes, which only show where the posterior is."""
    if found.modes is None:
        raise InputError(f"There are no draws, because {flaw}.")
    held = problem.held()
    sample = Mixture.around(found.modes).draw(held.density, rng, _proposals(held.density, 0))
    posterior = _judged(held, found, replace(independence.walk(sample, rng), flaw=flaw))
    return replace(posterior, points=problem.with_effects(posterior.points, rng))


def _by_independence(
    problem: Problem, found: Search, mixture: Mixture, rng: np.random.Generator
) -> Iterator[Posterior]:
    density = problem.density
    count = density.affordable(3000, 600)
    mixture, sample, spent = tuned(mixture, density, rng, count, rounds=8)

    def judged(sample: Weighted, thinning: int) -> Posterior:
        chains = independence.walk(sample, rng, thinning)
        sampler = replace(chains.sampler, tuning_draws=spent, components=len(mixture.shares))
        return _judged(problem, found, replace(chains, sampler=sampler))

    for length in _INDEPENDENCE_RUNS:
        least = _SOUND_EFFICIENCY if can_walk(problem, found) else _LEAST_EFFICIENCY
        if sample.efficiency < least and density.size > _FEW_DIMENSIONS:
            return
        thinning = length * ceil(density.affordable(100, 55) / 100 / max(sample.efficiency, 0.2))
        needed = thinning * _proposals(density, sample.efficiency)
        if spent == count:  # The Laplace fit served as it was, so its trial draws count too.
            sample = sample.joined_by(mixture.draw(density, rng, needed - count))
        else:
            sample = mixture.draw(density, rng, needed)
        if sample.efficiency >= _SOUND_EFFICIENCY:
            yield (posterior := judged(sample, thinning))
            if posterior.ess > LEAST_ESS / 3:  # A near miss needs only more draws.
                more = int(needed * np.clip(_MARGIN * LEAST_ESS / posterior.ess - 1, 0.4, 3))
                sample = sample.joined_by(mixture.draw(density, rng, more))
                if sample.efficiency >= _SOUND_EFFICIENCY:
                    yield judged(sample, thinning)
        spent += len(sample.points)
        better = improved(mixture, sample, rng)
        if better is mixture and sample.efficiency < _SOUND_EFFICIENCY:
            return
        mixture, sample, tuning = tuned(better, density, rng, 2 * count, rounds=3)
        spent += tuning


def _proposals(density: Density, efficiency: float) -> int:
    """Where the density is costly, hardly more than the effective draws that trust needs."""
    least = 450 if efficiency > 0.8 and density.size <= _FEW_DIMENSIONS else 600
    return independence.CHAINS * (independence.BURN_IN + density.affordable(2000, least))


def _judged(problem: Problem, found: Search, chains: Chains) -> Posterior:
    sampler = replace(
        chains.sampler, starts=len(found.starts), climbed=found.climbed, modes=found.notable
    )
    return diagnosed(replace(chains, sampler=sampler), problem.draws(chains.points))
