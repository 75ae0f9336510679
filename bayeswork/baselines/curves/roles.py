"""What each parameter of a curve does, found by probing it, and likely values for it."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves.evaluator import Evaluator, jacobian, regress
from bayeswork.formulas import Curve


class Shift(NamedTuple):
    """How a parameter follows a shift of `variable`: at the rate `factor * other**power`.

    That is 1 for a peak's centre, and minus the frequency for a phase. It may be the parameter's
    log that follows, as for b in `1/(1 + b*exp(-k*x))`.
    """

    variable: str
    factor: float
    other: int
    power: int
    in_logs: bool


@dataclass(frozen=True)
class Role:
    """A parameter's units, as powers of each variable's and of y's. None is unknown."""

    powers: tuple[float | None, ...]
    y_power: float | None
    shift: Shift | None

    @property
    def is_place(self) -> bool:
        return self.shift is not None and self.shift.power == 0

    @property
    def in_logs(self) -> bool:
        return self.shift is not None and self.shift.in_logs


def probes(curve: Curve) -> Arrays:
    """Unremarkable values: six of each parameter, and a row of each variable."""
    rng = np.random.default_rng(0)
    parameters = {name: rng.uniform(0.5, 1.9, (6, 1)) for name in curve.parameters}
    return parameters | {name: rng.uniform(0.4, 3.1, 48) for name in curve.variables}


def find_roles(evaluator: Evaluator) -> list[Role]:
    """Ask how the parameters must change to follow a stretch of x or y, or a shift of x."""
    curve, values = evaluator.curve, probes(evaluator.curve)
    names, count = (*curve.parameters, *curve.variables), len(curve.parameters)
    points = np.hstack([values[name] for name in curve.parameters])
    heights, *slopes = evaluator.differentiate(curve, names, values)
    defined = np.isfinite(heights)[:, None].repeat(len(names) + 1, axis=1)
    columns = jacobian(np.arange(len(names) + 1), defined, *slopes, heights)

    # A solver's steps do not follow a stretch exactly, and its slopes are the rougher for it.
    room, digits, least = (3e-3, 2, 0.1) if curve.is_called else (1e-10, 4, 0)

    def rates(change: Array) -> Array:
        solved = regress(columns[:, :count], change[:, None])
        missed = change - (solved @ columns[:, :count])[:, 0]
        exact = np.abs(missed).max(axis=1) < room * np.abs(change).max(axis=1)
        return np.where(exact[:, None], solved[:, 0], np.nan)

    along = {name: -columns[:, count + k] for k, name in enumerate(curve.variables)}
    powers = [rates(slope * values[name]) / points for name, slope in along.items()]
    y_powers = rates(columns[:, -1]) / points
    shifts = {name: rates(slope) for name, slope in along.items()}
    return [
        Role(
            tuple(_constant(power[:, j], digits) for power in powers),
            _constant(y_powers[:, j], digits),
            _shift(shifts, points, j, digits, least),
        )
        for j in range(count)
    ]


def _constant(values: Array, digits: int) -> float | None:
    """The value on which most of the probes agree."""
    agreeing = (np.abs(values - values[:, None]) < 10**-digits).sum(axis=1)
    return round(float(values[agreeing.argmax()]), digits) if agreeing.max() >= 3 else None


def _shift(shifts: Arrays, points: Array, own: int, digits: int, least: float) -> Shift | None:
    others = [(j, power) for j in range(points.shape[1]) if j != own for power in (1, -1)]
    for variable, rates in shifts.items():
        for in_logs, (other, power) in [(False, (own, 0)), *product((False, True), others)]:
            ratios = rates[:, own] / points[:, other] ** power / points[:, own] ** in_logs
            if abs(_constant(ratios, digits) or 0) > least:
                return Shift(variable, float(np.nanmedian(ratios)), other, power, in_logs)
    return None


def draw(
    roles: list[Role], columns: Arrays, y: Array, count: int, rng: np.random.Generator
) -> Array:
    """Values (count, parameter) of the sizes that the rows suggest. `y` is free of outliers."""

    def log_uniform(low: float, high: float) -> Array:
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    def either(share: float, first: Array | float, second: Array | float) -> Array:
        return np.where(rng.random(count) < share, first, second)

    def places(name: str) -> Array:
        # Half of them are where y stands out, as a narrow peak is easily missed.
        rows = either(0.5, rng.choice(len(y), count, p=interest), rng.choice(len(y), count))
        return columns[name][rows] + rng.normal(size=count) * either(0.85, *extents[name]) / 2

    extents = {name: _gap_and_span(column) for name, column in columns.items()}
    interest = np.abs(y - np.median(y)) / (np.ptp(y) or 1.0) + 1e-3
    interest = interest**2 / np.sum(interest**2)
    heights = np.abs(y[y != 0]) if y.any() else np.ones(1)
    points = np.empty((count, len(roles)))
    for j, role in enumerate(roles):
        height = rng.choice(heights, count) * log_uniform(0.3, 3)
        y_power = rng.choice([-1, 0, 0, 0, 1], count) if role.y_power is None else role.y_power
        size = height**y_power * (1 if any(role.powers) else log_uniform(0.15, 6))
        for (name, (gap, span)), power in zip(extents.items(), role.powers, strict=True):
            far = np.abs(places(name)) * log_uniform(0.03, 30)
            length = either(0.75, log_uniform(gap / 3, 3 * span), far)
            size *= length ** (rng.integers(-2, 3, count) if power is None else power)
            size = either(0.15 * (power in (1, None)), places(name), size)
        # A constant in the formula, such as Boltzmann's, can put a parameter anywhere.
        unsure = 0.4 if None in role.powers else 0.06
        size *= either(unsure, either(0.5, log_uniform(1e-5, 1e5), log_uniform(1e-35, 1e35)), 1)
        points[:, j] = size * either(0.7, 1, -1)
    for j, role in enumerate(roles):
        if role.shift:
            variable, factor, other, power, in_logs = role.shift
            start = 0 if role.is_place else rng.uniform(-np.pi, np.pi, count)
            if role.y_power is None and not role.is_place:
                start += either(0.7, np.log(rng.choice(heights, count)), 0)
            shifted = start + factor * points[:, other] ** power * places(variable)
            shifted = (
                np.exp(shifted.clip(-700, 700)) * np.sign(points[:, j]) if in_logs else shifted
            )
            points[:, j] = either(0.9, shifted, points[:, j])
    return points


def _gap_and_span(x: Array) -> tuple[float, float]:
    return (float(np.median(np.diff(np.unique(x)))), float(np.ptp(x))) if np.ptp(x) else (1, 1)
