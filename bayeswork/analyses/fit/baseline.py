"""The classical fit of the same relation and family, with no outlier term."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import nan

import numpy as np

from bayeswork.analyses.fit.records import Baseline, Classical
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Elimination, is_affordable
from bayeswork.baselines.gauss_newton import Solution, gauss_newton, restricted_variance
from bayeswork.baselines.mixed import MixedFit, Working, laplace_fit, restricted_fit
from bayeswork.design import Design
from bayeswork.models.families import functions
from bayeswork.models.model import Model
from bayeswork.models.terms import Pooled, Smooth
from bayeswork.wording import listed

_MOST_ROUNDS = 100
_RUNAWAY = 0.1  # A last step this long, on the scale of the link, is on its way to infinity.
_MOST_LINK = 30
_SHAPES = 1e-4, 1e6  # The range in which a family's own parameter is sought.


@dataclass(frozen=True)
class ClassicalFit:
    """`coordinates` are the predictor's, and None where they do not give the fitted curve."""

    record: Baseline
    coordinates: Array | None
    notes: list[str]


@dataclass(frozen=True)
class _Regression:
    """The rows that are not limits. Coefficients are the predictor's, then those of `splines`."""

    model: Model
    rows: Design
    splines: Array

    @cached_property
    def start(self) -> Array:
        return np.append(self.model.predictor.least_squares(self.rows), 0 * self.splines[0])

    def location(self, coefficients: Array) -> Array:
        own, others = np.split(coefficients, [len(self.model.predictor.names)])
        return self.model.location(self.rows, own[None])[0] + self.splines @ others

    def jacobian(self, coefficients: Array) -> Array:
        own = self.model.jacobian(self.rows, coefficients[: len(self.model.predictor.names)])
        return np.hstack([own, self.splines]) if self.splines.size else own


def classical_fit(model: Model) -> ClassicalFit:
    design, names = model.design, model.predictor.names
    rows = design if design.measured.all() else design[design.measured]
    regression = _Regression(model, rows, _regression_splines(model, rows))
    try:
        with np.errstate(all="ignore"):
            fit = _measurements if model.family.has_width else _by_likelihood
            record, solution = fit(regression)
            if not model.family.has_width and model.linked:
                slopes = regression.jacobian(solution.coefficients)
                if np.abs(slopes @ solution.step).max() > _RUNAWAY:
                    return _separated(names, np.abs(solution.step) * np.abs(slopes).max(axis=0))
            coefficients, root = solution.coefficients, solution.root
            if pooled := [term for term in model.effects if isinstance(term, Pooled)]:
                if not is_affordable(blocks := [term.block(model, rows) for term in pooled]):
                    return _nothing("none: there are too many crossed effects", names, [])
                record, mixed = _mixed(regression, pooled, Elimination(blocks), coefficients)
                coefficients, root = mixed.coefficients, np.linalg.cholesky(mixed.covariance)
    except np.linalg.LinAlgError:
        return _nothing("none: the classical fit does not converge", names, [])
    weights, own = model.predictor.to_parameters(), slice(len(names))
    values, errors = weights @ coefficients[own], np.hypot.reduce(weights @ root[own], 1, initial=0)
    estimates = {
        name: Classical(value=value, se=error)
        for name, value, error in zip(names, values.tolist(), errors.tolist(), strict=True)
    }
    method = ", ".join([record.method, *_conditions(regression)])
    record = replace(record, method=method, estimates=estimates | record.estimates)
    return ClassicalFit(record, None if regression.splines.size else coefficients, [])


def working(model: Model, rows: Design, location: Array, own: Arrays) -> Working:
    """For a family with no width, near this location."""
    family, own = model.family, own | {"trials": rows.trials}
    location = np.clip(location, *(np.median(model.observed.values) + _MOST_LINK * np.r_[-1, 1]))
    expected, slope = family.link.inverse(location), family.link.slope(location)
    return Working(
        (rows.y / rows.trials - expected) / slope,
        slope**2 / family.variance(expected, own),
        functions.log_density(family, rows.y, location, own),
    )


def _conditions(regression: _Regression) -> Iterator[str]:
    model = regression.model
    if regression.rows is not model.design:
        yield "without the limits"
    if model.design.x_errors:
        yield "taking x as exact"
    if count := regression.splines.shape[1]:
        yield f"with {count} columns of regression splines"
    if model.series:
        yield "taking the rows as independent"
    if model.noise_formulas:
        yield "with the same noise in all rows"


