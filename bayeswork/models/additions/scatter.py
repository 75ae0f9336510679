"""A scatter that all rows have beyond their error bars."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.models.additions.addition import Addition
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Misses, Parameter

if TYPE_CHECKING:
    from bayeswork.models.model import Model


@dataclass(frozen=True)
class Scatter(Addition):
    name = "scatter"
    wording = "A fitted scatter adds to each point's error in quadrature."
    adds_scatter = True

    def parameters(self, model: Model) -> list[Parameter]:
        return [width_parameter(model, "scatter")]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        return {"scatter": width_start(model, misses)}

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        variance = graph.parameter("scatter") ** 2
        return moments.widened(variance, variance)


def width_parameter(model: Model, name: str) -> Parameter:
    """A width that may be zero, or as large as the spread of y."""
    faintest = 1.5 * model.scales.error / len(model.design) ** 0.25
    return Parameter(name, Prior.of("HalfCauchy", model.scales.spread), POSITIVE, faintest=faintest)


def width_start(model: Model, misses: Misses) -> Array:
    return np.maximum(misses.size_at(0.35, 0.8), 0.1 * model.scales.error)
