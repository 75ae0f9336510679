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

_LEAST_EFFICIENCY = 0.02
_SOUND_EFFICIENCY = 0.12
_FEW_DIMENSIONS = 8
_INDEPENDENCE_RUNS = (1, 1, 2, 2, 4, 4)  # Relative lengths.
_HAMILTONIAN_RUNS = ((0.8, 500), (0.9, 1000), (0.97, 2000))  # Acceptance to aim at, and draws.


def runs(density: Density, found: Search, rng: np.random.Generator) -> Iterator[Chains]:
    """Give runs until the caller is content, or the budget ends."""
    mixture, sample, offered = None, None, False
    if found.modes is not None and not found.resolvable:
        sample = Mixture.around(found.modes).draw(
            density, rng, independence.proposals_needed(100, 1)
        )
        yield _with_tuning(independence.walk(sample, rng, 1), 0, None)
        return
    if found.modes is not None:
        count, draws = density.affordable(3000, 400), density.affordable(2000, 600)
        mixture, sample, spent = tuned(Mixture.around(found.modes), density, rng, count, rounds=8)
        for patience in _INDEPENDENCE_RUNS:
            if sample.efficiency < _LEAST_EFFICIENCY:
                break
            thinning = patience * ceil(
                density.affordable(100, 60) / 100 / max(sample.efficiency, 0.2)
            )
            sample = mixture.draw(density, rng, independence.proposals_needed(draws, thinning))
            # Very uneven weights mean that the proposal misses a part of the posterior, which
            # chains drawn from it cannot show.
            if sample.efficiency >= _SOUND_EFFICIENCY:
                yield _with_tuning(independence.walk(sample, rng, thinning), spent, mixture)
                offered = True
            spent += len(sample.points)
            mixture = improved(mixture, sample, rng)
            mixture, sample, more = tuned(mixture, density, rng, 2 * count, rounds=3)
            spent += more

    # In few dimensions what defeats a good mixture is a mix of scales, which defeats paths too.
    if offered and density.size <= _FEW_DIMENSIONS:
        return
    sampler = _hamiltonian(density, found, mixture, sample, rng)
    for acceptance, draws in _HAMILTONIAN_RUNS:
        sampler.tune(acceptance)
        yield _with_tuning(sampler.sample(draws), sampler.tuning, sampler.mixture)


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
    count = density.affordable(16, 6)
    if found.modes is not None and sample is not None and _resembles(found.modes, sample):
        points = sample.points[sample.pick(rng, count)]
        # A chain in each mode that may matter: if they never mix, R-hat will say so.
        rivals = found.modes[found.modes.log_mass > found.modes.log_mass[0] - 6][: count // 2]
        points[: len(rivals)] = rivals.points
        return Hamiltonian(density, rng, points, found.modes.frames[0], mixture)
    scales = 0.1 * typical_spread(found.starts)
    frame = np.diag(scales) if density.size <= MOST_DIMENSIONS else scales
    better = found.starts[: max(count, len(found.starts) // 8)]
    points = np.resize(rng.permutation(better), (count, density.size))
    return Hamiltonian(density, rng, points, frame, None)


def _resembles(modes: Modes, sample: Weighted) -> bool:
    """False for a peak that is a spike, as in hierarchical models, and says little of the mass."""
    size = sample.points.shape[1]
    return bool(modes.logp[0] - np.quantile(sample.logp, 0.75, method="lower") < 10 + 1.5 * size)
