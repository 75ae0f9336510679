"""Times to an event. The location is the log of the time scale, as in R's survreg."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design
from bayeswork.models.families.likelihood import Own
from bayeswork.models.families.positive import Positive
from bayeswork.models.symbolic import Tensor, pt

_MOST_LOG_HAZARD = 200  # Beyond it, a slope would overflow.


class Weibull(Positive):
    name = "weibull"
    wording = (
        "A good point is a Weibull time, whose hazard goes as time^(shape - 1). The curve is the "
        "time scale, by which 63% have had the event. An outlier's log has a wide Cauchy "
        "distribution about that curve."
    )
    subject = "the time scale"
    dispersion_power = 1

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        log_hazard = _log_hazard(y, location, own)
        return pt.log(own["shape"]) - pt.log(y) + log_hazard - pt.exp(log_hazard)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        hazard = pt.exp(_log_hazard(y, location, own))
        return pt.where(side > 0, pt.log1mexp(-pt.clip(hazard, 1e-100, 100)), -hazard)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        hazard = rng.standard_exponential(location.shape)
        return self.link.inverse(location + np.log(hazard) / own["shape"])

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return own["shape"] ** -2

    def moments(self, location: Tensor, own: Own) -> tuple[Tensor, Tensor]:
        first, second = (pt.gammaln(1 + power / own["shape"]) for power in (1, 2))
        mean = pt.exp(location + first)
        return mean, mean**2 * pt.expm1(second - 2 * first)

    def check(self, design: Design) -> None:
        design.refuse_rows(
            design.y < 0, "but a time cannot be negative. Count it from the start of follow-up."
        )
        super().check(design)


def _log_hazard(y: Tensor, location: Tensor, own: Own) -> Tensor:
    """Of the cumulative one."""
    return pt.minimum(own["shape"] * (pt.log(y) - location), _MOST_LOG_HAZARD)
