"""The x that gives a measured y, found by inverting the prediction band of a new point.

Where the curve rises, the chance that a new point exceeds y goes from 0 to 1 as x grows. The x at
which it passes a share is that quantile of x. This needs no prior on x, so an end stays open if
the curve flattens before the chance gets there.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import shares
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.records import Inversion, Stated
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.design.design import NEW_GROUP
from bayeswork.design.variables import levels_of
from bayeswork.errors import InputError, finite_number
from bayeswork.models.model import Model
from bayeswork.models.simulation import expected, simulate
from bayeswork.records import fields_of
from bayeswork.tables.categories import as_known
from bayeswork.wording import itemised, listed, quoted

MOST_CASES = 30
MOST_SOLUTIONS = 10
_REACH = 1000  # How far the search goes beyond the data, in their range.
_ROUGH_DRAWS, _DRAWS = 400, 8000
_PLACES = 120  # Across the stretch in which the chance changes.
_TAIL = 2e-4
_SLIGHT = 0.3  # In sds of a new point.

type Values = float | str | Sequence[float | str]


@dataclass(frozen=True)
class Question:
    """Which `predictor` is sought, and the values that the others have in each of the `cases`."""

    predictor: str
    cases: list[dict[str, float | str]]

    @classmethod
    def of(cls, model: Model, at: Mapping[str, float | str] | None = None) -> "Question":
        """A factor that `at` leaves out has a case for each level, or is a new pooled group."""
        design, given = model.design, dict(at or {})
        variables, pooled = design.variables, design.pooled_columns
        for name, value in given.items():
            if name in variables.numbers:
                given[name] = finite_number(f"The value of {quoted(name)}", value)
            elif name not in variables.labels:
                names = itemised([*variables.numbers, *variables.labels]) or "none"
                raise InputError(f"The fit has no predictor {quoted(name)}. It has: {names}.")
            elif known := as_known([str(value)], levels := levels_of(variables.labels[name])):
                given[name] = known[str(value)]
            elif name in pooled:
                given[name] = str(value)
            else:
                raise InputError(f"The levels of {quoted(name)} are: {itemised(levels)}.")
        sought = [name for name in variables.numbers if name not in given]
        if len(sought) != 1:
            raise InputError(
                f"--invert finds one numeric predictor, and this fit leaves {len(sought)}."
                + f" Fix all but one of {listed(sought)} in Python, with result.invert(y, at=...)."
                * bool(sought)
            )
        factors = [name for name in variables.labels if name not in (*given, *pooled)]
        choices = [levels_of(variables.labels[name]) for name in factors]
        if np.prod(list(map(len, choices)), dtype=float) > MOST_CASES:
            raise InputError(
                f"--invert takes at most {MOST_CASES} combinations of levels. Choose those of "
                f"{listed(factors)} in Python, with result.invert(y, at=...)."
            )
        cases = [given | dict(zip(factors, case, strict=True)) for case in product(*choices)]
        return cls(sought[0], cases)

    def rows(self, design: Design, case: Mapping[str, float | str], x: Array) -> Design:
        own = design.variables
        numbers = {n: np.full(len(x), case[n]) if n in case else x for n in own.numbers}
        labels: Arrays = {n: np.full(len(x), case.get(n, NEW_GROUP), object) for n in own.labels}
        return design.at(Variables(np.arange(1, len(x) + 1), numbers, labels, strict=False))


def measured_values(values: Values | None) -> tuple[float, ...]:
    def number(value: object) -> float:
        try:
            return finite_number("", float(value) if isinstance(value, str) else value)
        except ValueError:
            raise InputError(f"--invert takes finite numbers, and not {value!r}.") from None

    return () if values is None else tuple(map(number, np.ravel(np.array(values, object))))


def on_left_side(design: Design, y: float) -> float:
    """A y in its column's own units, as the left side of the relation has it."""
    response = design.relation.response
    left = response.of_one_column(np.array([y]))[0] if len(response.columns) == 1 else y
    if not np.isfinite(left):
        raise InputError(f"Cannot invert {y:.15g}: {response.name} is undefined there.")
    return float(left)


