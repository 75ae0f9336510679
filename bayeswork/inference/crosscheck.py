"""The second opinion: another run on the same density, from a search of its own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from math import ceil
from statistics import NormalDist

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.convergence import effective_size
from bayeswork.inference.diagnostics import (
    LEVELS,
    block_size,
    estimates,
    scalar_blocks,
    scalar_names,
    varies,
)
from bayeswork.inference.modes import Modes, Search, search
from bayeswork.inference.posterior import Posterior
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, tuned
from bayeswork.inference.records import CrossCheck
from bayeswork.inference.sampling import by_nuts, by_own_sampler, by_walking, can_walk
from bayeswork.inference.walking import Run
from bayeswork.quantiles import quantile

MOST_DIMENSIONS_FOR_EMCEE = 64
LEAST_ESS = 300
FALSE_ALARMS = 1e-4
_ERROR_MARGIN = 1.15  # Monte Carlo errors are estimates themselves, which fattens the tails of z.
_REFRESHED = 0.85  # The least acceptance of the effects' paths.
_KEPT_STEPS = 100
_STEPS_WITHOUT_JUMPS = 1200
_COSTLY, _GAUSSIAN, _FEW_STEPS = 200, 0.15, 90


@dataclass(frozen=True)
class SecondOpinion:
    record: CrossCheck
    ends: Array  # Where the walkers or chains stopped.
    emcee: Arrays | None = None

    @property
    def doubt(self) -> str | None:
        check = self.record
        if check.agrees:
            return None
        if check.conclusive:
            gap = f"{check.worst_z:.1f} Monte Carlo errors"
            return f"{check.name} disagrees on {check.worst_parameter}, by {gap}"
        return f"{check.name} reached only {check.ess:.0f} effective draws, too few for a check"


def cross_check(
    problem: Problem,
    main: Posterior,
    rng: np.random.Generator,
    *,
    thorough: bool = True,
    breadth: int = 1,
) -> SecondOpinion:
    """By emcee where it gets enough effective draws, and otherwise by a second run."""
    found = search(problem, rng, breadth)
    if found.modes is None or len(problem.shared) > MOST_DIMENSIONS_FOR_EMCEE:
        return _by_second_run(problem, main.draws, found, rng)
    if problem.effects:
        run = Run.start(problem, found.modes, rng, LEAST_ESS)
        check = _with_effects(problem, main.draws, run, rng)
        is_enough = check.record.ess >= LEAST_ESS or not main.record.trusted
        return check if is_enough else _by_second_run(problem, main.draws, found, rng, run)
    is_awkward = main.record.sampler.method in ("nuts", "hamiltonian")
    check = _by_emcee(problem, main.draws, found.modes, rng, is_awkward)
    # Walkers that crawl may not have left their starts, so they prove nothing against gradients.
    too_slow = check.record.ess < LEAST_ESS if is_awkward else not check.record.conclusive
    if too_slow and (thorough or (is_awkward and main.record.trusted)):
        # They may have seen a mode, though, and that must not be lost.
        found = search(problem.including(check.ends), rng, breadth)
        return _by_second_run(problem, main.draws, found, rng)
    return check


def _by_second_run(
    problem: Problem, main: Arrays, found: Search, rng: np.random.Generator, run: Run | None = None
) -> SecondOpinion:
    def runs() -> Iterator[Posterior]:
        if (yield from by_own_sampler(problem, found, rng)):
            return
        if can_walk(problem, found):
            yield from by_walking(problem, found, rng, LEAST_ESS + 100, run=run)
        if found.modes is None or not problem.effects:
            yield from by_nuts(problem, found, rng, problem.density.affordable(1000, LEAST_ESS))

    for second in runs():
        if second.usable and (record := compare(main, second.draws)).ess >= LEAST_ESS:
            break
    else:
        record = compare(main, second.draws)
    sampler = second.record.sampler
    if not second.usable:
        record = replace(record, agrees=False, conclusive=False, ess=0.0)
    record = replace(
        record,
        sampler=sampler.method,
        walkers=sampler.chains,
        steps=sampler.draws,
        burn_in=sampler.burn_in,
    )
    return SecondOpinion(record, second.some_points(16))


def _by_emcee(
    problem: Problem, main: Arrays, modes: Modes, rng: np.random.Generator, is_awkward: bool
) -> SecondOpinion:
    density = problem.density
    walkers = max(density.affordable(64, 24), 4 * density.size)
    # Starts are picked by weight, since a lone walker in a mode of no mass could never leave it.
    mixture = Mixture.around(modes, widen=1.5)
    pool = mixture.draw(density, rng, walkers * density.affordable(50, 6))
    starts = pool.points[pool.pick(rng, walkers)]
    if density.cost > _COSTLY and pool.efficiency > _GAUSSIAN:
        # Here the search's own Laplace fits are good jumps, which save most of the steps.
        check = _walked(problem, main, starts, Mixture.around(modes), rng, steps=_FEW_STEPS)
    else:
        check = _walked(problem, main, starts, None, rng)
    if check.record.agrees or (is_awkward and check.record.ess < LEAST_ESS):
        return check
    # Differential evolution has one scale, and crawls in a funnel or between unlike modes. Jumps
    # from a mixture of its own free the walkers, but not one in a part that the mixture misses.
    count = density.affordable(12_000, 800)
    mixture = tuned(mixture, density, rng, count, rounds=8, enough=0.65)[0]
    return _walked(problem, main, check.ends, mixture, rng)


def _with_effects(
    problem: Problem, main: Arrays, run: Run, rng: np.random.Generator
) -> SecondOpinion:
    """emcee moves all that is reported. The effects follow on Hamiltonian paths of their own."""
    density, shared, metric = problem.density, problem.shared, run.kernel.metric
    apart = replace(metric, scales=np.ones(density.size), dense=shared[:0], root=np.eye(0))
    kernel, moving = replace(run.kernel, metric=apart), np.ones(density.size)
    moving[shared] = 0

    walkers, starts = run.ends[0], [run.ends[0].points]
    while len(starts) * len(walkers.points) < max(density.affordable(64, 24), 3 * len(shared)):
        walkers = run.kernel(walkers, rng)[0]
        starts.append(walkers.points)
    # The effects alone are nearly Gaussian, so they may need far fewer steps.
    for step in kernel.length * 1.25 / np.arange(1, kernel.steps):
        trial = replace(kernel, step=step)
        if trial.glide(walkers, rng, moving=moving)[1] > _REFRESHED:
            kernel = trial
            break

    def refresh(points: Array) -> tuple[Array, Array]:
        proposed, _, correction = kernel.path(points, density.gradient(points), rng, 1, moving)
        proposed[:, shared] = points[:, shared]
        return proposed, np.nan_to_num(correction, nan=-np.inf)

    visits = np.concatenate(run.visits[len(run.visits) // 3 :])
    jumps = run.kernel.jumps or Mixture.of_draws(visits, None)
    return _walked(problem, main, np.concatenate(starts), jumps, rng, _FEW_STEPS, refresh)


def _walked(
    problem: Problem,
    main: Arrays,
    starts: Array,
    jumps: Mixture | None,
    rng: np.random.Generator,
    steps: int = 240,
    refresh: Callable[[Array], tuple[Array, Array]] | None = None,
) -> SecondOpinion:
    """Run emcee until it has enough effective draws. A crawl is given up where it may be."""
    from bayeswork.inference.ensemble import Ensemble

    density, ensemble = problem.density, Ensemble(problem, starts, jumps, rng, refresh)
    wanted = density.affordable(400, LEAST_ESS)
    is_last = jumps and not refresh
    most_steps = (
        density.affordable(6000, 2000) if is_last else _STEPS_WITHOUT_JUMPS * problem.patience
    )
    while True:
        chains, burn_in = ensemble.run_to(steps), steps // 4
        draws = problem.held().draws(chains[:, burn_in :: max(steps // _KEPT_STEPS, 1)])
        record = compare(main, draws)
        needed = ceil(1.2 * steps * wanted / max(record.ess, 1))
        if record.ess >= wanted or steps >= most_steps or (not is_last and needed > most_steps):
            break
        steps = min(needed, 3 * steps, most_steps)
    record = replace(record, walkers=len(starts), steps=steps, burn_in=burn_in, jumps=bool(jumps))
    return SecondOpinion(record, ensemble.state.coords, draws)


def compare(main: Mapping[str, Array], other: Mapping[str, Array]) -> CrossCheck:
    """Compare the shares of two samplers' draws below five quantiles of every scalar."""
    size = block_size(main)
    blocks = zip(scalar_blocks(main, size), scalar_blocks(other, size), strict=True)
    with np.errstate(all="ignore"):
        gaps, sizes = np.concatenate([_gaps(*pair) for pair in blocks], axis=1)
    chance = FALSE_ALARMS / (2 * len(LEVELS) * np.isfinite(gaps).sum())
    limit = -_ERROR_MARGIN * NormalDist().inv_cdf(chance)
    worst_z, ess = float(np.nanmax(gaps)), float(np.nanmin(sizes))
    return CrossCheck(
        agrees=worst_z <= limit and ess >= LEAST_ESS,
        conclusive=worst_z > limit or ess >= LEAST_ESS,
        worst_z=worst_z,
        worst_parameter=scalar_names(main)[np.nanargmax(gaps)],
        limit=limit,
        ess=ess,
        parameters=estimates(other),
    )


def _gaps(first: Array, second: Array) -> Array:
    """Each scalar's largest difference in Monte Carlo errors, and the second sampler's ESS."""
    cuts = quantile(first.reshape(len(first), -1), list(LEVELS.values()))[..., None, None]
    below = [draws <= cuts for draws in (first, second)]
    shares = [marks.mean(axis=(2, 3)) for marks in below]
    # The slowest of median and tails speaks for all: a tail seldom visited hides its slowness.
    sizes = [effective_size(marks[::2]).min(axis=0) for marks in below]
    variance = np.maximum(*(share * (1 - share) for share in shares)) * sum(1 / n for n in sizes)
    gaps = np.max(np.abs(shares[0] - shares[1]) / np.sqrt(variance + 1e-300), axis=0)
    return np.where(varies(first), [gaps, sizes[1]], np.nan)
