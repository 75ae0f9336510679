"""A model and the sampler's points, made again from what a run saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.migration import migrated_variables, specification_of
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.records import FitRecord
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Relation
from bayeswork.design.design import OUTCOME
from bayeswork.design.extrapolation import beyond_data
from bayeswork.design.relation import NOISE_PARAMETERS
from bayeswork.design.variables import levels_of
from bayeswork.draws import Group, Groups, arrays_in, labelled
from bayeswork.errors import InputError
from bayeswork.formulas import Prior, parse_priors
from bayeswork.functions import Function
from bayeswork.inference import Posterior
from bayeswork.models.families import FAMILIES
from bayeswork.models.model import Model
from bayeswork.models.specification import Specification
from bayeswork.tables import Selection
from bayeswork.tables.dates import Calendar

UNREPORTED = "unreported"  # The group of a .nc file that holds the model's other free variables.
_CONSTANTS = "constant_data"
_TOLERANCE = 1e-3  # In interquartile ranges.


@dataclass(frozen=True)
class Sampled:
    """A model with its posterior's unconstrained `points`, as (chain, draw, coordinate).

    A model with many group effects has points for only one in each `stride` of its draws.
    A run from before format 3 predicts as it did then, with no `forecast` of correlated noise.
    """

    model: Model
    points: Array
    flagged: Array
    stride: int = 1
    forecast: bool = True

    def beyond_data(self, rows: Design) -> Array:
        """An outlier does not show that the fit holds where it lies."""
        fitted = self.model.design.variables
        return beyond_data(fitted if self.flagged.all() else fitted[~self.flagged], rows.variables)

    def step(self, count: float) -> int:
        """Taking every such draw of each chain leaves about `count` in all, or fewer."""
        return ceil(self.points[..., 0].size / count)

    def some_points(self, count: float) -> Array:
        return self.points[:, :: self.step(count)].reshape(-1, self.points.shape[-1])


def saved_groups(model: Model, posterior: Posterior) -> Groups:
    """The draws, and the free variables that they omit. Those keep digits that c0, c1... lose."""
    density, draws = model.light_density, posterior.draws
    values = density.parameters(posterior.points)
    others = {n: values[n] for n in density.model.free if n not in draws}
    return posterior.groups() | (labelled({UNREPORTED: others}, {}) if others else {})


def saved_covariance(design: Design) -> Groups:
    """The headline's draws keep it, for the likelihood of each row."""
    if not design.covariance:
        return {}
    axes = dict.fromkeys(("row", "other_row"), design.rows)
    return {_CONSTANTS: Group({"covariance": (tuple(axes), design.covariance.matrix)}, axes)}


def saved_selection(record: FitRecord, points: pd.DataFrame, groups: Groups) -> Selection:
    """The rows that were fitted. `groups` are the headline's."""
    given, rows = record.input, points[points["p_outlier"].notna()]
    roles = [name for name in points if name in (*given.roles, "upper_limit", "lower_limit")]
    calendars = {role: Calendar.in_label(label) for role, label in given.labels.items()}
    values = {r: rows[r].to_numpy(object if r.startswith("group") else float) for r in roles}
    if OUTCOME in values and FAMILIES[record.curve.family].has_levels:
        values["y"] = rows["y"].to_numpy(float)
    elif OUTCOME in values:  # In runs that do not name the success, capitals were sorted first.
        success = record.curve.success or levels_of(values[OUTCOME])[-1]
        values["y"] = (values[OUTCOME] == success).astype(float)
    return Selection(
        values=values,
        names=given.roles,
        labels=given.labels,
        units=given.units,
        orders=record.curve.orders,
        calendars={role: calendar for role, calendar in calendars.items() if calendar},
        source=given.source,
        total=given.rows,
        dropped=np.array(given.dropped, int),
        warnings=[],
        kept=rows["row"].to_numpy() - 1,
        covariance=arrays_in(groups, _CONSTANTS).get("covariance"),
    )


