"""A scatter of its own for each level of a category, as in Welch's test."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.design.matrix import levels_of
from bayeswork.formulas import Prior
from bayeswork.models.additions.addition import setting
from bayeswork.models.additions.scatter import Scatter
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter
from bayeswork.models.symbolic import pt
from bayeswork.wording import plain, quoted

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_WIDTH = 1.5  # Of the prior on the log of each ratio.


@dataclass(frozen=True)
class Unequal(Scatter):
    """It has `count` ratios, one for each level of the `column` after the first."""

    name = "unequal"
    wording = (
        "Each level of a category has its own scatter. scatter is that of the first level, and "
        "each spread_ratio is that of another level over it."
    )
    covers = ("scatter", "spread")

    count: int
    column: str = setting()

    def parameters(self, model: Model) -> list[Parameter]:
        prior = Prior.of("LogNormal", 0, _WIDTH)
        ratios = [
            Parameter(name, prior, POSITIVE, key=f"unequal.{k}")
            for k, name in enumerate(self._names(model))
        ]
        return [*super().parameters(model), *ratios]

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        sizes = medians["scatter"] * np.array([1, *(medians[n] for n in self._names(model))])
        low, high = (
            f"{plain(sizes[k], 2)} in {quoted(self._levels(model)[k])}"
            for k in (sizes.argmin(), sizes.argmax())
        )
        return (
            f"The scatter differs between the levels of {self.column}: it goes from {low} to "
            f"{high}, and the fit allows for that."
        )

    def data(self, model: Model, rows: Design) -> Arrays:
        return {f"unequal.in.{k}": rows for k, rows in enumerate(self._members(model, rows))}

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        ratios = np.exp(misses.rng.normal(0, _WIDTH / 2, (self.count, len(misses))))
        own = {f"unequal.{k}": ratio for k, ratio in enumerate(ratios)}
        return super().starts(model, misses, earlier) | own

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        scatter, factor, widest = graph.parameter("scatter"), 1, 1
        for k in range(self.count):
            ratio, inside = graph.parameter(f"unequal.{k}"), graph.column(f"unequal.in.{k}")
            factor, widest = factor * (1 - inside + inside * ratio), pt.maximum(widest, ratio)
        # Outliers must be wider than the good points of the widest level too.
        return moments.scattered((scatter * factor) ** 2, (scatter * widest) ** 2)

    def scatter_at(self, model: Model, rows: Design, draws: Arrays) -> Array:
        pairs = zip(self._names(model), self._members(model, rows), strict=True)
        return draws["scatter"] * np.prod([draws[n] ** inside for n, inside in pairs], axis=0)

    def _levels(self, model: Model) -> list[str]:
        return levels_of(model.design.variables.labels[self.column])

    def _names(self, model: Model) -> list[str]:
        return [f"spread_ratio[{level}]" for level in self._levels(model)[1:]]

    def _members(self, model: Model, rows: Design) -> list[Array]:
        labels = rows.variables.labels[self.column]
        return [(labels == level).astype(float) for level in self._levels(model)[1:]]
