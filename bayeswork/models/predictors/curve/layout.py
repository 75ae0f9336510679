"""A curve's coordinates: one for each parameter, or one for each fixed term of its formula.

A formula's coordinates are not its coefficients, but the parameter's own values at as many rows,
such as one for each level. So the search and the sampler can treat them as they do the parameter.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves import Evaluator
from bayeswork.design import Design, DesignMatrix, Variables
from bayeswork.design.matrix import Indicator
from bayeswork.design.parameter_formulas import ParameterFormula
from bayeswork.formulas import Curve, Prior
from bayeswork.models.predictors.curve.slopes import in_numpy


@dataclass(frozen=True)
class Layout:
    """`matrices` are those of the parameters with formulas. Coordinates follow the parameters."""

    curve: Curve
    matrices: Mapping[str, DesignMatrix]

    @classmethod
    def of(cls, design: Design, given: Collection[str]) -> Self:
        """A coefficient with a `given` prior is a coordinate itself."""
        curve, formulas = design.relation.curve, design.relation.parameter_formulas
        assert curve
        return cls(curve, {f.parameter: _matrix(f, design.variables, given) for f in formulas})

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(own for name in self.curve.parameters for own in self._names_of(name))

    @cached_property
    def owners(self) -> Array:
        counts = [len(self._names_of(name)) for name in self.curve.parameters]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def varied(self) -> tuple[str, ...]:
        """The parameters whose fixed terms differ between rows."""
        return tuple(n for n, own in self.matrices.items() if any(own.columns) or own.offsets)

    @cached_property
    def to_coefficients(self) -> Array:
        weights = np.eye(len(self.names))
        for name, matrix in self.matrices.items():
            weights[np.ix_(*[self.places_of(name)] * 2)] = matrix.to_coefficients
        return weights

    def by_place(self, priors: Mapping[str, Prior]) -> dict[int, Prior]:
        """A parameter's prior holds for each of its values that has none of its own."""
        parameters = (self.curve.parameters[owner] for owner in self.owners)
        found = (
            priors.get(own) or priors.get(of)
            for own, of in zip(self.names, parameters, strict=True)
        )
        return {j: prior for j, prior in enumerate(found) if prior}

    def places_of(self, name: str) -> Array:
        return np.flatnonzero(self.owners == self.curve.parameters.index(name))

    def on(self, rows: Variables) -> Evaluator:
        columns = {f.name: rows.evaluate(f) for f in self.curve.factors}
        matrices = {name: self.matrices[name] for name in self.varied}
        bases = {n: _cleaned(own.at(rows) @ own.to_coefficients).T for n, own in matrices.items()}
        offsets = {name: own.offset(rows) for name, own in matrices.items() if own.offsets}
        return Evaluator(self.curve, in_numpy, columns, self.names, self.owners, bases, offsets)

    def _names_of(self, name: str) -> tuple[str, ...]:
        return self.matrices[name].names if name in self.matrices else (name,)


def _matrix(formula: ParameterFormula, rows: Variables, given: Collection[str]) -> DesignMatrix:
    """Its columns are not standardised, and `to_coefficients` takes coordinates."""
    from scipy.linalg import qr

    if formula.short_form == "vary":  # Unlike a contrast, a value needs no second level.
        ((by,),) = formula.terms.fixed
        columns = tuple((Indicator(by, level),) for level in rows.levels(by))
        matrix = DesignMatrix.of_columns(columns)
    else:
        checked = DesignMatrix.of_terms(formula.terms, rows)
        matrix = DesignMatrix.of_columns(checked.columns, checked.offsets)
    names, weights = tuple(map(formula.name_of, matrix.names)), np.eye(len(matrix.names))
    free = [index for index, name in enumerate(names) if name not in given]
    if free and not formula.short_form:
        distinct = np.unique(matrix.at(rows)[:, free], axis=0)
        # Pivoting picks the rows that lie furthest apart.
        _, order = qr((distinct / np.abs(distinct).max(axis=0)).T, mode="r", pivoting=True)
        picked = distinct[order[: len(free)]]
        weights[np.ix_(free, free)] = np.linalg.inv(picked[np.lexsort(picked.T)])
    return replace(matrix, names=names, to_coefficients=weights)


def _cleaned(basis: Array) -> Array:
    """A value must not act at all on the rows of another level, however huge it is."""
    return np.where(np.abs(basis) < 1e-14, 0, basis)
