"""Positive values whose sd is in proportion to their mean, such as costs."""

from collections.abc import Mapping

import numpy as np

from bayeswork.arrays import Array
from bayeswork.models.context import Context
from bayeswork.models.families import tails
from bayeswork.models.families.likelihood import Own
from bayeswork.models.families.positive import Positive
from bayeswork.models.symbolic import Tensor, numpy_op, pt


class Gamma(Positive):
    name = "gamma"
    wording = (
        "A good point has a gamma distribution, with the variance mean²/shape. An outlier's log "
        "has a wide Cauchy distribution about the same curve."
    )

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        return (
            "The noise grows with y and is skewed, so the fit takes it as gamma noise. The curve "
            "is still the mean of y."
        )

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        shape, miss = own["shape"], pt.log(y) - location
        return shape * (pt.log(shape) + miss - pt.exp(miss)) - pt.gammaln(shape) - pt.log(y)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        log_shape = pt.log(own["shape"])
        return numpy_op.elementwise(tails.gamma, side, log_shape, log_shape + pt.log(y) - location)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        factor = rng.gamma(own["shape"], 1 / own["shape"], location.shape)
        return self.link.inverse(location + np.log(factor + 1e-200))

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return 1 / own["shape"]
