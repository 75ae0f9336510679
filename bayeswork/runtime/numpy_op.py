"""A NumPy function as one operation of a graph, for linear algebra on a whole batch at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import grad_not_implemented
from pytensor.graph import Apply, Op


class NumpyOp(Op):
    """`function` gives floats, and takes leading axes as a gufunc does.

    It has no gradient, so a density that uses it takes finite differences.
    """

    __props__ = ("function", "gufunc_signature")

    def __init__(self, function: Callable[..., Any], signature: str) -> None:
        self.function, self.gufunc_signature = function, signature

    def make_node(self, *inputs: Any) -> Apply:
        axes = self.gufunc_signature.partition("->")[2].count(",") + 1
        output = pt.tensor(dtype="float64", shape=(None,) * axes)
        return Apply(self, list(map(pt.as_tensor, inputs)), [output])

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        with np.errstate(all="ignore"):
            outputs[0][0] = self.function(*inputs)

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        return [grad_not_implemented(self, place, value) for place, value in enumerate(inputs)]
