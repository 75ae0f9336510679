"""The design matrix of a line, a polynomial or a formula."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import comb
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.gauss_newton import triangular_factor
from bayeswork.design.scales import Scales
from bayeswork.design.variables import Variables
from bayeswork.errors import InputError
from bayeswork.formulas import Factor, Term, Terms
from bayeswork.wording import counted, itemised, listed, quoted

MOST_COEFFICIENTS = 500
MOST_ENTRIES = 250_000_000
_REPEATED = 1e-7  # A column repeats others if no more than this share of it is its own.


class Indicator(NamedTuple):
    """One where a categorical factor has this level, and zero elsewhere."""

    factor: Factor
    level: str

    @property
    def name(self) -> str:
        return f"{self.factor.name}[{self.level}]"


type Product = tuple[Factor | Indicator, ...]  # One column. The empty one is the intercept.


@dataclass(frozen=True)
class DesignMatrix:
    """The columns are standardised by `centres` and `units`, and their coefficients are `terms`.

    `to_coefficients` turns terms into the coefficients that users know, which have the `names`.
    """

    names: tuple[str, ...]
    columns: tuple[Product, ...]
    centres: Array
    units: Array
    to_coefficients: Array
    offsets: tuple[Factor, ...] = ()

    @classmethod
    def of_polynomial(cls, names: Sequence[str], x: Array) -> Self:
        """The terms multiply powers of (x - cx)/sx, which the origin of x does not change."""
        scales, size = Scales.of(x), len(names)
        scaled = ("/", ("-", "x", scales.centre), scales.spread)
        powers = [(Factor(f"x^{k}", ("power", scaled, float(k))),) for k in range(1, size)]
        shift = -scales.centre / scales.spread
        expansion = [
            [comb(k, j) * shift ** max(k - j, 0) / scales.spread**j for k in range(size)]
            for j in range(size)
        ]
        return cls(tuple(names), ((), *powers), np.zeros(size), np.ones(size), np.array(expansion))

    @classmethod
    def of_columns(cls, columns: tuple[Product, ...], offsets: tuple[Factor, ...] = ()) -> Self:
        """As they are, and not standardised."""
        names, size = tuple(map(column_name, columns)), len(columns)
        return cls(names, columns, np.zeros(size), np.ones(size), np.eye(size), offsets)

    @classmethod
    def of_terms(cls, terms: Terms, variables: Variables) -> Self:
        """A column's unit is its spread, less the part that the other columns explain."""
        columns = coded(terms.fixed, variables)
        plain = cls.of_columns(columns, terms.offsets)
        values = plain.at(variables)
        centres = np.median(values, axis=0) * (columns[0] == ())
        centres[0] = 0
        values -= centres
        units = np.abs(values).mean(axis=0)
        values /= np.where(units > 0, units, 1)
        try:
            units *= _own_shares(values, plain.names, intercept=columns[0] == ())
        except InputError:
            _check_cells(terms.fixed, variables)
            raise
        to_coefficients = np.diag(1 / units)
        to_coefficients[0] -= centres / units
        return replace(plain, centres=centres, units=units, to_coefficients=to_coefficients)

    @property
    def has_intercept(self) -> bool:
        return self.columns[:1] == ((),)

    def at(self, variables: Variables) -> Array:
        """The standardised matrix for these rows."""
        values = self._products(variables)
        values -= self.centres
        values /= self.units
        return values

    def slopes(self, variables: Variables, factor: Factor) -> Array:
        """Its derivative by one factor."""
        holds_it = [factor in column for column in self.columns]
        return self._products(variables, without=factor) * holds_it / self.units

    def shapes(self, variables: Variables, columns: Collection[str]) -> Array:
        """A constant, and those of its columns that depend on these of the table's alone."""
        own = [
            bool(column) and all(set(f.columns) <= set(columns) for f in factors_of(column))
            for column in self.columns
        ]
        values = self.at(variables)[:, own] if any(own) else np.empty((len(variables), 0))
        return np.column_stack([np.ones(len(variables)), values])

    def offset(self, variables: Variables) -> Array:
        return sum(map(variables.evaluate, self.offsets), np.zeros(len(variables)))

    def _products(self, variables: Variables, without: Factor | None = None) -> Array:
        parts = dict.fromkeys(part for column in self.columns for part in column)
        factors = {f: variables.evaluate(f) for f in parts if isinstance(f, Factor)}
        values = np.ones((len(variables), len(self.columns)), order="F")
        for index, column in enumerate(self.columns):
            for part in column:
                if isinstance(part, Indicator):
                    values[:, index] *= variables.has_level(part.factor, part.level)
                elif part != without:
                    values[:, index] *= factors[part]
        return values


