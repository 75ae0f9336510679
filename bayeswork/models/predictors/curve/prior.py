"""The numbers in a curve's default prior, and its wording. None comes from a fit of the curve."""

from collections.abc import Collection
from math import lgamma, log, pi

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import Evaluator, Exploration
from bayeswork.baselines.curves.symmetry import ZERO
from bayeswork.design import Design, Scales
from bayeswork.formulas import Prior
from bayeswork.formulas.trees import Tree, evaluate
from bayeswork.models.parts import PRIOR_WIDTHS

WORDING = (
    "The curve's parameters have Jeffreys' prior, which is even over the curves that the formula "
    "can draw, times a Cauchy that is ten times as wide as the spread of y. It leans on no first "
    "fit. Its total is not known, so evidences compare only among the models of this run."
)


def jeffreys_data(rows: Design, curve: Evaluator, places: list[int]) -> Arrays:
    """On these rows, for the values in `places`. It is the same for every family."""
    weights = 1 / rows.errors.mean if rows.has_error_bars else np.ones(len(rows))
    scales, tail = Scales.of(rows.y / rows.trials, rows.errors.mean), (len(places) + 1) / 2
    weights = weights / np.linalg.norm(weights) / (PRIOR_WIDTHS * scales.spread)
    return {
        "prior.owners": curve.owners[places],
        "prior.weights": weights * curve.basis[places],
        "prior.eye": np.eye(len(places)),
        "prior.row_weights": weights,
        "prior.centre": np.array(scales.centre),
        "prior.tail": np.array(tail),
        "prior.constant": np.array(lgamma(tail) - tail * log(pi)),
    }


def labelling_data(
    found: Exploration, curve: Evaluator, given: Collection[int], positions: Array
) -> Arrays:
    """`positions` say where the graph keeps each value, and last where it keeps a zero."""
    waves = [frequency for frequency in found.frequencies if frequency.place not in given]
    # Beyond half a cycle for each row, the prior is even in the log of the frequency.
    slow = np.array([len(np.unique(wave.times)) / 2 for wave in waves])
    above, below = positions[np.array(list(found.symmetries.rules), int).reshape(-1, 2).T]
    data = {
        "rule.above": above,
        "rule.below": below,
        "wave.places": positions[[wave.place for wave in waves]],
        "wave.power": np.array([wave.power for wave in waves]),
        "wave.in_logs": np.array([wave.in_logs for wave in waves], float),
        "wave.rate": [wave.rate for wave in waves] / slow,
        "wave.most": [wave.most for wave in waves] / slow,
    }
    for k, angle in enumerate(curve.curve.angles):
        window = _Window(found, curve, angle, given)
        data |= {f"phase.{k}.{name}": getattr(window, name) for name in ("rows", "centre", "reach")}
    return data


def within_periods(found: Exploration, curve: Evaluator, given: Collection[int]) -> Array:
    """The solutions, turned by whole periods to where the prior allows them."""
    solutions, symmetries = found.solutions.copy(), found.symmetries
    for window in (_Window(found, curve, angle, given) for angle in curve.curve.angles):
        for point in solutions:
            for k, j in enumerate(window.places):
                step = (
                    symmetries.periods[j] * symmetries.half_turn(point, j) * np.eye(len(point))[j]
                )
                here, ahead = window.angles(np.array([point, point + step]))[:, k]
                point += step * np.round((window.centre[k] - here) / (ahead - here))
    return solutions


def stated(found: Exploration, names: tuple[str, ...], place: int, own: Prior | None = None) -> str:
    rules = found.symmetries.rules
    words = [f"{own.rounded()}, the range of the rows" if own else "Jeffreys' prior"]
    words += [
        f"with at most {frequency.most:.0f} cycles over the rows"
        for frequency in found.frequencies
        if frequency.place == place
    ]
    words += ["within one period"] * (place in found.symmetries.periods)
    words += [f"above {names[j]}" for i, j in rules if i == place and j != ZERO]
    return ", ".join(words + ["positive"] * ((place, ZERO) in rules))


class _Window:
    """One period of an angle's mean over the rows of each of its phases.

    Any period holds the same curves. This one keeps its ends far from every solution.
    """

    def __init__(self, found: Exploration, curve: Evaluator, angle: Tree, given: Collection[int]):
        phases, periods = found.symmetries.phases, found.symmetries.periods
        self._curve, self._angle = curve, angle
        self.places = [j for j in periods if phases[j].angle == angle and j not in given]
        self.rows = curve.masks[self.places].T / curve.masks[self.places].sum(axis=1)
        self.reach = reach = np.pi / 2 * np.array([periods[j] for j in self.places])
        angles = self.angles(found.solutions)
        centres = angles[0] + reach * np.array([0, 0.2, -0.2, 0.4, -0.4, 0.6, -0.6])[:, None]
        off = np.abs((angles - centres[:, None] + reach) % (2 * reach) - reach)
        self.centre = centres[off.max(axis=1).argmin(axis=0), np.arange(len(reach))]

    def angles(self, points: Array) -> Array:
        turned = evaluate(self._angle, self._curve.values(points), np)
        return np.broadcast_to(turned, (len(points), len(self._curve))) @ self.rows
