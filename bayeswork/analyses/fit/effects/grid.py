"""The reference grid, whose rows times the draws give every mean, contrast and slope.

As in R's emmeans, each level of a category has the same weight, a number is held at its mean, and
a number with only two values counts as a category. Pooled groups are typical ones.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.design.matrix import factors_of
from bayeswork.errors import InputError
from bayeswork.models.model import Model
from bayeswork.models.predictors.linear import Linear
from bayeswork.models.terms import Smooth
from bayeswork.wording import itemised, listed, quoted

MOST_CELLS = 10_000
_ROWS_AT_ONCE = 20_000


class Means(NamedTuple):
    """`cells` has a level of each column, the last changing fastest. `draws` are (draw, cell)."""

    cells: list[tuple[str, ...]]
    draws: Array


class Summand(NamedTuple):
    """A part of the predictor that reads only some `columns`: its `basis` times its `draws`."""

    columns: set[str]
    basis: Callable[[Variables], Array]
    draws: Array


@dataclass(frozen=True)
class ReferenceGrid:
    """`points` are the sampler's, as (draw, coordinate)."""

    model: Model
    points: Array

    def __post_init__(self) -> None:
        if not isinstance(self.model.predictor, Linear):
            raise InputError(
                "Means, contrasts and terms are those of a --formula for y. In a --curve, compare "
                "the parameters or their coefficients with --derive."
            )

    @property
    def design(self) -> Design:
        return self.model.design

    @property
    def predictor(self) -> Linear:
        predictor = self.model.predictor
        assert isinstance(predictor, Linear)
        return predictor

    @cached_property
    def levels(self) -> dict[str, list[str]]:
        """Of each category among the predictors, by the name of its column."""
        variables, found = self.design.variables, dict[str, list[str]]()
        factors = self.design.relation.terms.predictors
        mixed = {name for factor in factors if len(factor.columns) > 1 for name in factor.columns}
        for factor in factors:
            for name in factor.columns:
                if variables.is_categorical(factor):
                    found.setdefault(name, variables.levels(factor))
                elif name in variables.labels:
                    found.setdefault(name, variables.levels_in(name))
                elif name not in mixed and len(values := np.unique(variables.numbers[name])) == 2:
                    found[name] = [f"{value:.15g}" for value in values]
        return found

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The value at which each other column of the predictors and offsets is held."""
        terms, numbers = self.design.relation.terms, self.design.variables.numbers
        names = [name for factor in (*terms.predictors, *terms.offsets) for name in factor.columns]
        return {n: float(numbers[n].mean()) for n in names if n in numbers and n not in self.levels}

    @cached_property
    def values(self) -> Arrays:
        """The draws of the graph's variables, with one chain after another."""
        return self.model.light_density.parameters(self.points)

    @cached_property
    def coordinates(self) -> Array:
        return self.predictor.coordinates(self.values)

    @cached_property
    def parameters(self) -> Arrays:
        """The same draws, of the parameters that users know."""
        return self.model.reported(self.values)

    @cached_property
    def smooths(self) -> dict[Smooth, Summand]:
        found = {}
        for smooth in self.model.effects:
            if isinstance(smooth, Smooth):
                term, z = smooth.splines.term, self.values[smooth.named("free")]
                draws = self.values[smooth.named("root")].reshape(-1, 1) * z
                columns = {*term.along.columns, *term.by}
                found[smooth] = Summand(columns, partial(self._smooth_basis, smooth), draws)
        return found

    def means(self, columns: Sequence[str], at: Mapping[str, float] | None = None) -> Means:
        """On the scale of the predictor. `at` holds some numbers elsewhere than at their means."""
        self._check(columns)
        cells = list(product(*(self.levels[name] for name in columns)))
        numbers = {name: np.full(len(cells), value) for name, value in (at or {}).items()}
        return Means(cells, self.along(self._crossed(columns) | numbers))

    def along(self, varied: Arrays, *, as_observed: bool = False) -> Array:
        """The means, as (draw, row), where some numbers and categories are given row by row.

        The levels of other categories count equally, or `as_observed` in the table.
        """
        draws = np.zeros((len(self.points), _length(varied)))
        for summand in self._summands:
            own = {name: values for name, values in varied.items() if name in summand.columns}
            draws += summand.draws @ self._averaged(summand, own, as_observed=as_observed).T
        return draws

    def _averaged(self, summand: Summand, varied: Arrays, *, as_observed: bool) -> Array:
        """Its basis at each row, as a mean over its other categories."""
        others = [name for name in self.levels if name in summand.columns - varied.keys()]
        cells, count = self._crossed(others), _length(varied)
        weights = self._counts(others) if as_observed else np.ones(_length(cells))
        total = np.zeros((count, summand.draws.shape[1]))
        blocks = min(len(weights), 1 + len(weights) * count // _ROWS_AT_ONCE)
        for some in np.array_split(np.arange(len(weights)), blocks):
            size = len(some) * count
            columns = {name: np.full(size, value) for name, value in self.numbers.items()}
            columns |= {name: levels[some].repeat(count) for name, levels in cells.items()}
            columns |= {name: np.tile(values, len(some)) for name, values in varied.items()}
            rows = self.design.variables.typical[np.zeros(size, int)].with_columns(columns)
            total += np.tensordot(weights[some], summand.basis(rows).reshape(-1, *total.shape), 1)
        return total / weights.sum()

    def _crossed(self, names: Sequence[str]) -> Arrays:
        """The columns of a table that has a row for each cell of these categories."""
        cells = np.array(list(product(*(self.levels[name] for name in names))), object)
        return {
            name: column if name in self.design.variables.labels else column.astype(float)
            for name, column in zip(names, cells.T, strict=True)
        }

    def _counts(self, crossed: Sequence[str]) -> Array:
        """The table's rows in each cell of these categories."""
        variables, codes, size = self.design.variables, np.zeros(len(self.design), int), 1
        for name in crossed:
            levels = self.levels[name]
            if name in variables.labels:
                own = pd.Index(levels).get_indexer(variables.labels[name])
            else:
                own = np.unique(variables.numbers[name], return_inverse=True)[1]
            codes, size = codes * len(levels) + own, size * len(levels)
        return np.bincount(codes, minlength=size)

    def _check(self, columns: Sequence[str]) -> None:
        for name in columns:
            if name in self.levels:
                continue
            problem = f"The fit has no category {quoted(name)}."
            if name in self.numbers:
                problem = f"{quoted(name)} is a number. For a mean at each value, fit C({name})."
            elif name in self.design.pooled_columns:
                problem = f"{quoted(name)} is pooled, so group_effects.csv has its levels."
            known = itemised(list(self.levels)) or "none"
            raise InputError(f"{problem} The formula's categories are: {known}.")
        if len(set(columns)) < len(columns):
            raise InputError(f"A category is named twice in {itemised(columns)}.")
        if np.prod([len(self.levels[name]) for name in columns], dtype=float) > MOST_CELLS:
            raise InputError(f"{listed(columns)} make more than {MOST_CELLS:,} combinations.")

    @cached_property
    def _summands(self) -> list[Summand]:
        """Each needs a grid of its own categories only. That of them all could be vast."""
        matrix, found = self.predictor.matrix, []
        reads = [
            {n for factor in factors_of(own) for n in factor.columns} for own in matrix.columns
        ]
        categories = [frozenset(names & self.levels.keys()) for names in reads]
        standard = self.coordinates @ self.predictor.mixed(np.eye(len(reads))).T
        for own in dict.fromkeys(categories):
            indices = [index for index, each in enumerate(categories) if each == own]
            columns = {name for index in indices for name in reads[index]}
            basis = partial(self._fixed_basis, indices)
            found.append(Summand(columns, basis, standard[:, indices]))
        if matrix.offsets:
            columns = {name for factor in matrix.offsets for name in factor.columns}
            found.append(Summand(columns, matrix.offset, np.ones((len(standard), 1))))
        return [*found, *self.smooths.values()]

    def _fixed_basis(self, indices: list[int], rows: Variables) -> Array:
        return self.predictor.matrix.at(rows)[:, indices]

    def _smooth_basis(self, smooth: Smooth, rows: Variables) -> Array:
        return smooth.block(self.model, self.design.at(rows)).values.T


def _length(columns: Arrays) -> int:
    """No columns make one row."""
    return max(map(len, columns.values()), default=1)