def restored(
    record: FitRecord, selection: Selection, label: str, groups: Groups, function: Function | None
) -> Sampled:
    if record.curve.function and not function:
        raise InputError(
            f"The curve of this run is the Python function {record.curve.formula}, and a saved run "
            f"holds no code. Give it again: --curve {record.curve.function}, or in Python "
            "bayeswork.load(folder, curve=...)."
        )
    own, draws = specification_of(record, label), arrays_in(groups, "posterior")
    names = [name for role, name in selection.names.items() if role.startswith("x:")]
    if not own.curve:  # The formula for y may be that of a column called scatter.
        names = [name for name in NOISE_PARAMETERS if name == record.curve.response]
    relation = Relation.of(
        formula=own.formulas,
        curve=function or own.curve,
        degree=own.degree,
        x_name=selection.names.get("x", "x"),
        columns=names,
        vary=own.vary,
        pool=own.pool,
    )
    anchor = tuple(record.curve.anchor)
    if relation.curve and not anchor:
        anchor = tuple(draws[name].flat[0] for name in record.curve.parameters)
    plan = Plan(
        relation,
        named_family=record.curve.family,
        link=record.curve.link,
        anchor=anchor,
        pivot=None if np.isnan(record.pivot) else float(record.pivot),
    )
    sampled = restored_from(plan, selection, own, groups, record.models[label].outliers)
    return replace(sampled, forecast=record.models[label].specification is not None)


def restored_from(
    plan: Plan,
    selection: Selection,
    specification: Specification,
    groups: Groups,
    outliers: Sequence[int],
) -> Sampled:
    """A run that lacks the unreported variables is restored from its parameters alone."""
    draws, others = (arrays_in(groups, title) for title in ("posterior", UNREPORTED))
    design = Design.of(selection, plan.relation)

    def model_with(priors: Mapping[str, Prior]) -> Model:
        own = replace(specification, priors={name: str(prior) for name, prior in priors.items()})
        return Model(design, replace(plan, priors=priors).predictor(design), own)

    model = model_with(parse_priors(specification.priors))
    stride = ceil(_length(draws) / _length(others or draws))
    draws = {name: values[:, ::stride] for name, values in draws.items()}
    others = migrated_variables(model, draws) | others
    points = _points(model, draws | others, draws)
    if points is None:
        supports = dict.fromkeys(model.predictor.names, (-np.inf, np.inf))
        supports |= {own.name: own.support for own in model.parameters}
        if supports.keys() <= draws.keys():
            # A parameter with a prior of its own is a free variable. The prior plays no other part.
            model = model_with({n: _covering(draws[n], *ends) for n, ends in supports.items()})
            points = _points(model, others | _free(model, draws), draws)
    if points is None:
        cause = "A polynomial far from x = 0 loses its digits in a run of format 1"
        if specification.bend:
            cause = "Before format 3, a bend was not a spline"
        raise InputError(
            f"The saved parameters of the {specification.label} model do not fix its curve. "
            f"{cause}. Fit the table again."
        )
    return Sampled(model, points, np.isin(selection.rows, outliers), stride)


def _length(draws: Arrays) -> int:
    return next(iter(draws.values())).shape[1]


def _free(model: Model, draws: Arrays) -> Arrays:
    """The free variables, where every parameter has a given prior."""
    coordinates = np.stack([draws[name] for name in model.predictor.names], axis=-1)
    shape = coordinates.shape[:2]
    own = model.predictor.free_values(coordinates.reshape(-1, coordinates.shape[-1]))
    values = {name: flat.reshape(shape + flat.shape[1:]) for name, flat in own.items()}
    return values | {own.key or own.name: draws[own.name] for own in model.parameters}


def _covering(draws: Array, low: float, high: float) -> Prior:
    margin = 1e-6 * np.ptp(draws) + 1e-12 * np.abs(draws).max()
    return Prior.of("Uniform", max(draws.min() - margin, low), min(draws.max() + margin, high))


def _points(model: Model, values: Arrays, draws: Arrays) -> Array | None:
    """The points of these free variables, unless they fail to give the reported `draws`."""
    density = model.light_density
    if not values.keys() >= set(density.model.free):
        return None
    flat = {name: values[name].reshape(-1, *values[name].shape[2:]) for name in density.model.free}
    points = density.pack(flat).reshape(-1, _length(draws), density.size)
    again = model.reported(density.parameters(points))
    for name in again.keys() & draws.keys():
        saved = draws[name]
        room = _TOLERANCE * np.ptp(np.quantile(saved, [0.25, 0.75])) + 1e-13 * np.abs(saved)
        if np.mean(np.abs(again[name] - saved) <= room) < 0.999:
            return None
    return points
