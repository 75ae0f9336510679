"""A median hides a second solution, which shows as an empty stretch between the draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference import Posterior
from bayeswork.quantiles import quantile
from bayeswork.wording import listed, with_error

_WIDE = 0.3  # An empty stretch, as a share of the range of the draws.


@dataclass(frozen=True)
class Solution:
    """The median and the sd of each parameter in which the solutions differ."""

    weight: float
    values: dict[str, tuple[float, float]]

    def __str__(self) -> str:
        values = [f"{name} = {with_error(*own)}" for name, own in self.values.items()]
        return f"{listed(values, 6)} ({self.weight:.0%})"


def separate_solutions(names: Sequence[str], posterior: Posterior) -> list[Solution]:
    """Two, or none."""
    draws = {name: posterior.draws[name].ravel() for name in names}
    for values in draws.values():
        steps = quantile(values, np.linspace(0.02, 0.98, 97))
        gap = np.diff(steps).argmax()
        if steps[gap + 1] - steps[gap] > _WIDE * (steps[-1] - steps[0]):
            below = values < steps[gap : gap + 2].mean()
            sides = [
                {n: _summary(own[side]) for n, own in draws.items()} for side in (below, ~below)
            ]
            apart = [n for n in names if abs(sides[0][n][0] - sides[1][n][0]) > sides[0][n][1]]
            return [
                Solution(float(weight), {name: side[name] for name in apart})
                for weight, side in zip((below.mean(), 1 - below.mean()), sides, strict=True)
            ]
    return []


def notes_on(solutions: Sequence[Solution]) -> Iterator[str]:
    if solutions:
        yield (
            f"The data allow separate solutions: {', or else '.join(map(str, solutions))}. A "
            "median over both may be near neither, and a --prior can choose one."
        )


def _summary(values: Array) -> tuple[float, float]:
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84]).tolist()
    return middle, (high - low) / 2
