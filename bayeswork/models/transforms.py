"""Scales on which awkward posteriors are nearly Gaussian. They leave every density as it is."""

import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayeswork.models.symbolic import Tensor


def mentioning(argument: Tensor, unit: Tensor) -> Tensor:
    """PyMC requires that a transform's tensors also appear in its variable's distribution."""
    return argument + 0 * unit


class _Scale(Transform):
    ndim_supp = 0

    def __init__(self, unit: Tensor, origin: Tensor = 0) -> None:
        self.unit, self.origin = unit, origin


class Arcsinh(_Scale):
    """Linear within a `unit` of the `origin` and logarithmic beyond, which tames Cauchy tails."""

    name = "arcsinh"

    def forward(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.arcsinh((value - self.origin) / self.unit)

    def backward(self, value: Tensor, *_: Tensor) -> Tensor:
        return self.origin + self.unit * pt.sinh(value)

    def log_jac_det(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.log(self.unit * pt.cosh(value))


class SinhLog(_Scale):
    """A log with its tails drawn in, so that all that lies far below `unit` takes little room."""

    name = "sinhlog"

    def forward(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.arcsinh(pt.log(value / self.unit))

    def backward(self, value: Tensor, *_: Tensor) -> Tensor:
        return self.unit * pt.exp(pt.sinh(value))

    def log_jac_det(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.log(self.unit * pt.cosh(value)) + pt.sinh(value)


class SoftSinh(_Scale):
    """For the sd of effects: a log far above `unit`, linear near it, and a soft wall at zero.

    Such an sd is about as likely anywhere below the unit, which a log would draw out into a tail.
    """

    name = "softsinh"
    _WALL = 0.2  # Its width, in units.

    def forward(self, value: Tensor, *_: Tensor) -> Tensor:
        above = pt.arcsinh(value / self.unit) / self._WALL
        return above + pt.log1mexp(-above)

    def backward(self, value: Tensor, *_: Tensor) -> Tensor:
        return self.unit * pt.sinh(self._WALL * pt.softplus(value))

    def log_jac_det(self, value: Tensor, *_: Tensor) -> Tensor:
        slope = self.unit * self._WALL * pt.cosh(self._WALL * pt.softplus(value))
        return pt.log(slope) - pt.softplus(-value)


class SinhLogit(_Scale):
    """For a share: a logit with its tails drawn in, from where the rest is as small as `unit`."""

    name = "sinhlogit"

    def forward(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.arcsinh(pt.log(self.unit * value) - pt.log1p(-value))

    def backward(self, value: Tensor, *_: Tensor) -> Tensor:
        return pt.sigmoid(pt.sinh(value) - pt.log(self.unit))

    def log_jac_det(self, value: Tensor, *_: Tensor) -> Tensor:
        logit = pt.sinh(value) - pt.log(self.unit)
        return pt.log(pt.cosh(value)) - pt.softplus(logit) - pt.softplus(-logit)
