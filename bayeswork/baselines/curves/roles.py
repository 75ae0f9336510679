"""What each parameter of a curve does, found by probing it, and likely values for it."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.derivatives import Curve, X
from bayeswork.baselines.curves.fitting import least_squares

PROBE_X = np.linspace(0.4, 3.1, 48)


@dataclass(frozen=True)
class Role:
    """A parameter's units, as powers of those of x and y (None if unknown), and its shift.

    A parameter with `shift = (factor, other, power)` follows a shift of x at the rate
    `factor * other**power`: 1 for a peak's centre, and minus the frequency for a phase.
    """

    x_power: float | None
    y_power: float | None
    shift: tuple[float, int, int] | None

    @property
    def is_place(self) -> bool:
        return self.shift is not None and self.shift[2] == 0


def probe_points(count: int) -> Array:
    """A few unremarkable values of `count` parameters."""
    return np.random.default_rng(0).uniform(0.5, 1.9, (6, count))


def find_linear(curve: Curve, x: Array, points: Array) -> list[int]:
    """Parameters that can be solved for together by linear least squares."""
    linear: list[int] = []
    for j in range(len(curve.names)):
        if curve.is_linear_in(x, points, [*linear, j]):
            linear.append(j)
    return linear


def find_roles(curve: Curve) -> list[Role]:
    """Ask how the parameters must change to follow a stretch of x or y, or a shift of x."""
    count = len(curve.names)
    points = probe_points(count)
    heights, slopes = curve.linearise(PROBE_X, points, [*range(count), X])
    slopes, along = slopes[:-1] * np.isfinite(heights), slopes[-1] * np.isfinite(heights)

    def rates(change: Array) -> Array:
        solved = least_squares(slopes, change)
        missed = change - np.einsum("jmn,mj->mn", slopes, solved)
        exact = np.abs(missed).max(axis=1) < 1e-10 * np.abs(change).max(axis=1)
        return np.where(exact[:, None], solved, np.nan)

    x_powers = rates(-along * PROBE_X) / points
    y_powers = rates(np.nan_to_num(heights)) / points
    shifts = rates(-along)
    return [
        Role(_constant(x_powers[:, j]), _constant(y_powers[:, j]), _shift(shifts[:, j], points, j))
        for j in range(count)
    ]


def _constant(values: Array) -> float | None:
    """The value on which most of the probes agree."""
    agreeing = (np.abs(values - values[:, None]) < 1e-4).sum(axis=1)
    return round(float(values[agreeing.argmax()]), 4) if agreeing.max() >= 3 else None


def _shift(rates: Array, points: Array, own: int) -> tuple[float, int, int] | None:
    others = [(j, power) for j in range(points.shape[1]) if j != own for power in (1, -1)]
    for other, power in [(own, 0), *others]:
        ratios = rates / points[:, other] ** power
        if _constant(ratios):
            return float(np.nanmedian(ratios)), other, power
    return None


def draw(roles: list[Role], x: Array, y: Array, count: int, rng: np.random.Generator) -> Array:
    """Points (count, parameters) of the sizes that the rows suggest. `y` is free of outliers."""

    def log_uniform(low: float, high: float) -> Array:
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    def either(share: float, first: Array | float, second: Array | float) -> Array:
        return np.where(rng.random(count) < share, first, second)

    def places() -> Array:
        # Half of them are where y stands out, as a narrow peak is easily missed.
        rows = either(0.5, rng.choice(len(x), count, p=interest), rng.choice(len(x), count))
        return x[rows] + rng.normal(size=count) * either(0.85, gap / 2, span / 2)

    span = float(np.ptp(x)) or 1.0
    gap = float(np.median(np.diff(np.unique(x)))) if np.ptp(x) else span
    interest = np.abs(y - np.median(y)) / (np.ptp(y) or 1.0) + 1e-3
    interest = interest**2 / np.sum(interest**2)
    points = np.empty((count, len(roles)))
    for j, role in enumerate(roles):
        far = np.abs(places()) * log_uniform(0.03, 30)
        length = either(0.75, log_uniform(gap / 3, 3 * span), far)
        height = np.abs(rng.choice(y, count)) * log_uniform(0.3, 3)
        x_power = rng.choice([-2, -1, -1, 0, 0, 1, 1, 2], count)
        y_power = rng.choice([-1, 0, 0, 0, 1], count)
        size = length ** (x_power if role.x_power is None else role.x_power)
        size *= height ** (y_power if role.y_power is None else role.y_power)
        size *= log_uniform(0.15, 6) if role.x_power == 0 else 1
        if role.x_power in (1, None):
            size = either(0.15 if role.x_power else 0.1, places(), size)
        # A constant in the formula, such as Boltzmann's, can put a parameter anywhere.
        unsure = 0.4 if role.x_power is None else 0.06
        size *= either(unsure, either(0.5, log_uniform(1e-5, 1e5), log_uniform(1e-35, 1e35)), 1)
        points[:, j] = size * either(0.7, 1, -1)
    for j, role in enumerate(roles):
        if role.shift:
            factor, other, power = role.shift
            start = 0 if role.is_place else rng.uniform(-np.pi, np.pi, count)
            if role.y_power is None and not role.is_place:
                start += either(0.7, np.log(np.abs(rng.choice(y, count))), 0)
            shifted = start + factor * points[:, other] ** power * places()
            points[:, j] = either(0.9, shifted, points[:, j])
    return points
