"""Counts that vary more than Poisson's, with the variance mean + mean² / shape."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.models.families import tails
from bayeswork.models.families.likelihood import Own
from bayeswork.models.families.poisson import Poisson
from bayeswork.models.symbolic import Tensor, numpy_op, pt


class NegativeBinomial(Poisson):
    name = "negative-binomial"
    wording = (
        "A good point is a negative binomial count, with the variance mean + mean²/shape. An "
        "outlier has the same median, and tails that fall off as a power."
    )
    dispersion = "shape"
    wider = None

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        shape, logit = own["shape"], location - pt.log(own["shape"])
        ways = numpy_op.log_rising(shape, y) - pt.gammaln(y + 1)
        return ways + y * logit - (shape + y) * pt.softplus(logit)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        log_shape = pt.log(own["shape"])
        return numpy_op.elementwise(tails.beta, side, log_shape, pt.log1p(y), log_shape - location)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        factor = rng.gamma(own["shape"], 1 / own["shape"], location.shape)
        return super().draw(rng, location + np.log(factor + 1e-300), own)

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return pt.exp(-location) + 1 / own["shape"]