def is_chance(model: Model, y: float) -> bool:
    """In a binomial fit, a y between 0 and 1 is a chance. Any other is a count of successes."""
    if not model.family.has_trials:
        return False
    trials = model.design.trials
    if not 0 < y < 1 and (trials.max() == 1 or np.ptp(trials)):
        raise InputError(
            f"--invert takes a chance between 0 and 1 here, such as 0.5, and not {y:.15g}. A count "
            "of successes needs the same number of trials, above 1, in every row."
        )
    return 0 < y < 1


def invert(
    sampled: Sampled,
    measured: Sequence[float],
    level: float,
    seed: int,
    at: Mapping[str, float | str] | None = None,
) -> list[Inversion]:
    if not measured:
        return []
    design, question = sampled.model.design, Question.of(sampled.model, at)
    searches = {
        chance: [_Search(sampled, question, case, seed, chance) for case in question.cases]
        for chance in (False, True)
    }
    asked = [(y, search) for y in measured for search in searches[is_chance(sampled.model, y)]]
    found = []
    with np.errstate(all="ignore"):
        for y, search in asked:
            response = y if search.is_chance else on_left_side(design, y)
            solutions = search.solutions(search.branches, response, level)
            places = np.array([_place(solution) for solution in solutions])
            beyond = sampled.beyond_data(search.rows(places))
            found.append(
                Inversion(
                    y=y,
                    response=response,
                    x=solutions[0] if len(solutions) == 1 else None,
                    solutions=solutions,
                    predictor=question.predictor,
                    at=search.case,
                    extrapolated=bool(beyond.any()),
                    is_chance=search.is_chance,
                )
            )
    return found


def as_table(inversions: Sequence[Inversion]) -> pd.DataFrame:
    """One row for each solution. A y that has none gets a blank row."""
    blank = dict.fromkeys((part.name for part in fields(Stated)), np.nan)
    rows = [
        {f"{name} (at)" if name in (*blank, "y") else name: at for name, at in each.at.items()}
        | {"y": each.y, **solution}
        | {"solutions": len(each.solutions), "extrapolated": each.extrapolated}
        for each in inversions
        for solution in list(map(fields_of, each.solutions)) or [blank]
    ]
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class _Branch:
    """Places in the order in which the curve rises, with a few new points at each."""

    x: Array
    simulated: Array


@dataclass(frozen=True)
class _Search:
    sampled: Sampled
    question: Question
    case: dict[str, float | str]
    seed: int
    is_chance: bool  # If so the curve itself is inverted, with no measurement's noise.

    @property
    def data(self) -> Array:
        return self.sampled.model.design.variables.numbers[self.question.predictor]

    def rows(self, x: Array) -> Design:
        return self.question.rows(self.sampled.model.design, self.case, x)

    def simulate(self, x: Array, draws: int) -> Array:
        points, rng = self.sampled.some_points(draws), np.random.default_rng(self.seed)
        if self.is_chance:
            return expected(self.sampled.model, self.rows(x), points)
        return simulate(self.sampled.model, self.rows(x), points, rng)

    @cached_property
    def branches(self) -> list[_Branch]:
        """The stretches on which the curve only rises or only falls, if they touch the data."""
        x = _grid(self.data)
        curves = expected(self.sampled.model, self.rows(x), self.sampled.some_points(_ROUGH_DRAWS))
        curve = np.where(np.isfinite(curves).all(axis=0), np.median(curves, axis=0), np.nan)
        inside = (x >= self.data.min()) & (x <= self.data.max())
        noise = np.median(np.std(self.simulate(x[inside & np.isfinite(curve)][::20], 100), axis=0))
        return [
            _Branch(x[own], self.simulate(x[own], _ROUGH_DRAWS))
            for own in _rising_runs(curve, _SLIGHT * noise)
            if inside[own].sum() > 1
        ]

    def solutions(self, branches: Sequence[_Branch], y: float, level: float) -> list[Stated]:
        """Those among the data, if there are any. A branch that is too far from y has none."""
        found: list[Stated] = []
        for branch in branches:
            chance = _exceeding(branch.simulated, y)
            if _reaches(chance, level):
                found += filter(None, [self._solution(branch.x, chance, y, level)])
            if len(found) > MOST_SOLUTIONS:
                break
        found.sort(key=_place)
        low, high = self.data.min(), self.data.max()
        return [each for each in found if not (each.high < low or each.low > high)] or found

    def _solution(self, x: Array, chance: Array, y: float, level: float) -> Stated | None:
        def zoomed(x: Array, chance: Array, count: int, draws: int) -> tuple[Array, Array]:
            changing = _changing(self._monotone(x, chance))
            places = np.linspace(0, len(changing) - 1, max(count, len(changing)))
            x = np.interp(places, np.arange(len(changing)), x[changing])
            return x, _exceeding(self.simulate(x, draws), y)

        for _ in range(12):  # A precise calibration changes within one step of the first grid.
            if len(_changing(self._monotone(x, chance))) > 8:
                break
            x, chance = zoomed(x, chance, 40, _ROUGH_DRAWS)
        # The few draws have missed the far tails, so the last grid starts further out.
        own = _changing(self._monotone(x, chance), spare=1 / 3)
        x = np.interp(np.linspace(own[0], own[-1], max(_PLACES, len(own))), np.arange(len(x)), x)
        chance = self._monotone(x, _exceeding(self.simulate(x, _DRAWS), y))
        if not _reaches(chance, level):
            return None
        if x[0] > x[-1]:
            x, chance = x[::-1], 1 - chance[::-1]
        return _summary(lambda share: np.interp(share, chance, x, np.nan, np.nan), level)

    def _monotone(self, x: Array, chance: Array) -> Array:
        """Outwards from where it is a half, the chance counts where it first passes each share."""
        crossings = np.flatnonzero(np.diff(chance > 0.5))
        nearest = np.abs(x[crossings] - np.median(self.data)).argsort()[:1]
        centre = crossings[nearest[0]] if len(crossings) else np.abs(chance - 0.5).argmin()
        below = np.minimum.accumulate(chance[centre::-1])[::-1]
        return np.concatenate([below[:-1], np.maximum.accumulate(chance[centre:])])


