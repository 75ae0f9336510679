"""Successes that vary more than a binomial's, as each row has a chance of its own."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design
from bayeswork.errors import InputError
from bayeswork.models.families import tails
from bayeswork.models.families.beta import draw_shares, shapes
from bayeswork.models.families.binomial import Binomial, log_ways
from bayeswork.models.families.likelihood import Own
from bayeswork.models.symbolic import Tensor, numpy_op, pt


class BetaBinomial(Binomial):
    name = "beta-binomial"
    wording = (
        "A good point is a count of successes, whose chance has a beta distribution with that "
        "precision about the curve. An outlier is equally likely to be any count."
    )
    dispersion = "precision"
    wider = None

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        (a, b), trials, rising = shapes(location, own), own["trials"], numpy_op.log_rising
        chances = rising(a, y) + rising(b, trials - y) - rising(own["precision"], trials)
        return log_ways(trials, y) + chances

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        logs = map(pt.log, shapes(location, own))
        return numpy_op.elementwise(tails.beta_binomial, side, y, own["trials"], *logs)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        chances = draw_shares(rng, location, own)
        return rng.binomial(own["trials"].astype(int), chances).astype(float)

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        inflation = 1 + (own["trials"] - 1) / (1 + own["precision"])
        return inflation * super().link_variance(location, own)

    def check(self, design: Design) -> None:
        super().check(design)
        if (design.trials == 1).all():
            raise InputError(
                "With one trial in each row, nothing shows whether the chance varies. Use --family "
                "binomial, or name the number of trials with --trials."
            )
