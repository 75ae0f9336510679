"""nutpie's No-U-Turn Sampler on a density. Nothing is compiled for it."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from math import ceil
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.parallel import run_tasks
from bayeswork.runtime import Density

CHAINS = 4
_TUNING = 400
_WHITENED_TUNING = 100  # Where the covariance is known, and gradients are costly.
_RETUNING = 200  # For chains that go on from where they stopped.
_MOST_VALUES = 10_000_000  # In a chain. Longer ones are thinned.


class SamplerError(Exception):
    """nutpie gave up, as it does where the density is flat along a parameter."""


class Target(NamedTuple):
    """The acceptance to aim at, and the greatest depth of a tree."""

    acceptance: float
    depth: int


class Trace(NamedTuple):
    """Arrays that start with (chain, draw)."""

    points: Array
    logp: Array
    diverging: Array
    acceptance: Array


@dataclass(frozen=True)
class Run:
    """`root`, if any, is a square root of the posterior's covariance, as far as that is known."""

    root: Array | None
    target: Target
    trace: Trace
    leapfrogs: int
    tuning: int

    @classmethod
    def start(
        cls,
        density: Density,
        starts: Array,
        root: Array | None,
        target: Target,
        rng: np.random.Generator,
        draws: int,
    ) -> Self:
        tuning = _TUNING if root is None else density.affordable(_TUNING, _WHITENED_TUNING)
        return cls(
            root, target, *_chains(density, starts, root, target, rng, tuning, draws), tuning
        )

    def lengthened(self, density: Density, rng: np.random.Generator, draws: int) -> Self:
        ends = self.trace.points[:, -1]
        tuning = min(self.tuning, _RETUNING)
        more, leapfrogs = _chains(density, ends, self.root, self.target, rng, tuning, draws)
        trace = Trace(*(np.concatenate(pair, 1) for pair in zip(self.trace, more, strict=True)))
        return replace(
            self, trace=trace, leapfrogs=self.leapfrogs + leapfrogs, tuning=self.tuning + tuning
        )

    @property
    def thinning(self) -> int:
        return ceil(self.trace.points[0].size / _MOST_VALUES)


def _chains(
    density: Density,
    starts: Array,
    root: Array | None,
    target: Target,
    rng: np.random.Generator,
    tuning: int,
    draws: int,
) -> tuple[Trace, int]:
    """A chain from each start, and the leapfrog steps that they took."""
    # Once here, and not in each worker.
    import_module("nutpie")
    density.logp_and_gradient(starts[0])

    def chain(task: tuple[Array, int]) -> tuple[Trace, int]:
        start, seed = task
        if root is None:
            return _chain(density.logp_and_gradient, start, seed, target, tuning, draws)

        def whitened(offset: Array) -> tuple[float, Array]:
            logp, gradient = density.logp_and_gradient(start + root @ offset)
            return logp, gradient @ root

        trace, steps = _chain(whitened, np.zeros(len(start)), seed, target, tuning, draws)
        return trace._replace(points=start + trace.points @ root.T), steps

    tasks = list(zip(starts, rng.integers(2**31, size=len(starts)).tolist(), strict=True))
    traces, steps = zip(*run_tasks(chain, tasks, label="Sampling"), strict=True)
    return Trace(*map(np.array, zip(*traces, strict=True))), sum(steps)


def _chain(
    function: Callable[[Array], tuple[float, Array]],
    start: Array,
    seed: int,
    target: Target,
    tuning: int,
    draws: int,
) -> tuple[Trace, int]:
    import nutpie
    import pyarrow
    from nutpie.compiled_pyfunc import from_pyfunc

    def near_start(seed: int) -> Array:
        """nutpie refuses a start with a slope of exactly zero, and asks for another."""
        return start + 1e-9 * np.random.default_rng(seed).standard_normal(len(start))

    failures: list[BaseException] = []

    def guarded(point: Array) -> tuple[float, Array]:
        """nutpie would panic at an exception. With no density it soon comes to its end."""
        if not failures:
            try:
                return function(point)
            except BaseException as error:
                failures.append(error)
        return np.nan, np.zeros(len(start))

    def for_this_thread() -> Callable[[Array], tuple[float, Array]]:
        """nutpie's thread calls this once, and then the function for every step."""
        # Unless it is held, Python builds and frees the thread's state at each of those calls,
        # which takes longer than a small model's gradient.
        ctypes.pythonapi.PyGILState_Ensure()
        return guarded

    model = from_pyfunc(
        len(start),
        for_this_thread,
        lambda *_: lambda point: {"point": point.copy()},
        [np.dtype(float)],
        [start.shape],
        ["point"],
        make_initial_point_fn=near_start,
    )
    # A blocking call would swallow Ctrl-C, and return a part of the chain.
    sampler = nutpie.sample(
        model,
        draws=draws,
        tune=tuning,
        chains=1,
        seed=seed,
        target_accept=target.acceptance,
        maxdepth=target.depth,
        progress_bar=False,
        return_raw_trace=True,
        blocking=False,
    )
    try:
        values, stats = (pyarrow.record_batch(b[0]) for b in sampler.wait().get_arrow_trace())
    except BaseException as error:
        # The class of a panic in Rust cannot be imported.
        if not isinstance(error, RuntimeError) and type(error).__name__ != "PanicException":
            failures.append(error)  # Such as Ctrl-C. The draw in hand then ends at its next step.
            sampler.cancel()
            raise
        if not failures:
            cause = str(error).partition("\n")[0]
            raise SamplerError(f"NUTS could not follow this model ({cause})") from error
    if failures:
        raise failures[0]
    points = values.column("point").flatten().to_numpy().reshape(-1, len(start))
    logp, diverging, acceptance, steps = (
        stats.column(name).to_numpy(zero_copy_only=False)
        for name in ("logp", "diverging", "mean_tree_accept", "n_steps")
    )
    trace = Trace(*(column[tuning:].copy() for column in (points, logp, diverging, acceptance)))
    return trace, int(steps.sum())