def _grid(data: Array) -> Array:
    low, high = data.min(), data.max()
    steps = np.geomspace(1 / 400, _REACH, 100) * (high - low)
    parts = [np.linspace(low, high, 400), low - steps, high + steps]
    if low >= 0 and high > 0:
        parts.append(np.geomspace(data[data > 0].min() / _REACH, high, 200))
    return np.unique(np.concatenate(parts))


def _rising_runs(curve: Array, slight: float) -> Iterator[Array]:
    """The indices of each monotone stretch, lowest value first. A `slight` dip turns none."""
    defined = np.flatnonzero(np.isfinite(curve))
    for piece in np.split(defined, np.flatnonzero(np.diff(defined) > 1) + 1):
        turns, furthest, direction = [piece[0]], piece[0], 0
        for index in piece:
            change = curve[index] - curve[furthest]
            if direction and change * direction >= 0:
                furthest = index
            elif abs(change) > slight:
                turns += [furthest] * bool(direction)
                furthest, direction = index, np.sign(change)
        for start, end in pairwise([*turns, piece[-1]]):
            yield np.arange(start, end + 1)[:: 1 if curve[end] >= curve[start] else -1]


def _exceeding(simulated: Array, y: float) -> Array:
    """A count that equals y is half above it."""
    return ((simulated > y).mean(axis=0) + (simulated >= y).mean(axis=0)) / 2


def _reaches(chance: Array, level: float) -> bool:
    """Whether y is anywhere within a new point's interval."""
    return bool(np.abs(np.clip(0.5, chance.min(), chance.max()) - 0.5) < level / 2)


def _changing(chance: Array, spare: float = 0) -> Array:
    """The indices over which a rising chance changes, with this share to spare on each side."""
    first, last = np.searchsorted(chance, [chance[0] + _TAIL, chance[-1] - _TAIL])
    margin = 1 + round(spare * abs(last - first))
    return np.arange(max(min(first, last) - margin, 0), min(max(first, last) + margin, len(chance)))


def _summary(quantile: Callable[[Array], Array], level: float) -> Stated:
    wanted, even = shares(level), quantile((np.arange(1000) + 0.5) / 1000)
    found = dict(zip(wanted, quantile(np.array(list(wanted.values()))).tolist(), strict=True))
    return Stated(**found, level=level, mean=float(even.mean()), sd=float(even.std()))


def _place(solution: Stated) -> float:
    """Its median, or failing that a bound. One that is open on both sides has no place."""
    bounds = [end for end in (solution.low, solution.high) if np.isfinite(end)]
    return solution.median if bounds and np.isfinite(solution.median) else (*bounds, np.nan)[0]
