"""The frequencies and phases of a curve, and the scan that finds likely frequencies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves.evaluator import Evaluator
from bayeswork.baselines.curves.roles import probes
from bayeswork.baselines.rounding import rounding_step
from bayeswork.formulas import Curve
from bayeswork.formulas.trees import Tree, evaluate, names_in

CYCLES_PER_ROW = 100  # Uneven rows can show waves far faster than their mean spacing.
MOST_CYCLES = 200_000
_OVERSAMPLING, _BINS_PER_CYCLE = 5, 8


@dataclass(frozen=True)
class Frequency:
    """A value that sets how many cycles the rows span: `rate * |value|**power`.

    If it is `in_logs`, its exponential takes its place. `times` run from 0 to 1 over the rows. No
    more than `most` cycles are looked for.
    """

    place: int
    rate: float
    power: float
    times: Array
    most: float
    in_logs: bool

    def cycles(self, values: Array) -> Array:
        return self.rate * (np.exp(values) if self.in_logs else np.abs(values)) ** self.power

    def value(self, cycles: Array | float) -> Array:
        size = np.power(cycles / self.rate, 1 / self.power)
        return np.log(size) if self.in_logs else size

    def peaks(self, residuals: Array, low: float, high: float, count: int) -> Array:
        """The values between `low` and `high` at which the periodogram has its highest peaks."""
        bins = int(_BINS_PER_CYCLE * self.most) + 1
        binned = np.bincount(np.rint(self.times * bins).astype(int), residuals)
        length = 2 ** int(np.ceil(np.log2(_OVERSAMPLING * bins)))
        cycles = np.arange(1, self.most * length / bins) * bins / length
        power = np.abs(np.fft.rfft(binned, length)[1 : len(cycles) + 1])
        sign = 1 if high > 0 or self.in_logs else -1
        values = self.value(cycles) * sign
        power[(values < low) | (values > high)] = 0
        padded = np.pad(power, 1)
        tops = np.flatnonzero((power > padded[:-2]) & (power >= padded[2:]))
        found = values[tops[np.argsort(-power[tops])[:count]]]
        # A sine that is squared, or taken in size, repeats twice in each cycle.
        halved = self.value(self.cycles(found[:2]) / 2) * sign
        return np.append(found, halved[(halved > low) & (halved < high)])


@dataclass(frozen=True)
class Phase:
    """A parameter that turns `angle` alike at every row. `is_plain` if at a constant rate."""

    name: str
    angle: Tree
    is_plain: bool

    def half_turns(self, curve: Evaluator, point: Array) -> Array:
        """The change of each of its values that turns the angle by pi."""
        values = curve.values(point[None])
        step = np.maximum(np.abs(values[self.name]), 1)
        rates = np.broadcast_to(
            _change(self.angle, values, self.name, step) / step, (1, len(curve))
        )
        return np.pi / np.abs(rates[0, curve.masks[curve.owned_by(self.name)].argmax(axis=1)])

    def turned_to(self, curve: Evaluator, points: Array, angles: Array | float) -> Array:
        """The points, with the values that give the middle row these angles."""
        own, points = curve.owned_by(self.name), points.copy()
        points[:, own] = 0
        values = curve.values(points)
        left = angles - np.median(evaluate(self.angle, values, np), axis=-1, keepdims=True)
        points[:, own] = left / _change(self.angle, values, self.name, 1.0)[:, :1]
        return points


def find_phases(curve: Curve) -> list[Phase]:
    """Where one parameter turns several angles, the slowest counts."""
    values, found = probes(curve), []
    for angle, name in _uses(curve):
        change = _change(angle, values, name, 1.0) + 0 * values["x"]
        # Only rounding is allowed for: beside a date in the formula, the rows hardly differ.
        rounding = 1e-13 * (np.abs(evaluate(angle, values, np)) + np.abs(change)).max()
        if change.all() and np.ptp(change, axis=1).max() <= rounding:
            is_plain = bool(np.ptp(change) <= rounding)
            found.append((abs(change[0, 0]), Phase(name, angle, is_plain)))
    return list({phase.name: phase for _, phase in sorted(found, key=lambda f: -f[0])}.values())


def find_frequencies(curve: Evaluator) -> list[Frequency]:
    """Likewise. A frequency stretches its angle, as a power of itself or of its exponential."""
    values, found = probes(curve.curve), []
    phases = {phase.name: np.zeros(1) for phase in find_phases(curve.curve)}
    for (angle, name), in_logs in product(_uses(curve.curve), (False, True)):
        ones = dict.fromkeys(curve.curve.parameters, np.ones(1)) | phases
        sizes = np.log([1.0, 2.0, 4.0]) if in_logs else np.array([1.0, 2.0, 4.0])
        once, twice, fourfold = (
            np.diff(evaluate(angle, values | ones | {name: size}, np) + 0 * values["x"])
            for size in sizes
        )
        power = np.round(np.log2(twice[0] / once[0]), 6 if in_logs else 3)
        turned = evaluate(angle, curve.columns | ones | {name: sizes[0]}, np)
        if power and np.allclose(fourfold, once * 4**power, rtol=1e-3) and np.ptp(turned) < np.inf:
            rate, times = np.ptp(turned) / (2 * np.pi), (turned - turned.min()) / np.ptp(turned)
            most, own = _most_cycles(turned), curve.owned_by(name) if rate else []
            found += [Frequency(j, rate, power, times, most, in_logs) for j in own]
    return list({f.place: f for f in sorted(found, key=lambda f: -f.rate)}.values())


def _most_cycles(turned: Array) -> float:
    """On a grid, each wave has faster twins through the same rows, so Nyquist's limit holds."""
    gaps, span = np.diff(np.unique(turned)), np.ptp(turned)
    if not len(gaps):
        return 0.0
    step = span / np.round(gaps / gaps.min()).sum()
    if np.abs(gaps / step - np.round(gaps / step)).max() > 0.1:
        step = rounding_step(turned)
    return min(span / step / 2 if step else np.inf, CYCLES_PER_ROW * len(gaps), MOST_CYCLES)


def _uses(curve: Curve) -> Iterator[tuple[Tree, str]]:
    for angle in curve.angles:
        yield from ((angle, name) for name in curve.parameters if name in names_in(angle))


def _change(angle: Tree, values: Arrays, name: str, step: Array | float) -> Array:
    return evaluate(angle, values | {name: values[name] + step}, np) - evaluate(angle, values, np)
