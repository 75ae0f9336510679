"""The reference grid, whose rows times the draws give every mean, contrast and slope.

As in R's emmeans, each level of a category has the same weight, a number is held at its mean, and
a number with only two values counts as a category. Pooled groups are typical ones.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.design.matrix import factors_of
from bayeswork.errors import InputError
from bayeswork.models.predictors.linear import Linear
from bayeswork.models.terms import Smooth
from bayeswork.wording import itemised, listed, quoted

MOST_CELLS = 10_000
_DRAWS = 4000
_ROWS_AT_ONCE = 20_000


class Means(NamedTuple):
    """`cells` has a level of each column, the last changing fastest. `draws` are (draw, cell)."""

    cells: list[tuple[str, ...]]
    draws: Array


class Summand(NamedTuple):
    """A part of the predictor that reads only some `columns`: its `basis` times its `draws`."""

    columns: frozenset[str]
    basis: Callable[[Design], Array]
    draws: Array


@dataclass(frozen=True)
class ReferenceGrid:
    sampled: Sampled

    def __post_init__(self) -> None:
        if not isinstance(self.sampled.model.predictor, Linear):
            raise InputError(
                "Means, contrasts and terms are those of a --formula for y. In a --curve, compare "
                "the parameters or their coefficients with --derive."
            )

    @property
    def design(self) -> Design:
        return self.sampled.model.design

    @property
    def predictor(self) -> Linear:
        predictor = self.sampled.model.predictor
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
        return self.sampled.model.light_density.parameters(self.sampled.some_points(_DRAWS))

    @cached_property
    def coordinates(self) -> Array:
        return self.predictor.coordinates(self.values)

    @cached_property
    def parameters(self) -> Arrays:
        """The same draws, of the parameters that users know."""
        return self.sampled.model.reported(self.values)

    @cached_property
    def smooths(self) -> dict[Smooth, Summand]:
        model, found = self.sampled.model, {}
        for smooth in model.effects:
            if isinstance(smooth, Smooth):
                term, z = smooth.splines.term, self.values[smooth.named("free")]
                draws = self.values[smooth.named("root")].reshape(-1, 1) * z
                columns = frozenset([*term.along.columns, *term.by])
                found[smooth] = Summand(columns, partial(self._smooth_basis, smooth), draws)
        return found

    def means(self, columns: Sequence[str] = (), at: Mapping[str, float] | None = None) -> Means:
        """On the scale of the predictor. `at` holds some numbers elsewhere than at their means."""
        self._check(columns)
        cells = list(product(*(self.levels[name] for name in columns)))
        numbers, draws = self.numbers | dict(at or {}), np.zeros((len(self.coordinates), 1))
        for piece in self._pieces:
            draws = draws + piece.draws @ self._averaged(piece, columns, numbers).T
        return Means(cells, draws)

    def along(self, varied: Arrays, *, as_observed: bool = False) -> Array:
        """The means, as (draw, row), where some numbers and categories are given row by row.

        The levels of other categories count equally, or `as_observed` in the table.
        """
        draws = np.zeros((len(self.coordinates), len(next(iter(varied.values())))))
        for piece in self._pieces:
            draws += piece.draws @ self._along(piece, varied, as_observed=as_observed).T
        return draws

    def _along(self, piece: Summand, varied: Arrays, *, as_observed: bool) -> Array:
        others = [name for name in self.levels if name in piece.columns - varied.keys()]
        cells = self._rows(others, self.numbers).variables
        weights = self._counts(others) if as_observed else np.ones(len(cells))
        if others and not self._joint(piece.columns) & varied.keys():  # All rows are the same.
            varied = {name: values[:1] for name, values in varied.items()}
        count = len(next(iter(varied.values())))
        total = np.zeros((count, piece.draws.shape[1]))
        blocks = min(len(cells), 1 + len(cells) * count // _ROWS_AT_ONCE)
        for some in np.array_split(np.arange(len(cells)), blocks):
            tiled = {name: np.tile(values, len(some)) for name, values in varied.items()}
            rows = self.design.at(cells[some.repeat(count)].with_columns(tiled))
            total += np.tensordot(weights[some], piece.basis(rows).reshape(-1, *total.shape), 1)
        return total / weights.sum()

    def _joint(self, columns: frozenset[str]) -> set[str]:
        """These columns, and all that share a term with one of them."""
        terms = self.design.relation.terms.fixed
        each = [{name for factor in term for name in factor.columns} for term in terms]
        return set(columns).union(*(own for own in each if own & columns))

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
    def _pieces(self) -> list[Summand]:
        """Each needs a grid of its own categories only. That of them all could be vast."""
        return [*self._fixed_pieces(), *self.smooths.values()]

    def _fixed_pieces(self) -> Iterator[Summand]:
        matrix, by_columns = self.predictor.matrix, dict[frozenset[str], list[int]]()
        for index, column in enumerate(matrix.columns):
            names = {name for factor in factors_of(column) for name in factor.columns}
            by_columns.setdefault(frozenset(names & self.levels.keys()), []).append(index)
        standard = self.coordinates @ self.predictor.mixed(np.eye(len(matrix.columns))).T
        for columns, indices in by_columns.items():
            yield Summand(columns, partial(self._fixed_basis, indices), standard[:, indices])
        if matrix.offsets:
            columns = frozenset(name for factor in matrix.offsets for name in factor.columns)
            ones = np.ones((len(standard), 1))
            yield Summand(columns, lambda rows: matrix.offset(rows.variables)[:, None], ones)

    def _fixed_basis(self, indices: list[int], rows: Design) -> Array:
        return self.predictor.matrix.at(rows.variables)[:, indices]

    def _smooth_basis(self, smooth: Smooth, rows: Design) -> Array:
        return smooth.block(self.sampled.model, rows).values.T

    def _averaged(self, piece: Summand, kept: Sequence[str], numbers: Mapping[str, float]) -> Array:
        """The basis for each cell of the `kept` columns, as a mean over the other categories."""
        own = [name for name in kept if name in piece.columns]
        others = [name for name in self.levels if name in piece.columns and name not in kept]
        basis = piece.basis(self._rows([*own, *others], numbers))
        shape = [len(self.levels[name]) if name in own else 1 for name in kept]
        size = basis.shape[1]
        means = basis.reshape(*shape, -1, size).mean(axis=-2)
        whole = [len(self.levels[name]) for name in kept]
        return np.broadcast_to(means, (*whole, size)).reshape(-1, size)

    def _rows(self, crossed: Sequence[str], numbers: Mapping[str, float]) -> Design:
        cells = np.array(list(product(*(self.levels[name] for name in crossed))), object)
        count, typical = len(cells), self.design.variables.typical
        row = typical[np.zeros(count, int)]
        values = row.numbers | {name: np.full(count, value) for name, value in numbers.items()}
        labels = dict(row.labels)
        for name, column in zip(crossed, cells.T, strict=True):
            if name in labels:
                labels[name] = column
            else:
                values[name] = column.astype(float)
        return self.design.at(Variables(row.rows, values, labels, False, row.orders))
