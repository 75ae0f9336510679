"""The curve and a good point's y at any rows, for each of the sampler's points."""

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.design.relation import ZEROS
from bayeswork.models.families import functions
from bayeswork.models.model import Model, per_row
from bayeswork.models.noise import Batches
from bayeswork.models.series import LENGTH, NEVER, Series
from bayeswork.runtime import Density

_EXACT = 1e-12  # The variance with which a hidden process is known at its own times.


def expected(
    model: Model, rows: Design, points: Array, rng: np.random.Generator | None = None
) -> Array:
    """A group that the fit has not seen is a typical one, unless it is drawn with `rng`."""
    density = model.density(rows)
    points = _with_new_levels(model, density, points, rng)
    location = per_row(density, "location", points)
    if model.has_plain_curve:
        return model.family.link.inverse(location)
    return functions.curve(model.family, location, own_values(model, density, rows, points))


def simulate(
    model: Model, rows: Design, points: Array, rng: np.random.Generator, *, forecast: bool = False
) -> Array:
    """A new group gets fresh effects. So does correlated noise, unless it is a `forecast`."""
    density, series = model.density(rows), model.series
    scalars = model.reported(model.light_density.parameters(points))
    draws = {name: own[:, None] for name, own in scalars.items()}
    whole = _with_new_levels(model, density, points, rng)
    location, own = per_row(density, "location", whole), own_values(model, density, rows, whole)
    if model.family.has_width:
        own["width"] = own["width"] * model.outliers.stretch(rng, draws, location.shape)
    if rows.covariance:
        location = location + rng.standard_normal(location.shape) @ rows.covariance.root.T
        own["width"] = draws.get("scatter", 0 * own["width"])
    if series and (model.family.has_width or rows.is_new):
        lengths = draws.get(LENGTH, np.ones((len(points), 1)))
        if forecast and series.can_forecast:
            mean, variance = _forecast(model, series, rows, points, lengths)
            process = mean + np.sqrt(variance) * rng.standard_normal(location.shape)
        else:
            process = series.simulate(model, rows, lengths, rng)
        loading = per_row(density, "loading", whole) if model.family.has_width else draws["scatter"]
        location = location + loading * process
    return functions.draw(model.family, rng, location, own)


def own_values(model: Model, density: Density, rows: Design, points: Array) -> Arrays:
    """What the family's distribution takes beside its location, as (point, row) or less."""
    family, own = model.family, {"trials": rows.trials[None]}
    if rows.relation.has_zeros:
        own[ZEROS] = per_row(density, ZEROS, points)
    if family.has_width:
        return own | {"width": per_row(density, "width", points)}
    scalars = density.parameters(points) if family.own else {}
    for name in family.own:
        varies = f"row.{name}" in density.model.per_row
        own[name] = per_row(density, name, points) if varies else scalars[name][:, None]
    return own


def _with_new_levels(
    model: Model, density: Density, points: Array, rng: np.random.Generator | None
) -> Array:
    """The points in the layout of a density with more levels, whose z is drawn or else zero."""
    if density.size == points.shape[-1]:
        return points
    parts, noise = [], rng.standard_normal if rng else np.zeros
    fitted, wanted = model.light_density.split(points), density.split(density.initial[None])
    for own, whole in zip(fitted, wanted, strict=True):
        parts += [own.reshape(len(own), -1), noise((len(own), whole.size - own[0].size))]
    return np.hstack(parts)


def _forecast(
    model: Model, series: Series, rows: Design, points: Array, lengths: Array
) -> tuple[Array, Array]:
    fitted = series.neighbours(model, rows)
    density, ones = model.density(fitted), np.ones(len(fitted))
    if shared := next((term for term in model.noise_terms if isinstance(term, Batches)), None):
        seen = {
            "miss": model.family.observed(fitted).values - per_row(density, "location", points),
            "white": per_row(density, "width", points) ** 2,
            "loading": per_row(density, "loading", points),
            "reach": shared.reach(model, fitted),
        }
    else:
        process = per_row(density, "process", points)
        seen = {"miss": process, "white": _EXACT * ones, "loading": ones, "reach": NEVER * ones}
    return series.forecast(model, fitted, rows, seen, lengths)
