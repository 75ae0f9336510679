"""The classical fit of the same relation and family, with no outlier term."""

from dataclasses import dataclass
from math import nan

import numpy as np

from bayeswork.analyses.fit.mixed_fit import mixed_baseline
from bayeswork.analyses.fit.records import Baseline, Classical
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.gauss_newton import Solution, gauss_newton, restricted_variance
from bayeswork.design import Design
from bayeswork.models.model import Model
from bayeswork.wording import listed

_MOST_ROUNDS = 100
_RUNAWAY = 0.1  # A last step this long, on the scale of the link, is on its way to infinity.


@dataclass(frozen=True)
class ClassicalFit:
    """`coordinates` are the predictor's, and None where there is no finite fit."""

    record: Baseline
    coordinates: Array | None
    notes: list[str]


def classical_fit(model: Model) -> ClassicalFit:
    design, names = model.design, model.predictor.names
    rows = design if design.measured.all() else design[design.measured]
    start = model.predictor.least_squares(rows)
    try:
        with np.errstate(all="ignore"):
            fit = _measurements if model.family.has_width else _counts
            method, solution, extras = fit(model, rows, start)
    except np.linalg.LinAlgError:
        return _nothing("none: the classical fit does not converge", names, [])
    if not model.family.has_width and model.linked:
        steps = np.abs(model.predictor.jacobian(rows, solution.coefficients) @ solution.step)
        if steps.max() > _RUNAWAY:
            return _separated(model, solution)
    conditions = ", without the limits" * (rows is not design)
    conditions += ", taking x as exact" * bool(design.x_errors)
    if design.groupings:
        return ClassicalFit(*mixed_baseline(model, conditions), [])
    weights = model.predictor.to_parameters()
    values, errors = (
        weights @ solution.coefficients,
        np.hypot.reduce(weights @ solution.root, axis=1, initial=0),
    )
    estimates = {
        name: Classical(value=value, se=error)
        for name, value, error in zip(names, values.tolist(), errors.tolist(), strict=True)
    }
    record = Baseline(method=method + conditions, estimates=estimates, **extras)
    return ClassicalFit(record, solution.coefficients, [])


def _measurements(
    model: Model, rows: Design, start: Array
) -> tuple[str, Solution, dict[str, float]]:
    y, errors = model.family.observed(rows)

    def solved(variance: Array, start: Array) -> Solution:
        return gauss_newton(
            lambda at: model.location(rows, at[None])[0],
            lambda at: model.jacobian(rows, at),
            lambda _: variance,
            y,
            start,
        )

    scale = "" if model.family.link.name == "identity" else f" of the {model.family.link.name}"
    if not rows.has_error_bars:
        fit = solved(np.ones(len(y)), start)
        scatter = float(np.linalg.norm(y - fit.expected) / np.sqrt(len(y) - len(start)))
        fit = Solution(fit.coefficients, scatter * fit.root, fit.expected, fit.leverage, fit.step)
        return f"least squares{scale}", fit, {"scatter": scatter}
    known, added = errors.mean**2, 0.0
    fit = solved(known, start)
    if not any(addition.adds_scatter for addition in model.additions):
        return f"weighted least squares{scale}", fit, {}
    for _ in range(_MOST_ROUNDS):
        earlier, added = added, restricted_variance(y - fit.expected, fit.leverage, known, added)
        if abs(added - earlier) <= 1e-6 * (added + known.min()):
            break
        fit = solved(known + added, fit.coefficients)
    return f"REML{scale}", fit, {"scatter": float(np.sqrt(added))}


def _counts(model: Model, rows: Design, start: Array) -> tuple[str, Solution, dict[str, float]]:
    family, y = model.family, rows.y / rows.trials
    own: Arrays = {}

    def location(at: Array) -> Array:
        return model.location(rows, at[None])[0]

    for _ in range(_MOST_ROUNDS):
        fit = gauss_newton(
            lambda at: family.link.inverse(location(at)),
            lambda at: model.jacobian(rows, at) * family.link.slope(location(at))[:, None],
            lambda expected: np.maximum(family.variance(expected, rows, own), 1e-15),  # noqa: B023
            y,
            start,
        )
        start, earlier, own = fit.coefficients, own, family.classical_parameters(y, fit.expected)
        if all(np.isclose(own[name], earlier.get(name, nan), rtol=1e-6) for name in own):
            break
    return "maximum likelihood", fit, {name: float(value) for name, value in own.items()}


def _separated(model: Model, solution: Solution) -> ClassicalFit:
    moves = np.abs(solution.step) * np.abs(model.jacobian(model.design, solution.step)).max(axis=0)
    names = [n for n, move in zip(model.predictor.names, moves, strict=True) if move > _RUNAWAY]
    note = (
        "The data show perfect separation: the predictors foretell some outcomes without fail, so "
        f"maximum likelihood has no finite answer for {listed(names)}. The prior keeps the answer "
        "finite. Its sign is sound, but its size is a limit and not a measurement."
    )
    return _nothing("none: maximum likelihood is infinite", model.predictor.names, [note])


def _nothing(method: str, names: tuple[str, ...], notes: list[str]) -> ClassicalFit:
    estimates = dict.fromkeys(names, Classical(value=nan, se=nan))
    return ClassicalFit(Baseline(method=method, estimates=estimates), None, notes)