def factors_of(column: Product) -> list[Factor]:
    return [part if isinstance(part, Factor) else part.factor for part in column]


def column_name(column: Product) -> str:
    return ":".join(part.name for part in column) or "intercept"


def coded(terms: Sequence[Term], variables: Variables) -> tuple[Product, ...]:
    """As in R, a factor's first level is left out where earlier terms span the term without it.

    Any other column that they span is left out too, where R would give it no estimate.
    """
    columns: list[Product] = []
    for index, term in enumerate(terms):
        is_spanned = partial(_is_spanned, terms[:index], variables)
        choices: list[Sequence[Factor | Indicator]] = []
        references: set[Indicator] = set()
        for factor in term:
            if not variables.is_categorical(factor):
                choices.append(factor.parts or [factor])
                continue
            levels = _levels(factor, variables)
            contrasts = is_spanned(set(term) - {factor})
            references.add(Indicator(factor, levels[0]))
            choices.append([Indicator(factor, level) for level in levels[contrasts:]])
        sizes = list(map(len, choices))
        _check_size(len(columns) + int(np.prod(sizes, dtype=float)), len(variables), term, sizes)
        for column in product(*choices):
            # A first level is what the others leave, so such a column stands for a lower term.
            lower = {f for f, part in zip(term, column, strict=True) if part not in references}
            if not is_spanned(lower):
                columns.append(column)
    if not columns:
        raise InputError("The formula has no term to fit. For a constant, write y ~ 1.")
    return tuple(columns)


def _is_spanned(terms: Sequence[Term], variables: Variables, factors: set[Factor]) -> bool:
    """Summed over the levels of some of its categories, a term gives the term without them."""
    return any(
        factors.issubset(term) and all(map(variables.is_categorical, set(term) - factors))
        for term in terms
    )


def _levels(factor: Factor, variables: Variables) -> list[str]:
    levels = variables.levels(factor)
    if len(levels) < 2:
        raise InputError(
            f"{quoted(factor.name)} has only the level {itemised(levels)}, so it can have no "
            "effect. Leave it out of the formula."
        )
    return levels


def _check_size(count: int, rows: int, term: Term, sizes: Sequence[int]) -> None:
    cause = ""
    if max(sizes, default=1) > count / 2 > 1:
        largest = term[np.argmax(sizes)]
        if not largest.degree:
            cause = f" {quoted(largest.name)} is text, and each level has its own."
    if count > MOST_COEFFICIENTS or count * rows > MOST_ENTRIES:
        raise InputError(
            f"The formula has {count:,} coefficients or more. The limit is {MOST_COEFFICIENTS}, "
            f"and {MOST_ENTRIES:,} for coefficients times rows.{cause}"
        )
    if count >= rows > 1:
        raise InputError(
            f"The formula has {count:,} coefficients or more, and the table has only "
            f"{counted(rows, 'usable row')}. It needs more rows than coefficients.{cause}"
        )


def _check_cells(terms: Sequence[Term], variables: Variables) -> None:
    """An interaction of categories needs a row for each combination of their levels."""
    for term in terms:
        factors = list(filter(variables.is_categorical, term))
        filled = set(zip(*(variables.labels[f.columns[0]] for f in factors), strict=True))
        for cell in product(*map(variables.levels, factors)) if len(factors) > 1 else ():
            if cell not in filled:
                levels = [f"{f.name} = {quoted(own)}" for f, own in zip(factors, cell, strict=True)]
                raise InputError(
                    f"No row has {listed(levels)}, so {quoted(column_name(term))} cannot be "
                    "fitted. Leave that interaction out, or join those columns into one category."
                ) from None


def _own_shares(values: Array, names: Sequence[str], *, intercept: bool) -> Array:
    """How much of each column's spread the others do not explain. None at all is an error."""
    triangle = triangular_factor(values)
    lengths = np.linalg.norm(triangle, axis=0)
    for index in np.flatnonzero(np.abs(triangle.diagonal()) <= _REPEATED * lengths)[:1].tolist():
        weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
        others = np.flatnonzero(np.abs(weights) * lengths[:index] > 1e-6 * lengths[index]).tolist()
        named = [quoted(names[other]) for other in others if names[other] != "intercept"]
        problem = f"repeats {listed(named)}" if named else "has the same value in every row"
        raise InputError(
            f"In the formula, {quoted(names[index])} {problem}, so no table could tell its effect "
            "apart. Leave it out."
        )
    rest = triangle[intercept:, intercept:]
    inflation = np.linalg.norm(np.linalg.inv(rest), axis=1) * np.linalg.norm(rest, axis=0)
    return np.concatenate([np.ones(int(intercept)), 1 / inflation])
