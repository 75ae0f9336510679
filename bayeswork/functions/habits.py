"""What a function does, as far as calls can show it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.formulas.trees import Tree
from bayeswork.functions.function import Call, Function, place_of
from bayeswork.functions.rows import Allowed, CalledRows, distinct, places_in

_TRIALS, _EXAMPLES = 300, 5
_LEAST_PATIENCE, _FIRST_PATIENCE, MOST_PATIENCE = 5000, 50_000, 20_000_000
_PATIENCE = 6  # Times the work of a usual call.
_FACTORS = (-0.7, 3.1, 1e9, -1e9)  # A linear parameter must be so at any size.
_ANYWHERE = Allowed(below=True, between=True, above=True)
_EXACT, _SOLVED, _ROUGHLY = 1e-9, 1e-6, 3e-3  # Shares of the curve's size. Solvers choose steps.


@dataclass(frozen=True)
class Habits:
    """On one `table`, whose rows are sorted and distinct. Parameters go by their places.

    `needs_all` of its rows in each call, or else only the first and the last. The `linear`
    parameters are so all together. `patience` is the work after which a call is given up.
    """

    function: Function
    variables: tuple[str, ...]
    table: Array
    patience: float = _FIRST_PATIENCE
    usual_work: float = 0.0
    needs_all: bool = False
    allowed: Allowed = _ANYWHERE
    linear: tuple[int, ...] = ()
    angles: tuple[Tree, ...] = ()

    @classmethod
    def of(
        cls, function: Function, variables: tuple[str, ...], rows: Array, hints: Mapping[str, float]
    ) -> Self:
        """If no values give a curve, the commonest failure is the user's mistake."""
        names = [name for name in function.arguments if name not in variables]
        function.forget()
        habits = cls(function, variables, distinct(rows), linear=tuple(range(len(names))))
        habits, examples = habits._with_examples(names, hints, rows)
        for example in examples:
            habits = habits.at(example)
        if not examples:
            return replace(habits, linear=())
        return replace(habits, angles=habits._angles(names, examples[:2]))

    def heights(self, rows: Array, points: Array) -> Array:
        columns = dict(zip(self.variables, rows.T, strict=True))
        more = max(1.0, len(rows) / len(self.table))
        return self.function.at(columns, points, self.patience * more)

    def rows(self, wanted: Array) -> CalledRows:
        return CalledRows.of(wanted, self.table, self.needs_all, self.allowed)

    def call(self, point: Array) -> Call:
        columns = dict(zip(self.variables, self.table.T, strict=True))
        return self.function.once(columns, point, self.patience)

    def at_best(self, point: Array, patience: float) -> Self:
        """Rows are judged afresh, since a solver may have been rough at the other points."""
        patience = max(self.patience, patience * self.call(point).work)
        fresh = replace(self, patience=patience, needs_all=False, allowed=_ANYWHERE, linear=())
        return replace(fresh.at(point), linear=self.linear)

    def at(self, point: Array) -> Self:
        """Without the habits that it does not show at this point."""
        table, own = self.table, self.heights(self.table, point[None])[0]

        def is_kept(rows: Array, tolerance: float) -> bool:
            places = places_in(table, rows := distinct(rows))
            heights = self.heights(rows, point[None])[0]
            return _close(heights[places >= 0], own[places[places >= 0]], tolerance)

        some = [table[[0, k, -1]] for k in (1, len(table) // 2, -2)]
        needs_all = self.needs_all or not all(is_kept(rows, _SOLVED) for rows in some)
        first, last, span = table[:1].copy(), table[-1:].copy(), np.ptp(table[:, 0])
        first[:, 0] -= min(span / 10, abs(first[0, 0]) / 2) or span / 10
        last[:, 0] += span / 10
        added = (first, (table[1:] + table[:-1]) / 2, last)
        is_local = all(is_kept(rows, _ROUGHLY) for rows in some)
        allowed = [
            was and is_local and is_kept(np.vstack([table, rows]), _ROUGHLY)
            for was, rows in zip(self.allowed, added, strict=True)
        ]
        linear: tuple[int, ...] = ()
        for j in self.linear:
            if self._is_linear(point, [*linear, j]):
                linear += (j,)
        return replace(self, needs_all=needs_all, allowed=Allowed(*allowed), linear=linear)

    def _is_linear(self, point: Array, places: list[int]) -> bool:
        """Given that it is so in all but the last of them."""
        sizes = np.where(point == 0, 1, point)[places]
        points = np.tile(point, (1 + len(places), 1))
        points[:, places] = np.vstack([0 * sizes, np.diag(sizes)])
        rest, *each = self.heights(self.table, points)
        for factor in _FACTORS:
            factors, moved = factor * np.linspace(1, 2, len(places)), point.copy()
            moved[places] = factors * sizes
            change = self.heights(self.table, moved[None])[0] - rest
            size = np.abs(change).max() + abs(factor) * 1e-4 * np.abs(rest).max()
            if not np.abs(change - factors @ (each - rest)).max() <= _EXACT * size:
                return False
        return bool(change.any() and (each[-1] != rest).any())

    def _with_examples(
        self, names: Sequence[str], hints: Mapping[str, float], given: Array
    ) -> tuple[Self, list[Array]]:
        """Points at which the curve has some shape, and a patience to suit them."""
        patience = self.patience + 500 * len(self.table)
        failures, found, works = Counter[str](), [], list[int]()
        for point in (trials := _trials(self.table[:, 0], names, hints)):
            heights, work, failure = replace(self, patience=patience).call(point)
            if work > patience and not works:
                if patience == MOST_PATIENCE:
                    break
                patience = min(2 * patience, MOST_PATIENCE)
            if failure:
                failures[failure()] += 1
                continue
            works.append(work)
            steps = np.abs(np.diff(heights))
            if np.isfinite(steps).all() and np.mean(steps > 1e-6 * np.abs(heights).max()) > 0.3:
                found.append((point, work))
            if len(found) == _EXAMPLES or sum(works) > MOST_PATIENCE:
                break
        own = replace(self, patience=patience)
        for point, _ in found[:1]:
            own._check_repeats(point)
        own._check_order(given, found[0][0] if found else trials[0])
        if not works:
            raise InputError(
                f"{failures.most_common(1)[0][0]} It failed for all the values tried. It gets x as "
                "an array, and must return one as long. If it needs particular values, make them "
                "its defaults."
            )
        usual = float(np.median(works))
        patience = max(_PATIENCE * usual, 4 * works[0] * bool(hints), _LEAST_PATIENCE)
        examples = [point for point, work in found if 2 * work < patience]
        return replace(self, patience=patience, usual_work=usual), examples

    def _check_repeats(self, point: Array) -> None:
        if not _close(self.call(point).heights, self.call(point).heights, _EXACT):
            raise InputError(
                f"{place_of(self.function.call)}: the function gives other values each time that "
                "it is called. If it draws random numbers, seed them inside it."
            )

    def _check_order(self, given: Array, point: Array) -> None:
        """A function that holds a column of its own needs the rows just as the table has them."""
        as_given, as_sorted = (self.heights(rows, point[None])[0] for rows in (given, self.table))
        as_sorted = as_sorted[places_in(self.table, given)]
        if np.isfinite(as_given).all() and not _close(as_sorted, as_given, _ROUGHLY):
            raise InputError(
                f"{place_of(self.function.call)}: the function's values depend on the order of the "
                "rows, or on their repeats, and it is called with x sorted and distinct. If it "
                "uses another column, take that as an argument with the column's name."
            )

    def _angles(self, names: Sequence[str], examples: Sequence[Array]) -> tuple[Tree, ...]:
        """Those of the waves in it, so that the search scans their periods, as it does for text."""
        nonlinear = [j for j in range(len(names)) if j not in self.linear]

        def shows(offset: "_Offset") -> bool:
            return all(self._repeats(point, offset) for point in examples)

        found: list[Tree] = []
        for j in nonlinear:
            for turn in (2 * np.pi, 360.0):
                if shows(_Offset(j, turn)):
                    found.append(("*", 2 * np.pi / turn, names[j]))
                    break
            for power, turn in ((1, 1.0), (-1, 1.0), (-1, 2 * np.pi)):
                if shows(_Offset(None, turn, j, power)):
                    starts = (k for k in nonlinear if k != j and shows(_Offset(k, turn, j, power)))
                    time = next((("-", "x", names[k]) for k in islice(starts, 1)), "x")
                    turned = ("/" if power > 0 else "*", time, names[j])
                    found.append(("*", 2 * np.pi / turn, turned))
                    break
        return tuple(found)

    def _repeats(self, point: Array, offset: "_Offset") -> bool:
        """Whether some term of the curve comes back after all the offset, and not after a part."""
        step = offset.size * (1 if offset.by is None else point[offset.by] ** offset.power)
        table = self.table[:: 1 + len(self.table) // 30]

        def terms(share: float) -> Array:
            rows, moved = table.copy(), point.copy()
            if offset.place is None:
                rows[:, 0] += share * step
            else:
                moved[offset.place] += share * step
            points = np.tile(moved, (1 + len(self.linear), 1))
            points[:, self.linear] = np.eye(len(points))[:, 1:]
            heights = self.heights(rows, points)
            return np.vstack([heights[0], heights[1:] - heights[0]])

        return any(
            _close(whole, here, _SOLVED) and not _close(part, here, 10 * _ROUGHLY)
            for here, whole, part in zip(terms(0), terms(1), terms(0.382), strict=True)
        )


@dataclass(frozen=True)
class _Offset:
    """Of the parameter at `place`, or else of x, by `size` times a `power` of the one at `by`."""

    place: int | None
    size: float
    by: int | None = None
    power: int = 0


def _close(found: Array, expected: Array, tolerance: float) -> bool:
    room = tolerance * np.ptp(expected) + 1e-12 * np.abs(expected).max()
    return bool(np.abs(found - expected).max() <= room)


def _trials(x: Array, names: Sequence[str], hints: Mapping[str, float]) -> Array:
    """The hints first, and then values near 1, near an x, near its inverse, or of any size."""
    rng, shape = np.random.default_rng(0), (_TRIALS, len(names))
    span, plain = np.ptp(x) or 1.0, rng.uniform(0.2, 0.95, shape)
    anything = 10 ** rng.uniform(-4, 4, shape) * rng.choice([1, 1, -1], shape)
    kinds = [plain, plain * span / 3, 5 * plain / span, x.min() + plain * span, anything]
    points = np.choose(rng.integers(len(kinds), size=shape), kinds)
    points[:3] = plain[:3]
    hinted = np.array([hints.get(name, np.nan) for name in names])
    near = hinted * np.vstack([np.ones(len(names)), 0.4 + plain[1:]])
    is_near = (np.arange(_TRIALS) < 3) | (np.arange(_TRIALS) % 2 == 0)
    return np.where(np.isfinite(near) & is_near[:, None], near, points)
