"""The curve and a new point at new rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import each_stated, end_names, quantiles, shares
from bayeswork.analyses.fit.after.restoring import Sampled
from bayeswork.analyses.fit.records import Prediction
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.design.computed import with_trials
from bayeswork.design.design import NEW_GROUP
from bayeswork.design.variables import levels_of
from bayeswork.errors import InputError
from bayeswork.models.simulation import expected, simulate
from bayeswork.tables import Selection, Source, Table, read_table, select
from bayeswork.wording import itemised, named_rows, quoted

MOST_ROWS = 1_000_000
_MOST_VALUES = 100_000_000  # Rows times draws, unless that leaves fewer than the least draws.
_LEAST_DRAWS = 1000
_VALUES_AT_ONCE = 2_000_000


def at_places(
    sampled: Sampled, places: Sequence[float], level: float, rng: np.random.Generator
) -> list[Prediction]:
    """At these values of the only predictor."""
    if not places:
        return []
    model, points = sampled.model, sampled.some_points(_MOST_VALUES)
    rows = model.design.along(np.array(places))
    curves = each_stated(expected(model, rows, points), level)
    new = each_stated(simulate(model, rows, points, rng, forecast=sampled.forecast), level)
    beyond = sampled.beyond_data(rows).tolist()
    return [
        Prediction(x=x, curve=curve, new_point=point, extrapolated=far)
        for x, curve, point, far in zip(places, curves, new, beyond, strict=True)
    ]


def for_table(
    sampled: Sampled, fitted: Selection, source: Source, level: float, rng: np.random.Generator
) -> pd.DataFrame:
    """One row for each of the table's. It is blank if the row lacks a predictor."""
    table, design = read_table(source), sampled.model.design
    if len(table) > MOST_ROWS:
        raise InputError(f"predict takes at most {MOST_ROWS:,} rows, not {len(table):,}.")
    table = with_trials(table, design.relation.left)
    new = new_selection(table, fitted, design)
    rows = new_rows(design, new)
    wanted = {name: shares(level)[name] for name in ("median", "q05", "q95", *end_names(level))}
    blocks = list(_blocks(sampled, rows, wanted, rng))
    found = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    if len(undefined := new.rows[~np.isfinite(found["curve_median"])]):
        raise InputError(f"The curve is undefined in {named_rows(undefined.tolist())}.")
    frame = new.row_table(found)
    frame["extrapolated"] = new.per_row(sampled.beyond_data(rows)) == 1
    if design.is_pooled:
        frame["new_group"] = new.per_row(_in_new_group(design, rows.variables)) == 1
    names = [name for name in dict.fromkeys(new.names.values()) if name not in frame]
    given = replace(table, cells={name: table.cells[name] for name in names}).frame
    frame = pd.concat([frame[["row"]], given, frame.drop(columns="row")], axis=1)
    return frame.set_axis(source.index) if isinstance(source, pd.DataFrame) else frame


def new_selection(table: Table, fitted: Selection, design: Design) -> Selection:
    """The new table's predictors, with the units, calendar and spellings of the fitted ones."""
    optional = ["trials", *(f"group:{name}" for name in design.pooled_columns)]
    roles = {
        role: name
        for role, name in fitted.names.items()
        if role in ("x", "trials") or (role.startswith(("x:", "group:")) and role != "group:")
    }
    needed = [role for role in roles if role not in optional]
    if len(needed) == len(table.names) == 1 and (not table.has_header or table.names == ["x"]):
        roles = {needed[0]: table.names[0]}
    for role, name in list(roles.items()):
        try:
            roles[role] = table.column(name)
        except InputError:
            if role in needed:
                raise InputError(
                    f"The fit needs the column {quoted(name)}, which the new table does not have. "
                    f"{table.choices()}"
                ) from None
            del roles[role]
    levels = {f"group:{name}": levels_of(own) for name, own in design.variables.labels.items()}
    new = select(table, roles, min_rows=1, levels=levels)
    return replace(new, values={role: _as_fitted(new, fitted, role) for role in roles})


def new_rows(design: Design, new: Selection) -> Design:
    """A level that the fit has not seen is a new group if it is pooled, and otherwise an error."""
    variables, fitted = Variables.of(new), design.variables
    pooled = design.pooled_columns
    for name, labels in variables.labels.items():
        known = levels_of(fitted.labels[name])
        for index in np.flatnonzero(~pd.Index(labels).isin(known) & (name not in pooled))[:1]:
            raise InputError(
                f"Row {new.rows[index]}: the fit has no level {quoted(labels[index])} of "
                f"{quoted(name)}. Its levels are: {itemised(known)}."
            )
    absent = {name: np.full(len(new), NEW_GROUP, object) for name in pooled}
    rows = design.at(replace(variables, labels=absent | variables.labels))
    trials = new.values.get("trials", rows.trials)
    for index in np.flatnonzero((trials < 1) | (trials != np.round(trials)))[:1]:
        raise InputError(f"Row {new.rows[index]}: the trials must be a whole number above zero.")
    return replace(rows, trials=trials)


def _in_new_group(design: Design, variables: Variables) -> Array:
    """Two known labels may still be a new combination, in a nested grouping."""
    fitted = design.variables.labels
    new = [own.codes_at(variables) >= len(own.levels) for own in design.groupings]
    new += [~pd.Index(variables.labels[n]).isin(fitted[n]) for n in design.pooled_columns]
    return np.any([np.zeros(len(variables), bool), *new], axis=0)


def _as_fitted(new: Selection, fitted: Selection, role: str) -> Array:
    values, name = new.values[role], quoted(new.names[role])
    if own := new.calendars.get(role):
        calendar = fitted.calendars.get(role)
        if calendar is None or calendar.clock_only != own.clock_only:
            kind = "numbers" if calendar is None else "another kind of date or time"
            raise InputError(f"Column {name} holds dates or times, but the fit's held {kind}.")
        return calendar.days_of(own, values)
    old, unit = new.units.get(role), fitted.units.get(role)
    if old and unit and old != unit:
        raise InputError(f"Column {name} is in {quoted(old)}, but the fit's was in {quoted(unit)}.")
    return values


def _blocks(
    sampled: Sampled, rows: Design, wanted: Mapping[str, float], rng: np.random.Generator
) -> Iterator[Arrays]:
    model = sampled.model
    points = sampled.some_points(max(_MOST_VALUES / len(rows), _LEAST_DRAWS))
    fresh = rng if model.specification.pool else None  # That option draws a new level's curve.
    count = 1 + len(rows) * len(points) // _VALUES_AT_ONCE
    for indices in np.array_split(np.arange(len(rows)), min(count, len(rows))):
        these = rows[indices]
        with np.errstate(all="ignore"):
            curve = new = quantiles(expected(model, these, points, fresh), wanted)
            if not np.isnan(curve["median"]).any():  # Otherwise no count can be drawn about it.
                drawn = simulate(model, these, points, rng, forecast=sampled.forecast)
                new = quantiles(drawn, wanted)
        parts = {"curve": curve, "new_point": new}
        yield {f"{part}_{name}": own[name] for part, own in parts.items() for name in wanted}
