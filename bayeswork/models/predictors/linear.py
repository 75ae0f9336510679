"""A design matrix times its coefficients: the predictor of a line, a polynomial and a formula."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.subsets import least_median_fit, least_squares, subset_fits
from bayeswork.design import Design, DesignMatrix, Scales, Variables
from bayeswork.formulas import Prior
from bayeswork.models.families import Family
from bayeswork.models.graph import Graph
from bayeswork.models.predictors.predictor import Form, Predictor
from bayeswork.models.symbolic import Tensor, pm, pt, transforms

_ENTANGLED = 10  # A column that is this many times wider than its own part lies on a thin ridge.
_FIRST_FIT_ROWS = 1000


@dataclass(frozen=True)
class LinearForm(Form):
    """The coordinates are the `free` terms, if any, then the coefficients with a given prior."""

    free: bool
    given: int

    def declare(self, graph: Graph) -> Tensor:
        for index in range(self.given):
            graph.parameter(f"given.{index}")
        if self.free:
            centre, width, unit = (graph.column(f"terms.{n}") for n in ("centre", "width", "unit"))
            pm.StudentT(
                "terms.free",
                nu=graph.number("terms.freedom"),
                mu=centre,
                sigma=transforms.mentioning(width, unit),
                default_transform=transforms.Arcsinh(centre, unit),
            )
        return self.at(graph, "")

    def at(self, graph: Graph, prefix: str) -> Tensor:
        return self.times(graph, f"{prefix}matrix") + graph.column(f"{prefix}offset")

    def times(self, graph: Graph, name: str) -> Tensor:
        """The coordinates times a matrix that `Linear.split` made into data."""
        parts = [graph[f"given.{k}"] * graph.column(f"{name}.{k}") for k in range(self.given)]
        parts += [pt.dot(graph["terms.free"], graph.data(name, 2))] if self.free else []
        return sum(parts[1:], parts[0])


class Linear(Predictor):
    form: LinearForm

    def __init__(
        self, design: Design, family: Family, given: Mapping[str, Prior], pivot: float | None = None
    ) -> None:
        self.matrix = matrix = _design_matrix(design)
        self.link, self.names, self._family = family.link, matrix.names, family
        self._given = [index for index, name in enumerate(self.names) if name in given]
        self._free = [index for index in range(len(self.names)) if index not in self._given]
        self.form = LinearForm(bool(self._free), len(self._given))
        self.priors = {f"given.{k}": given[self.names[i]] for k, i in enumerate(self._given)}
        self._to_terms = self._mixing()

        self._design, standard = design, matrix.at(design.variables)
        self._basis = standard @ self._to_terms if self._given else standard
        observed = family.observed(design)
        target = observed.values - matrix.offset(design.variables)
        self._freedom, self._centres, self._widths = family.term_priors(
            standard, target, observed.errors.mean, intercept=matrix.has_intercept
        )
        # Arcsinh tames the prior's tails, but would bend a thin ridge.
        self._straight = bool(self._given) or np.abs(standard).mean(axis=0).max() > _ENTANGLED

        self._has_x = design.relation.kind != "formula"
        if self._has_x:
            x = design.variables.numbers["x"]
            self.pivot = Scales.of(x).centre if pivot is None else pivot
        rng = np.random.default_rng(0)
        few = design[rng.permutation(len(design))[: max(_FIRST_FIT_ROWS, 10 * len(self.names))]]
        self.first_fit = self._from_terms(least_median_fit(*self._regression(few), rng))

    def data(self, rows: Design) -> Arrays:
        widths = self._widths[self._free]
        return self.data_at("", rows) | {
            "terms.freedom": np.array(self._freedom),
            "terms.centre": self._centres[self._free],
            "terms.width": widths,
            "terms.unit": widths * (1e9 if self._straight else 1),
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

    def at(self, rows: Design, coordinates: Array) -> Array:
        return coordinates @ self.basis(rows).T + self.matrix.offset(rows.variables)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        return self.basis(rows)

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        return self._from_terms(subset_fits(*self._regression(rows), rng, count))

    def least_squares(self, rows: Design) -> Array:
        matrix, y, errors, origin = self._regression(rows)
        return self._from_terms(origin + least_squares(matrix, y - matrix @ origin, 1 / errors))

    def free_values(self, coordinates: Array) -> Arrays:
        free = len(self._free)
        given = {f"given.{k}": values for k, values in enumerate(coordinates.T[free:])}
        return {"terms.free": coordinates[:, :free], **given}

    def reported(self, values: Arrays) -> Arrays:
        given = [values[name][..., None] for name in self.priors]
        coordinates = np.concatenate([values["terms.free"], *given] if self._free else given, -1)
        weights, names = self.to_parameters(), self.names
        if self._has_x:
            at_pivot = self.matrix.at(Variables(np.ones(1), {"x": np.array([self.pivot])}))
            weights, names = np.vstack([weights, self.mixed(at_pivot)]), (*names, "height")
        return {name: coordinates @ row for name, row in zip(names, weights, strict=True)}

    def to_parameters(self) -> Array:
        weights = self.matrix.to_coefficients @ self._to_terms
        weights[self._given] = np.eye(len(self.names))[len(self._free) :]
        return weights

    def stated_priors(self) -> dict[str, str]:
        stated = {}
        for index in self._free:
            unit = self.matrix.to_coefficients[index, index]
            numbers = self._centres[index] * unit, self._widths[index] * unit
            cauchy, student = (
                Prior.of("Cauchy", *numbers),
                Prior.of("StudentT", self._freedom, *numbers),
            )
            stated[self._term_name(index)] = (cauchy if self._freedom == 1 else student).rounded()
        return stated

    def _term_name(self, index: int) -> str:
        if not self._has_x:
            central = index == 0 and self.matrix.has_intercept and len(self.names) > 1
            return "intercept, at the predictors' medians" if central else self.names[index]
        middle = f"{np.median(self._design.variables.numbers['x']):.10g}"
        if index == 0:
            return f"height at x = {middle}"
        last = index == len(self.names) - 1
        return self.names[index] if last else f"coefficient of (x − {middle})^{index}"

    def _mixing(self) -> Array:
        """From coordinates to terms. A given coefficient fixes its own term, beside the others."""
        free, given, weights = self._free, self._given, self.matrix.to_coefficients
        own = np.linalg.inv(weights[np.ix_(given, given)])
        mixing = np.zeros_like(weights)
        mixing[free, : len(free)] = np.eye(len(free))
        mixing[given] = np.hstack([-own @ weights[np.ix_(given, free)], own])
        return mixing

    def _from_terms(self, terms: Array) -> Array:
        given = terms @ self.matrix.to_coefficients[self._given].T
        return np.concatenate([terms[..., self._free], given], axis=-1)

    def _regression(self, rows: Design) -> tuple[Array, Array, Array, Array]:
        """The standardised matrix, the values to fit with their errors, and the priors' centres."""
        observed = self._family.observed(rows)
        target = observed.values - self.matrix.offset(rows.variables)
        return self.matrix.at(rows.variables), target, observed.errors.mean, self._centres


def _design_matrix(design: Design) -> DesignMatrix:
    relation = design.relation
    if relation.kind == "formula":
        return DesignMatrix.of_terms(relation.terms, design.variables)
    powers = [f"c{power}" for power in range(relation.degree + 1)]
    names = ["intercept", "slope"] if relation.kind == "line" else powers
    return DesignMatrix.of_polynomial(names, design.variables.numbers["x"])
