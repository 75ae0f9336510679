"""Counts whose variance equals their mean."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Errors
from bayeswork.models.families.family import Family, Noise, Observed
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOG
from bayeswork.models.symbolic import Tensor, pm, pt

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_MOST_RATE = 1e15  # NumPy draws no larger counts.


@dataclass(frozen=True)
class Counts(Noise):
    rate: Tensor


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    wording = (
        "A good point is a Poisson count. An outlier has the same median, and tails that fall off "
        "as a power."
    )
    link = LOG

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        bars = ", in place of error bars that follow y itself" * model.design.has_error_bars
        return f"y is a count, so the fit gives it {self.name} noise{bars}. The curve is its mean."

    def check(self, design: Design) -> None:
        whole = (design.y >= 0) & (design.y == np.round(design.y))
        design.refuse_rows(~whole, "but a count must be a whole number, and not negative.")

    def observed(self, rows: Design) -> Observed:
        error = (rows.y + 0.5) ** -0.5
        return Observed(np.log(rows.y + 0.5), Errors(error, error))

    def declare(self, graph: Graph, location: Tensor) -> Counts:
        y, rate = graph.column("y"), pt.exp(location)
        return Counts(pm.logp(pm.Poisson.dist(rate), y), (y - rate) / pt.sqrt(rate), rate)

    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        """A geometric count whose own mean is uncertain, so that any count is within reach."""
        assert isinstance(noise, Counts)
        middle, y = noise.rate + 1, graph.column("y")
        return pt.log(middle / (middle + y) / (middle + y + 1))

    def simulate(
        self, rng: np.random.Generator, location: Array, rows: Design, draws: Arrays
    ) -> Array:
        return rng.poisson(np.minimum(self.link.inverse(location), _MOST_RATE)).astype(float)

    def variance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        return expected

    def below(self, y: Array, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import pdtr

        return pdtr(y, expected)

    def log_chance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        from scipy.special import gammaln, xlogy

        return xlogy(rows.y, expected) - expected - gammaln(rows.y + 1)
