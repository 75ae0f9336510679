"""The fit along each predictor, with the others averaged out: the tables behind the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import ends, tabled
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.marginal import Marginal, held
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables, spans_decades
from bayeswork.design.design import NEW_GROUP
from bayeswork.design.relation import ZEROS
from bayeswork.models.model import Model
from bayeswork.models.simulation import expected, simulate
from bayeswork.quantiles import quantile

MOST_PREDICTORS = 9
MOST_CURVES = 6  # A factor with no more levels may have a curve for each.
MOST_LEVELS = 30
_MOST_INTERACTIONS = 3
_MOST_POINTS = 2000
_REPEATS = 8  # New points for each draw, so that the ends of their interval make a smooth line.
_SIMULATIONS, _MOST_SIMULATED = 3, 500


@dataclass(frozen=True)
class Facet:
    """A predictor on the horizontal axis, with a curve for each level of the factor `split`."""

    predictor: str
    split: str = ""


@dataclass(frozen=True)
class Slice:
    """One curve of a panel. For levels, `x` numbers them, and `ticks` name them."""

    panel: Facet
    level: str
    x: Array
    ticks: Array | str
    varied: Arrays  # The predictor and the split at each x.


def predictors(design: Design) -> list[str]:
    """Those of y and, for a formula, those of its scatter and the time of its correlated noise."""
    relation = design.relation
    sides = relation.all_terms if relation.kind == "formula" else relation.terms_of_y
    factors = [factor for terms in sides for factor in terms.predictors]
    factors += [relation.terms.serial.along] if relation.terms.serial else []
    used = dict.fromkeys(name for factor in factors for name in factor.columns)
    if relation.curve and (x := design.variables.headers.get("x", "x")) != "x":
        used.pop(x, None)  # A parameter's formula knows x by the name of its column.
    return list(used)[:MOST_PREDICTORS]


def levels_of(design: Design, name: str) -> Array | None:
    """A number with two values counts too, since a formula says nothing of what lies between."""
    variables = design.variables
    if name in variables.numbers:
        values = np.unique(variables.numbers[name])
        return values if len(values) <= 2 and design.relation.kind == "formula" else None
    if name not in variables.labels:
        return None
    factors = (factor for terms in design.relation.terms_of_y for factor in terms.predictors)
    own = [factor for factor in factors if factor.categorical and factor.columns == (name,)]
    return np.array(variables.levels(own[0]) if own else variables.levels_in(name), object)


def column(variables: Variables, name: str) -> Array:
    return variables.numbers.get(name, variables.labels.get(name, variables.rows))


def named(levels: Array) -> Array:
    return np.array([own if isinstance(own, str) else f"{own:.12g}" for own in levels], object)


def panels(design: Design) -> list[Facet]:
    """One for each predictor, and for each pair of factors that interact."""
    names, terms = predictors(design), design.relation.terms
    sizes = {n: len(own) for n in names if (own := levels_of(design, n)) is not None}
    joint = [{name for factor in term for name in factor.columns} for term in terms.fixed]
    joint += [{*smooth.along.columns, *smooth.by} for smooth in terms.smooths]
    few = [name for name in sizes if sizes[name] <= MOST_CURVES]

    def split(name: str) -> str:
        partners = [other for other in few if any({name, other} <= own for own in joint)]
        return next(iter(partners or (few if len(sizes) == 1 else [])), "")

    if design.relation.kind != "formula":  # A curve's levels have no mean to speak of.
        first = next(iter(few), "")
        return [Facet(name, "" if name in sizes else first) for name in names if name != first]
    pairs = [sorted(pair, key=lambda name: -sizes[name]) for pair in combinations(sizes, 2)]
    crossed = [Facet(a, b) for a, b in pairs if b in few and any({a, b} <= own for own in joint)]
    single = [Facet(name, "" if name in sizes else split(name)) for name in names]
    return [*single, *crossed[:_MOST_INTERACTIONS]] or [Facet("row")]


def slices(fit: Fit, beyond: Sequence[float], length: int) -> list[Slice]:
    design, found = fit.model.design, []
    for panel in panels(design):
        name, ticks = panel.predictor, levels_of(design, panel.predictor)
        if ticks is None:
            x = places = grid(column(design.variables, name), fit.flagged, beyond, length)
        else:
            places = ticks[:MOST_LEVELS]
            x = np.arange(len(places), dtype=float)
        names = "" if ticks is None else named(places)
        # A formula for the scatter knows a line's x by the name of its column.
        own = column(design.variables, name)
        twins = [n for n, values in design.variables.numbers.items() if np.array_equal(values, own)]
        along = dict.fromkeys([name, *twins], places)
        if (levels := levels_of(design, panel.split)) is None:
            found.append(Slice(panel, "", x, names, along))
            continue
        for index, level in enumerate(legends(panel, levels)):
            varied = along | {panel.split: levels[[index]].repeat(len(x))}
            found.append(Slice(panel, level, x, names, varied))
    return found


def bands(fit: Fit, cuts: Sequence[Slice], draws: int, level: float) -> pd.DataFrame:
    """The quantiles of the curve. Where the scatter has a formula, also the reach of new points."""
    model, means = fit.model, Marginal(fit, draws)
    values = quantiles(np.hstack([means.at(cut.varied) for cut in cuts]), level)
    if means.grid:
        values["averaged"] = np.ones(len(values["median"]))
    if model.design.relation.noise_formulas:
        reaches = np.hstack([_reach(model, cut, means.points, level) for cut in cuts])
        new = _moved(model, reaches[1:], reaches[0], values["median"])[0]
        values |= {"new_low": new[0], "new_high": new[1]}
    return _frame(model, cuts, values)


def quantiles(draws: Array, level: float) -> Arrays:
    found = quantile(draws.T, list(tabled(level).values()))
    return dict(zip(tabled(level), found, strict=True))


def classical_curve(model: Model, cuts: Sequence[Slice], coordinates: Array) -> pd.DataFrame:
    """Only along the numbers, and where there is nothing to average over."""
    design = model.design
    is_formula, names = design.relation.kind == "formula", set(predictors(design))
    cuts = [cut for cut in cuts if isinstance(cut.ticks, str)]
    cuts = [cut for cut in cuts if not is_formula or names <= cut.varied.keys()]
    terms = design.relation.terms
    if not cuts or terms.smooths or terms.offsets or not model.has_plain_curve:
        return pd.DataFrame()
    rows = design.at(Variables.joined([held(design, cut.varied) for cut in cuts]))
    location = model.location(rows, coordinates[None])[0]
    return _frame(model, cuts, {"median": model.family.link.inverse(location)})


def partial_residuals(fit: Fit) -> pd.DataFrame:
    """Some rows' y in each panel, less what the things that the panel does not show add to it."""
    return pd.concat(_in_panels(fit), ignore_index=True)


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


