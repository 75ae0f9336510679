"""Successes in a known number of trials. With one trial, y is 0 or 1."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design, Errors
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.context import Context, Observed
from bayeswork.models.families.family import Family, Noise, Own
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOGIT
from bayeswork.models.symbolic import Tensor, pm, pt


@dataclass(frozen=True)
class Binomial(Family):
    name = "binomial"
    wording = (
        "A good point is a binomial count of successes. An outlier is equally likely to be any "
        "count, as a coin toss is."
    )
    link = LOGIT
    has_trials = is_discrete = True

    def distribution(self, location: Tensor, own: Own) -> Tensor:
        return pm.Binomial.dist(own["trials"], logit_p=location)

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        """Written on the logit, which keeps its digits where the chance is next to 0 or 1."""
        ways = pm.distributions.dist_math.binomln(own["trials"], y)
        return ways + y * location - own["trials"] * pt.softplus(location)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        return rng.binomial(own["trials"].astype(int), self.link.inverse(location)).astype(float)

    def variance(self, expected: Tensor, own: Own) -> Tensor:
        return expected * (1 - expected) / own["trials"]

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

    def observed(self, rows: Design) -> Observed:
        yes, no = rows.y + 0.5, rows.trials - rows.y + 0.5
        error = np.sqrt(1 / yes + 1 / no)
        return Observed(np.log(yes / no), Errors(error, error))

    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        return -pt.log1p(graph.column("trials"))

    def inlier_prior(self, context: Context) -> Prior:
        """Values of 0 and 1 can hardly tell coin tosses from a weak effect, so those are rare."""
        few = np.median(context.design.trials) < 5
        return Prior.of("Beta", 30, 1) if few else super().inlier_prior(context)

    def hides_row_effects(self, design: Design) -> bool:
        return bool((design.trials == 1).all())
