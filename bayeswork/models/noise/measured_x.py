"""Errors in the predictors, whose true values are integrated out (Kelly 2007).

The true values come from a Gaussian population, since a flat prior would bias slopes towards zero.
Its mean follows the exact predictors, with which the measured ones may be correlated.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, DesignMatrix, Errors, Scales
from bayeswork.errors import InputError
from bayeswork.formulas import Factor, Prior
from bayeswork.models.context import Context
from bayeswork.models.correlations import triangular_root
from bayeswork.models.families import NoiseMoments, NoiseTerm
from bayeswork.models.graph import Graph
from bayeswork.models.noise.measured_x_on_curve import MOST_ROWS, MeasuredXOnCurve
from bayeswork.models.parts import POSITIVE, PRIOR_WIDTHS, Misses, Parameter
from bayeswork.models.predictors.coefficients import LinearForm
from bayeswork.models.predictors.linear import Linear
from bayeswork.models.symbolic import Tensor, pm, pt
from bayeswork.wording import quoted

MOST_MEASURED = 5


@dataclass(frozen=True)
class MeasuredX(NoiseTerm):
    """`count` predictors have errors. `covariates` says that there are exact ones too."""

    name = "xerr"
    wording = (
        "The true values of the predictors with errors come from a Gaussian population (x_mean, "
        "x_sd) and are integrated out, which keeps their slopes unbiased (Kelly 2007)."
    )

    form: LinearForm
    count: int
    covariates: bool

    @classmethod
    def of(cls, context: Context) -> NoiseTerm:
        design, predictor = context.design, context.predictor
        bent = design.relation.kind == "polynomial" and design.relation.degree != 1
        if bent or not isinstance(predictor, Linear):
            if len(design) > MOST_ROWS:
                raise InputError(f"On a curve, --xerr takes at most {MOST_ROWS:,} rows.")
            return MeasuredXOnCurve(predictor.form, None if context.linked else context.family.link)
        if len(design.x_errors) > MOST_MEASURED:
            raise InputError(f"At most {MOST_MEASURED} predictors may have errors.")
        exact = _exact_columns(predictor.matrix, design)
        return cls(predictor.form, len(_factors(predictor.matrix, design)), bool(exact))

    def parameters(self, context: Context) -> list[Parameter]:
        found = []
        for index, each in enumerate(_measured(context, context.design)):
            scales = Scales.of(each.values)
            mean = Prior.of("Cauchy", scales.centre, PRIOR_WIDTHS * scales.spread)
            spread = Prior.of("HalfCauchy", scales.spread)
            tag = f"[{each.name}]" if context.design.relation.kind == "formula" else ""
            found.append(Parameter(f"x_mean{tag}", mean, key=f"x.mean.{index}"))
            found.append(Parameter(f"x_sd{tag}", spread, POSITIVE, key=f"x.sd.{index}"))
        return found

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        values = {}
        for index, each in enumerate(_measured(context, context.design)):
            values[f"x.mean.{index}"] = np.full(len(misses), each.values.mean())
            values[f"x.sd.{index}"] = each.values.std() * misses.uniform(0.5, 1)
        for pair in combinations(range(self.count), 2):
            values[_correlation(*pair)] = misses.uniform(-0.5, 0.5)
        return values

    def data(self, context: Context, rows: Design) -> Arrays:
        predictor = _linear(context)
        data, matrix = {"rho": rows.rho}, predictor.matrix
        for index, (each, whole) in enumerate(
            zip(_measured(context, rows), _measured(context, context.design), strict=True)
        ):
            data |= {f"x.{index}": each.values, f"x.error.{index}": each.errors}
            data |= predictor.split(f"x.slope.{index}", each.slopes)
            typical = np.median(whole.errors) * whole.slopes.mean(axis=0, keepdims=True)
            data |= predictor.split(f"x.typical.{index}", typical)
            data[f"x.unit.{index}"] = np.array(Scales.of(whole.values).spread)
        exact = matrix.at(rows.variables)[:, _exact_columns(matrix, rows)]
        return data | {"x.covariates": exact.T}

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
        """Condition on one measured value after another, as a Kalman filter does."""
        form, places = self.form, range(self.count)
        slopes = [form.times(graph, f"x.slope.{k}") for k in places]
        errors = [graph.column(f"x.error.{k}") for k in places]
        # The mean of each true value less the measured one, and their covariance.
        gaps = [self._population_mean(graph, k) - graph.column(f"x.{k}") for k in places]
        covariance, log_likelihood = self._population_covariance(graph), 0
        for k in places:
            total, shared = covariance[k][k] + errors[k] ** 2, covariance[k]
            log_likelihood += pm.logp(pm.Normal.dist(0, pt.sqrt(total)), gaps[k])
            gaps = [gaps[i] - shared[i] / total * gaps[k] for i in places]
            covariance = [
                [covariance[i][j] - shared[i] * shared[j] / total for j in places] for i in places
            ]
        pm.Potential("x.likelihood", log_likelihood)

        # The part of y's error that goes with the first x's acts as a change of that slope.
        tied = graph.column("rho") * graph.column("error")
        tied = pt.where(errors[0] > 0, tied, 0) if self.count == 1 else 0
        slopes[0] -= tied / pt.where(errors[0] > 0, errors[0], 1)
        shift = sum(slopes[i] * gaps[i] for i in places)
        added = sum(slopes[i] * slopes[j] * covariance[i][j] for i in places for j in places)
        typical = sum(form.times(graph, f"x.typical.{k}").sum() ** 2 for k in places)
        moments = moments._replace(mean=moments.mean + shift)
        return moments.widened(pt.maximum(added, 0) - tied**2, typical)

    def _population_mean(self, graph: Graph, index: int) -> Tensor:
        mean = graph.parameter(f"x.mean.{index}")
        if not self.covariates:
            return mean
        covariates = graph.data("x.covariates", 2)
        trend = pm.Normal(f"x.trend.{index}", 0, 3, shape=covariates.shape[:1])
        return mean + graph.number(f"x.unit.{index}") * pt.dot(trend, covariates)

    def _population_covariance(self, graph: Graph) -> list[list[Tensor]]:
        sds = [graph.parameter(f"x.sd.{index}") for index in range(self.count)]
        roots = triangular_root(sds, lambda *pair: pm.Uniform(_correlation(*pair), -1, 1))
        return [[sum(map(pt.mul, a, b)) for b in roots] for a in roots]


class _Measured(NamedTuple):
    """A factor with errors. `slopes` times the coordinates is the predictor's slope along it."""

    name: str
    values: Array
    errors: Array
    slopes: Array


