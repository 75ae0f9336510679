"""A graph as a list of NumPy calls. Running one needs neither PyMC nor PyTensor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays

BLOCK_ELEMENTS = 24_000  # Intermediate arrays of this size stay in the processor's cache.

# Once it has freed one large block, glibc keeps mid-sized ones instead of mapping them afresh
# for every intermediate array, which would double the cost of arithmetic.
np.empty(4_000_000)


class Step(NamedTuple):
    function: Callable[..., Any]
    reads: tuple[int, ...]
    writes: int
    frees: tuple[int, ...] = ()


@dataclass(frozen=True)
class Program:
    """Values live in numbered slots. `setup` depends on the data alone, so it runs once a table."""

    slots: list[Any]
    data: dict[str, int]
    inputs: list[int]
    setup: list[Step]
    steps: list[Step]
    outputs: dict[str, int]


class BoundProgram:
    """A program with its data, as a function of inputs whose first axis runs over draws."""

    def __init__(self, program: Program, data: Mapping[str, Any]) -> None:
        self._program = program
        self._slots = program.slots.copy()
        for name, slot in program.data.items():
            self._slots[slot] = data[name]
        _execute(program.setup, self._slots)

    def __call__(self, inputs: Sequence[Array] = ()) -> Arrays:
        slots = self._filled(inputs)
        _execute(self._program.steps, slots)
        return {name: slots[slot] for name, slot in self._program.outputs.items()}

    def width(self, inputs: Sequence[Array]) -> int:
        """The size of the largest intermediate array: a measure of what these inputs cost."""
        slots = self._filled(inputs)
        steps = [step._replace(frees=()) for step in self._program.steps]
        _execute(steps, slots)
        return max((getattr(slots[step.writes], "size", 1) for step in steps), default=1)

    def _filled(self, inputs: Sequence[Array]) -> list[Any]:
        slots = self._slots.copy()
        for slot, value in zip(self._program.inputs, inputs, strict=True):
            slots[slot] = value
        return slots


def _execute(steps: list[Step], slots: list[Any]) -> None:
    read = slots.__getitem__
    with np.errstate(all="ignore"):  # Samplers visit places of zero density.
        for function, reads, writes, frees in steps:
            slots[writes] = function(*map(read, reads))
            for slot in frees:
                slots[slot] = None


# The few operations that no single NumPy function does.


def softplus(x: Array) -> Array:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def log_add_exp(a: Array, b: Array) -> Array:
    """`np.logaddexp` at twice the speed; it is most of the cost of a mixture."""
    larger, factors = _larger_and_factors(a, b)
    return larger + np.log(factors)


def sum_log_add_exp(a: Array, b: Array) -> Array:
    """Its sum over the last axis, with one log for a thousand factors, which cannot overflow."""
    larger, factors = _larger_and_factors(a, b)
    products = np.multiply.reduceat(factors, np.arange(0, factors.shape[-1], 1000), axis=-1)
    return larger.sum(axis=-1) + np.log(products).sum(axis=-1)


def _larger_and_factors(a: Array, b: Array) -> tuple[Array, Array]:
    larger = np.maximum(a, b)
    return larger, 1 + np.exp(np.fmax(np.minimum(a, b) - larger, -40.0))


def reduced(ufunc: np.ufunc, axis: tuple[int, ...] | None, dtype: str, x: Array) -> Array:
    """NumPy is ten times slower than need be along a short last axis, such as a mixture's."""
    if axis == (x.ndim - 1,) and 1 < x.shape[-1] <= 8 and x.size > 500 and x.dtype == dtype:
        return reduce(ufunc, np.moveaxis(x, -1, 0))
    return ufunc.reduce(x, axis, dtype)


def solve_triangular(lower: bool, b_ndim: int, a: Array, b: Array) -> Array:
    """By substitution, for a whole batch at once. Every multivariate normal needs it."""
    b = b[..., None] if b_ndim == 1 else b
    solved = np.zeros(np.broadcast_shapes((*a.shape[:-1], 1), b.shape))
    rows = range(a.shape[-1])
    for row in rows if lower else reversed(rows):
        known = slice(row) if lower else slice(row + 1, None)
        rest = np.einsum("...k,...kc->...c", a[..., row, known], solved[..., known, :])
        solved[..., row, :] = (b[..., row, :] - rest) / a[..., row, row, None]
    return solved[..., 0] if b_ndim == 1 else solved


def second(first: Array, value: Array) -> Array:
    return np.broadcast_arrays(first, value)[1]


def allocate(value: Array, *shape: int) -> Array:
    return np.broadcast_to(value, shape)


def vector(dtype: str, *items: Any) -> Array:
    return np.array(items, dtype)


def shape(x: Array) -> Array:
    return np.array(np.shape(x), np.int64)


def length(axis: int, x: Array) -> np.int64:
    return np.int64(np.shape(x)[axis])


def shuffled(order: tuple[int, ...], kept: int, added: Sequence[int], x: Array) -> Array:
    x = np.transpose(x, order)
    lengths = list(x.shape[:kept])
    for axis in added:
        lengths.insert(axis, 1)
    return x.reshape(lengths)


def indexed(pattern: Sequence[int | slice], x: Array, *values: Any) -> Array:
    """Basic indexing. Each number in `pattern` is a position in `values`."""

    def filled(entry: Any) -> Any:
        if isinstance(entry, slice):
            return slice(filled(entry.start), filled(entry.stop), filled(entry.step))
        return None if entry is None else int(values[entry])

    return np.asarray(x[tuple(map(filled, pattern))])
