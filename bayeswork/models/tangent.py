"""A predictor near one fit, where it is linear in the effects on a curve's parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Block
from bayeswork.models.model import Model
from bayeswork.models.predictors import Predictor
from bayeswork.models.predictors.curve import Nonlinear
from bayeswork.models.terms import Effects


@dataclass(frozen=True)
class Tangent:
    """The `blocks` are the terms' bases, times the `slopes` of any parameters that they add to.

    The `predictor` has those effects in it. `linear` is then the graph's tangent with all effects.
    """

    predictor: Predictor
    blocks: dict[Effects, Block]
    slopes: Arrays
    linear: Array | None = None

    @classmethod
    def at(
        cls,
        model: Model,
        coordinates: Array,
        blocks: dict[Effects, Block],
        effects: Mapping[Effects, Array],
    ) -> Self:
        """From each term's basis at the fitted rows, and its `effects` as (term, level)."""
        predictor = model.predictor
        if not (isinstance(predictor, Nonlinear) and any(term.parameter for term in effects)):
            return cls(predictor, blocks, {})
        shifts: Arrays = {}
        for term, block in blocks.items():
            shifts[term.parameter] = shifts.get(term.parameter, 0) + block.at_rows(effects[term])
        direct, predictor = shifts.pop("", 0), predictor.shifted(shifts)
        slopes, linear = predictor.slopes(model.design, coordinates)
        blocks = {
            term: replace(block, values=block.values * slopes.get(term.parameter, 1))
            for term, block in blocks.items()
        }
        return cls(predictor, blocks, slopes, linear + direct)