def _in_panels(fit: Fit) -> Iterator[pd.DataFrame]:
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
    is_raw &= all(levels_of(design, name) is not None for name in predictors(design))
    for panel in panels(design):
        kept = {name: column(own, name) for name in (panel.predictor, panel.split) if name}
        x, level = kept[panel.predictor], np.full(len(rows), "", object)
        there = here if is_raw else np.median(means.at(kept), axis=0)
        if (ticks := levels_of(design, panel.predictor)) is not None:
            x = pd.Index(ticks).get_indexer(x)
        if panel.split:
            level = legends(panel, kept[panel.split])
        places = {"predictor": panel.predictor, "level": level, "x": x.astype(float)}
        frame = pd.DataFrame(places | moved_points(model, rows, here, there))
        yield frame if ticks is None else frame[x < MOST_LEVELS]


def _reach(model: Model, cut: Slice, points: Array, level: float) -> Array:
    """The curve and the ends of a new point's interval, or NaN where other things set those."""
    design = model.design
    sides = [own.terms for own in design.relation.noise_formulas if own.response.name != ZEROS]
    needed = {name for terms in sides for factor in terms.factors for name in factor.columns}
    if design.is_pooled or not needed or not needed <= cut.varied.keys():
        return np.full((3, len(cut.x)), np.nan)
    rows = design.at(held(design, cut.varied))
    new = simulate(model, rows, np.tile(points, (_REPEATS, 1)), np.random.default_rng(0))
    reach = np.quantile(new / rows.trials, list(ends(level).values()), axis=0)
    return np.vstack([middle(model, rows.variables, points), reach])


def legends(panel: Facet, levels: Array) -> Array:
    return f"{panel.split} = " + named(levels)


def _frame(model: Model, cuts: Sequence[Slice], values: Arrays) -> pd.DataFrame:
    def each(own: Sequence[Array | str]) -> Array:
        return np.concatenate(
            [np.full(len(c.x), v, object) for c, v in zip(cuts, own, strict=True)]
        )

    places = {
        "predictor": each([cut.panel.predictor for cut in cuts]),
        "level": each([cut.level for cut in cuts]),
        "tick": each([cut.ticks for cut in cuts]),
    }
    x = np.concatenate([cut.x for cut in cuts])
    return pd.DataFrame({**({} if model.design.relation.has_only_x else places), "x": x, **values})
