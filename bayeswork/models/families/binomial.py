"""Successes in a known number of trials. With one trial, y is 0 or 1."""

from typing import ClassVar

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design, Errors
from bayeswork.errors import InputError
from bayeswork.models.context import Observed
from bayeswork.models.families import tails
from bayeswork.models.families.broad import AnyCount
from bayeswork.models.families.family import Family
from bayeswork.models.families.likelihood import Own
from bayeswork.models.links import LOGIT
from bayeswork.models.symbolic import Tensor, numpy_op, pt


class Binomial(Family):
    name = "binomial"
    wording = (
        "A good point is a binomial count of successes. An outlier is equally likely to be any "
        "count, as a coin toss is."
    )
    link = LOGIT
    outlier = AnyCount()
    wider: ClassVar[str | None] = "beta-binomial"
    has_trials = is_discrete = True

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        """Written on the logit, which keeps its digits where the chance is next to 0 or 1."""
        return log_ways(own["trials"], y) + y * location - own["trials"] * pt.softplus(location)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        failures = pt.log(pt.maximum(own["trials"] - y, 0))
        return numpy_op.elementwise(tails.beta, side, failures, pt.log1p(y), -location)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        return rng.binomial(own["trials"].astype(int), self.link.inverse(location)).astype(float)

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return 1 / (own["trials"] * LOGIT.slope(location, pt))

    def check(self, design: Design) -> None:
        y, trials = design.y, design.trials
        for index in np.flatnonzero((trials < 1) | (trials != np.round(trials)))[:1]:
            raise InputError(
                f"Row {design.rows[index]}: the number of trials is {trials[index]:.15g}, but it "
                "must be a whole number above zero."
            )
        rule = "a whole number from 0 to the number of trials"
        if (trials == 1).all():
            rule = "0 or 1. For counts of successes, name the number of trials with --trials"
        design.refuse_rows((y < 0) | (y > trials) | (y != np.round(y)), f"but it must be {rule}.")
        self.check_zeros(design)

    def observed(self, rows: Design) -> Observed:
        yes, no = rows.y + 0.5, rows.trials - rows.y + 0.5
        error = np.sqrt(1 / yes + 1 / no)
        return Observed(np.log(yes / no), Errors(error, error))


def log_ways(trials: Tensor, y: Tensor) -> Tensor:
    return pt.gammaln(trials + 1) - pt.gammaln(y + 1) - pt.gammaln(trials - y + 1)
