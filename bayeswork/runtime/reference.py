"""A model as PyMC itself evaluates it, a draw at a time.

It is what a translation is held to, and what takes over where a translation falls short.
"""

import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.compile import Mode
from pytensor.graph import Apply, FunctionGraph, Variable, node_rewriter
from pytensor.graph.rewriting.basic import in2out

from bayeswork.arrays import Array, Arrays
from bayeswork.global_state import one_at_a_time
from bayeswork.runtime.program import Function
from bayeswork.runtime.translate import REWRITES

type Way = Literal["written", "simplified", "compiled"]

_WIDTH = 1000  # A call costs about as much as NumPy takes for so many numbers.
_lock = threading.RLock()  # A compiled function has one set of cells.
_MOST_OPERANDS = 31


@node_rewriter([pt.add, pt.mul])
def _in_pieces(_: FunctionGraph, node: Apply) -> list[Variable] | None:
    """PyTensor's interpreter refuses a longer sum or product, as many correlated effects make."""
    operands = list(node.inputs)
    while len(operands) > _MOST_OPERANDS:
        operands[:_MOST_OPERANDS] = [node.op(*operands[:_MOST_OPERANDS])]
    return [node.op(*operands)] if len(operands) < len(node.inputs) else None


_IN_PIECES = in2out(_in_pieces)


@dataclass(frozen=True, eq=False)
class PymcProgram:
    """Outputs as functions of one draw's inputs and of the data.

    Unless `batched`, it takes one draw, with no axis for it. It is interpreted as it is `written`
    or `simplified`, or else it is `compiled` to machine code, which takes seconds.
    """

    inputs: Sequence[Variable]
    data: Sequence[Variable]
    outputs: Mapping[str, Variable]
    batched: bool = True
    way: Way = "simplified"

    def bind(self, data: Mapping[str, Any]) -> Function:
        return _Bound(self, [np.asarray(data[variable.name]) for variable in self.data])

    @cached_property
    def function(self) -> Callable[..., list[Array]]:
        flags = {} if self.way == "compiled" else {"cxx": "", "mode": "FAST_COMPILE"}
        modes = {
            "written": Mode("py", _IN_PIECES),
            "simplified": Mode("py", REWRITES.register((_IN_PIECES, np.inf))),
        }
        with one_at_a_time(), pytensor.config.change_flags(**flags):
            warnings.simplefilter("ignore")  # They are about speed, in PyTensor's own terms.
            compiler = (
                pytensor.function if self.way == "written" else partial(pm.compile, random_seed=0)
            )
            return compiler(
                [*self.inputs, *self.data],
                list(self.outputs.values()),
                mode=modes.get(self.way),
                on_unused_input="ignore",
                trust_input=True,
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return PymcProgram, (self.inputs, self.data, self.outputs, self.batched, self.way)


@dataclass
class _Bound:
    program: PymcProgram
    data: list[Array]

    def __post_init__(self) -> None:
        self._types = [variable.type.dtype for variable in self.program.inputs]

    def __call__(self, inputs: Sequence[Array] = ()) -> Arrays:
        names, function = self.program.outputs, self.program.function
        draws = zip(*inputs, strict=True) if self.program.batched and inputs else [inputs]
        with _lock, np.errstate(all="ignore"):
            found = [function(*map(np.asarray, draw, self._types), *self.data) for draw in draws]
        columns = map(np.array, zip(*found, strict=True)) if self.program.batched else found[0]
        return dict(zip(names, columns, strict=True))

    def width(self, inputs: Sequence[Array]) -> int:
        return _WIDTH
