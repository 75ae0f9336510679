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
from bayeswork.models.predictors.curve.layout import Layout
from bayeswork.models.predictors.curve.scales import STRETCH, straightest
from bayeswork.models.predictors.predictor import Predictor

MOST_VALUES = 60
_MOST_ROWS_FOR_ERRORS = 20_000


class Nonlinear(Predictor):
    """Coordinates follow `layout`, and so does the search, unless a subclass pools levels."""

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
        self.layout = self.searched = Layout.of(curve, dict(relation.vary), design.variables)
        self.link, self.names, rows = IDENTITY, self.layout.names, design[design.measured]
        check_size(rows, self.layout)
        self._given = {
            j: own
            for j, (name, owner) in enumerate(zip(self.names, self.layout.owners, strict=True))
            if (own := given.get(name) or given.get(curve.parameters[owner]))
        }
        self.priors = {f"given.{k}": own for k, own in enumerate(self._given.values())}

        whole, order = posed(self.layout, rows, family)
        self.found = explore(whole, self._given, anchor)
        some, best = telling_rows(whole), self.found.solutions[0]
        self._part = whole[some]
        self._nonlinear = [j for j in whole.nonlinear if j not in self._given]
        self._linear = [j for j in whole.linear if j not in self._given]
        # Where the graph keeps each value, and last the zero.
        positions = np.argsort([*self._nonlinear, *self._given, *self._linear, len(best)])
        self._positions = positions[:-1]
        sampled = bool(self._nonlinear), len(self._given), bool(self._linear)
        self.form = CurveForm(curve, *sampled, tuple(self.layout.columns))
        with np.errstate(all="ignore"):
            self._scales = straightest(self._part, self.found, self._nonlinear)
            self._fixed_data = self._prior_data(rows[order[some]], positions)
            self._solutions = prior.within_periods(self.found, self._part.curve, self._given)
            enough = whole if len(rows) <= _MOST_ROWS_FOR_ERRORS else self._part
            self._roots = np.array([enough.root(point) for point in self._solutions])
        self.first_fit, self.anchor = best, tuple(best.tolist())
        self.climbers = 5 + len(self._solutions)

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys((*self.searched.names, *self.searched.columns), (-np.inf, np.inf))

    def data(self, rows: Design) -> Arrays:
        return self._fixed_data | self.data_at("rows.", rows)

    def data_at(self, prefix: str, rows: Design) -> Arrays:
        return self._row_data(prefix, self.layout.on(rows.variables))

    def at(self, rows: Design, coordinates: Array) -> Array:
        with np.errstate(all="ignore"):
            return self.layout.on(rows.variables).heights(coordinates)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        curve, everything = self.layout.on(rows.variables), range(len(self.names))
        with np.errstate(all="ignore"):
            return curve.linearise(coordinates[None], everything, np.ones(len(rows)))[1][0].T

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        chosen = np.arange(count) % len(self._solutions)
        noise = rng.standard_normal((count, len(self.names))) * 10 ** rng.uniform(-2, 0, (count, 1))
        noise[: len(self._solutions)] = 0
        return self._solutions[chosen] + np.matvec(self._roots[chosen], noise)

    def least_squares(self, rows: Design) -> Array:
        return self.found.least_squares

    def free_values(self, coordinates: Array) -> Arrays:
        return {f"given.{k}": coordinates[:, j] for k, j in enumerate(self._given)} | {
            "curve.nonlinear": self._scales.forward(coordinates[:, self._nonlinear]),
            "curve.linear": self._projected(coordinates),
        }

    def reported(self, values: Arrays) -> Arrays:
        """A phase comes back to within half a period of the best fit's."""
        pairs = zip(self.names, self._positions, strict=True)
        named = {name: values[VALUES][..., position] for name, position in pairs}
        symmetries, best = self.found.symmetries, self.found.solutions[0]
        for j, count in symmetries.periods.items():
            name, period = self.searched.names[j], count * symmetries.half_turn(best, j)
            if symmetries.phases[j].is_plain and j not in self._given and name in named:
                named[name] = named[name] - period * np.round((named[name] - best[j]) / period)
        return named

    def stated_priors(self) -> dict[str, str]:
        names = self.searched.names
        stated = {name: prior.stated(self.found, names, j) for j, name in enumerate(names)}
        return stated | {names[j]: f"{own}, as given" for j, own in self._given.items()}

    def _prior_data(self, rows: Design, positions: Array) -> Arrays:
        curve, best = self._part.curve, self.found.solutions[0]
        linear = curve.curve.linear
        owners = [linear.index(curve.curve.parameters[own]) for own in curve.owners[self._linear]]
        masks = np.vstack([curve.masks[self._linear], np.ones(len(curve))])
        return {
            **self._row_data("prior.", curve),
            **prior.jeffreys_data(rows, curve, [*self._linear, *self._nonlinear]),
            **prior.labelling_data(self.found, curve, self._given, positions),
            **{f"scale.{name}": values for name, values in self._scales._asdict().items()},
            "linear.owners": np.array([*owners, len(linear)]),
            "linear.weights": masks / self._part.noise(best),
            "linear.reference": curve.heights(best[None])[0],
        }

    @np.errstate(all="ignore")
    def _projected(self, points: Array) -> Array:
        """The linear values as the graph samples them."""
        weights, without = self._fixed_data["linear.weights"][-1], points.copy()
        without[:, self._linear] = 0
        rest, columns = self._part.curve.linearise(without, self._linear, weights)
        target = np.nan_to_num((self._fixed_data["linear.reference"] - rest) * weights)
        factor = triangle(np.concatenate([columns, target[:, None]], axis=1))[:, :-1]
        return (np.matvec(factor[..., :-1], points[:, self._linear]) - factor[..., -1]) / STRETCH

    def _row_data(self, prefix: str, curve: Evaluator) -> Arrays:
        data = {f"{prefix}column.{k}": values for k, values in enumerate(curve.columns.values())}
        for k, (name, at) in enumerate(curve.places.items()):
            positions = self._positions_of(name, at)
            data[f"{prefix}place.{k}"] = positions if name in self.layout.columns else positions[0]
        return data

    def _positions_of(self, name: str, places: Array) -> Array:
        return self._positions[places]


def posed(layout: Layout, rows: Design, family: Family) -> tuple[Problem, Array]:
    """The search fits y itself, with errors that follow y where the family's do."""
    values, errors = family.observed(rows)
    widths = np.median(errors.mean) if family.has_width and not rows.has_error_bars else errors.mean
    curve, widths = layout.on(rows.variables), widths * family.link.slope(values)
    problem, order = pose(curve, rows.y / rows.trials, widths)
    if rows.has_error_bars:
        return problem, order
    return replace(problem, errors=running_median(problem.errors, 3)), order


def check_size(rows: Design, layout: Layout) -> None:
    if (count := len(layout.names)) > MOST_VALUES or count >= len(rows):
        raise InputError(
            f"With a value for each level, the curve has {count:,} parameters. The limit is "
            f"{MOST_VALUES}, and fewer than the {len(rows):,} rows. Or else use --by."
        )
