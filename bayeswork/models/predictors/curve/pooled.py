"""A curve with pooled parameters. The search and the prior see only each one's average."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import Evaluator, Problem
from bayeswork.design import Design
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.families import Family
from bayeswork.models.predictors.curve.layout import UNSEEN, Layout
from bayeswork.models.predictors.curve.pools import SD_PRIOR, Pool, PoolForm
from bayeswork.models.predictors.curve.predictor import Nonlinear, check_size, posed
from bayeswork.wording import quoted


class PooledNonlinear(Nonlinear):
    def __init__(
        self,
        design: Design,
        family: Family,
        given: Mapping[str, Prior],
        anchor: Sequence[float] = (),
    ) -> None:
        relation, rows = design.relation, design[design.measured]
        assert relation.curve
        layout = Layout.of(relation.curve, dict(relation.vary + relation.pool), design.variables)
        _check_levels(design, layout)
        check_size(rows, layout)
        super().__init__(design, family, given, anchor)
        self.layout, self.names, self._user = layout, layout.names, given

        # Each coordinate comes from a searched value, which is its levels' average over the rows.
        sources = np.zeros(len(self.names), int)
        for name in relation.curve.parameters:
            sources[layout.places_of(name)] = self.searched.places_of(name)
        problem = posed(layout, rows, family)[0]
        counts = np.eye(len(self.searched.names))[:, sources] * problem.curve.masks.sum(axis=1)
        self._averaging = counts / counts.sum(axis=1, keepdims=True)
        self._extension = np.hstack([np.eye(len(self.names)), self._averaging.T])
        self._fit_levels(problem, sources)

        self._pools, self._positions = list[Pool](), self._positions[sources]
        start = len(self.searched.names) + 1
        for k, (name, column) in enumerate(relation.pool):
            self._add_pool(f"pool.{k}", name, f"sd({name}|{column})")
            places = layout.places_of(name)
            self._positions[places], start = start + np.arange(len(places)), start + len(places) + 1
        self.form = replace(self.form, pooled=tuple(pool.form for pool in self._pools))

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        return super().supports | {pool.sd_name: (0.0, np.inf) for pool in self._pools}

    @np.errstate(all="ignore")
    def at(self, rows: Design, coordinates: Array) -> Array:
        return self._with_averages(rows).heights(coordinates @ self._extension)

    @np.errstate(all="ignore")
    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        curve, point = self._with_averages(rows), coordinates[None] @ self._extension
        slopes = curve.linearise(point, range(point.size), np.ones(len(rows)))[1][0]
        return (self._extension @ slopes).T

    def least_squares(self, rows: Design) -> Array:
        return self._least_squares

    def free_values(self, coordinates: Array) -> Arrays:
        values = super().free_values(coordinates @ self._averaging.T)
        for pool in self._pools:
            values |= pool.free_values(coordinates, self._user.get(pool.sd_name))
        return values

    def reported(self, values: Arrays) -> Arrays:
        named = super().reported(values)
        for pool in self._pools:
            key = pool.form.key
            named |= {pool.form.parameter: values[f"{key}.mean"], pool.sd_name: values[f"{key}.sd"]}
        return named

    def stated_priors(self) -> dict[str, str]:
        stated = super().stated_priors()
        for pool in self._pools:
            name, own = pool.form.parameter, self._user.get(pool.sd_name)
            stated[f"each level of {name}"] = f"Normal({name}, {pool.sd_name})"
            stated[pool.sd_name] = f"{own}, as given" if own else SD_PRIOR
        return stated

    @np.errstate(all="ignore")
    def _fit_levels(self, problem: Problem, sources: Array) -> None:
        """A level that its rows do not fix may move the curve by no more than y spans."""
        shared, ones = self._solutions[:, sources], np.ones(len(problem.y))
        slopes = problem.curve.linearise(shared[:1], problem.free, ones)[1][0]
        squares = np.vecdot(slopes, slopes) / problem.curve.masks.sum(axis=1)
        is_pooled = np.bincount(sources)[sources] > 1
        firmness = is_pooled * np.sqrt(self._averaging @ squares)[sources] / problem.reach
        near = replace(problem, low=shared[0] - 1 / firmness, high=shared[0] + 1 / firmness)
        self.first_fit = near.descend(shared[0], rounds=20)
        self._least_squares = replace(problem, robust=False).descend(self.first_fit)
        self._solutions = np.vstack([self.first_fit, shared])
        self._roots = np.array([problem.root(point, firmness) for point in self._solutions])

    def _add_pool(self, key: str, name: str, sd_name: str) -> None:
        places, j = self.layout.places_of(name), self.searched.names.index(name)
        given = f"given.{list(self._given).index(j)}" if j in self._given else None
        form, shares = PoolForm(name, key, given), self._averaging[j, places]
        self._pools.append(Pool.of(form, sd_name, places, shares, self.first_fit, self._roots[0]))
        self._fixed_data |= self._pools[-1].data() | {
            f"{key}.owners": self.searched.owners[[j]],
            f"{key}.weights": self._fixed_data["prior.row_weights"][None],
        }
        if sd_name in self._user:
            self.priors = {**self.priors, f"{key}.sd": self._user[sd_name]}

    def _with_averages(self, rows: Design) -> Evaluator:
        """For points that end with the averages, which a row of an unseen level takes."""
        curve, searched = self.layout.on(rows.variables), self.searched
        places = {
            name: np.where(at == UNSEEN, len(self.names) + searched.places_of(name)[0], at)
            for name, at in curve.places.items()
        }
        owners = np.append(curve.owners, searched.owners)
        return replace(curve, names=self.names + searched.names, owners=owners, places=places)

    def _positions_of(self, name: str, places: Array) -> Array:
        """An unseen level's value follows those of the others."""
        last = self._positions[self.layout.places_of(name)[-1]]
        return np.where(places == UNSEEN, last + 1, self._positions[places])


def _check_levels(design: Design, layout: Layout) -> None:
    for name, column in design.relation.pool:
        if len(layout.levels[name]) < 3:
            raise InputError(
                f"--pool needs at least 3 levels, and {quoted(column)} has "
                f"{len(layout.levels[name])}. Use --vary {name}={column}."
            )
