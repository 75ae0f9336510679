"""The fit along each predictor, with the others held fixed: the tables behind the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import tabled
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables, spans_decades
from bayeswork.models.model import Model
from bayeswork.models.simulation import expected, simulate

MOST_PREDICTORS = 9
MOST_CURVES = 6  # A factor with no more levels gets a curve for each.
MOST_LEVELS = 30
_MOST_POINTS = 2000
_SIMULATIONS, _MOST_SIMULATED = 3, 500


@dataclass(frozen=True)
class Slice:
    """`variables` are the places of one curve. For a factor, `x` numbers its `levels`."""

    predictor: str
    x: Array
    levels: Array | str
    variables: Variables


def slices(fit: Fit, beyond: Sequence[float], length: int) -> list[Slice]:
    """Other numbers are held at their medians, and other factors at their commonest level."""
    design = fit.model.design
    variables, split = design.variables, _split_by(design)
    found = []
    for name in _predictors(design):
        if name in variables.numbers:
            x = _grid(variables.numbers[name], fit.flagged, beyond, length)
            for level in variables.levels_in(split) if split else [""]:
                varied = {name: x} | ({split: np.full(len(x), level, object)} if split else {})
                found.append(
                    Slice(name, x, level and f"{split} = {level}", _held(design, len(x), varied))
                )
        else:
            levels = np.array(variables.levels_in(name)[:MOST_LEVELS], object)
            places = _held(design, len(levels), {name: levels})
            found.append(Slice(name, np.arange(len(levels), dtype=float), levels, places))
    ends = design.rows[[0, -1]].astype(float)
    return found or [Slice("row", ends, "", _held(design, 2, {}))]


def bands(fit: Fit, cuts: Sequence[Slice], draws: int, level: float) -> pd.DataFrame:
    """The quantiles of the curve. With more than x, the columns include `predictor` and `level`."""
    curves = expected(fit.model, _rows(fit.model, cuts), fit.posterior.some_points(draws))
    quantiles = np.quantile(curves, list(tabled(level).values()), axis=0)
    return _frame(fit.model, cuts, dict(zip(tabled(level), quantiles, strict=True)))


def classical_curve(model: Model, cuts: Sequence[Slice], coordinates: Array) -> pd.DataFrame:
    location = model.location(_rows(model, cuts), coordinates[None])[0]
    return _frame(model, cuts, {"median": model.family.link.inverse(location)})


def partial_residuals(fit: Fit) -> pd.DataFrame:
    """Some rows' y against each predictor, moved to where the others are held."""
    return pd.concat(_moved(fit), ignore_index=True)


def simulated(fit: Fit, rng: np.random.Generator) -> pd.DataFrame:
    """A few tables that the fit's good points might have made, at some of the real rows."""
    design, points = fit.model.design, fit.posterior.some_points(_SIMULATIONS)[:_SIMULATIONS]
    rows = design[np.sort(rng.permutation(len(design))[:_MOST_SIMULATED])]
    tables = simulate(fit.model, rows, points, rng) / rows.trials
    return pd.DataFrame({"row": rows.rows} | {f"y{k}": y for k, y in enumerate(tables, 1)})


def _moved(fit: Fit) -> Iterator[pd.DataFrame]:
    model, rng = fit.model, np.random.default_rng(0)
    shown = rng.permutation(len(model.design))[:_MOST_POINTS]
    shown = np.union1d(shown, np.argsort(-np.abs(fit.pull))[:15])
    rows, split, points = (
        model.design[shown],
        _split_by(model.design),
        fit.posterior.some_points(50),
    )
    own, y = rows.variables.numbers | rows.variables.labels, rows.y / rows.trials
    here = np.median(expected(model, rows, points), axis=0)
    for name in _predictors(model.design) or ["row"]:
        kept = [name, split] if name in rows.variables.numbers else [name]
        held = _held(model.design, len(rows), {n: own[n] for n in kept if n in own})
        there = np.median(expected(model, rows.at(held), points), axis=0)
        factor = there / here if model.family.link.name == "log" and model.linked else 1 + 0 * y
        x, level = own.get(name, rows.rows), f"{split} = " + own[split] if split else ""
        if name in rows.variables.labels:
            level = x
            x = pd.Index(model.design.variables.levels_in(name)).get_indexer(level)
        # A share or a level would leave its range if it were moved.
        value = y if model.family.link.name == "logit" else there + factor * (y - here)
        moved = {"x": x.astype(float), "y": value, "factor": factor}
        frame = pd.DataFrame({"row": rows.rows, "predictor": name, "level": level, **moved})
        yield frame[x < MOST_LEVELS] if name in rows.variables.labels else frame


def _predictors(design: Design) -> list[str]:
    """The factor that has a curve for each level needs no picture of its own."""
    used = [name for factor in design.relation.terms.predictors for name in factor.columns]
    return [name for name in dict.fromkeys(used) if name != _split_by(design)][:MOST_PREDICTORS]


def _split_by(design: Design) -> str:
    variables = design.variables
    used = [name for factor in design.relation.terms.predictors for name in factor.columns]
    factors = (name for name in used if name not in variables.numbers)
    few = (name for name in factors if len(pd.unique(variables.labels[name])) <= MOST_CURVES)
    return next(few, "") if variables.numbers.keys() & set(used) else ""


def _held(design: Design, count: int, varied: Arrays) -> Variables:
    typical = design.typical
    numbers = {n: varied.get(n, values.repeat(count)) for n, values in typical.numbers.items()}
    labels = {n: varied.get(n, values.repeat(count)) for n, values in typical.labels.items()}
    return replace(typical, rows=np.arange(1, count + 1), numbers=numbers, labels=labels)


def _grid(x: Array, flagged: Array, beyond: Sequence[float], length: int) -> Array:
    """Over the predictions and the data, but for far-flung outliers."""
    if len(good := x[~flagged]) > 1:
        x = x[np.abs(x - np.clip(x, good.min(), good.max())) <= 3 * np.ptp(good)]
    x = np.append(x, beyond)
    grid = np.linspace(x.min(), x.max(), length)
    if spans_decades(x):
        low = x[x > 0].min() / (10 if x.min() == 0 else 1)
        grid = np.union1d(grid[::3], np.geomspace(low, x.max(), length))
    return grid


def _rows(model: Model, cuts: Sequence[Slice]) -> Design:
    return model.design.at(Variables.joined([cut.variables for cut in cuts]))


def _frame(model: Model, cuts: Sequence[Slice], values: Arrays) -> pd.DataFrame:
    places = {
        "predictor": np.concatenate([np.full(len(cut.x), cut.predictor, object) for cut in cuts]),
        "level": np.concatenate([np.full(len(cut.x), cut.levels, object) for cut in cuts]),
    }
    x = np.concatenate([cut.x for cut in cuts])
    return pd.DataFrame({**({} if model.design.relation.has_only_x else places), "x": x, **values})
