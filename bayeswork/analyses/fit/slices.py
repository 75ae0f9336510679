"""The fit along each predictor, with the others averaged out: the tables behind the figures."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after import intervals
from bayeswork.analyses.fit.facets import Facet, facets, named, predictors
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.marginal import Marginal, held
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables, spans_decades
from bayeswork.design.design import NEW_GROUP
from bayeswork.design.relation import ZEROS
from bayeswork.models.model import Model
from bayeswork.models.simulation import expected, simulate

MOST_LEVELS = 30
_MOST_POINTS = 2000
_REPEATS = 8  # New points for each draw, so that the ends of their interval make a smooth line.
_SIMULATIONS, _MOST_SIMULATED = 3, 500


class Slice(NamedTuple):
    """One curve of a facet: the columns that place it in curves.csv, and those that it varies."""

    places: Arrays
    varied: Arrays


def slices(fit: Fit, beyond: Sequence[float], length: int) -> list[Slice]:
    design, found = fit.model.design, []
    for facet in facets(design):
        own, levels = facet.columns(design.variables)[facet.predictor], facet.levels
        values = grid(own, fit.flagged, beyond, length) if levels is None else levels[:MOST_LEVELS]
        blank = np.full(len(values), "", object)
        # A formula for the scatter knows a line's x by the name of its column.
        twins = [n for n, other in design.variables.numbers.items() if np.array_equal(other, own)]
        curves = [along := dict.fromkeys([facet.predictor, *twins], values)]
        if (splits := Facet(design, facet.split).levels) is not None:
            curves = [along | {facet.split: each.repeat(len(values))} for each in splits[:, None]]
        for varied in curves:
            places = {}
            if not design.relation.has_only_x:
                places = {"predictor": blank + facet.predictor, "level": facet.legends(varied)}
                places["tick"] = blank if levels is None else named(values)
            found.append(Slice(places | {"x": facet.x(varied)}, varied))
    return found


def bands(fit: Fit, cuts: Sequence[Slice], draws: int, level: float) -> Arrays:
    """The quantiles of the curve. Where the scatter has a formula, also the reach of new points."""
    model, means = fit.model, Marginal(fit, draws)
    values = quantiles(np.hstack([means.at(cut.varied) for cut in cuts]), level)
    if means.grid:
        values["averaged"] = np.ones(len(values["median"]))
    if model.design.relation.noise_formulas:
        reaches = np.hstack([_reach(model, cut, means.points, level) for cut in cuts])
        new = _moved(model, reaches[1:], reaches[0], values["median"])[0]
        values |= {"new_low": new[0], "new_high": new[1]}
    return _places(cuts) | values


def quantiles(draws: Array, level: float) -> Arrays:
    return intervals.quantiles(draws, intervals.tabled(level))


def classical_curve(model: Model, cuts: Sequence[Slice], coordinates: Array) -> pd.DataFrame:
    """Only along the numbers, and where there is nothing to average over."""
    design = model.design
    if design.relation.kind == "formula":
        names = {facet.predictor for facet in predictors(design)}
        cuts = [cut for cut in cuts if names <= cut.varied.keys()]
    cuts = [cut for cut in cuts if not any(cut.places.get("tick", ()))]
    terms = design.relation.terms
    if not cuts or terms.smooths or terms.offsets or not model.has_plain_curve:
        return pd.DataFrame()
    rows = design.at(Variables.joined([held(design, cut.varied) for cut in cuts]))
    location = model.location(rows, coordinates[None])[0]
    return pd.DataFrame(_places(cuts) | {"median": model.family.link.inverse(location)})


def partial_residuals(fit: Fit) -> pd.DataFrame:
    """Some rows' y in each panel, less what the things that the panel does not show add to it."""
    means = Marginal(fit, 200)
    model, design, points = fit.model, fit.model.design, means.points
    shown = np.random.default_rng(0).permutation(len(design))[:_MOST_POINTS]
    rows = design[np.union1d(shown, np.argsort(-np.abs(fit.pull))[:15])]
    # An effect that belongs to one row, such as a study's, is that row's disagreement: it stays.
    lone = [
        name for own in design.groupings if len(own.levels) == len(design) for name in own.columns
    ]
    none = {n: np.full(len(rows), NEW_GROUP, object) for n in lone if n in design.pooled_columns}
    own = rows.variables.with_columns(none)
    here = middle(model, own, points)
    # The means of an experiment, which has only categories, stand over its raw data.
    is_raw = means.grid is not None and not design.relation.terms.offsets
    is_raw &= all(facet.levels is not None for facet in predictors(design))
    frames = []
    for facet in facets(design):
        kept = facet.columns(own)
        there = here if is_raw else np.median(means.at(kept), axis=0)
        places = {"predictor": facet.predictor, "level": facet.legends(kept), "x": facet.x(kept)}
        frame = pd.DataFrame(places | moved_points(model, rows, here, there))
        frames.append(frame if facet.levels is None else frame[frame["x"] < MOST_LEVELS])
    return pd.concat(frames, ignore_index=True)


