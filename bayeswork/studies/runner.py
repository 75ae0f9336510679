"""Simulate cases, on the local cores or a Dask cluster.

A case is cut into pieces with seeds of their own. The cuts depend on the case alone, and pieces
are added up in order, so the numbers do not depend on who runs them.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from typing import Any, NamedTuple
from zlib import crc32

import cloudpickle
import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.parallel import run_tasks
from bayeswork.paths import shown_path
from bayeswork.studies.case import Case, Function, Interval, bind, place
from bayeswork.studies.tally import Tally
from bayeswork.user_code import blaming

BLOCK = 2**16  # Numbers generated in one call: they stay in the processor's cache.
TASK = 2**22  # Numbers handled in one task.
ELEMENT_COST = 16  # An element of the truth is held and tallied for every estimator.
LEAST_PIECES, MOST_LOOPED = 8, 1000  # Where replicates run one at a time, at a cost unknown.
_MISTAKES = (NameError, AttributeError, ImportError)  # No data could be the cause of these.

type Tallies = dict[str, Tally]


class Piece(NamedTuple):
    case: int
    start: int
    stop: int
    block: int


def simulate(cases: Sequence[Case], *, seed: int, scheduler: str | None) -> list[Tallies]:
    """For each case, a tally for each estimator."""
    tasks = list(_tasks(cases))
    results = run_tasks(
        partial(_run_task, cases, seed), tasks, label="Simulating", scheduler=scheduler
    )
    totals: list[Tallies] = [{} for _ in cases]
    for piece, tallies in zip(chain(*tasks), chain.from_iterable(results), strict=True):
        total = totals[piece.case]
        for name, tally in tallies.items():
            total[name] = total[name] + tally if name in total else tally
    return totals


def _tasks(cases: Sequence[Case]) -> Iterator[list[Piece]]:
    """Small vectorised pieces share a task, which would else cost more than they do."""
    task, load = [], 0
    for index, case in enumerate(cases):
        size, elements = _probe(case)
        cost = size + ELEMENT_COST * elements
        step, block = max(TASK // cost, 1), max(BLOCK // size, 1)
        if not case.vectorised:
            step, block = min(step, MOST_LOOPED, -(-case.replicates // LEAST_PIECES)), 1
        for start in range(0, case.replicates, step):
            stop = min(start + step, case.replicates)
            task.append(Piece(index, start, stop, block))
            load += (stop - start) * cost
            if load >= TASK // 2 or not case.vectorised:
                yield task
                task, load = [], 0
    if task:
        yield task


def _probe(case: Case) -> tuple[int, int]:
    """How many numbers one replicate's data and its truth hold."""
    count = 7 if case.vectorised else 1
    draws = [_draw(case, _generator(case, count), np.random.default_rng(0), count) for _ in "12"]
    with blaming(case.home):
        first, second = map(cloudpickle.dumps, draws)
    if first != second:
        raise InputError(
            f"{_where(case)}The generator must take all its random numbers from its first "
            "argument, or workers would repeat each other's. SciPy takes it as `random_state`."
        )
    return max(len(first) // (8 * count), 1), draws[0][1][0].size


def _generator(case: Case, count: int) -> Function:
    more = {"replicates": count} if case.vectorised else {}
    return bind(case.generate, {**case.settings, **more}, after=1)


def _draw(
    case: Case, generate: Function, rng: np.random.Generator, count: int
) -> tuple[Any, Array]:
    """The data as the generator gave it, and the truth with a first axis of replicates."""
    with blaming(case.home):
        drawn = generate(rng)
    try:
        data, truth = drawn if isinstance(drawn, tuple) else ()
        truth = np.asarray(truth, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{_where(case)}The generator must return the data and the truth, "
            "which is a number or an array."
        ) from None
    if not (truth.size and np.isfinite(truth).all()):
        raise InputError(f"{_where(case)}The truth must be finite.")
    if not case.vectorised:
        return data, truth[None]
    if truth.ndim and len(truth) != count:
        raise InputError(
            f"{_where(case)}The truth must be one number, or have an entry a replicate."
        )
    return data, truth if truth.ndim else np.full(count, truth)


def _run_task(cases: Sequence[Case], seed: int, task: list[Piece]) -> list[Tallies]:
    return [_run_piece(cases[piece.case], seed, piece) for piece in task]


def _run_piece(case: Case, seed: int, piece: Piece) -> Tallies:
    key = [crc32(case.sweep.encode()), case.position, piece.start]

    def stream(name: str) -> np.random.Generator:
        sequence = np.random.SeedSequence(seed, spawn_key=(*key, crc32(name.encode())))
        return np.random.Generator(np.random.SFC64(sequence))

    # An estimator has its own stream, so that adding one changes no other's numbers.
    rng = stream("")
    trials = [_Trial(case, name, stream(f"estimator {name}")) for name in case.estimators]
    counts = [
        min(piece.block, piece.stop - at) for at in range(piece.start, piece.stop, piece.block)
    ]
    generators = {count: _generator(case, count) for count in set(counts)}
    for count in counts:
        data, truth = _draw(case, generators[count], rng, count)
        for trial in trials:
            trial.add(deepcopy(data), truth)  # A copy, since an estimator may sort in place.
    return {trial.name: trial.tally(piece.start) for trial in trials}


class _Trial:
    """One estimator's errors over one piece."""

    def __init__(self, case: Case, name: str, rng: np.random.Generator) -> None:
        self.case, self.name = case, name
        self.estimate = bind(case.estimators[name], {**case.settings, "rng": rng}, after=1)
        self.errors: list[Array] = []
        self.covered: dict[int, Array] = {}
        self.fault: str | None = None

    def add(self, data: Any, truth: Array) -> None:
        answer = self._attempt(data)
        if isinstance(answer, Interval):
            answer, low, high = (self._shaped(part, truth) for part in answer)
            inside = np.where(np.isnan(low + high), np.nan, (low <= truth) & (truth <= high))
            self.covered[len(self.errors)] = inside
        else:
            answer = self._shaped(answer, truth)
        self.errors.append(answer - truth)

    def tally(self, start: int) -> Tally:
        if len({block.shape[1:] for block in self.errors}) > 1:
            raise InputError(f"{_where(self.case)}The truth must keep one shape.")
        covered = None
        if self.covered:
            covered = _rows([self.covered.get(i, e * np.nan) for i, e in enumerate(self.errors)])
        return Tally.of(_rows(self.errors), covered, self.fault, start=start)

    def _attempt(self, data: Any) -> Any:
        home = self.case.home
        try:
            with blaming(home):
                return self.estimate(data)
        except InputError as error:
            if isinstance(error.__cause__, _MISTAKES):
                raise
            self.fault = self.fault or str(error).replace(str(home), shown_path(home))
            return None

    def _shaped(self, answer: Any, truth: Array) -> Array:
        if answer is None:
            return np.full(truth.shape, np.nan)
        wanted = truth.shape if self.case.vectorised else truth.shape[1:]
        try:
            values = np.asarray(answer, float)
            if values.shape == wanted:
                return values.reshape(truth.shape)
            given = f"the shape {values.shape}"
        except (TypeError, ValueError):
            given = f"a {type(answer).__name__}"
        raise InputError(
            f"{place(self.estimate, self.case.home)}The estimator {self.name!r} returned {given}, "
            f"and the truth is {f'an array of shape {wanted}' if wanted else 'one number'}."
        )


def _where(case: Case) -> str:
    return place(case.generate, case.home)


def _rows(blocks: list[Array]) -> Array:
    joined = np.concatenate(blocks)
    return joined.reshape(len(joined), -1)
