"""Runs of Hamiltonian walkers, as four chains with their evidence.

Each chain joins the short runs of walkers that began at one point. So R-hat sees whatever they
remember of their start, as a nested R-hat does (Margossian et al. 2024).

A run grows at both of its ends, since a stationary chain is as good backwards. So two cores can
each work on a whole batch of walkers.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.chains import Chains, Evidence, bridged
from bayeswork.inference.hamiltonian import Kernel, Walkers
from bayeswork.inference.metric import Metric
from bayeswork.inference.modes import Modes
from bayeswork.inference.problem import Problem
from bayeswork.inference.proposal import Mixture, tuned
from bayeswork.inference.records import Sampler
from bayeswork.parallel import run_tasks

CHAINS = 4
_BATCH_COST = 12_000  # Beyond so many values in a batch, the overhead of a call is small.
_LONG = 1e6  # From so much work on, a task is worth a process of its own.
_MOST_DENSE_EFFECTS = 45  # A term with no more is in the dense part of the metric.
_MOST_DIMENSIONS_TO_JUMP = 12
_MOST_KEPT_VALUES, _LEAST_KEPT, _MOST_DRAWS = 2_000_000, 400, 12_000
_EVIDENCE_ERROR, _STAGES = 0.15, (1, 8, 40, 200)


class Trace(NamedTuple):
    """Arrays that start with (iteration, walker). Only some iterations are kept `whole`."""

    shared: Array
    logp: Array
    whole: Array
    acceptance: Array


@dataclass(frozen=True)
class Run:
    """`visits` are those of the tuning. One in each `stride` iterations keeps its effects."""

    kernel: Kernel
    ends: tuple[Walkers, ...]
    visits: Array
    stride: int
    trace: Trace | None = None

    @classmethod
    def start(cls, problem: Problem, modes: Modes, rng: np.random.Generator, draws: int) -> Self:
        """The modes are those of the shared coordinates. It is tuned for about so many draws."""
        density, shared = problem.density, problem.shared
        small = [own for own in problem.effects if len(own) <= _MOST_DENSE_EFFECTS]
        dense = np.sort(np.concatenate([shared, *small]))
        centre, root = np.zeros(density.size), np.eye(len(dense))
        centre[shared], inner = modes.points[0], np.searchsorted(dense, shared)
        root[np.ix_(inner, inner)] = modes.roots[0]
        kernel = Kernel(density, Metric(centre, np.ones(density.size), dense, root), shared)

        jumps, held = Mixture.around(modes), problem.held().density
        if len(shared) <= _MOST_DIMENSIONS_TO_JUMP and problem.effects:
            kernel = replace(
                kernel, jumps=tuned(jumps, held, rng, held.affordable(1500, 150), rounds=4)[0]
            )
        elif len(modes) > 1:
            kernel = replace(kernel, jumps=jumps)

        least = 4 if density.cost < _BATCH_COST else 2  # In each chain.
        count = CHAINS * int(np.clip(_BATCH_COST // density.cost // CHAINS, least, 32))
        peaks = modes[np.arange(CHAINS) % len(modes)]
        near, at_peaks = (
            rng.standard_normal((CHAINS, density.size)),
            np.zeros((CHAINS, density.size)),
        )
        near[:, shared] = peaks.points + np.matvec(peaks.roots, near[:, shared])
        at_peaks[:, shared] = peaks.points
        is_near = density.logp(near) > density.logp(at_peaks) - 2 * density.size - 10
        starts = np.where(is_near[:, None], near, at_peaks).repeat(count // CHAINS, axis=0)
        kept = max(_MOST_KEPT_VALUES / density.size, _LEAST_KEPT)
        stride = max(1, int(draws / kept)) if problem.effects else 1
        kernel, walkers, visits = kernel.tuned(Walkers.at(density, starts), rng)
        return cls(kernel, (walkers, walkers), visits, stride)

    @property
    def draws(self) -> int:
        return 0 if self.trace is None else self.trace.logp.size

    @property
    def work(self) -> int:
        """Of each draw, in the units of a density's cost."""
        return (self.kernel.steps + 1) * max(self.kernel.density.cost, 50)

    def lengthened(self, draws: float, rng: np.random.Generator) -> Self:
        kernel, middle = self.kernel, [self.trace] if self.trace else []
        if self.trace and kernel.jumps and len(kernel.shared) <= _MOST_DIMENSIONS_TO_JUMP:
            seen = np.concatenate(self.trace.shared)
            kernel = replace(kernel, jumps=kernel.jumps.moved_to(seen, rng))
        length = self.stride * ceil(draws / 2 / len(self.ends[0].logp) / self.stride)
        walk = partial(_walk, kernel, length, self.stride)
        tasks = zip(self.ends, (-1, 1), rng.spawn(2), strict=True)
        ends, (early, late) = zip(*_each(walk, tasks, draws * self.work, "Sampling"), strict=True)
        parts = zip(early, *middle, late, strict=True)
        return replace(self, ends=ends, trace=Trace(*map(np.concatenate, parts)))

    def chains(self) -> tuple[Chains, Array]:
        """Those of the shared coordinates, and the whole points of some of their draws."""
        assert self.trace
        thinning = ceil(self.draws / _MOST_DRAWS)
        shared, logp, whole = (_joined(own)[:, ::thinning] for own in self.trace[:3])
        sampler = Sampler(
            method="hamiltonian",
            components=len(self.kernel.jumps.shares) if self.kernel.jumps else 0,
            tuning_draws=self.visits[..., 0].size,
            burn_in=len(self.visits),
            thinning=thinning,
            acceptance=float(self.trace.acceptance.mean()),
        )
        return Chains(shared, logp, np.zeros(logp.shape, bool), sampler, Evidence()), whole

    def evidence(self, rng: np.random.Generator, *, thorough: bool) -> Evidence:
        """By bridge sampling. If that is too rough, both sides are annealed towards each other."""
        assert self.trace
        kernel, whole = self.kernel, _joined(self.trace.whole)
        density, metric, found = kernel.density, kernel.metric, Evidence()
        for stages in _STAGES if thorough else _STAGES[:2]:
            count = density.affordable(4000, 400) if stages == 1 else density.affordable(200, 24)
            draws = whole[:, :: ceil(whole[..., 0].size / count)]
            fresh = metric.points(rng.standard_normal((count, density.size)))
            powers = np.linspace(0, 1, stages + 1)
            tasks = zip(
                (fresh, np.concatenate(draws)), (powers, powers[::-1]), rng.spawn(2), strict=True
            )
            work = stages * count * density.cost
            up, down = _each(partial(_annealed, kernel), tasks, work, "Evidence")
            found = bridged(down.reshape(CHAINS, -1), up)
            if found.error < _EVIDENCE_ERROR:
                break
        return found


