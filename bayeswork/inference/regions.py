"""NUTS over separate modes, which its chains cannot cross.

A first run starts at the heaviest mode. Each mode that it leaves out gets a run of its own, and
the runs are weighed by their evidence.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference import nuts
from bayeswork.inference.chains import Chains, Evidence, bridged
from bayeswork.inference.convergence import bulk_size_and_r_hat
from bayeswork.inference.diagnostics import LEAST_ESS, MOST_R_HAT
from bayeswork.inference.modes import MOST_DIMENSIONS, Modes, Search
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, Weighted, normalised
from bayeswork.inference.records import Sampler
from bayeswork.runtime import Density

_MOST_RUNS = 6
_TRIAL_DRAWS = 200
_TRIAL_SLOPES = 50
_NEGLIGIBLE_SHARE = 0.002
_MOST_EVIDENCE_ERROR = 0.2  # Beyond this the error itself is not to be believed.
_UNWEIGHED = "the posterior has separate modes whose shares could not be measured well enough"


@dataclass(frozen=True)
class Regions:
    """Runs that cover separate parts of the posterior. `complete` if no known part is left out."""

    runs: list[nuts.Run]
    evidences: list[Evidence]
    complete: bool

    @property
    def length(self) -> int:
        return self.runs[0].trace.logp.shape[1]

    @property
    def leapfrogs(self) -> int:
        return sum(run.leapfrogs for run in self.runs)

    def lengthened(self, density: Density, rng: np.random.Generator, draws: int) -> Self:
        runs = [run.lengthened(density, rng, draws) for run in self.runs]
        return replace(self, runs=runs, evidences=[_evidence(density, run, rng) for run in runs])

    def chains(self, rng: np.random.Generator) -> Chains:
        first, (masses, errors) = self.runs[0], np.array(self.evidences).T
        trace, evidence, weighed = first.trace, self.evidences[0], self.complete
        if len(self.runs) > 1:
            shares = normalised(np.nan_to_num(masses, nan=-np.inf))
            sources = rng.choice(len(shares), trace.logp.shape, p=shares)
            place = (sources, *np.indices(sources.shape))
            columns = zip(*(run.trace for run in self.runs), strict=True)
            trace = nuts.Trace(*(np.array(column)[place] for column in columns))
            evidence = Evidence(
                float(np.logaddexp.reduce(masses)), float(np.linalg.norm(shares * errors))
            )
            # The shares must be as exact as trusted draws would make them. And each run must have
            # converged alone, since the gaps between the modes would hide it if one had not.
            inexact = np.sqrt(shares * (1 - shares)).max() * np.linalg.norm(errors)
            weighed &= inexact < LEAST_ESS**-0.5 and all(map(_converged, self.runs))
        sampler = Sampler(
            method="nuts",
            components=len(self.runs),
            tuning_draws=nuts.CHAINS * sum(run.tuning for run in self.runs),
            burn_in=first.tuning,
            thinning=first.thinning,
            acceptance=float(trace.acceptance.mean()),
        )
        points, logp, diverging, _ = (column[:, :: first.thinning] for column in trace)
        exact = weighed and evidence.error < _MOST_EVIDENCE_ERROR
        flaw = None if weighed else _UNWEIGHED
        return Chains(points, logp, diverging, sampler, evidence if exact else Evidence(), flaw)


def explore(
    problem: Problem,
    found: Search,
    rng: np.random.Generator,
    acceptance: float,
    draws: int,
    *,
    guided: bool,
) -> Regions:
    """Unless `guided` by the search, the first run starts as PyMC's would."""
    density, modes = problem.density, found.modes
    target = nuts.Target(acceptance, problem.tree_depth)

    def run_from(starts: Array, root: Array | None = None) -> tuple[nuts.Run, Evidence]:
        run = nuts.Run.start(density, starts, root, target, rng, draws)
        return run, _evidence(density, run, rng)

    plain = _plain_starts(problem, found, rng, from_data=guided and problem.informed)
    if modes is None:
        run, evidence = run_from(plain)
        return Regions([run], [evidence], complete=True)

    peaks = _Peaks.surveyed(density, modes, rng)
    tried = np.zeros(len(modes), bool)
    tried[0] = guided and not peaks.is_spike(0)
    run, evidence = run_from(*peaks.start(0, rng)) if tried[0] else run_from(plain)
    runs, evidences, visits = [run], [evidence], [peaks.visits(run)]
    while len(modes) > 1 or not tried[0]:
        masses = np.array([evidence.value for evidence in evidences])
        total = np.logaddexp.reduce(masses)
        covered = 3 * normalised(masses) @ visits + _NEGLIGIBLE_SHARE
        suspects = np.flatnonzero((np.exp(peaks.possible_mass - total) > covered) & ~tried)
        if not len(suspects) or tried.sum() >= _MOST_RUNS:
            missed = np.exp(peaks.measured_mass - total) > covered
            return Regions(runs, evidences, complete=not (len(suspects) or missed.any()))
        tried[suspects[0]] = True
        run, evidence = run_from(*peaks.start(suspects[0], rng))
        visited = peaks.visits(run)
        if np.minimum(visited, visits).sum(axis=1).max() < 0.02:  # Else it only slid into another.
            runs, evidences, visits = [*runs, run], [*evidences, evidence], [*visits, visited]
    return Regions(runs, evidences, complete=True)


