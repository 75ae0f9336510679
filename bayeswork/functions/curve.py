"""A curve that is known only by calling a function."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import product, starmap
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Curve
from bayeswork.formulas.trees import Tree
from bayeswork.functions.habits import MOST_PATIENCE, Habits
from bayeswork.functions.patch import MOST_TERMS, Patch
from bayeswork.functions.rows import CalledRows, places_in

_STEP = 1e-7  # Of a difference. Within so short a one, a solver seldom changes its own steps.
_RADII: tuple[float, ...] = (
    6.0,
    4.0,
    2.5,
)  # Of a patch, in standard deviations. The widest that holds is kept.
_WIDE, _MOST_WIDE = 15.0, 8  # Such patches serve the models that find more noise.
_SLOW = 200  # In the watchdog's count, of which a thousand take about a millisecond.
_COST_OF_SLOW = 3000  # Samplers then take no more draws than trust needs.
_MOST_PATCHES = 24
_MOST_KEPT = 16  # Sets of rows.
_PATIENCE = 100  # Times the work of a call at the best fit.


@dataclass(frozen=True, repr=False, eq=False)
class FunctionCurve(Curve):
    """Its tree is one call. Its `habits` are those on a table, and the `patches` spare calls.

    `noise` is the least sd of a measurement at each of that table's distinct rows.
    """

    habits: Habits | None = None
    patches: tuple[Patch, ...] = ()
    noise: Array = field(default_factory=lambda: np.ones(0))
    _kept: dict[Any, Any] = field(default_factory=dict)

    is_called = True

    def __repr__(self) -> str:
        """All that shapes a graph. The function itself is data there, so none can go stale."""
        return repr(("function", self.variables, self.parameters, self.linear, self.angles))

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    @cached_property
    def linear(self) -> tuple[str, ...]:
        return tuple(self.parameters[j] for j in self.habits.linear) if self.habits else ()

    @cached_property
    def angles(self) -> tuple[Tree, ...]:
        return self.habits.angles if self.habits else ()

    @property
    def is_slow(self) -> bool:
        return self._habits.usual_work > _SLOW

    @property
    def cost(self) -> int:
        """As a density counts it. Some draws fall outside the patches, and those take calls."""
        return _COST_OF_SLOW if self.is_slow else 0

    @property
    def roughness(self) -> float:
        return self.patches[0].jump if self.patches else 0.0

    def more_patient(self) -> Self:
        """Itself, if no call was given up."""
        if not self.function.has_given_up:
            return self
        return replace(self, habits=replace(self._habits, patience=10 * self._habits.patience))

    @np.errstate(all="ignore")
    def on_table(self, columns: Mapping[str, Any]) -> Self:
        if self.habits:
            return self
        own = (self.function.arguments[0], *self.variables[1:])
        return replace(self, habits=Habits.of(self.function, own, self._rows(columns), self.hints))

    @np.errstate(all="ignore")
    def confirmed(self, values: Arrays) -> Self:
        """Itself, if what a search took for granted holds at the fit that it found."""
        habits = before = self._habits
        for _, points in self._sets(values):
            while 1.5 * (work := habits.call(points[0]).work) > habits.patience < MOST_PATIENCE:
                habits = replace(habits, patience=6 * work)
            habits = habits.at(points[0])
        was, now = ((h.linear, h.needs_all, h.patience) for h in (before, habits))
        return replace(self, habits=habits, _kept={}) if was != now else self

    @np.errstate(all="ignore")
    def near(self, clouds: Sequence[Arrays], ridge: Sequence[Arrays], noise: Array) -> Self:
        """With patches for clouds of values, each of which starts with a fit, the best first.

        Those along the `ridge` get only small patches, where the others do not reach.
        """
        sets, outlying = (
            [points for cloud in own for _, points in self._sets(cloud)][:_MOST_PATCHES]
            for own in (clouds, ridge)
        )
        habits = self._habits.at_best(sets[0][0], _PATIENCE)
        least = np.full(len(habits.table), np.inf)
        np.minimum.at(least, places_in(habits.table, self._rows(clouds[0])), noise)
        curve = replace(self, habits=habits, noise=least, _kept={})
        curve = replace(curve, patches=curve._patches(sets, outlying))
        for k in range(len(curve.patches)):  # Once here, and not in each worker.
            curve._coefficients(k, habits.table)
        return curve

    def _patches(self, clouds: Sequence[Array], outlying: Sequence[Array]) -> tuple[Patch, ...]:
        parts, patches = partial(self._parts, self._plan(self._habits.table)), list[Patch]()
        wanted = [(cloud, _RADII, MOST_TERMS) for cloud in clouds]
        if len(clouds) <= _MOST_WIDE:
            wanted += [(cloud, (_WIDE,), MOST_TERMS // 2) for cloud in clouds]
        wanted += [(cloud, _RADII[-1:], MOST_TERMS // 2) for cloud in outlying]
        for cloud, radii, terms in (own for own in wanted if np.isfinite(own[0]).all()):
            sizes = np.append(1, np.abs(cloud[:, self._habits.linear]).mean(axis=0))
            ball = partial(Patch.around, cloud[:, self._nonlinear], sizes)
            # Calls are remembered, so a trial that is the same as the last one costs none.
            for trial in starmap(ball, product(radii, (1, -1))):
                if trial.lies_within(patches):
                    break
                if patch := trial.fitted(parts, self.noise, terms, smooths=self.is_slow):
                    patches.append(patch)
                    break
        return tuple(patches)

    def evaluate(self, values: Mapping[str, Any], functions: Any = np) -> Any:
        return self.differentiate((), values)[0]

    @np.errstate(all="ignore")
    def differentiate(self, names: Sequence[str], values: Mapping[str, Any]) -> Array:
        """The height and then its slope by each name, on a first axis."""
        shape = np.broadcast_shapes(*(np.shape(values[name]) for name in ("x", *self.parameters)))
        rows = self._rows(values)
        sets, each_set = zip(*self._sets(values), strict=True)
        points, left = np.array(each_set), np.ones((len(sets), len(each_set[0])), bool)
        found = np.empty((1 + len(names), points.shape[1], shape[-1]))
        for k, patch in enumerate(self.patches if {*names} <= {*self.parameters} else ()):
            inside = left.copy()
            inside[left] = patch.covers(points[left][:, self._nonlinear])
            if not inside.any() or (coefficients := self._coefficients(k, rows)) is None:
                continue
            terms = self._terms(patch, names, points[inside])
            each = np.split(terms, inside.sum(axis=1).cumsum()[:-1], axis=1)
            for own, chosen, terms in zip(sets, inside, each, strict=True):
                matrix = coefficients[..., own].reshape(-1, len(own))
                found[:, np.flatnonzero(chosen)[:, None], own] = terms @ matrix
            if not (left := left & ~inside).any():
                break
        for k in np.flatnonzero(left.any(axis=1)).tolist():
            own, chosen = sets[k], np.flatnonzero(left[k])
            found[:, chosen[:, None], own] = self._called(rows[own], names, points[k, chosen])
        return found.reshape(len(found), *shape)

    @property
    def _habits(self) -> Habits:
        assert self.habits
        return self.habits

    @cached_property
    def _nonlinear(self) -> list[int]:
        return [j for j, name in enumerate(self.parameters) if name not in self.linear]

    def _rows(self, values: Mapping[str, Any]) -> Array:
        columns = np.broadcast_arrays(*(np.ravel(values[name]) for name in self.variables))
        return np.column_stack(columns).astype(float)

    def _sets(self, values: Mapping[str, Any]) -> Iterator[tuple[Array, Array]]:
        """Each set of rows that share all their values, with those as (point, parameter)."""
        own = [np.atleast_1d(np.asarray(values[name], float)) for name in self.parameters]
        stacked = np.stack(np.broadcast_arrays(*own), axis=-1)
        stacked = stacked.reshape(-1, *stacked.shape[-2:])
        if (stacked.view(np.int64) == stacked[:, :1].view(np.int64)).all():
            yield np.arange(np.size(values["x"])), stacked[:, 0]
            return
        sets: dict[bytes, list[int]] = {}
        for row, numbers in enumerate(np.ascontiguousarray(stacked.swapaxes(0, 1))):
            sets.setdefault(numbers.tobytes(), []).append(row)
        yield from ((np.array(rows), stacked[:, rows[0]]) for rows in sets.values())

    def _plan(self, rows: Array) -> CalledRows:
        return self._remembered(rows.tobytes(), partial(self._habits.rows, rows))

    def _remembered(self, key: Any, make: Any) -> Any:
        if (found := self._kept.get(key, self)) is self:
            if len(self._kept) > _MOST_KEPT * (1 + len(self.patches)):
                self._kept.clear()
            found = self._kept[key] = make()
        return found

    def _heights(self, rows: CalledRows, points: Array) -> Array:
        return rows.spread(self._habits.heights(rows.called, points))

    def _called(self, rows: Array, names: Sequence[str], points: Array) -> Array:
        plan = self._plan(rows)
        # A search tries many linear values with the same others, and those calls are remembered.
        is_summed = self.linear and not self.noise.size and {*names} <= {*self.linear}
        if is_summed or {*names} & {*self.linear}:
            parts = self._parts(plan, points[:, self._nonlinear])
        heights = (
            np.vecmat(self._weights(points), parts) if is_summed else self._heights(plan, points)
        )
        found, points = [heights], _where_defined(points, heights)
        for name in names:
            if name in self.linear:
                found.append(parts[:, 1 + self.linear.index(name)])
            elif name in self.parameters:
                found.append(self._slope(plan, points, heights, self.parameters.index(name)))
            else:
                steps = _STEP * (np.abs(rows) + _STEP) * (np.array(self.variables) == name)
                rise = self._heights(self._plan(rows + steps), points) - heights
                found.append(rise / steps.sum(axis=1))
        return np.array(found)

    def _slope(self, rows: CalledRows, points: Array, heights: Array, j: int) -> Array:
        """A step that moves the curve too little to show, or too far, is taken again."""

        def rise(chosen: Array, steps: Array) -> tuple[Array, Array]:
            moved = points[chosen]
            moved[:, j] += steps
            change = self._heights(rows, moved) - heights[chosen]
            return change, moved[:, j] - points[chosen, j]

        sizes = np.where(points[:, j] == 0, 1, np.abs(points[:, j]))
        change, steps = rise(np.arange(len(points)), _STEP * sizes)
        shares = np.fmax.reduce(np.abs(change), 1) / np.fmax.reduce(np.abs(heights), 1) / _STEP
        again = np.flatnonzero((shares < 1e-4) | (shares > 1e3))
        better = steps[again] * np.clip(1 / shares[again], 1e-7, 1e4)
        # A value that is all but zero says nothing of its scale.
        better = np.where(shares[again] < 1e-8, np.maximum(better, _STEP), better)
        change[again], steps[again] = rise(again, better)
        return change / steps[:, None]

    def _parts(self, rows: CalledRows, nonlinear: Array) -> Array:
        """The curve without its linear parameters, and each one's slope, as (point, part, row)."""
        points = np.zeros((len(nonlinear), len(self.parameters)))
        points[:, self._nonlinear] = nonlinear
        found = [rest := self._heights(rows, points)]
        points = _where_defined(points, rest)
        for j in self._habits.linear:
            slope, left = np.zeros_like(rest), np.arange(len(points))
            for step in (
                1.0,
                2.0**20,
                2.0**200,
            ):  # Until it is not lost in the rounding of the rest.
                moved = points[left] + step * (np.arange(points.shape[1]) == j)
                change = self._heights(rows, moved) - rest[left]
                slope[left] = change / step
                left = left[np.abs(change).max(axis=1) < 1e-4 * np.abs(rest[left]).max(axis=1)]
            found.append(slope)
        return np.stack(found, axis=1)

    def _coefficients(self, k: int, rows: Array) -> Array | None:
        """Those of a patch on these rows. Any of the table's come from those on all of it."""

        def made() -> Array | None:
            table = self._habits.table
            if rows.shape == table.shape and (rows == table).all():
                return self.patches[k].coefficients(partial(self._parts, plan), self.noise)
            if ((places := places_in(table, rows)) >= 0).all():
                whole = self._coefficients(k, table)
                return None if whole is None else whole[..., places]
            # Rows of which there are more may each miss by no more than the table's.
            noise = np.interp(rows[:, 0], table[:, 0], self.noise)
            noise *= max(1, len(rows) / len(table)) ** 0.5
            return self.patches[k].coefficients(partial(self._parts, plan), noise)

        plan = self._plan(rows)
        return self._remembered((k, rows.tobytes()), made)

    def _weights(self, points: Array) -> Array:
        return np.column_stack([np.ones(len(points)), points[:, self._habits.linear]])

    def _terms(self, patch: Patch, names: Sequence[str], points: Array) -> Array:
        """What multiplies a patch's coefficients, for the height and for each slope."""
        nonlinear, weights = points[:, self._nonlinear], self._weights(points)[:, None]
        own = patch.terms(nonlinear)[..., None]
        found = [own * weights]
        for name in names:
            if name in self.linear:
                found.append(own * np.eye(weights.shape[2])[1 + self.linear.index(name)])
            else:
                place = self._nonlinear.index(self.parameters.index(name))
                found.append(patch.terms(nonlinear, place)[..., None] * weights)
        return np.reshape(found, (len(found), len(points), -1))


def _where_defined(points: Array, heights: Array) -> Array:
    """The others become NaN, for which the function is not called."""
    return np.where(np.isfinite(heights).any(axis=1, keepdims=True), points, np.nan)
