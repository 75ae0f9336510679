"""A model as PyMC itself evaluates it, a draw at a time.

It is what a translation is held to, and what takes over where a translation falls short.
"""

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pymc as pm
import pytensor
from pytensor.compile import Mode
from pytensor.graph import Variable

from bayeswork.arrays import Array, Arrays
from bayeswork.global_state import one_at_a_time
from bayeswork.runtime.program import Function
from bayeswork.runtime.translate import REWRITES

_WIDTH = 1000  # A call costs about as much as NumPy takes for so many numbers.
_lock = threading.RLock()  # A compiled function has one set of cells.


@dataclass(frozen=True)
class Graph:
    """Outputs as functions of one draw's inputs and of the data."""

    inputs: Sequence[Variable]
    data: Sequence[Variable]
    outputs: Mapping[str, Variable]
    functions: dict[bool, Callable[..., list[Array]]] = field(default_factory=dict)

    def function(self, native: bool) -> Callable[..., list[Array]]:
        """Compiled to machine code if `native`, which takes seconds; otherwise interpreted."""
        if native not in self.functions:
            flags = {} if native else {"cxx": "", "mode": "FAST_COMPILE"}
            with one_at_a_time(), pytensor.config.change_flags(**flags):
                warnings.simplefilter("ignore")  # They are about speed, in PyTensor's own terms.
                self.functions[native] = pm.compile(
                    [*self.inputs, *self.data],
                    list(self.outputs.values()),
                    mode=None if native else Mode("py", REWRITES),
                    random_seed=0,
                    on_unused_input="ignore",
                    trust_input=True,
                )
        return self.functions[native]

    def __reduce__(self) -> tuple[Any, ...]:
        return Graph, (self.inputs, self.data, self.outputs)


@dataclass(frozen=True)
class PymcProgram:
    """Some `outputs` of a graph. Unless `batched`, it takes one draw, with no axis for it."""

    graph: Graph
    outputs: Mapping[str, int]
    batched: bool = True
    native: bool = False

    def bind(self, data: Mapping[str, Any]) -> Function:
        return _Bound(self, [np.asarray(data[variable.name]) for variable in self.graph.data])


@dataclass
class _Bound:
    program: PymcProgram
    data: list[Array]

    def __post_init__(self) -> None:
        self._types = [variable.type.dtype for variable in self.program.graph.inputs]

    def __call__(self, inputs: Sequence[Array] = ()) -> Arrays:
        outputs, function = self.program.outputs, self.program.graph.function(self.program.native)
        draws = zip(*inputs, strict=True) if self.program.batched and inputs else [inputs]
        with _lock, np.errstate(all="ignore"):
            found = [function(*map(np.asarray, draw, self._types), *self.data) for draw in draws]
        if not self.program.batched:
            return {name: found[0][place] for name, place in outputs.items()}
        return {name: np.array([row[place] for row in found]) for name, place in outputs.items()}

    def width(self, inputs: Sequence[Array]) -> int:
        return _WIDTH
