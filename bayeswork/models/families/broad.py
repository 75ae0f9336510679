"""The distributions of outliers, in the families that set their own noise."""

from dataclasses import dataclass

import numpy as np

from bayeswork.models.families.likelihood import Distribution, Own
from bayeswork.models.links import Link
from bayeswork.models.symbolic import Tensor, pt

_WIDER = 5  # In a good point's sds. Less would compete for the good points' own long tail.


class PowerLawCount(Distribution):
    """A geometric count whose own mean is uncertain, so that any count is within reach."""

    is_discrete = True

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        middle = pt.exp(location) + 1
        return pt.log(middle / (middle + y) / (middle + y + 1))

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        middle = pt.exp(location) + 1
        return pt.log(pt.where(side > 0, y + 1, middle) / (middle + y + 1))


class AnyCount(Distribution):
    """Each count from zero to the number of trials is equally likely."""

    is_discrete = True

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        return -pt.log1p(own["trials"])

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        counts = pt.where(side < 0, own["trials"] - y, y + 1)
        return pt.log(counts) - pt.log1p(own["trials"])


@dataclass(frozen=True)
class CauchyOnLink(Distribution):
    """About the same curve, and several times a good point's `width` there."""

    link: Link

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        value, width = self.link.exact(y, pt), _WIDER * own["width"]
        stretch = np.pi * width * self.link.slope(value, pt)
        return -pt.log1p(((value - location) / width) ** 2) - pt.log(stretch)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        beyond = side * (location - self.link.exact(y, pt))
        return pt.log(pt.arctan2(_WIDER * own["width"], beyond) / np.pi)