def _correlation(first: int, second: int) -> str:
    return f"x.correlation.{first}.{second}"


def _linear(context: Context) -> Linear:
    assert isinstance(context.predictor, Linear)
    return context.predictor


def _measured(context: Context, rows: Design) -> list[_Measured]:
    predictor, variables, found = _linear(context), rows.variables, []
    for name, factor in _factors(predictor.matrix, rows).items():
        raw, errors = variables.numbers[name], rows.x_errors[name]
        slopes = predictor.mixed(predictor.matrix.slopes(variables, factor))
        if rows.relation.kind == "formula":
            through = Errors(errors, errors).through(factor.of_one_column, raw)
            found.append(
                _Measured(factor.name, variables.evaluate(factor), through[0].mean, slopes)
            )
        else:  # A line's factor is x in units of its spread.
            unit = predictor.matrix.to_coefficients[1, 1]
            found.append(_Measured(name, raw, errors, slopes * unit))
    return found


def _factors(matrix: DesignMatrix, design: Design) -> dict[str, Factor]:
    """The one factor through which each variable with errors enters the predictor."""
    used = [[part for part in column if isinstance(part, Factor)] for column in matrix.columns]
    factors = {}
    for name in design.x_errors:
        own = {f for column in [*used, matrix.offsets] for f in column if name in f.columns}
        smoothed = (term.along.columns for term in design.relation.terms.smooths)
        if not own or any(name in columns for columns in smoothed):
            raise InputError(
                f"{quoted(name)} has errors, so it must be a plain term of the formula for y, and "
                "outside s(). Otherwise its true values cannot be integrated out."
            )
        factor = factors[name] = next(iter(own))
        products = (c for c in used if factor in c and len(_with_errors(c, design)) > 1)
        if len(own) > 1 or len(factor.columns) > 1 or factor in matrix.offsets or any(products):
            raise InputError(
                f"{quoted(name)} has errors, so it may enter the formula only in one way, such as "
                f"{name} or log({name}), and not times another predictor with errors. Otherwise "
                "its true values cannot be integrated out."
            )
    return factors


def _with_errors(factors: list[Factor], design: Design) -> list[Factor]:
    return [factor for factor in factors if design.x_errors.keys() & set(factor.columns)]


def _exact_columns(matrix: DesignMatrix, design: Design) -> list[int]:
    """Those of the matrix that no error touches, but for the intercept."""
    return [
        index
        for index, column in enumerate(matrix.columns)
        if column and not _with_errors([f for f in column if isinstance(f, Factor)], design)
    ]
