"""The classical fit of the same relation and family, with no outlier term."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import nan
from typing import NamedTuple

import numpy as np

from bayeswork.analyses.fit.likelihood import Likelihood, Slopes, working
from bayeswork.analyses.fit.records import Baseline, Classical
from bayeswork.arrays import Array
from bayeswork.baselines.elimination import Block, Elimination, is_affordable
from bayeswork.baselines.gauss_newton import LeastSquares, gauss_newton, restricted_variance
from bayeswork.baselines.mixed import Working, laplace_fit, restricted_fit
from bayeswork.baselines.newton import covariance_root, maximum
from bayeswork.design import Design
from bayeswork.models.model import Model
from bayeswork.models.tangent import Tangent
from bayeswork.models.terms import Effects, Pooled, Smooth
from bayeswork.wording import listed

_MOST_ROUNDS = 100
_MOST_TANGENTS, _SETTLED = 30, 0.05  # A settled fit moves by less than so many errors.
_RUNAWAY = 0.1  # A last step this long, on the scale of the link, is on its way to infinity.
_LONGEST = 2.0  # The longest step in the log of a parameter of the noise.
_MOST_START = 8.0  # Beyond this, the likelihood is too flat in such a log to come back from.


@dataclass(frozen=True)
class ClassicalFit:
    """`coordinates` are the predictor's, and None where they do not give the fitted curve."""

    record: Baseline
    coordinates: Array | None
    notes: list[str]


class _Found(NamedTuple):
    """`root` gives the covariance of the coefficients, and then of the likelihood's `extras`.

    `scatter` is that of least squares, and `population` has the pooled terms' sds and correlations.
    """

    method: str
    coefficients: Array
    root: Array
    extras: Array = np.empty(0)
    effects: Sequence[Array] = ()
    scatter: float = nan
    population: Mapping[str, Classical] = {}


@dataclass(frozen=True)
class _Regression:
    """Coefficients are the predictor's, then those of `splines`."""

    model: Model
    splines: Array

    @property
    def rows(self) -> Design:
        return self.model.design

    @cached_property
    def likelihood(self) -> Likelihood:
        return Likelihood(self.model)

    @property
    def is_gaussian(self) -> bool:
        """If so, least squares will do."""
        return self.model.family.has_width and bool(self.rows.measured.all())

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
    names = model.predictor.names
    regression = _Regression(model, _regression_splines(model, model.design))
    try:
        with np.errstate(all="ignore"):
            if regression.is_gaussian:
                found = _measurements(regression)
            else:
                found, moves = _by_likelihood(regression)
                if moves.any():
                    return _separated(model, moves)
            if pooled := model.pooled:
                if not is_affordable(blocks := [t.block(model, model.design) for t in pooled]):
                    return _nothing("none: there are too many crossed effects", model, [])
                found = _mixed(regression, dict(zip(pooled, blocks, strict=True)), found)
    except np.linalg.LinAlgError:
        return _nothing("none: the classical fit does not converge", model, [])
    estimates = _estimates(regression, found)
    scalars = {n: estimates[n].value for n in ("scatter", "shape", "precision") if n in estimates}
    kept = [*model.coefficients, *(name for name in estimates if "~" in name)]
    method, link = found.method, model.family.link.name
    if model.family.has_width and link != "identity":
        method += f" of the {link}"
    record = Baseline(
        method=", ".join([method, *_conditions(regression)]),
        estimates={**{name: estimates[name] for name in kept}, **found.population},
        **{"scatter": found.scatter} | scalars,
    )
    is_drawn = len(found.coefficients) == len(names) and model.has_plain_curve
    return ClassicalFit(record, found.coefficients if is_drawn else None, [])


def _estimates(regression: _Regression, found: _Found) -> dict[str, Classical]:
    """Each is worked out as its value, followed by its row of the covariance's root."""
    model, size = regression.model, len(found.coefficients)
    both = np.column_stack([found.coefficients, found.root[:size]])
    weights = model.predictor.to_parameters()
    rows = dict(zip(model.predictor.names, weights @ both[: len(weights)], strict=True))
    if not regression.is_gaussian:
        for name, value, slopes in regression.likelihood.parameters(found.extras):
            rows[name] = np.append(value, slopes @ found.root[size:])
    for name, parts in model.family.sums().items():
        rows[name] = np.sum([weight * rows[part] for part, weight in parts.items()], axis=0)
    for j in model.predictor.jumps:  # Least squares gives the place of a jump no error.
        rows[model.predictor.names[j]][1:] = np.nan
    return {
        name: Classical(value=float(row[0]), se=float(np.hypot.reduce(row[1:], initial=0)))
        for name, row in rows.items()
    }


def _conditions(regression: _Regression) -> Iterator[str]:
    model = regression.model
    if model.design.x_errors:
        yield "taking x as exact"
    if count := regression.splines.shape[1]:
        yield f"with {count} columns of regression splines"
    if any(formula.terms.smooths for formula in model.design.relation.parameter_formulas):
        yield "without the parameters' smooth terms"
    if model.series:
        yield "taking the rows as independent"
    if model.specification.spread or (model.noise_formulas and regression.is_gaussian):
        yield "with the same noise in all rows"
    elif not all(formula.terms.is_fixed for formula in model.design.relation.noise_formulas):
        yield "without the noise's smooth and pooled terms"


