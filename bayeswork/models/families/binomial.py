"""Successes in a known number of trials. With one trial, y is 0 or 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Errors
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.families.family import Family, Noise, Observed
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOGIT
from bayeswork.models.symbolic import Tensor, pm, pt

if TYPE_CHECKING:
    from bayeswork.models.model import Model


@dataclass(frozen=True)
class Binomial(Family):
    name = "binomial"
    wording = (
        "A good point is a binomial count of successes. An outlier is equally likely to be any "
        "count, as a coin toss is."
    )
    link = LOGIT
    has_trials = True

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

    def declare(self, graph: Graph, location: Tensor) -> Noise:
        y, trials = graph.column("y"), graph.column("trials")
        # Written on the logit, which keeps its digits where the chance is next to 0 or 1.
        ways = pm.distributions.dist_math.binomln(trials, y)
        yes, no = pt.sigmoid(location), pt.sigmoid(-location)
        pull = (y * no - (trials - y) * yes) / pt.sqrt(trials * yes * no + 1e-300)
        return Noise(ways + y * location - trials * pt.softplus(location), pull)

    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        return -pt.log1p(graph.column("trials"))

    def inlier_prior(self, model: Model) -> Prior:
        """Values of 0 and 1 can hardly tell coin tosses from a weak effect, so those are rare."""
        few = np.median(model.design.trials) < 5
        return Prior.of("Beta", 30, 1) if few else super().inlier_prior(model)

    def hides_row_effects(self, design: Design) -> bool:
        return bool((design.trials == 1).all())

    def simulate(
        self, rng: np.random.Generator, location: Array, rows: Design, draws: Arrays
    ) -> Array:
        return rng.binomial(rows.trials.astype(int), self.link.inverse(location)).astype(float)

    def variance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        return expected * (1 - expected) / rows.trials

    def below(self, y: Array, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import bdtr

        return bdtr(y, rows.trials.astype(int), expected)

    def log_chance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import betaln, xlog1py, xlogy

        yes, no = rows.y, rows.trials - rows.y
        ways = -betaln(yes + 1, no + 1) - np.log1p(rows.trials)
        return ways + xlogy(yes, expected) + xlog1py(no, -expected)
