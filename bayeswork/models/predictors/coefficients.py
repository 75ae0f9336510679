"""A design matrix times its coefficients, with their priors. It serves any parameter's formula."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, DesignMatrix
from bayeswork.formulas import Prior
from bayeswork.models.graph import Graph
from bayeswork.models.predictors.predictor import Form
from bayeswork.models.symbolic import Tensor, pm, pt, transforms

_ENTANGLED = 10  # A column that is this many times wider than its own part lies on a thin ridge.


class TermPriors(NamedTuple):
    """Student-t priors on the coefficients of the standardised columns."""

    freedom: float
    centres: Array
    widths: Array


@dataclass(frozen=True)
class LinearForm(Form):
    """The coordinates are the `free` terms, if any, then the coefficients with a given prior.

    Its names in the graph start with `owner`.
    """

    free: bool
    given: int
    owner: str = ""

    def declare(self, graph: Graph) -> Tensor:
        if self.free:
            key = f"{self.owner}terms"
            centre, width, unit = (graph.column(f"{key}.{n}") for n in ("centre", "width", "unit"))
            pm.StudentT(
                f"{key}.free",
                nu=graph.number(f"{key}.freedom"),
                mu=centre,
                sigma=transforms.mentioning(width, unit),
                default_transform=transforms.Arcsinh(unit, centre),
            )
        return self.at(graph, self.owner)

    def at(self, graph: Graph, prefix: str) -> Tensor:
        return self.times(graph, f"{prefix}matrix") + graph.column(f"{prefix}offset")

    def times(self, graph: Graph, name: str) -> Tensor:
        """The coordinates times a matrix that `Coefficients.split` made into data."""
        parts = [
            graph.parameter(f"{self.owner}given.{k}") * graph.column(f"{name}.{k}")
            for k in range(self.given)
        ]
        if self.free:
            parts.append(pt.dot(graph[f"{self.owner}terms.free"], graph.data(name, 2)))
        return sum(parts[1:], parts[0]) if parts else 0


class Coefficients:
    """`standard` is the matrix at the table's own rows, and `given` holds the user's priors."""

    def __init__(
        self,
        design: Design,
        matrix: DesignMatrix,
        standard: Array,
        defaults: TermPriors,
        given: Mapping[str, Prior],
        owner: str = "",
    ) -> None:
        self.matrix, self.names, self._defaults, self._design = (
            matrix,
            matrix.names,
            defaults,
            design,
        )
        self._given = [index for index, name in enumerate(self.names) if name in given]
        self._free = [index for index in range(len(self.names)) if index not in self._given]
        self.form = LinearForm(bool(self._free), len(self._given), owner)
        self.priors: Mapping[str, Prior] = {
            f"{owner}given.{k}": given[self.names[index]] for k, index in enumerate(self._given)
        }
        self._to_terms = self._mixing()
        self._basis = standard @ self._to_terms if self._given else standard
        # Arcsinh tames the prior's tails, but would bend a thin ridge.
        widest = np.abs(standard).mean(axis=0).max(initial=0)
        self._straight = bool(self._given) or widest > _ENTANGLED

    def data(self, rows: Design) -> Arrays:
        owner, widths = self.form.owner, self._defaults.widths[self._free]
        return self.data_at(owner, rows) | {
            f"{owner}terms.freedom": np.array(self._defaults.freedom),
            f"{owner}terms.centre": self._defaults.centres[self._free],
            f"{owner}terms.width": widths,
            f"{owner}terms.unit": widths * (1e9 if self._straight else 1),
        }

    def data_at(self, prefix: str, rows: Design) -> Arrays:
        offset = {f"{prefix}offset": self.matrix.offset(rows.variables)}
        return self.split(f"{prefix}matrix", self.basis(rows)) | offset

    def basis(self, rows: Design) -> Array:
        """What multiplies each coordinate, as (row, coordinate)."""
        return self._basis if rows is self._design else self.mixed(self.matrix.at(rows.variables))

    def mixed(self, standard: Array) -> Array:
        """A matrix that multiplies the terms, as one that multiplies the coordinates."""
        return standard @ self._to_terms

    def split(self, name: str, basis: Array) -> Arrays:
        free = len(self._free)
        given = {f"{name}.{k}": column for k, column in enumerate(basis.T[free:])}
        return {name: basis.T[:free], **given}

    def shapes(self, rows: Design, columns: Collection[str]) -> Array:
        return self.matrix.shapes(rows.variables, columns)

    def free_values(self, coordinates: Array) -> Arrays:
        free = len(self._free)
        given = dict(zip(self.priors, coordinates.T[free:], strict=True))
        return {f"{self.form.owner}terms.free": coordinates[:, :free], **given}

    def coordinates(self, values: Arrays) -> Array:
        """From the graph's variables."""
        free = [values[f"{self.form.owner}terms.free"]] if self._free else []
        return np.concatenate([*free, *(values[name][..., None] for name in self.priors)], -1)

    def reported(self, values: Arrays) -> Arrays:
        if not self.names:
            return {}
        found = np.moveaxis(self.coordinates(values) @ self.to_parameters().T, -1, 0)
        return dict(zip(self.names, np.ascontiguousarray(found), strict=True))

    def to_parameters(self) -> Array:
        weights = self.matrix.to_coefficients @ self._to_terms
        weights[self._given] = np.eye(len(self.names))[len(self._free) :]
        return weights

    def from_terms(self, terms: Array) -> Array:
        given = terms @ self.matrix.to_coefficients[self._given].T
        return np.concatenate([terms[..., self._free], given], axis=-1)

    def stated_priors(self) -> dict[str, str]:
        stated, (freedom, centres, widths) = {}, self._defaults
        for index in self._free:
            unit = self.matrix.to_coefficients[index, index]
            numbers = centres[index] * unit, widths[index] * abs(unit)
            family = ("Cauchy",) if freedom == 1 else ("StudentT", freedom)
            stated[self._term_name(index)] = Prior.of(*family, *numbers).rounded()
        return stated

    def _term_name(self, index: int) -> str:
        is_central = index == 0 and self.matrix.has_intercept and len(self.names) > 1
        return self.names[index] + (", at the predictors' medians" if is_central else "")

    def _mixing(self) -> Array:
        """From coordinates to terms. A given coefficient fixes its own term, beside the others."""
        free, given, weights = self._free, self._given, self.matrix.to_coefficients
        own = np.linalg.inv(weights[np.ix_(given, given)])
        mixing = np.zeros_like(weights)
        mixing[free, : len(free)] = np.eye(len(free))
        mixing[given] = np.hstack([-own @ weights[np.ix_(given, free)], own])
        return mixing
