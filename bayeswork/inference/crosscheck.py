"""The second opinion: emcee on the same density, from a search of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import emcee
import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.density import Problem
from bayeswork.inference.diagnostics import LEVELS, describe, scalars, varies
from bayeswork.inference.modes import search
from bayeswork.inference.proposal import Mixture

MOST_DIMENSIONS = 64
LEAST_ESS = 300
FALSE_ALARMS = 1e-4
_ERROR_MARGIN = 1.15  # Monte Carlo errors are estimates themselves, which fattens the tails of z.
_KEPT_STEPS = 200


@dataclass(frozen=True)
class CrossCheck:
    record: dict[str, Any]
    draws: Arrays

    @property
    def doubt(self) -> str | None:
        if self.record["agrees"]:
            return None
        if self.record["conclusive"]:
            z, name = self.record["worst_z"], self.record["worst_parameter"]
            return f"emcee disagrees on {name}, by {z:.1f} Monte Carlo errors"
        return f"emcee reached only {self.record['ess']:.0f} effective draws, too few for a check"


def cross_check(
    problem: Problem, main: Mapping[str, Array], rng: np.random.Generator, effort: float = 1
) -> CrossCheck:
    """Run emcee until it has enough effective draws, and compare it with the `main` draws."""
    density = problem.density
    cheap = density.cost <= 2000
    walkers = max(64 if cheap else 24, 4 * density.size)
    wanted = LEAST_ESS * max(1, effort) * (2 if cheap else 1)
    most_steps = int(effort * np.clip(1e9 / density.cost, 60_000, 1_000_000) / walkers)
    moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.DEMove(gamma0=1.0), 0.2)]
    sampler = emcee.EnsembleSampler(
        walkers, density.size, density.logp, moves=moves, vectorize=True
    )
    sampler.random_state = np.random.MT19937(rng.integers(2**63)).state
    state, steps = _starts(problem, rng, walkers, ceil(effort)), 400 if cheap else 300
    while True:
        state = sampler.run_mcmc(state, steps - sampler.iteration, skip_initial_state_check=True)
        burn_in, thinning = steps // 4, max(1, steps // (2 * _KEPT_STEPS))
        draws = problem.draws(sampler.get_chain(discard=burn_in, thin=thinning).swapaxes(0, 1))
        record = compare(main, draws)
        if record["ess"] >= wanted or steps >= most_steps:
            break
        growth = np.clip(1.15 * wanted / max(record["ess"], 1), 1.2, 3)
        steps = min(ceil(steps * growth), most_steps)
    record |= {"walkers": walkers, "steps": steps, "burn_in": burn_in}
    stride = max(1, next(iter(draws.values())).shape[1] * walkers // 6000)
    return CrossCheck(record, {name: values[:, ::stride] for name, values in draws.items()})


def _starts(problem: Problem, rng: np.random.Generator, walkers: int, breadth: int) -> Array:
    """Spread the walkers over the modes that a fresh search finds.

    They are picked by weight, since a lone walker in a mode of no mass could never leave it.
    """
    modes = search(problem, rng, breadth).modes
    assert modes is not None
    tries = walkers * int(np.clip(200_000 / problem.density.cost, 8, 100))
    pool = Mixture.around(modes, widen=1.5).draw(problem.density, rng, tries)
    return pool.points[pool.pick(rng, walkers)]


def compare(main: Mapping[str, Array], other: Mapping[str, Array]) -> dict[str, Any]:
    """Compare the shares of two samplers' draws below five quantiles of every scalar."""
    first, second = scalars(main), scalars(other)
    names = [name for name in first if varies(first[name].astype(float))]
    gaps, sizes = zip(*(_gap(first[name], second[name]) for name in names), strict=True)
    limit = -_ERROR_MARGIN * ndtri(FALSE_ALARMS / (2 * len(LEVELS) * len(names)))
    worst_z, ess = float(np.max(gaps)), float(np.min(sizes))
    return {
        "agrees": bool(worst_z <= limit and ess >= LEAST_ESS),
        "conclusive": bool(worst_z > limit or ess >= LEAST_ESS),
        "worst_z": worst_z,
        "worst_parameter": names[np.argmax(gaps)],
        "limit": float(limit),
        "ess": ess,
        "parameters": {name: describe(second[name].astype(float)) for name in first},
    }


def _gap(first: Array, second: Array) -> tuple[float, float]:
    """The largest difference in Monte Carlo errors, and the second sampler's effective draws."""
    cuts = np.quantile(first.astype(float), list(LEVELS.values()))[:, None, None]
    below = [(draws <= cuts).astype(float) for draws in (first, second)]
    shares = [marks.mean(axis=(1, 2)) for marks in below]
    # The slowest quantile speaks for all: a tail that is seldom visited hides its own slowness.
    sizes = [np.min(array_stats.ess(marks, method="mean")) for marks in below]
    variance = np.maximum(*(share * (1 - share) for share in shares)) * sum(1 / n for n in sizes)
    return float(np.max(np.abs(shares[0] - shares[1]) / np.sqrt(variance + 1e-300))), sizes[1]