def _regression_splines(model: Model, rows: Design) -> Array:
    """Each smooth's straight part, and as many of its broadest wiggles as Akaike's rule keeps."""
    found = np.empty((len(rows), 0))
    y, errors = model.family.observed(rows)
    weights = np.median(errors.mean) / errors.mean
    for term in (term for term in model.effects if isinstance(term, Smooth)):
        columns = term.block(model, rows).values.T
        if not term.is_straight:
            earlier = np.hstack([model.jacobian(rows, model.predictor.first_fit), found])
            axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
            columns = axes[:, sizes > 1e-6 * sizes[0]][:, : (len(rows) - earlier.shape[1]) // 2]
            both = np.column_stack([earlier, columns, y - np.median(y)]) * weights[:, None]
            left = np.cumsum(np.linalg.qr(both, mode="r")[::-1, -1] ** 2)[::-1][earlier.shape[1] :]
            scores = len(rows) * np.log(left + 1e-300) + 2 * np.arange(len(left))
            columns = columns[:, : scores.argmin()] * np.sqrt(len(rows))
        found = np.hstack([found, columns])
    return found


def _measurements(regression: _Regression) -> tuple[Baseline, Solution]:
    model, rows = regression.model, regression.rows
    y, errors = model.family.observed(rows)

    def solved(variance: Array, start: Array) -> Solution:
        return gauss_newton(regression.location, regression.jacobian, lambda _: variance, y, start)

    if not rows.has_error_bars:
        fit = solved(np.ones(len(y)), regression.start)
        scatter = float(np.linalg.norm(y - fit.expected) / np.sqrt(len(y) - len(fit.coefficients)))
        return _record(model, "least squares", scatter=scatter), replace(
            fit, root=scatter * fit.root
        )
    known, added = errors.mean**2, 0.0
    fit = solved(known, regression.start)
    if not model.fits_scatter:
        return _record(model, "weighted least squares"), fit
    for _ in range(_MOST_ROUNDS):
        earlier, added = added, restricted_variance(y - fit.expected, fit.leverage, known, added)
        if abs(added - earlier) <= 1e-6 * (added + known.min()):
            break
        fit = solved(known + added, fit.coefficients)
    return _record(model, "REML", scatter=float(np.sqrt(added))), fit


def _by_likelihood(regression: _Regression) -> tuple[Baseline, Solution]:
    model, rows, start = regression.model, regression.rows, regression.start
    family, link = model.family, model.family.link
    own: Arrays = {"trials": rows.trials} | dict.fromkeys(family.own, np.array(_SHAPES[1]))
    for _ in range(_MOST_ROUNDS):
        fit = gauss_newton(
            lambda at: link.inverse(regression.location(at)),
            lambda at: regression.jacobian(at) * link.slope(regression.location(at))[:, None],
            lambda expected: np.maximum(family.variance(expected, own), 1e-15),  # noqa: B023
            rows.y / rows.trials,
            start,
        )
        start, earlier = fit.coefficients, own
        own = own | {
            n: _likeliest(model, rows, regression.location(start), own, n) for n in family.own
        }
        if all(np.isclose(own[name], earlier[name], rtol=1e-5) for name in family.own):
            break
    return _record(model, "maximum likelihood", **{n: float(own[n]) for n in family.own}), fit


def _likeliest(model: Model, rows: Design, location: Array, own: Arrays, name: str) -> Array:
    """The value of one parameter at which the likelihood stops rising, by bisection of its log."""
    low, high = np.log(_SHAPES)
    for _ in range(26):
        trials = {name: np.exp((middle := (low + high) / 2) + np.array([[-1e-3], [1e-3]]))}
        below, above = functions.log_density(model.family, rows.y, location, own | trials).sum(1)
        low, high = (middle, high) if above > below else (low, middle)
    return np.exp(middle)


def _mixed(
    regression: _Regression, pooled: list[Pooled], system: Elimination, start: Array
) -> tuple[Baseline, MixedFit]:
    model, rows, family = regression.model, regression.rows, regression.model.family
    matrix, offset = regression.jacobian(start), regression.location(0 * start)
    if family.has_width:
        y, errors = family.observed(rows)
        bars = errors.mean if rows.has_error_bars else np.full(len(y), 1e-9 * model.scales.spread)
        fit = restricted_fit(system, matrix, y - offset, bars, scatter=model.fits_scatter)
        record = _record(model, "REML", scatter=fit.extra if model.fits_scatter else nan)
    else:

        def own(dispersion: Array) -> Arrays:
            return dict.fromkeys(family.own, 1 / (dispersion**2 + 1 / _SHAPES[1]))

        fit = laplace_fit(
            system, matrix, start, lambda at, extra: working(model, rows, at + offset, own(extra))
        )
        values = {name: float(value) for name, value in own(np.array(fit.extra)).items()}
        record = _record(model, "maximum likelihood, by Laplace's approximation", **values)
    estimates = {n: Classical(value=value, se=nan) for n, value in _population(pooled, fit.roots)}
    return replace(record, estimates=estimates), fit


def _population(pooled: list[Pooled], roots: list[Array]) -> Iterator[tuple[str, float]]:
    for grouping, root in zip((term.grouping for term in pooled), roots, strict=True):
        own = grouping.matrix.to_coefficients @ root
        sds = np.linalg.norm(own, axis=1).tolist()
        yield from ((grouping.sd_name(term), sd) for term, sd in enumerate(sds))
        for a, b in combinations(range(len(sds)), 2):
            yield grouping.correlation_name(a, b), own[a] @ own[b] / (sds[a] * sds[b] or nan)


def _record(model: Model, method: str, **own: float) -> Baseline:
    if model.family.has_width and model.family.link.name != "identity":
        method += f" of the {model.family.link.name}"
    return Baseline(method=method, estimates={}, **own)


def _separated(names: tuple[str, ...], moves: Array) -> ClassicalFit:
    endless = [name for name, move in zip(names, moves, strict=False) if move > _RUNAWAY]
    note = (
        "The data show perfect separation: the predictors foretell some outcomes without fail, so "
        f"maximum likelihood has no finite answer for {listed(endless)}. The prior keeps the "
        "answer finite. Its sign is sound, but its size is a limit and not a measurement."
    )
    return _nothing("none: maximum likelihood is infinite", names, [note] if endless else [])


def _nothing(method: str, names: tuple[str, ...], notes: list[str]) -> ClassicalFit:
    estimates = dict.fromkeys(names, Classical(value=nan, se=nan))
    return ClassicalFit(Baseline(method=method, estimates=estimates), None, notes)