def simulated(fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
    """A few tables that the fit's good points might have made, at some of the real rows."""
    design, points = fit.model.design, fit.posterior.some_points(_SIMULATIONS)[:_SIMULATIONS]
    rows = design[np.sort(rng.permutation(len(design))[:_MOST_SIMULATED])]
    tables = simulate(fit.model, rows, points, rng) / rows.trials
    return pd.DataFrame({"row": rows.rows} | {f"y{k}": y for k, y in enumerate(tables, 1)})


def grid(x: Array, flagged: Array, beyond: Sequence[float], length: int) -> Array:
    """Over the predictions and the data, but for far-flung outliers."""
    if len(good := x[~flagged]) > 1:
        x = x[np.abs(x - np.clip(x, good.min(), good.max())) <= 3 * np.ptp(good)]
    x = np.append(x, beyond)
    found = np.linspace(x.min(), x.max(), length)
    if spans_decades(x):
        low = x[x > 0].min() / (10 if x.min() == 0 else 1)
        found = np.union1d(found[::3], np.geomspace(low, x.max(), length))
    return found


def middle(model: Model, variables: Variables, points: Array) -> Array:
    return np.median(expected(model, model.design.at(variables), points), axis=0)


def moved_points(model: Model, rows: Design, here: Array, there: Array) -> Arrays:
    """The rows' y if their fit were `there`, and the `factor` by which their errors change."""
    y, factor = _moved(model, rows.y / rows.trials, here, there)
    return {"row": rows.rows, "y": y, "factor": factor}


def _moved(model: Model, y: Array, here: Array, there: Array) -> tuple[Array, Array]:
    link, factor = model.family.link.name, np.ones(len(here))
    if link == "logit":  # A share or a level would leave its range.
        return y, factor
    if link == "log" and model.linked:
        return y * (there / here), there / here
    return y + (there - here), factor


def _reach(model: Model, cut: Slice, points: Array, level: float) -> Array:
    """The curve and the ends of a new point's interval, or NaN where other things set those."""
    design = model.design
    sides = [own.terms for own in design.relation.noise_formulas if own.response.name != ZEROS]
    needed = {name for terms in sides for factor in terms.factors for name in factor.columns}
    if design.is_pooled or not needed or not needed <= cut.varied.keys():
        return np.full((3, len(cut.places["x"])), np.nan)
    rows = design.at(held(design, cut.varied))
    new = simulate(model, rows, np.tile(points, (_REPEATS, 1)), np.random.default_rng(0))
    reach = np.quantile(new / rows.trials, list(intervals.ends(level).values()), axis=0)
    return np.vstack([middle(model, rows.variables, points), reach])


def _places(cuts: Sequence[Slice]) -> Arrays:
    return {name: np.concatenate([cut.places[name] for cut in cuts]) for name in cuts[0].places}
