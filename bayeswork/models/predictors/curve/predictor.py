"""A curve on one table: its best fits, and the data and starts of its graph."""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import CurveProblem, Evaluator, explore
from bayeswork.baselines.curves.descent import settle
from bayeswork.baselines.curves.evaluator import triangle
from bayeswork.baselines.curves.exploring import pose, telling_rows
from bayeswork.baselines.curves.groups import for_groups
from bayeswork.baselines.curves.jumps import find_jumps
from bayeswork.baselines.curves.search import running_median
from bayeswork.design import Design
from bayeswork.design.matrix import MOST_COEFFICIENTS
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.families import Family
from bayeswork.models.links import IDENTITY
from bayeswork.models.predictors.curve import called, prior
from bayeswork.models.predictors.curve.form import VALUES, CurveForm
from bayeswork.models.predictors.curve.layout import Layout
from bayeswork.models.predictors.curve.scales import STRETCH, straightest
from bayeswork.models.predictors.predictor import Predictor
from bayeswork.wording import quoted

_MANY_VALUES = 60  # So many are searched from one curve for all rows, and sampled by a gradient.
_MOST_ROWS_FOR_ERRORS = 20_000


class Nonlinear(Predictor):
    """Coordinates follow `layout`, and so does the search, which sees no effects."""

    form: CurveForm

    def __init__(
        self,
        design: Design,
        family: Family,
        given: Mapping[str, Prior],
        anchor: Sequence[float] = (),
    ) -> None:
        self.layout, self._shifts = Layout.of(design, given), dict[str, Array]()
        self.link, self.names = IDENTITY, self.layout.names
        self._of_every_level = tuple(design.relation.short_forms("vary"))
        _check(design, self.layout)
        self._given = self.layout.by_place(given)
        whole, order = _posed(self.layout, design, family, self._given)
        self._add_priors_of_jumps(design, whole)
        if len(self.names) > _MANY_VALUES and not anchor:
            anchor = self._from_one_curve(whole, design, family, given)
        whole = self._search(design, whole, order, anchor)
        self._parametrise(design, whole, order)

    def _add_priors_of_jumps(self, design: Design, whole: CurveProblem) -> None:
        """A jump has no slope for Jeffreys' prior. It may be anywhere among the rows."""
        parameters = self.layout.curve.parameters
        _check_jumps(design, [parameters[self.layout.owners[j]] for j in whole.jumps])
        self._even = {
            j: Prior.of("Uniform", places[0], places[-1])
            for j, places in whole.jumps.items()
            if j not in self._given
        }
        self._given |= self._even
        self.jumps = {j: f"given.{k}" for k, j in enumerate(self._given) if j in whole.jumps}
        self.priors = {f"given.{k}": own for k, own in enumerate(self._given.values())}

    def _from_one_curve(
        self, whole: CurveProblem, design: Design, family: Family, given: Mapping[str, Prior]
    ) -> tuple[float, ...]:
        """The best fit that is reached from the best curve for all rows."""
        shared = Layout(self.layout.curve, {})
        priors = shared.by_place(given)
        best = explore(_posed(shared, design, family, priors)[0], priors).solutions[0]
        bases = (whole.curve.basis[self.layout.places_of(name)].T for name in shared.names)
        alike = np.concatenate([np.linalg.lstsq(own, np.ones(len(own)))[0] for own in bases])
        whole = whole.within({j: own.support for j, own in self._given.items()})
        start = np.clip(alike * best[self.layout.owners], whole.low, whole.high)
        return tuple(settle(whole, start[None])[0].tolist())

    def _search(
        self, design: Design, whole: CurveProblem, order: Array, anchor: Sequence[float]
    ) -> CurveProblem:
        """Find the best fits. The problem comes back with all that its curve has learnt."""
        most = max((len(own.levels) for own in design.groupings), default=0)
        levels = {own.parameter: most for own in design.groupings}
        self.found, whole = called.explored(whole, self._given, anchor, levels)
        self.layout, self.has_rival_solution = replace(self.layout, curve=whole.curve.curve), False
        if design.groupings and not anchor:
            blocks = [(own.parameter, own.block(design.variables)) for own in design.groupings]
            self.found, self.has_rival_solution = for_groups(
                self.found, whole, blocks, order, self._given
            )
        self.first_fit = self.found.solutions[0]
        self.anchor = tuple(self.first_fit.tolist())
        self.climbers = 5 + len(self.found.solutions) + 12 * bool(self.jumps)
        return whole

    @np.errstate(all="ignore")
    def _parametrise(self, design: Design, whole: CurveProblem, order: Array) -> None:
        """Choose the graph's free variables, which count from the best fit."""
        some, best, is_large = telling_rows(whole), self.first_fit, len(self.names) > _MANY_VALUES
        self._part = part = whole[some]
        # Effects make up for a move of the population's curve, so linear values must not do so too.
        has_gradient = is_large or not all(terms.is_fixed for terms in design.relation.terms_of_y)
        free = [j for j in (*whole.nonlinear, *whole.linear) if j not in self._given]
        self._linear = [j for j in free if j in whole.linear and not has_gradient]
        self._nonlinear = [j for j in free if j not in self._linear]
        # Where the graph keeps each value, and last the zero.
        positions = np.argsort([*self._nonlinear, *self._given, *self._linear, len(best)])
        self._positions = positions[:-1]
        sampled = bool(self._nonlinear), len(self._given), bool(self._linear)
        self.form = CurveForm(
            part.curve.curve, *sampled, self.layout.varied, has_gradient, is_large
        )
        self._scales = straightest(part, self.found, self._nonlinear)
        self._fixed_data = self._prior_data(design[order[some]], positions)
        self._solutions = prior.within_periods(self.found, part.curve, self._given)
        enough = whole if len(order) <= _MOST_ROWS_FOR_ERRORS else part
        self._roots = np.array([enough.root(point) for point in self._solutions])

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        return dict.fromkeys((*self.names, *self._of_every_level), (-np.inf, np.inf))

    def data(self, rows: Design) -> Arrays:
        idle = {f"slope.{name}": np.zeros(len(rows)) for name in self.layout.curve.parameters}
        return self._fixed_data | self.data_at("rows.", rows) | idle

    def data_at(self, prefix: str, rows: Design) -> Arrays:
        return self._row_data(prefix, self.layout.on(rows.variables))

    def at(self, rows: Design, coordinates: Array) -> Array:
        with np.errstate(all="ignore"):
            return self._on(rows).heights(coordinates)

    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        curve, everything = self._on(rows), range(len(self.names))
        with np.errstate(all="ignore"):
            slopes = curve.linearise(coordinates[None], everything, np.ones(len(rows)))[1][0]
        slopes[list(self.jumps)] = 0
        return slopes.T

    def shifted(self, shifts: Arrays) -> Self:
        """For the fitted rows alone, with what effects add to its parameters."""
        moved = copy(self)
        moved._shifts = shifts
        return moved

    @np.errstate(all="ignore")
    def slopes(self, rows: Design, coordinates: Array) -> tuple[Arrays, Array]:
        """At one curve: each parameter's slope at each row, and the `tangent` that those make."""
        curve = self._on(rows)
        values, found = curve.values(coordinates[None]), curve.slopes(coordinates)
        return found, np.sum([found[name] * values[name][0] for name in found], axis=0)

    def shapes_of(self, parameter: str, rows: Design, columns: Collection[str]) -> Array:
        """What a parameter's fixed terms can already do along these columns."""
        return self.layout.matrices[parameter].shapes(rows.variables, columns)

    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        chosen = np.arange(count) % len(self._solutions)
        noise = rng.standard_normal((count, len(self.names))) * 10 ** rng.uniform(-2, 0, (count, 1))
        noise[: len(self._solutions)] = 0
        points = self._part.stepped(self._solutions[chosen], np.matvec(self._roots[chosen], noise))
        if self.jumps:
            points[count // 3 + 1 :] = self._part.with_other_jumps(points[count // 3 + 1 :], rng)
        return points

    def least_squares(self, rows: Design) -> Array:
        return self.found.least_squares

    def free_values(self, coordinates: Array) -> Arrays:
        return {f"given.{k}": coordinates[:, j] for k, j in enumerate(self._given)} | {
            "curve.nonlinear": self._scales.forward(coordinates[:, self._nonlinear]),
            "curve.linear": self._projected(coordinates),
        }

    def coordinates(self, values: Arrays) -> Array:
        return values[VALUES][..., self._positions]

    def to_parameters(self) -> Array:
        return self.layout.to_coefficients

    def reported(self, values: Arrays) -> Arrays:
        """A phase comes back to within half a period of the best fit's."""
        points = self.coordinates(values)
        symmetries, best = self.found.symmetries, self.found.solutions[0]
        for j, count in symmetries.periods.items():
            period = count * symmetries.half_turn(best, j)
            if symmetries.phases[j].is_plain and j not in self._given:
                points[..., j] -= period * np.round((points[..., j] - best[j]) / period)
        points = points @ self.to_parameters().T if self.layout.varied else points
        return dict(zip(self.names, np.moveaxis(points, -1, 0).copy(), strict=True))

    def stated_priors(self) -> dict[str, str]:
        names, is_value = self.names, self.to_parameters() == np.eye(len(self.names))
        stated = {
            name: prior.stated(self.found, names, j) if is_value[j].all() else "Jeffreys' prior"
            for j, name in enumerate(names)
        }
        stated |= {names[j]: f"{own}, as given" for j, own in self._given.items()}
        return stated | {
            names[j]: prior.stated(self.found, names, j, own) for j, own in self._even.items()
        }

    def _on(self, rows: Design) -> Evaluator:
        curve = self.layout.on(rows.variables)
        shifts = {name: curve.offsets.get(name, 0) + by for name, by in self._shifts.items()}
        return replace(curve, offsets=curve.offsets | shifts)

    def _prior_data(self, rows: Design, positions: Array) -> Arrays:
        curve, best = self._part.curve, self.found.solutions[0]
        linear = curve.curve.linear
        owners = [linear.index(curve.curve.parameters[own]) for own in curve.owners[self._linear]]
        masks = np.vstack([curve.basis[self._linear], np.ones(len(curve))])
        places = {name: self._positions[curve.owned_by(name)] for name in curve.curve.parameters}
        return {
            **{
                f"place.{k}": own if name in curve.bases else own[0]
                for k, (name, own) in enumerate(places.items())
            },
            **called.data(curve.curve),
            **self._row_data("prior.", curve),
            **prior.jeffreys_data(rows, curve, [*self._linear, *self._nonlinear]),
            **prior.labelling_data(self.found, curve, self._given, positions),
            **{f"scale.{name}": values for name, values in self._scales._asdict().items()},
            "linear.owners": np.array([*owners, len(linear)]),
            "linear.eye": np.eye(len(masks)),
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
        for k, name in enumerate(curve.curve.parameters):
            data[f"{prefix}offset.{k}"] = curve.offsets.get(name, np.zeros(len(curve)))
            data |= {f"{prefix}basis.{k}": curve.bases[name]} if name in curve.bases else {}
        return data


def _posed(
    layout: Layout, design: Design, family: Family, priors: Mapping[int, Prior]
) -> tuple[CurveProblem, Array]:
    """With its rows' places. It fits y itself, with errors that follow y where the family's do."""
    rows = design[design.measured]
    values, errors = family.observed(rows)
    widths = np.median(errors.mean) if family.has_width and not rows.has_error_bars else errors.mean
    curve, widths = layout.on(rows.variables), widths * family.link.slope(values)
    problem, order = pose(curve, rows.y / rows.trials, widths)
    widths = problem.errors if rows.has_error_bars else running_median(problem.errors, 3)
    problem = replace(problem, errors=widths, jumps=find_jumps(problem.curve, priors))
    return problem, np.flatnonzero(design.measured)[order]


def _check(design: Design, layout: Layout) -> None:
    count, rows = len(layout.names), int(design.measured.sum())
    if count > MOST_COEFFICIENTS or count >= rows:
        raise InputError(
            f"With a value for each level, the curve has {count:,} parameters. The limit is "
            f"{MOST_COEFFICIENTS}, and fewer than the {rows:,} rows. Or else use --by."
        )
    x = design.variables.headers.get("x", "x")
    for formula in design.relation.parameter_formulas:
        name, column = formula.parameter, formula.column
        if design.x_errors and any(x in own.columns for own in formula.terms.factors):
            raise InputError(f"With --xerr, {quoted(x)} cannot be in the formula for {name}.")
        if formula.short_form == "pool" and (levels := len(design.variables.levels_in(column))) < 3:
            raise InputError(
                f"--pool needs at least 3 levels, and {quoted(column)} has {levels}. Use --vary "
                f"{name}={column}."
            )


def _check_jumps(design: Design, parameters: Collection[str]) -> None:
    for formula in design.relation.parameter_formulas:
        if formula.parameter in parameters and formula.short_form != "vary":
            raise InputError(
                f"{formula.parameter} sets where the curve jumps, so it cannot have a formula or "
                "be pooled. --vary gives it a value for each level."
            )
