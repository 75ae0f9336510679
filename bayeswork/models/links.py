"""The scales on which a predictor may lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.models.symbolic import Tensor


@dataclass(frozen=True)
class Link:
    """The identity. `functions` is NumPy or PyTensor."""

    name = "identity"

    def forward(self, expected: Tensor, margin: Tensor, functions: Any = np) -> Tensor:
        """A value that the link cannot take is bent to within `margin` of one that it can."""
        return expected

    def exact(self, expected: Tensor, functions: Any = np) -> Tensor:
        return expected

    def forward_slope(self, expected: Array, margin: float) -> Array:
        return np.ones_like(expected)

    def inverse(self, linear: Tensor, functions: Any = np) -> Tensor:
        return linear

    def slope(self, linear: Tensor, functions: Any = np) -> Tensor:
        """Of the inverse."""
        return functions.ones_like(linear)


class Log(Link):
    name = "log"

    def forward(self, expected: Tensor, margin: Tensor, functions: Any = np) -> Tensor:
        return functions.log(margin) + functions.arcsinh(expected / (2 * margin))

    def exact(self, expected: Tensor, functions: Any = np) -> Tensor:
        return functions.log(expected)

    def forward_slope(self, expected: Array, margin: float) -> Array:
        return 1 / np.hypot(expected, 2 * margin)

    def inverse(self, linear: Tensor, functions: Any = np) -> Tensor:
        return functions.exp(functions.minimum(linear, 700))

    def slope(self, linear: Tensor, functions: Any = np) -> Tensor:
        return self.inverse(linear, functions)


class Logit(Link):
    name = "logit"

    def forward(self, expected: Tensor, margin: Tensor, functions: Any = np) -> Tensor:
        yes, no = (LOG.forward(share, margin, functions) for share in (expected, 1 - expected))
        return yes - no

    def exact(self, expected: Tensor, functions: Any = np) -> Tensor:
        return functions.log(expected) - functions.log1p(-expected)

    def forward_slope(self, expected: Array, margin: float) -> Array:
        return LOG.forward_slope(expected, margin) + LOG.forward_slope(1 - expected, margin)

    def inverse(self, linear: Tensor, functions: Any = np) -> Tensor:
        return np.exp(-np.logaddexp(0, -linear)) if functions is np else functions.sigmoid(linear)

    def slope(self, linear: Tensor, functions: Any = np) -> Tensor:
        return self.inverse(linear, functions) * self.inverse(-linear, functions)


IDENTITY, LOG, LOGIT = Link(), Log(), Logit()
