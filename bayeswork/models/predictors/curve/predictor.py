"""A curve on one table: its best fits, and the data and starts of its graph."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import Evaluator, Problem, explore
from bayeswork.baselines.curves.evaluator import triangle
from bayeswork.baselines.curves.exploring import pose, telling_rows
from bayeswork.baselines.curves.search import running_median
from bayeswork.design import Design
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.families import Family
from bayeswork.models.links import IDENTITY
from bayeswork.models.predictors.curve import prior
from bayeswork.models.predictors.curve.form import VALUES, CurveForm
from bayeswork.models.predictors.curve.layout import UNSEEN, Layout
from bayeswork.models.predictors.curve.pools import SD_PRIOR, Pool, PoolForm
from bayeswork.models.predictors.curve.scales import STRETCH, straightest
from bayeswork.models.predictors.predictor import Predictor
from bayeswork.wording import quoted

MOST_VALUES = 60


class Nonlinear(Predictor):
    """Coordinates have a value for each level. In the `averaged` layout, pooled ones have one."""

    form: CurveForm

    def __init__(
        self,
        design: Design,
        family: Family,
        given: Mapping[str, Prior],
        anchor: Sequence[float] = (),
    ) -> None:
        relation, curve = design.relation, design.relation.curve
        assert curve
        self._layout = Layout.of(curve, dict(relation.vary + relation.pool), design.variables)
        self.averaged = Layout.of(curve, dict(relation.vary), design.variables)
        self.link, self.names, self._user = IDENTITY, self._layout.names, given
        _check_size(design, self._layout)
        owners = [curve.parameters[own] for own in self.averaged.owners]
        pairs = enumerate(zip(self.averaged.names, owners, strict=True))
        self._given = {j: own for j, (a, b) in pairs if (own := given.get(a) or given.get(b))}
        self.priors = {f"given.{k}": own for k, own in enumerate(self._given.values())}

        rows = design[design.measured]
        whole, order = _posed(self.averaged, rows, family)
        self.found = explore(whole, self._given, anchor)
        self.anchor = tuple(self.found.solutions[0].tolist())
        some = telling_rows(whole)
        self._part, self._rows = whole[some], rows[order[some]]
        self._nonlinear = [j for j in whole.nonlinear if j not in self._given]
        self._linear = [j for j in whole.linear if j not in self._given]
        # Where the graph keeps each averaged value, and last the zero.
        self._positions = np.argsort([*self._nonlinear, *self._given, *self._linear, len(owners)])
        with np.errstate(all="ignore"):
            self._scales = straightest(whole[some], self.found, self._nonlinear)
            self._pool(rows, family)
            self._fixed_data = self._prior_data()
        self.first_fit, self.climbers = self._solutions[0], 5 + len(self._solutions)
        self.form = CurveForm(
            curve,
            bool(self._nonlinear),
            len(self._given),
            bool(self._linear),
            tuple(self.averaged.columns),
            tuple(pool.form for pool in self._pools),
        )

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        anything = dict.fromkeys((*self.averaged.names, *self.averaged.columns), (-np.inf, np.inf))
        return anything | {pool.sd_name: (0.0, np.inf) for pool in self._pools}

    def data(self, rows: Design) -> Arrays:
        own = self._places("prior.", self._part.curve, self._positions)
        return self._fixed_data | own | self.data_at("rows.", rows)

    def data_at(self, prefix: str, rows: Design) -> Arrays:
        curve = self._layout.on(rows.variables)
        places = {name: self._value_positions[at] for name, at in curve.places.items()}
        for pool in self._pools:  # An unseen level's value follows those of the others.
            name, unseen = pool.form.parameter, self._value_positions[pool.places[-1]] + 1
            places[name] = np.where(curve.places[name] == UNSEEN, unseen, places[name])
        return self._places(prefix, replace(curve, places=places), np.arange(2 * MOST_VALUES + 1))

    def at(self, rows: Design, coordinates: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._layout.on(rows.variables).heights(coordinates)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        curve, everything = self._layout.on(rows.variables), range(len(self.names))
        with np.errstate(all="ignore"):
            return curve.linearise(coordinates[None], everything, np.ones(len(rows)))[1][0].T

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        chosen = np.arange(count) % len(self._solutions)
        noise = rng.standard_normal((count, len(self.names))) * 10 ** rng.uniform(-2, 0, (count, 1))
        noise[: len(self._solutions)] = 0
        return self._solutions[chosen] + np.matvec(self._roots[chosen], noise)

    def least_squares(self, rows: Design) -> Array:
        return self._least_squares

    def free_values(self, coordinates: Array) -> Arrays:
        points = coordinates @ self._averaging.T
        values = {f"given.{k}": points[:, j] for k, j in enumerate(self._given)}
        with np.errstate(all="ignore"):
            values["curve.nonlinear"] = self._scales.forward(points[:, self._nonlinear])
            values["curve.linear"] = self._projected(points)
        for pool in self._pools:
            values |= pool.free_values(coordinates, self._user.get(pool.sd_name))
        return values

    def reported(self, values: Arrays) -> Arrays:
        named = dict(
            zip(self.names, np.moveaxis(values[VALUES], -1, 0)[self._value_positions], strict=True)
        )
        symmetries, best = self.found.symmetries, self.found.solutions[0]
        for j, count in symmetries.periods.items():
            name, period = self.averaged.names[j], count * symmetries.half_turn(best, j)
            if symmetries.phases[j].is_plain and j not in self._given and name in named:
                named[name] = named[name] - period * np.round((named[name] - best[j]) / period)
        for pool in self._pools:
            key = pool.form.key
            named |= {pool.form.parameter: values[f"{key}.mean"], pool.sd_name: values[f"{key}.sd"]}
        return named

    def stated_priors(self) -> dict[str, str]:
        names, stated = self.averaged.names, {}
        for j, name in enumerate(names):
            given = f"{self._given[j]}, as given" if j in self._given else None
            stated[name] = given or prior.stated(self.found, names, j)
        for pool in self._pools:
            name, own = pool.form.parameter, self._user.get(pool.sd_name)
            stated[f"each level of {name}"] = f"Normal({name}, {pool.sd_name})"
            stated[pool.sd_name] = f"{own}, as given" if own else SD_PRIOR
        return stated

    def _pool(self, rows: Design, family: Family) -> None:
        """Go from the averaged layout to that of the coordinates, by fitting each pooled level."""
        layout, found, self._pools = self._layout, self.found, list[Pool]()
        columns = {
            name: c for name, c in layout.columns.items() if name not in self.averaged.columns
        }
        parameters = [layout.curve.parameters[own] for own in layout.owners]
        sources = [
            self.averaged.names.index(own if own in columns else name)
            for name, own in zip(self.names, parameters, strict=True)
        ]
        problem, _ = _posed(layout, rows, family)
        counts = problem.curve.masks.sum(axis=1) * (
            np.arange(len(self.averaged.names))[:, None] == sources
        )
        self._averaging = counts / counts.sum(axis=1, keepdims=True)
        self._value_positions = self._positions[sources]
        self._solutions = prior.within_periods(found, self._part.curve, self._given)[:, sources]
        self._least_squares, firmness = found.least_squares[sources], np.zeros(len(sources))
        if columns:
            # A level that its rows do not fix may move the curve by no more than y spans.
            best, is_pooled = self._solutions[0], np.isin(parameters, list(columns))
            slopes = problem.curve.linearise(best[None], problem.free, np.ones(len(rows)))[1][0]
            sizes = np.sqrt(self._averaging @ (np.vecdot(slopes, slopes) / counts.sum(axis=0)))
            firmness = is_pooled * sizes[sources] / problem.reach
            near = replace(problem, low=best - 1 / firmness, high=best + 1 / firmness)
            self._solutions = np.vstack([near.descend(best, rounds=20), self._solutions])
            self._least_squares = replace(problem, robust=False).descend(self._solutions[0])
        if len(rows) > 20_000:
            problem = problem[telling_rows(problem)]
        self._roots = np.array([problem.root(point, firmness) for point in self._solutions])
        position = len(self._positions)
        for k, (name, column) in enumerate(columns.items()):
            places, j = layout.places_of(name), self.averaged.names.index(name)
            given = f"given.{list(self._given).index(j)}" if j in self._given else None
            form, shares = PoolForm(name, f"pool.{k}", given), self._averaging[j, places]
            sd = f"sd({name}|{column})"
            self._pools.append(
                Pool.of(form, sd, places, shares, self._solutions[0], self._roots[0])
            )
            self._value_positions[places] = position + np.arange(len(places))
            position += len(places) + 1
            if sd in self._user:
                self.priors = {**self.priors, f"{form.key}.sd": self._user[sd]}

    def _prior_data(self) -> Arrays:
        curve, best = self._part.curve, self.found.solutions[0]
        data = prior.jeffreys_data(self._rows, curve, [*self._linear, *self._nonlinear])
        data |= prior.labelling_data(self.found, curve, self._given, self._positions)
        data |= {f"scale.{name}": values for name, values in self._scales._asdict().items()}
        linear = [curve.curve.parameters[own] for own in curve.owners[self._linear]]
        masks = np.vstack([curve.masks[self._linear], np.ones(len(curve))])
        data |= {
            "linear.owners": np.array(
                [*map(curve.curve.linear.index, linear), len(curve.curve.linear)]
            ),
            "linear.weights": masks / self._part.noise(best),
            "linear.reference": curve.heights(best[None])[0],
        }
        for pool in self._pools:
            owner = curve.curve.parameters.index(pool.form.parameter)
            data[f"{pool.form.key}.owners"] = np.array([owner])
            data[f"{pool.form.key}.weights"] = data["prior.row_weights"][None]
            data |= pool.data()
        return data

    def _projected(self, points: Array) -> Array:
        """The linear values as the graph samples them."""
        weights, without = self._fixed_data["linear.weights"][-1], points.copy()
        without[:, self._linear] = 0
        rest, columns = self._part.curve.linearise(without, self._linear, weights)
        target = np.nan_to_num((self._fixed_data["linear.reference"] - rest) * weights)
        factor = triangle(np.concatenate([columns, target[:, None]], axis=1))[:, :-1]
        return (np.matvec(factor[..., :-1], points[:, self._linear]) - factor[..., -1]) / STRETCH

    def _places(self, prefix: str, curve: Evaluator, positions: Array) -> Arrays:
        data = {f"{prefix}column.{k}": values for k, values in enumerate(curve.columns.values())}
        for k, (name, at) in enumerate(curve.places.items()):
            data[f"{prefix}place.{k}"] = positions[
                at if self.form.is_by_row(name, prefix) else at[0]
            ]
        return data


def _posed(layout: Layout, rows: Design, family: Family) -> tuple[Problem, Array]:
    """The search fits y itself, with errors that follow y where the family's do."""
    values, errors = family.observed(rows)
    widths = np.median(errors.mean) if family.has_width and not rows.has_error_bars else errors.mean
    curve, widths = layout.on(rows.variables), widths * family.link.slope(values)
    problem, order = pose(curve, rows.y / rows.trials, widths)
    if rows.has_error_bars:
        return problem, order
    return replace(problem, errors=running_median(problem.errors, 3)), order


def _check_size(design: Design, layout: Layout) -> None:
    count, rows = len(layout.names), int(design.measured.sum())
    if count > MOST_VALUES or count >= rows:
        raise InputError(
            f"With a value for each level, the curve has {count:,} parameters. The limit is "
            f"{MOST_VALUES}, and fewer than the {rows:,} rows. To fit levels apart, use --by."
        )
    for name, column in design.relation.pool:
        if len(layout.levels[name]) < 3:
            raise InputError(
                f"--pool needs at least 3 levels, and {quoted(column)} has "
                f"{len(layout.levels[name])}. Use --vary {name}={column}."
            )
