"""A smooth departure from the user's relation, as a few polynomials that it cannot mimic."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, spans_decades
from bayeswork.formulas import Prior
from bayeswork.models.additions import axes
from bayeswork.models.additions.addition import Addition, setting
from bayeswork.models.graph import Graph
from bayeswork.models.parts import Misses, Parameter
from bayeswork.models.symbolic import Tensor

if TYPE_CHECKING:
    from bayeswork.models.model import Model

MOST_TERMS = 12
_ANCHOR_ROWS = 3000
_NEW = 1e-4  # A polynomial counts if this share of it is beyond the relation and the earlier ones.


@dataclass(frozen=True)
class Bend(Addition):
    """It has `terms` polynomials. The first has a prior as wide as `size`, and later ones less."""

    name = "bend"
    wording = (
        "The curve has a smooth departure added to it, in polynomials with the sizes bend[1], "
        "bend[2] and so on. The other parameters give the relation that is nearest to that curve."
    )

    terms: int
    along: str = setting()
    size: float = setting()

    def parameters(self, model: Model) -> list[Parameter]:
        return [
            Parameter(f"bend[{k + 1}]", Prior.of("Cauchy", 0, self.size * width), key=f"bend.{k}")
            for k, width in enumerate(relative_widths(self.terms))
        ]

    def data(self, model: Model, rows: Design) -> Arrays:
        shapes = polynomials(model, rows, self.along, self.terms)
        shapes = np.pad(shapes.T, [(0, self.terms - shapes.shape[1]), (0, 0)])
        return {f"bend.shape.{k}": shape for k, shape in enumerate(shapes)}

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        sizes = self.size * relative_widths(self.terms)
        return {f"bend.{k}": size * misses.uniform(-0.5, 0.5) for k, size in enumerate(sizes)}

    def shift(self, graph: Graph, location: Tensor) -> Tensor:
        for k in range(self.terms):
            location += graph.parameter(f"bend.{k}") * graph.column(f"bend.shape.{k}")
        return location


def relative_widths(terms: int) -> Array:
    return np.arange(1.0, terms + 1) ** -1.5


def polynomials(model: Model, rows: Design, axis: str, most: int) -> Array:
    """As (row, term), smoothest first. On the table they are orthonormal, also to the relation."""
    within = model.open_rows
    order = np.argsort(axes.places(model, within, axis), kind="stable")
    anchors = within[order[:: 1 + len(within) // _ANCHOR_ROWS]]
    own, candidates = (_columns(model, these, axis) for these in (anchors, rows))
    relation, kept = len(model.predictor.names), list[int]()
    own /= (lengths := np.sqrt(np.mean(own**2, axis=0)) + 1e-300)
    for index in range(own.shape[1]):
        triangle = np.linalg.qr(own[:, [*kept, index]], mode="r")
        share = abs(triangle[-1, -1]) / np.sqrt(len(own)) * (len(kept) < len(own))
        if share > (1e-12 if index < relation else _NEW):
            kept.append(index)
    first = sum(index < relation for index in kept)
    kept = kept[: first + most]
    mixing = np.linalg.inv(np.linalg.qr(own[:, kept], mode="r"))[:, first:]
    mixing *= np.sign(mixing[first:].diagonal()) * np.sqrt(len(own))
    return (candidates / lengths)[:, kept] @ mixing


def _columns(model: Model, rows: Design, axis: str) -> Array:
    """The relation's own directions, then the polynomials. Only a parabola goes beyond the data."""
    place = fine = 2 * axes.shares(model, rows, axis) - 1
    whole = axes.places(model, model.open_rows, axis)
    if spans_decades(whole):  # The fine detail then lies among the small values.
        least = whole[whole > 0].min()
        low, high = np.arcsinh(np.array([whole.min(), whole.max()]) / least)
        fine = 2 * (np.arcsinh(axes.places(model, rows, axis) / least) - low) / (high - low) - 1
    slopes = model.predictor.jacobian(rows, model.predictor.first_fit)
    detail = chebvander(np.clip(fine, -1, 1), MOST_TERMS + 3)[:, 1:]
    return np.column_stack([slopes, np.ones(len(rows)), place, place**2, detail])
