"""The predictor of a line, a polynomial and a formula."""

from collections.abc import Mapping

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.subsets import least_median_fit, least_squares, subset_fits
from bayeswork.design import Design, DesignMatrix, Scales, Variables
from bayeswork.formulas import Prior
from bayeswork.models.families import Family
from bayeswork.models.predictors.coefficients import Coefficients, LinearForm, TermPriors
from bayeswork.models.predictors.predictor import Predictor

_FIRST_FIT_ROWS = 1000


class Linear(Coefficients, Predictor):
    form: LinearForm

    def __init__(
        self, design: Design, family: Family, given: Mapping[str, Prior], pivot: float | None = None
    ) -> None:
        matrix = family.named(_design_matrix(design))
        standard, observed = matrix.at(design.variables), family.observed(design)
        target = observed.values - matrix.offset(design.variables)
        own = ~design.is_zero if design.is_zero.any() else slice(None)
        defaults = family.term_priors(
            standard, target[own], observed.errors.mean[own], intercept=matrix.has_intercept
        )
        super().__init__(design, matrix, standard, TermPriors(*defaults), given)
        self.link, self._family = family.link, family

        self._has_x = design.relation.kind != "formula"
        if self._has_x:
            x = design.variables.numbers["x"]
            self.pivot = Scales.of(x).centre if pivot is None else pivot
        rng = np.random.default_rng(0)
        few = design[rng.permutation(len(design))[: max(_FIRST_FIT_ROWS, 10 * len(self.names))]]
        self.first_fit = self.from_terms(least_median_fit(*self._regression(few), rng))

    def at(self, rows: Design, coordinates: Array) -> Array:
        return coordinates @ self.basis(rows).T + self.matrix.offset(rows.variables)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        return self.basis(rows)

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        return self.from_terms(subset_fits(*self._regression(rows), rng, count))

    def least_squares(self, rows: Design) -> Array:
        matrix, y, errors, origin = self._regression(rows)
        return self.from_terms(origin + least_squares(matrix, y - matrix @ origin, 1 / errors))

    def reported(self, values: Arrays) -> Arrays:
        if not self._has_x:
            return super().reported(values)
        at_pivot = self.mixed(self.matrix.at(Variables(np.ones(1), {"x": np.array([self.pivot])})))
        return super().reported(values) | {"height": self.coordinates(values) @ at_pivot[0]}

    def _term_name(self, index: int) -> str:
        if not self._has_x:
            return super()._term_name(index)
        middle = f"{np.median(self._design.variables.numbers['x']):.10g}"
        if index == 0:
            return f"height at x = {middle}"
        last = index == len(self.names) - 1
        return self.names[index] if last else f"coefficient of (x − {middle})^{index}"

    def _regression(self, rows: Design) -> tuple[Array, Array, Array, Array]:
        """The standardised matrix, the values to fit with their errors, and the priors' centres."""
        if len(self.names) < np.count_nonzero(~rows.is_zero) < len(rows):
            rows = rows[~rows.is_zero]
        observed = self._family.observed(rows)
        target = observed.values - self.matrix.offset(rows.variables)
        return self.matrix.at(rows.variables), target, observed.errors.mean, self._defaults.centres


def _design_matrix(design: Design) -> DesignMatrix:
    relation = design.relation
    if relation.kind == "formula":
        return DesignMatrix.of_terms(relation.terms, design.variables)
    powers = [f"c{power}" for power in range(relation.degree + 1)]
    names = ["intercept", "slope"] if relation.kind == "line" else powers
    return DesignMatrix.of_polynomial(names, design.variables.numbers["x"])
