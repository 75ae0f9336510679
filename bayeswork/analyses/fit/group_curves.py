"""Some groups' own curves through their repeated measures: the table group_curves.csv."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import slices
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.marginal import is_binary
from bayeswork.arrays import Array
from bayeswork.design import Design
from bayeswork.design.design import NEW_GROUP
from bayeswork.models.simulation import expected

MOST_GROUPS = 20
_MOST_POINTS = 200  # In one group.
_LEAST_PLACES = 3


def group_curves(fit: Fit, level: float) -> pd.DataFrame | None:
    """Rows of each `part`: the group's `curve`, the `population`'s, and its `points`."""
    design = fit.model.design
    if not (found := _repeated(design)) or is_binary(fit.model) or fit.model.family.has_levels:
        return None
    columns, along = found
    labels = _labels(design, columns)
    members = pd.Series(labels).groupby(labels).indices
    frames = [
        frame.assign(group=label)
        for label in _spread(labels, fit.location)
        for frame in _parts(fit, members[label], along, level)
    ]
    table = pd.concat(frames, ignore_index=True)
    return table.assign(grouping=":".join(columns), groups=len(members), predictor=along)


def _repeated(design: Design) -> tuple[tuple[str, ...], str] | None:
    """The finest grouping within which a number takes several values, and that number."""
    terms = design.relation.terms
    groupings = [own.columns for own in design.groupings[::-1]]
    groupings += [terms.serial.by] if terms.serial and terms.serial.by else []
    # A time or a pooled slope says best along what the measures were repeated.
    factors = [terms.serial.along] if terms.serial else []
    factors += [factor for varying, _ in terms.pooled for factor in varying.factors]
    names = [name for factor in (*factors, *terms.predictors) for name in factor.columns]
    for columns in groupings:
        labels = _labels(design, columns)
        for name in (name for name in names if name in design.variables.numbers):
            places = pd.Series(design.variables.numbers[name]).groupby(labels).nunique()
            if places.median() >= _LEAST_PLACES:
                return columns, name
    return None


def _labels(design: Design, columns: tuple[str, ...]) -> Array:
    labels = design.variables.labels[columns[0]]
    for name in columns[1:]:
        labels = labels + ":" + design.variables.labels[name]
    return labels


def _spread(labels: Array, location: Array) -> list[str]:
    """From the lowest group to the highest, at even steps in rank."""
    ranked = pd.Series(location).groupby(labels).mean().sort_values().index
    count = min(len(ranked), MOST_GROUPS)
    return ranked[np.linspace(0, len(ranked) - 1, count).round().astype(int)].tolist()


def _parts(fit: Fit, members: Array, along: str, level: float) -> Iterator[pd.DataFrame]:
    model, points = fit.model, fit.posterior.some_points(200)
    rows = model.design[np.random.default_rng(0).permutation(members)[:_MOST_POINTS]]
    x = slices.grid(model.design.variables.numbers[along], fit.flagged, (), 60)
    typical = rows.variables.typical
    own = typical[np.zeros(len(x), int)].with_columns({along: x})
    curve = slices.quantiles(expected(model, model.design.at(own), points), level)
    yield pd.DataFrame({"part": "curve", "x": x, **curve})

    none = dict.fromkeys(model.design.pooled_columns, np.full(len(x), NEW_GROUP, object))
    population = slices.middle(model, own.with_columns(none), points)
    yield pd.DataFrame({"part": "population", "x": x, "median": population})

    x = rows.variables.numbers[along]
    held = typical[np.zeros(len(x), int)].with_columns({along: x})
    here, there = (slices.middle(model, at, points) for at in (rows.variables, held))
    yield pd.DataFrame({"part": "points", "x": x, **slices.moved_points(model, rows, here, there)})