def _each[T, R](task: Callable[[T], R], items: Iterable[T], work: float, label: str) -> Iterator[R]:
    return run_tasks(task, list(items), label=label) if work > _LONG else map(task, items)


def _walk(
    kernel: Kernel, length: int, stride: int, task: tuple[Walkers, int, np.random.Generator]
) -> tuple[Walkers, Trace]:
    (walkers, direction, rng), steps, whole = task, [], []
    for iteration in range(length)[::direction]:
        walkers, chance = kernel(walkers, rng)
        steps.append((walkers.points[:, kernel.shared], walkers.logp, [chance]))
        if not iteration % stride:
            whole.append(walkers.points)
    shared, logp, acceptance = map(np.array, zip(*steps[::direction], strict=True))
    return walkers, Trace(shared, logp, np.array(whole[::direction]), acceptance)


def _annealed(kernel: Kernel, task: tuple[Array, Array, np.random.Generator]) -> Array:
    """Each walker's log of the posterior over the metric's Gaussian, averaged along its way."""
    (points, powers, rng), metric = task, kernel.metric
    density, total = kernel.density, np.zeros(len(points))
    walkers = (
        Walkers.at(density, points)
        if len(powers) > 2
        else Walkers(points, density.logp(points), points)
    )
    for stage, power in enumerate(powers[:-1]):
        if stage:
            walkers = kernel.glide(walkers, rng, power)[0]
        offsets = metric.whitened(walkers.points)
        total += walkers.logp + np.vecdot(offsets, offsets) / 2 + metric.log_volume
    return total / (len(powers) - 1)


def _joined(values: Array) -> Array:
    """From (iteration, walker, ...) to (chain, draw, ...), with one walker after another."""
    return values.swapaxes(0, 1).reshape(CHAINS, -1, *values.shape[2:])
