"""The main sampler: ever longer runs, by the cheapest method that suits the posterior."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

import numpy as np

from bayeswork.inference import independence
from bayeswork.inference.chains import Chains
from bayeswork.inference.density import Density
from bayeswork.inference.hamiltonian import Hamiltonian
from bayeswork.inference.modes import MOST_DIMENSIONS, Modes, Search, typical_spread
from bayeswork.inference.proposal import Mixture, Weighted, improved, tuned

_LEAST_EFFICIENCY = 0.03
_INDEPENDENCE_RUNS = 3
_HAMILTONIAN_RUNS = ((0.8, 1), (0.9, 2), (0.97, 4))  # Acceptance to aim at, and relative length.


def runs(density: Density, found: Search, rng: np.random.Generator) -> Iterator[Chains]:
    """Give runs until the caller is content, or the budget ends."""
    mixture = sample = None
    if found.modes is not None:
        count = _by_cost(density, cheap=3000, costly=400)
        mixture, sample, rounds = tuned(Mixture.around(found.modes), density, rng, count, 8)
        spent = rounds * count
        for run in range(_INDEPENDENCE_RUNS):
            if sample.efficiency < _LEAST_EFFICIENCY and not run:
                break
            draws = _by_cost(density, cheap=2000, costly=600)
            thinning = ceil(
                _by_cost(density, cheap=100, costly=60) / 100 / max(sample.efficiency, 0.05)
            )
            thinning *= 2**run
            sample = mixture.draw(density, rng, independence.proposals_needed(draws, thinning))
            yield _with_tuning(independence.walk(sample, rng, thinning), spent, mixture)
            spent += len(sample.points)
            mixture, sample, rounds = tuned(
                improved(mixture, sample, rng), density, rng, 2 * count, 4
            )
            spent += 2 * rounds * count

    sampler = _hamiltonian(density, found, mixture, sample, rng)
    for acceptance, length in _HAMILTONIAN_RUNS:
        sampler.tune(acceptance)
        chains = sampler.sample(length * 400)
        yield _with_tuning(chains, sampler.tuning, sampler.mixture)


def _by_cost(density: Density, *, cheap: int, costly: int) -> int:
    """A count of draws: generous while they cost next to nothing, and just enough on big tables."""
    return int(np.clip(cheap * 500 / density.cost, costly, cheap))


def _with_tuning(chains: Chains, draws: int, mixture: Mixture | None) -> Chains:
    tuning = {"tuning_draws": draws, "components": len(mixture.shares) if mixture else 0}
    return replace(chains, settings=chains.settings | tuning)


def _hamiltonian(
    density: Density,
    found: Search,
    mixture: Mixture | None,
    sample: Weighted | None,
    rng: np.random.Generator,
) -> Hamiltonian:
    count = _by_cost(density, cheap=16, costly=6)
    if found.modes is not None and sample is not None and _resembles(found.modes, sample):
        points = sample.points[sample.pick(rng, count)]
        # A chain in each mode that may matter: if they never mix, R-hat will say so.
        rivals = found.modes[found.modes.log_mass > found.modes.log_mass[0] - 6][: count // 2]
        points[: len(rivals)] = rivals.points
        return Hamiltonian(density, rng, points, found.modes.frames[0], mixture)
    scales = 0.1 * typical_spread(found.starts)
    frame = np.diag(scales) if density.size <= MOST_DIMENSIONS else scales
    return Hamiltonian(density, rng, np.resize(found.starts, (count, density.size)), frame, None)


def _resembles(modes: Modes, sample: Weighted) -> bool:
    """False for a peak that is a spike, as in hierarchical models, and says little of the mass."""
    size = sample.points.shape[1]
    return bool(modes.logp[0] - np.quantile(sample.logp, 0.75, method="lower") < 10 + 1.5 * size)
