"""A model's likelihood with no outliers and no priors, as the classical fit climbs it.

Beside each row's location, it takes `extras`: the coefficients of each noise parameter's log.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.mixed import Working
from bayeswork.design import DesignMatrix
from bayeswork.design.relation import ZEROS
from bayeswork.models.families import functions
from bayeswork.models.families.functions import Parabola
from bayeswork.models.model import Model

_STEP = 3e-3  # Of a finite difference in a parameter's log.
_LEAST_WEIGHT = 1e-6  # Of a row, as a share of the mean. An extra zero's may even be negative.


class _Noise(NamedTuple):
    """A parameter whose log is `matrix` times its `part` of the extras. A constant has one row."""

    name: str
    part: slice
    matrix: Array
    offset: Array
    formula: DesignMatrix | None


class Slopes(NamedTuple):
    """The `score` and `information` of the extras, and as (row, extra) that `shared` with a row."""

    rows: Parabola
    score: Array
    information: Array
    shared: Array


@dataclass(frozen=True)
class Likelihood:
    model: Model

    def at(self, location: Array, extras: Array, **nudges: float) -> Parabola:
        """Both may have a leading axis, for many fits at once."""
        model, own = self.model, dict[str, Array]()
        for name, part, matrix, offset, _ in self._noises:
            own[name] = np.exp(extras[..., part] @ matrix.T + offset + nudges.get(name, 0))
        if model.family.has_width:
            bars = model.observed.errors.mean if model.design.has_error_bars else 0
            own["width"] = np.hypot(bars, own.get("scatter", 0))
        return functions.parabola(model.family, model.design, location, own)

    def start(self, location: Array) -> Array:
        model, logs = self.model, {ZEROS: -1.0}
        misses = (model.observed.values - location)[~model.design.is_zero]
        logs["scatter"] = np.log(np.sqrt(np.mean(misses**2)) + model.scales.error)
        found = [
            np.linalg.lstsq(own.matrix, logs.get(own.name, 0) - own.offset)[0]
            for own in self._noises
        ]
        return np.concatenate([np.empty(0), *found])

    def slopes(self, location: Array, extras: Array) -> Slopes:
        def rise(*names: str, sign: int) -> Array:
            moved = self.at(location, extras, **dict.fromkeys(names, sign * _STEP))
            return np.array(moved[:2]) - here[:2]

        here, size = self.at(location, extras), len(extras)
        score, information = np.zeros(size), np.zeros((size, size))
        shared, bends = np.zeros((len(location), size)), {}
        for name, part, matrix, *_ in self._noises:
            up, down = rise(name, sign=1), rise(name, sign=-1)
            first, bends[name] = (up - down) / (2 * _STEP), (up[0] + down[0]) / _STEP**2
            score[part] = (first[0, :, None] * matrix).sum(axis=0)
            shared[:, part] = -first[1, :, None] * matrix
            information[part, part] = -_products(matrix, bends[name], matrix)
        for a, b in combinations(self._noises, 2):
            both = (rise(a.name, b.name, sign=1) + rise(a.name, b.name, sign=-1))[0] / _STEP**2
            block = -_products(a.matrix, (both - bends[a.name] - bends[b.name]) / 2, b.matrix)
            information[a.part, b.part], information[b.part, a.part] = block, block.T
        return Slopes(here, score, information, shared)

    def parameters(self, extras: Array) -> Iterator[tuple[str, float, Array]]:
        """Each one's name, its value, and its slopes by the extras."""
        for name, part, _, _, formula in self._noises:
            own = np.eye(len(extras))[part]
            if formula is None:
                value = float(np.exp(extras[part.start]))
                yield name, value, value * own[0]
                continue
            for term, weights in zip(formula.names, formula.to_coefficients @ own, strict=True):
                yield f"{name}~{term}", float(weights @ extras), weights

    @cached_property
    def _noises(self) -> list[_Noise]:
        model, variables, found, start = self.model, self.model.design.variables, [], 0
        typed = {own.response.name: own.terms for own in model.design.relation.noise_formulas}
        names = ["scatter"] if model.fits_scatter else model.family.own
        for name in dict.fromkeys([*names, *typed]):
            formula, matrix, offset = None, np.ones((1, 1)), np.zeros(1)
            if name in typed:
                formula = DesignMatrix.of_terms(typed[name], variables)
                matrix, offset = formula.at(variables), formula.offset(variables)
            part = slice(start, start := start + matrix.shape[1])
            found.append(_Noise(name, part, matrix, offset, formula))
        return found


def working(rows: Parabola, slope: Array | float = 1.0) -> Working:
    """`slope` is that of the location by the predictor."""
    weights = np.maximum(rows.information, 0) * slope**2
    weights = np.maximum(weights, _LEAST_WEIGHT * weights.mean(axis=-1, keepdims=True) + 1e-300)
    return Working(rows.score * slope / weights, weights, rows.log_likelihood)


def _products(left: Array, weights: Array, right: Array) -> Array:
    return (left.T * weights) @ np.broadcast_to(right, (len(weights), right.shape[1]))