def _regression_splines(model: Model, rows: Design) -> Array:
    """Each smooth's straight part, and as many of its broadest wiggles as Akaike's rule keeps."""
    found = np.empty((len(rows), 0))
    y, errors = model.family.observed(rows)
    weights = np.median(errors.mean) / errors.mean
    for term in (term for term in model.effects if isinstance(term, Smooth) and not term.parameter):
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


def _measurements(regression: _Regression) -> _Found:
    model, rows, (y, errors) = regression.model, regression.rows, regression.model.observed
    turn, known, added, method = None, errors.mean**2, 0.0, "weighted least squares"
    if rows.covariance:
        turn, known, _ = rows.covariance.basis(scatter=model.fits_scatter)
        method = "generalised least squares"

    def solved(variance: Array, start: Array) -> LeastSquares:
        return gauss_newton(regression.location, regression.jacobian, variance, y, start, turn)

    if not rows.has_error_bars:
        fit = solved(np.ones(len(y)), regression.start)
        scatter = float(np.linalg.norm(fit.residuals) / np.sqrt(len(y) - len(fit.coefficients)))
        return _Found("least squares", fit.coefficients, scatter * fit.root, scatter=scatter)
    fit = solved(known, regression.start)
    if not model.fits_scatter:
        return _Found(method, fit.coefficients, fit.root)
    for _ in range(_MOST_ROUNDS):
        earlier, added = added, restricted_variance(fit.residuals, fit.leverage, known, added)
        if abs(added - earlier) <= 1e-6 * (added + known.min()):
            break
        fit = solved(known + added, fit.coefficients)
    return _Found("REML", fit.coefficients, fit.root, scatter=float(np.sqrt(added)))


def _by_likelihood(regression: _Regression) -> tuple[_Found, Array]:
    """With how far each coefficient still moves the fit, if the maximum lies at infinity."""
    model, likelihood, size = regression.model, regression.likelihood, len(regression.start)

    def value(point: Array) -> float:
        return likelihood.at(regression.location(point[:size]), point[size:]).log_likelihood.sum()

    def slopes(point: Array) -> tuple[Array, Array]:
        own = likelihood.slopes(regression.location(point[:size]), point[size:])
        matrix = regression.jacobian(point[:size])
        main, shared = (matrix.T * own.rows.information) @ matrix, matrix.T @ own.shared
        main += np.diag(~matrix.any(axis=0))
        information = np.block([[main, shared], [shared.T, own.information]])
        return np.append(own.rows.score @ matrix, own.score), information

    extras = likelihood.start(regression.location(regression.start))
    longest = np.append(np.full(size, np.inf), np.full(len(extras), _LONGEST))
    point, root, step = maximum(value, slopes, np.append(regression.start, extras), longest)
    moves = np.zeros(size)
    if model.linked and not model.family.has_width:
        matrix = regression.jacobian(point[:size])
        if np.abs(matrix @ step[:size]).max() > _RUNAWAY:
            moves = np.abs(step[:size]) * np.abs(matrix).max(axis=0)
    return _Found("maximum likelihood", point[:size], root, point[size:]), moves


