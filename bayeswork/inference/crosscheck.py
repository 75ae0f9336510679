"""The second opinion: emcee on the same density, from a search of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import emcee
import numpy as np
from arviz_stats.base import array_stats
from scipy.special import ndtri

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.diagnostics import LEVELS, describe, scalars, varies
from bayeswork.inference.modes import search
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, tuned
from bayeswork.inference.records import CrossCheck

MOST_DIMENSIONS = 64
LEAST_ESS = 300
FALSE_ALARMS = 1e-4
_ERROR_MARGIN = 1.15  # Monte Carlo errors are estimates themselves, which fattens the tails of z.
_KEPT_STEPS = 100
_PATIENT_STEPS = 1200


@dataclass(frozen=True)
class SecondOpinion:
    record: CrossCheck
    draws: Arrays
    ends: Array  # Where the walkers stopped.

    @property
    def doubt(self) -> str | None:
        if self.record.agrees:
            return None
        if self.record.conclusive:
            z, name = self.record.worst_z, self.record.worst_parameter
            return f"emcee disagrees on {name}, by {z:.1f} Monte Carlo errors"
        return f"emcee reached only {self.record.ess:.0f} effective draws, too few for a check"


class _Ensemble(emcee.EnsembleSampler):
    def compute_log_prob(self, coords: Array) -> tuple[Array, None]:
        """emcee's own looks for blobs one walker at a time, which costs as much as the density."""
        return self.log_prob_fn(coords), None


def cross_check(
    problem: Problem, main: Mapping[str, Array], rng: np.random.Generator, *, breadth: int = 1
) -> SecondOpinion:
    """Run emcee until it has enough effective draws, and compare it with the `main` draws."""
    density, modes = problem.density, search(problem, rng, breadth).modes
    assert modes is not None
    walkers = max(density.affordable(64, 24), 4 * density.size)
    # Starts are picked by weight, since a lone walker in a mode of no mass could never leave it.
    mixture = Mixture.around(modes, widen=1.5)
    pool = mixture.draw(density, rng, walkers * density.affordable(50, 6))
    starts = pool.points[pool.pick(rng, walkers)]
    moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.DEMove(gamma0=1.0), 0.2)]
    check = _run(problem, main, starts, moves, rng, give_up=True)
    if check.record.agrees:
        return check
    # Differential evolution has one scale, and crawls in a funnel or between unlike modes. Jumps
    # from a mixture of its own free the walkers, but not one in a part that the mixture misses.
    count = density.affordable(12_000, 800)
    mixture = tuned(mixture, density, rng, count, rounds=8, enough=0.65)[0]

    def jump(points: Array, _: object) -> tuple[Array, Array]:
        proposed = mixture.sample(rng, len(points))
        return proposed, mixture.logpdf(points) - mixture.logpdf(proposed)

    return _run(
        problem, main, check.ends, [*moves, (emcee.moves.MHMove(jump), 0.5)], rng, give_up=False
    )


def _run(
    problem: Problem,
    main: Mapping[str, Array],
    starts: Array,
    moves: list[Any],
    rng: np.random.Generator,
    *,
    give_up: bool,
) -> SecondOpinion:
    """Sample and compare. `give_up` stops a run that crawls."""
    density, walkers = problem.density, len(starts)
    wanted, steps = density.affordable(400, LEAST_ESS), 240
    most_steps = _PATIENT_STEPS if give_up else density.affordable(6000, 2000)
    sampler = _Ensemble(walkers, density.size, density.logp, moves=moves, vectorize=True)
    state = emcee.State(starts, random_state=np.random.MT19937(rng.integers(2**63)).state)
    while True:
        state = sampler.run_mcmc(state, steps - sampler.iteration, skip_initial_state_check=True)
        burn_in, thinning = steps // 4, steps // _KEPT_STEPS
        draws = problem.draws(sampler.get_chain(discard=burn_in, thin=thinning).swapaxes(0, 1))
        record = compare(main, draws)
        needed = ceil(1.2 * steps * wanted / record.ess)
        if record.ess >= wanted or steps >= most_steps or (give_up and needed > most_steps):
            break
        steps = min(needed, 3 * steps, most_steps)
    record = replace(record, walkers=walkers, steps=steps, burn_in=burn_in, jumps=len(moves) > 2)
    return SecondOpinion(record, draws, state.coords)


def compare(main: Mapping[str, Array], other: Mapping[str, Array]) -> CrossCheck:
    """Compare the shares of two samplers' draws below five quantiles of every scalar."""
    first, second = scalars(main), scalars(other)
    names = [name for name in first if varies(first[name].astype(float))]
    gaps, sizes = zip(*(_gap(first[name], second[name]) for name in names), strict=True)
    limit = -_ERROR_MARGIN * ndtri(FALSE_ALARMS / (2 * len(LEVELS) * len(names)))
    worst_z, ess = float(np.max(gaps)), float(np.min(sizes))
    return CrossCheck(
        agrees=bool(worst_z <= limit and ess >= LEAST_ESS),
        conclusive=bool(worst_z > limit or ess >= LEAST_ESS),
        worst_z=worst_z,
        worst_parameter=names[np.argmax(gaps)],
        limit=float(limit),
        ess=ess,
        parameters={name: describe(second[name].astype(float)) for name in first},
    )


def _gap(first: Array, second: Array) -> tuple[float, float]:
    """The largest difference in Monte Carlo errors, and the second sampler's effective draws."""
    cuts = np.quantile(first.astype(float), list(LEVELS.values()))[:, None, None]
    below = [(draws <= cuts).astype(float) for draws in (first, second)]
    shares = [marks.mean(axis=(1, 2)) for marks in below]
    # The slowest of median and tails speaks for all: a tail seldom visited hides its slowness.
    sizes = [np.min(array_stats.ess(marks[::2], method="mean")) for marks in below]
    variance = np.maximum(*(share * (1 - share) for share in shares)) * sum(1 / n for n in sizes)
    return float(np.max(np.abs(shares[0] - shares[1]) / np.sqrt(variance + 1e-300))), sizes[1]
