"""A NumPy function as one operation of a graph: batched linear algebra, or a special function."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Op
from pytensor.tensor.elemwise import Elemwise

from bayeswork.runtime import operations

_STEP = 1e-4  # Of a finite difference.


class NumpyOp(Op):
    """`function` gives floats, and takes leading axes as a gufunc does.

    `adjoint(*inputs, output, slopes)` stacks the slopes by each input, all of which are vectors of
    one length, unless there is only one. Without it there is no gradient, and a density takes
    finite differences.
    """

    __props__ = ("function", "gufunc_signature", "adjoint")

    def __init__(
        self,
        function: Callable[..., Any],
        signature: str,
        adjoint: Callable[..., Any] | None = None,
    ) -> None:
        self.function, self.gufunc_signature, self.adjoint = function, signature, adjoint

    def make_node(self, *inputs: Any) -> Apply:
        axes = self.gufunc_signature.partition("->")[2].count(",") + 1
        output = pt.tensor(dtype="float64", shape=(None,) * axes)
        return Apply(self, list(map(pt.as_tensor, inputs)), [output])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        with np.errstate(all="ignore"):
            outputs[0][0] = self.function(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        if self.adjoint is None:
            return [grad_not_implemented(self, place, value) for place, value in enumerate(inputs)]
        given, _, result = self.gufunc_signature.partition("->")
        stacked = "(inputs,n)" if len(inputs) > 1 else given
        backwards = NumpyOp(self.adjoint, f"{given},{result},{result}->{stacked}")
        slopes = backwards(*inputs, *outputs, *cotangents)
        return [slopes[place] for place in range(len(inputs))] if len(inputs) > 1 else [slopes]


class WithObject(NumpyOp):
    """`function(object, values)`, for data that hold an object. `adjoint` also takes the slopes."""

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        assert self.adjoint
        given, _, result = self.gufunc_signature.partition("->")
        backwards = NumpyOp(self.adjoint, f"{given},{result}->{given.partition(',')[2]}")
        return [pt.zeros_like(inputs[0]), backwards(*inputs, *cotangents)]


class _Special(ps.ScalarOp):
    """A function of arrays that broadcast, whose slopes are finite differences.

    PyTensor's own slopes of the incomplete gamma and beta functions are slow loops.
    """

    def __init__(self, function: Callable[..., Any], count: int) -> None:
        self.nin, self.nout = count, 1
        self.nfunc_spec = (f"{function.__module__}.{function.__name__}", count, 1)
        self.name = self.nfunc_spec[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Special) and self.nfunc_spec == other.nfunc_spec

    def __hash__(self) -> int:
        return hash(self.nfunc_spec)

    def resolve_dtypes(self, input_dtypes: Any) -> Any:
        return ("float64",) * self.nin, ("float64",)

    def impl(self, *inputs: Any) -> Any:
        return operations.by_name(self.nfunc_spec[0])(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        def moved(place: int, step: float) -> Any:
            return self(*(v + step if k == place else v for k, v in enumerate(inputs)))

        rises = (moved(place, _STEP) - moved(place, -_STEP) for place in range(len(inputs)))
        return [cotangents[0] * rise / (2 * _STEP) for rise in rises]


class _LogRising(_Special):
    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        top = ps.psi(inputs[0] + inputs[1])
        return [cotangents[0] * (top - ps.psi(inputs[0])), cotangents[0] * top]


class _FiniteSlopes(_Special):
    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [ps.switch(ps.lt(abs(cotangents[0]), np.inf), cotangents[0], 0.0)]


class LogAddExp(_Special):
    """PyTensor's own is a graph, whose slopes take thirty steps where these take six."""

    def __init__(self) -> None:
        self.nin, self.nout = 2, 1
        self.name, self.nfunc_spec = "logaddexp", ("logaddexp", 2, 1)

    def impl(self, *inputs: Any) -> Any:
        return np.logaddexp(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        first, second = inputs
        return [cotangents[0] * ps.sigmoid(lead) for lead in (first - second, second - first)]


def with_finite_slopes(values: Any) -> Any:
    """The same values. The slope of anything by one of them is zero where it is undefined."""
    return Elemwise(_FiniteSlopes(np.positive, 1))(values)


def elementwise(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function` must be importable, and smooth over a small step in any argument that varies."""
    return Elemwise(_Special(function, len(arguments)))(*arguments)


def log_rising(start: Any, count: Any) -> Any:
    """Of Γ(start + count)/Γ(start), with its digits where the start is large."""
    return Elemwise(_LogRising(operations.log_rising, 2))(start, count)
