"""A graph as a list of NumPy calls. Running one needs neither PyMC nor PyTensor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from bayeswork.arrays import Array, Arrays

BLOCK_ELEMENTS = 96_000  # Arrays of this size stay in the cache, and outweigh the cost of a call.
_BUFFER = 128  # NumPy copies what it broadcasts along an axis that is shorter than its buffer.

# Once it has freed one large block, glibc keeps mid-sized ones instead of mapping them afresh
# for every intermediate array, which would double the cost of arithmetic.
np.empty(4_000_000)


class Function(Protocol):
    """A program with its data."""

    def __call__(self, inputs: Sequence[Array] = ()) -> Arrays: ...

    def width(self, inputs: Sequence[Array]) -> int:
        """The size of the largest intermediate array: a measure of what these inputs cost."""
        ...


class Program(Protocol):
    def bind(self, data: Mapping[str, Any]) -> Function: ...


class Step(NamedTuple):
    function: Callable[..., Any]
    reads: tuple[int, ...]
    writes: int
    frees: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class NumpyProgram:
    """Values live in numbered slots. `setup` depends on the data alone, so it runs once a table."""

    slots: list[Any]
    data: dict[str, int]
    inputs: list[int]
    setup: list[Step]
    steps: list[Step]
    outputs: dict[str, int]

    def bind(self, data: Mapping[str, Any]) -> Function:
        return _Bound(self, data)


class _Bound:
    def __init__(self, program: NumpyProgram, data: Mapping[str, Any]) -> None:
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
        slots, steps = self._filled(inputs), self._program.steps
        _execute(steps, slots, free=False)
        return max((getattr(slots[step.writes], "size", 1) for step in steps), default=1)

    def _filled(self, inputs: Sequence[Array]) -> list[Any]:
        slots = self._slots.copy()
        for slot, value in zip(self._program.inputs, inputs, strict=True):
            slots[slot] = value
        return slots


def _execute(steps: list[Step], slots: list[Any], *, free: bool = True) -> None:
    with np.errstate(all="ignore"):  # Samplers visit places of zero density.
        np.setbufsize(_BUFFER)  # Until the block ends.
        for function, reads, writes, frees in steps:
            if len(reads) == 2:  # Spelled out, the usual calls have half the overhead.
                slots[writes] = function(slots[reads[0]], slots[reads[1]])
            elif len(reads) == 1:
                slots[writes] = function(slots[reads[0]])
            else:
                slots[writes] = function(*[slots[slot] for slot in reads])
            for slot in frees if free else ():
                slots[slot] = None
