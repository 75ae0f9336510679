"""The x that gives a measured y, found by inverting the prediction band of a new point.

Where the curve rises, the chance that a new point exceeds y goes from 0 to 1 as x grows. The x at
which it passes a share is that quantile of x. This needs no prior on x, so an end stays open if
the curve flattens before the chance gets there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise, product

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import shares
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.marginal import held
from bayeswork.analyses.fit.records import Inversion, Stated
from bayeswork.arrays import Array
from bayeswork.design import Design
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
type Case = Mapping[str, float | str]


def cases_of(model: Model, at: Case | None = None) -> tuple[str, list[Case]]:
    """The predictor that is sought, and each set of values for the others.

    A factor that `at` leaves out has a case for each level, or is a new pooled group.
    """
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
    return sought[0], [given | dict(zip(factors, own, strict=True)) for own in product(*choices)]


def measured_values(values: Values | None) -> tuple[float, ...]:
    def number(value: object) -> float:
        try:
            return finite_number("", float(value) if isinstance(value, str) else value)
        except ValueError:
            raise InputError(f"--invert takes finite numbers, and not {value!r}.") from None

    return () if values is None else tuple(map(number, np.ravel(np.array(values, object))))


def target(model: Model, y: float) -> tuple[float, bool]:
    """A y of its column's own units on the left side of the relation, and whether it is a chance.

    In a binomial fit, a y between 0 and 1 is a chance. Any other is a count of successes.
    """
    response, trials = model.design.relation.response, model.design.trials
    if model.family.has_trials and 0 < y < 1:
        return y, True
    if model.family.has_trials and (trials.max() == 1 or np.ptp(trials)):
        raise InputError(
            f"--invert takes a chance between 0 and 1 here, such as 0.5, and not {y:.15g}. A count "
            "of successes needs the same number of trials, above 1, in every row."
        )
    left = response.of_one_column(np.array([y]))[0] if len(response.columns) == 1 else y
    if not np.isfinite(left):
        raise InputError(f"Cannot invert {y:.15g}: {response.name} is undefined there.")
    return float(left), False


@np.errstate(all="ignore")
def invert(
    sampled: Sampled, measured: Sequence[float], level: float, seed: int, at: Case | None = None
) -> list[Inversion]:
    if not measured:
        return []
    predictor, cases = cases_of(sampled.model, at)
    searches = {
        is_chance: [_Search(sampled, predictor, case, level, seed, is_chance) for case in cases]
        for is_chance in (False, True)
    }
    targets = [(y, *target(sampled.model, y)) for y in measured]
    return [own.inverted(y, left) for y, left, is_chance in targets for own in searches[is_chance]]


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
class _Search:
    sampled: Sampled
    predictor: str
    case: Case
    level: float
    seed: int
    is_chance: bool  # If so the curve itself is inverted, with no measurement's noise.

    def inverted(self, y: float, response: float) -> Inversion:
        solutions = self._solutions(response)
        places = np.array([_place(solution) for solution in solutions])
        return Inversion(
            y=y,
            response=response,
            x=solutions[0] if len(solutions) == 1 else None,
            solutions=solutions,
            predictor=self.predictor,
            at=dict(self.case),
            extrapolated=bool(self.sampled.beyond_data(self.rows(places)).any()),
            is_chance=self.is_chance,
        )

    @property
    def data(self) -> Array:
        return self.sampled.model.design.variables.numbers[self.predictor]

    def rows(self, x: Array) -> Design:
        design, varied = self.sampled.model.design, {self.predictor: x}
        for name, value in self.case.items():
            varied[name] = np.full(len(x), value, object if isinstance(value, str) else float)
        return design.at(held(design, varied))

    def simulate(self, x: Array, draws: int) -> Array:
        points, rng = self.sampled.some_points(draws), np.random.default_rng(self.seed)
        if self.is_chance:
            return expected(self.sampled.model, self.rows(x), points)
        return simulate(self.sampled.model, self.rows(x), points, rng)

    @cached_property
    def branches(self) -> list[tuple[Array, Array]]:
        """The monotone stretches that touch the data: rising places, and new points at each."""
        x = _grid(self.data)
        curves = expected(self.sampled.model, self.rows(x), self.sampled.some_points(_ROUGH_DRAWS))
        curve = np.where(np.isfinite(curves).all(axis=0), np.median(curves, axis=0), np.nan)
        inside = (x >= self.data.min()) & (x <= self.data.max())
        noise = np.median(np.std(self.simulate(x[inside & np.isfinite(curve)][::20], 100), axis=0))
        return [
            (x[own], self.simulate(x[own], _ROUGH_DRAWS))
            for own in _rising_runs(curve, _SLIGHT * noise)
            if inside[own].sum() > 1
        ]

    def _solutions(self, y: float) -> list[Stated]:
        """Those among the data, if there are any. A branch that is too far from y has none."""
        found: list[Stated] = []
        for x, simulated in self.branches:
            if _reaches(chance := _exceeding(simulated, y), self.level):
                found += filter(None, [self._solution(x, chance, y)])
            if len(found) > MOST_SOLUTIONS:
                break
        found.sort(key=_place)
        low, high = self.data.min(), self.data.max()
        return [each for each in found if not (each.high < low or each.low > high)] or found

    def _solution(self, x: Array, chance: Array, y: float) -> Stated | None:
        for _ in range(12):  # A precise calibration changes within one step of the first grid.
            if len(own := _changing(self._monotone(x, chance))) > 8:
                break
            x = _refined(x[own], 40)
            chance = _exceeding(self.simulate(x, _ROUGH_DRAWS), y)
        # The few draws have missed the far tails, so the last grid starts further out.
        x = _refined(x[_changing(self._monotone(x, chance), spare=1 / 3)], _PLACES)
        chance = self._monotone(x, _exceeding(self.simulate(x, _DRAWS), y))
        if not _reaches(chance, self.level):
            return None
        if x[0] > x[-1]:
            x, chance = x[::-1], 1 - chance[::-1]
        wanted = shares(self.level)
        ends = np.interp(list(wanted.values()), chance, x, np.nan, np.nan).tolist()
        even = np.interp((np.arange(1000) + 0.5) / 1000, chance, x, np.nan, np.nan)
        found = dict(zip(wanted, ends, strict=True))
        return Stated(**found, level=self.level, mean=float(even.mean()), sd=float(even.std()))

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


def _refined(x: Array, count: int) -> Array:
    """At least so many places over the same stretch, which crowd where these do."""
    return np.interp(np.linspace(0, len(x) - 1, max(count, len(x))), np.arange(len(x)), x)


def _place(solution: Stated) -> float:
    """Its median, or failing that a bound. One that is open on both sides has no place."""
    bounds = [end for end in (solution.low, solution.high) if np.isfinite(end)]
    return solution.median if bounds and np.isfinite(solution.median) else (*bounds, np.nan)[0]
