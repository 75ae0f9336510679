"""A NumPy function as one operation of a graph, for linear algebra on a whole batch at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Op


class NumpyOp(Op):
    """`function` gives floats, and takes leading axes as a gufunc does.

    `adjoint(*inputs, output, slopes)` stacks the slopes by each input, all of which are vectors of
    one length. Without it there is no gradient, and a density takes finite differences.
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
        backwards = NumpyOp(self.adjoint, f"{given},{result},{result}->(inputs,n)")
        slopes = backwards(*inputs, *outputs, *cotangents)
        return [slopes[place] for place in range(len(inputs))]