@dataclass(frozen=True)
class _Peaks:
    """The modes, each with trial draws from its Laplace fit."""

    density: Density
    modes: Modes
    mixture: Mixture
    trials: list[Weighted]

    @classmethod
    def surveyed(cls, density: Density, modes: Modes, rng: np.random.Generator) -> Self:
        fits = (Mixture.around(modes[[index]]) for index in range(len(modes)))
        trials = [fit.draw(density, rng, _TRIAL_DRAWS) for fit in fits]
        return cls(density, modes, Mixture.around(modes), trials)

    @property
    def measured_mass(self) -> Array:
        """The log mass that is nearest to each mode. It errs on the low side."""
        return np.array(
            [
                np.logaddexp.reduce(t.log_weights[self.mixture.nearest(t.points) == index])
                for index, t in enumerate(self.trials)
            ]
        ) - np.log(_TRIAL_DRAWS)

    @property
    def possible_mass(self) -> Array:
        return np.maximum(
            self.measured_mass, np.where(self.modes.converged, self.modes.log_mass, -np.inf)
        )

    def visits(self, run: nuts.Run) -> Array:
        """The share of the run's draws that is nearest to each mode."""
        nearest = self.mixture.nearest(np.concatenate(run.trace.points))
        return np.bincount(nearest, minlength=len(self.modes)) / len(nearest)

    def is_gaussian(self, index: int) -> bool:
        """Whether the density falls from the peak no more than twice as far as its fit says."""
        fall = self.modes.logp[index] - np.quantile(self.trials[index].logp, 0.5, method="lower")
        return bool(fall < 3 + self.modes.points.shape[1])

    def is_spike(self, index: int) -> bool:
        """A centred hierarchy's density rises without end as its sd goes to zero."""
        return not (self.modes.converged[index] or self.is_gaussian(index))

    def start(self, index: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
        trial = self.trials[index]
        picked = trial.pick(rng, nuts.CHAINS)
        feasible = np.isfinite(trial.logp[picked, None])
        starts = np.where(feasible, trial.points[picked], self.modes.points[index])
        return starts, self._whitening(index) if self.is_gaussian(index) else None

    def _whitening(self, index: int) -> Array | None:
        """A root of the Laplace fit, if that is a better metric than a scale for each axis."""
        # Of all square roots, this one turns the axes least, so each can still tune its own scale.
        scales = np.linalg.norm(self.modes.roots[index], axis=1)
        axes, lengths, _ = np.linalg.svd(self.modes.roots[index] / scales[:, None])
        turn = (axes * lengths) @ axes.T
        # In a perfect metric each slope has an sd of one. A curved ridge has more in any.
        slopes = self.density.gradient(self.trials[index].points[:_TRIAL_SLOPES], scales)
        plain, whitened = (np.nanstd(values, axis=0).mean() for values in (slopes, slopes @ turn))
        return scales[:, None] * turn if whitened < max(1.3, plain / 2) else None


def _plain_starts(
    problem: Problem, found: Search, rng: np.random.Generator, *, from_data: bool
) -> Array:
    """The best of the problem's own starts, or else points around the centre of the prior."""
    density = problem.density
    near = density.initial + rng.uniform(-1, 1, (4 * nuts.CHAINS, density.size))
    near = near[np.isfinite(density.logp(near))]
    starts = np.vstack([found.starts, near] if from_data else [near, found.starts])
    return np.resize(starts, (nuts.CHAINS, density.size))


def _evidence(density: Density, run: nuts.Run, rng: np.random.Generator) -> Evidence:
    """Half of the draws fit a proposal, and the other half bridge to it."""
    points, logp = run.trace.points, run.trace.logp
    half = logp.shape[1] // 2
    if density.size > MOST_DIMENSIONS:
        return Evidence()
    try:
        mixture = Mixture.of_draws(np.concatenate(points[:, :half]), run.root)
    except np.linalg.LinAlgError:  # The chains did not move.
        return Evidence()
    own = logp[:, half:] - np.array([mixture.logpdf(chain[half:]) for chain in points])
    proposed = mixture.draw(density, rng, density.affordable(2 * own.size, own.size // 2))
    return bridged(own, proposed.log_weights)


def _converged(run: nuts.Run) -> bool:
    return bool(bulk_size_and_r_hat(np.moveaxis(run.trace.points, 2, 0))[1].max() <= MOST_R_HAT)
