"""Counts whose variance equals their mean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design, Errors
from bayeswork.models.context import Context, Observed
from bayeswork.models.families.family import Family, Noise, Own
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOG
from bayeswork.models.symbolic import Tensor, pm, pt

_MOST_RATE = 1e15  # NumPy draws no larger counts.


@dataclass(frozen=True)
class Poisson(Family):
    name = "poisson"
    wording = (
        "A good point is a Poisson count. An outlier has the same median, and tails that fall off "
        "as a power."
    )
    link = LOG
    is_discrete = True

    def distribution(self, location: Tensor, own: Own) -> Tensor:
        return pm.Poisson.dist(pt.exp(location))

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        return rng.poisson(np.minimum(self.link.inverse(location), _MOST_RATE)).astype(float)

    def variance(self, expected: Tensor, own: Own) -> Tensor:
        return expected

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        has_bars = context.design.has_error_bars
        bars = ", in place of error bars that follow y itself" if has_bars else ""
        return f"y is a count, so the fit gives it {self.name} noise{bars}. The curve is its mean."

    def check(self, design: Design) -> None:
        whole = (design.y >= 0) & (design.y == np.round(design.y))
        design.refuse_rows(~whole, "but a count must be a whole number, and not negative.")

    def observed(self, rows: Design) -> Observed:
        error = (rows.y + 0.5) ** -0.5
        return Observed(np.log(rows.y + 0.5), Errors(error, error))

    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        """A geometric count whose own mean is uncertain, so that any count is within reach."""
        middle, y = pt.exp(noise.location) + 1, graph.column("y")
        return pt.log(middle / (middle + y) / (middle + y + 1))