def _mixed(regression: _Regression, blocks: dict[Effects, Block], found: _Found) -> _Found:
    """A curve is fitted by its tangent, until that settles (Lindstrom & Bates 1990)."""
    model, size = regression.model, len(regression.model.predictor.names)
    fit, pooled = _restricted if regression.is_gaussian else _by_laplace, model.pooled
    effects = [np.zeros((len(block.values), block.count)) for block in blocks.values()]

    def near(own: _Found) -> tuple[_Regression, Tangent]:
        by_term = dict(zip(blocks, own.effects, strict=True))
        tangent = Tangent.at(model, own.coefficients[:size], blocks, by_term)
        return replace(regression, model=replace(model, predictor=tangent.predictor)), tangent

    def misses(own: _Found) -> Array:
        return (model.observed.values - near(own)[0].location(own.coefficients)) / errors

    errors = model.observed.errors.mean if model.design.has_error_bars else 1.0
    found = found._replace(effects=effects)
    for done in range(_MOST_TANGENTS):
        shifted, tangent = near(found)
        earlier, found = found, fit(shifted, pooled, list(tangent.blocks.values()), found)
        if not tangent.slopes:
            return found
        before = misses(earlier)
        if np.linalg.norm(misses(found) - before) <= _SETTLED * np.sqrt(np.mean(before**2)):
            return found
        # A step is halved while it fits much worse. Late ones may be swinging to and fro.
        for halved in range(_MOST_TANGENTS):
            is_fair = np.linalg.norm(misses(found)) < 1.5 * np.linalg.norm(before)
            if is_fair and (halved or done < _MOST_TANGENTS // 4):
                break
            halves = [(a + b) / 2 for a, b in zip(found.effects, earlier.effects, strict=True)]
            middle = (found.coefficients + earlier.coefficients) / 2
            found = found._replace(coefficients=middle, effects=halves)
    raise np.linalg.LinAlgError


def _restricted(
    regression: _Regression, pooled: list[Pooled], blocks: list[Block], first: _Found
) -> _Found:
    model, rows, start = regression.model, regression.rows, first.coefficients
    matrix, (y, errors) = regression.jacobian(start), model.observed
    bars = errors.mean if rows.has_error_bars else np.full(len(y), 1e-9 * model.scales.spread)
    location = regression.location(start)
    if not model.linked:
        slope = model.family.link.slope(location)
        blocks = [replace(block, values=block.values / slope) for block in blocks]
    offset = location - matrix @ start - _shift(blocks, first.effects)
    fit = restricted_fit(Elimination(blocks), matrix, y - offset, bars, scatter=model.fits_scatter)
    scatter = float(fit.extras[0]) if model.fits_scatter else nan
    root, sds = np.linalg.cholesky(fit.covariance), _sds(pooled, fit.roots)
    return _Found("REML", fit.coefficients, root, np.empty(0), fit.effects, scatter, sds)


def _by_laplace(
    regression: _Regression, pooled: list[Pooled], blocks: list[Block], first: _Found
) -> _Found:
    """The effects add to the predictor, which is counted in units of a large effect."""
    model, likelihood, rows = regression.model, regression.likelihood, regression.rows
    predictor, link, unit = model.predictor, model.family.link, model.effect_size
    start, system = first.coefficients[: len(predictor.names)], Elimination(blocks)
    slopes = predictor.jacobian(rows, start)
    matrix = np.hstack([slopes, regression.splines])
    offset = predictor.at(rows, start[None])[0] - slopes @ start - _shift(blocks, first.effects)

    def located(linear: Array) -> tuple[Array, Array | float]:
        values = offset + unit * linear
        if model.linked:
            return values, unit
        return link.forward(values, model.margin), unit * link.forward_slope(values, model.margin)

    def near(linear: Array, extras: Array) -> Working:
        location, slope = located(linear)
        return working(likelihood.at(location, extras), slope)

    middle = likelihood.start(regression.location(first.coefficients))
    extras = np.clip(first.extras, middle - _MOST_START, middle + _MOST_START)
    fit = laplace_fit(system, matrix, first.coefficients / unit, extras, near)
    location, slope = located(matrix @ fit.coefficients + _shift(blocks, fit.effects))
    own = likelihood.slopes(location, fit.extras)
    root = covariance_root(_joint_information(system, fit.roots, matrix, own, slope))
    root[: len(fit.coefficients)] *= unit
    method = "maximum likelihood, by Laplace's approximation"
    roots, effects = ([unit * each for each in own] for own in (fit.roots, fit.effects))
    sds = _sds(pooled, roots)
    return _Found(method, unit * fit.coefficients, root, fit.extras, effects, population=sds)


def _shift(blocks: Sequence[Block], effects: Sequence[Array]) -> Array:
    return np.sum([block.at_rows(own) for block, own in zip(blocks, effects, strict=True)], axis=0)


def _joint_information(
    system: Elimination, roots: list[Array], matrix: Array, own: Slopes, slope: Array | float
) -> Array:
    """Of the coefficients and the extras, less the effects' share. Each extra acts as a column."""
    weights, size = working(own.rows, slope).weights, matrix.shape[1]
    weights = np.minimum(own.rows.information * slope**2, 0) + weights  # With their true signs.
    columns = own.shared.T * slope / weights
    sides = np.vstack([matrix.T, columns])[None]
    information = system.solve([root[None] for root in roots], weights[None], sides).gram[0]
    information[size:, size:] += own.information - (columns * weights) @ columns.T
    return information


def _sds(pooled: list[Pooled], roots: list[Array]) -> dict[str, Classical]:
    """With the correlations. None of them has a standard error."""
    found: dict[str, float] = {}
    for grouping, root in zip((term.grouping for term in pooled), roots, strict=True):
        own = grouping.matrix.to_coefficients @ root
        sds = np.linalg.norm(own, axis=1).tolist()
        found |= {grouping.sd_name(term): sd for term, sd in enumerate(sds)}
        for a, b in combinations(range(len(sds)), 2):
            found[grouping.correlation_name(a, b)] = own[a] @ own[b] / (sds[a] * sds[b] or nan)
    return {name: Classical(value=value, se=nan) for name, value in found.items()}


def _separated(model: Model, moves: Array) -> ClassicalFit:
    names = model.predictor.names
    endless = [name for name, move in zip(names, moves, strict=False) if move > _RUNAWAY]
    note = (
        "The data show perfect separation: the predictors foretell some outcomes without fail, so "
        f"maximum likelihood has no finite answer for {listed(endless)}. The prior keeps the "
        "answer finite. Its sign is sound, but its size is a limit and not a measurement."
    )
    return _nothing("none: maximum likelihood is infinite", model, [note] if endless else [])


def _nothing(method: str, model: Model, notes: list[str]) -> ClassicalFit:
    estimates = dict.fromkeys(model.coefficients, Classical(value=nan, se=nan))
    return ClassicalFit(Baseline(method=method, estimates=estimates), None, notes)
