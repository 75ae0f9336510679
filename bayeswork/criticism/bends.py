"""Whether the data bend away from the relation."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.criticism import known_outliers
from bayeswork.criticism.departure import Departure, strongest
from bayeswork.criticism.residuals import Residuals, beyond
from bayeswork.criticism.tails import f_test
from bayeswork.design import Design
from bayeswork.formulas import Factor
from bayeswork.models import axes
from bayeswork.models.specification import Change
from bayeswork.models.terms.splines import bends, warp_of
from bayeswork.quantiles import quantile
from bayeswork.records import Option

_TERMS = np.array([1, 2, 3, 5, 8, 12])
_SIZEABLE = 0.25  # The bend's root mean square, in sds of the noise.
_SIZEABLE_IF_POOLED = 0.5  # There the effects have shrunk the noise.
_MOST_ROWS = 20_000


def bend_departures(residuals: Residuals) -> list[Departure]:
    design = residuals.design
    smoothed = {name for own in design.relation.terms.smooths for name in own.along.columns}
    return strongest(_bend(residuals, n) for n in axes.along_which(design) if n not in smoothed)


def _bend(residuals: Residuals, axis: str) -> Departure | None:
    """Of the broadest few shapes that `s(axis)` would add, the number that explains most."""
    model, along = residuals.model, axes.places(residuals.model, residuals.design, axis)
    rows, plain = known_outliers.for_smooth_rivals(residuals, along)
    rows, size = rows[:: 1 + len(rows) // _MOST_ROWS], len(model.predictor.names)
    distinct = len(np.unique(along[rows]))
    # With few places, a bend that could reach them all would say no more than their offsets do.
    most = min(max(distinct - 4, min(distinct - 2, 1)), (len(rows) - size) // 3, _TERMS[-1])
    if most < 1:
        return None
    z, shapes = residuals.refitted(rows), residuals.in_sds(_shapes(along[rows]), rows)
    least, shapes = 1e-6 * np.linalg.norm(shapes[:, 0]), beyond(residuals.slopes[rows], shapes)
    directions, sizes, _ = np.linalg.svd(shapes, full_matrices=False)
    counts = _TERMS[min(most, np.sum(sizes > least)) >= _TERMS]
    if not len(counts):
        return None
    explained, total = np.cumsum((z @ directions) ** 2)[counts - 1], z @ z + 1e-300
    left, freedom = np.maximum(total - explained, 1e-16 * total), len(rows) - size - counts
    best = int(np.argmin((len(rows) - size) * np.log(left) + counts * np.log(len(rows))))
    ratio, p = f_test(explained[best], terms := counts[best], left[best], freedom[best])
    sizeable = _SIZEABLE_IF_POOLED if residuals.design.groupings else _SIZEABLE
    return Departure(
        "bend",
        p * (2 if terms > 1 else 1),
        ratio * terms / len(rows) > sizeable**2,
        seen=_seen(residuals, axis),
        fine="The residuals show no bend that matters beside the noise.",
        remedies=(Change("bend", axis),),
        known_outliers=plain,
        retry=with_smooth(residuals, axis),
    )


def _shapes(along: Array) -> Array:
    knots = quantile(np.unique(along), np.linspace(0, 1, 2 * _TERMS[-1]))
    line = (along - knots[0]) / np.ptp(knots)
    return np.column_stack([np.ones(len(along)), line, bends(along, knots, warp_of(along))])


def _seen(residuals: Residuals, axis: str) -> str:
    relation = residuals.design.relation
    if axis == axes.ROW:
        return "No single mean fits this table: the values drift along the rows."
    subject = {"line": "No straight line fits", "formula": "The formula does not fit"}.get(
        relation.kind, f"This {relation.kind} does not fit"
    )
    return f"{subject} this table: the data bend away from it along {axis}."


def with_smooth(residuals: Residuals, axis: str) -> dict[str, Option]:
    """The options that let the curve bend along this axis."""
    design, relation = residuals.design, residuals.design.relation
    if any(axis in smooth.along.columns for smooth in relation.terms.smooths):
        return {}
    if design.covariance:  # It takes no smooth terms.
        return {"degree": relation.degree + 1} if relation.kind in ("line", "polynomial") else {}
    if axis == axes.ROW:
        return {"command": "track"}
    if axis in design.x_errors:  # Such a predictor may enter in only one form.
        return {"command": "smooth"} if relation.has_only_x else {}
    if relation.kind == "formula":
        return {"formula": relation.with_term(f"s({Factor.column(axis).text})")}
    if relation.kind == "line" and not (residuals.model.linked or residuals.model.family.has_width):
        return {"family": residuals.model.family.name}  # Its link may be the bend.
    y, x = (
        Factor.column(name).text
        for name in (design.y_name, design.variables.headers.get(axis, axis))
    )
    own = dict.fromkeys(("x", "y", "degree", "curve", "vary", "pool", "prior", "derive", "pivot"))
    terms = [f"s({x})", *_what_parameters_follow(design)]
    return own | {
        "formula": [f"{y} ~ {' + '.join(terms)}", *(each.text for each in relation.noise_formulas)]
    }


def _what_parameters_follow(design: Design) -> list[str]:
    """As terms for y, so that a smooth in a curve's place keeps its groups."""
    formulas = design.relation.parameter_formulas
    factors = [factor for own in formulas for factor in own.terms.predictors]
    is_label = design.variables.is_categorical
    terms = [f"C({Factor.column(f.columns[0]).text})" if is_label(f) else f.text for f in factors]
    groups = (
        ":".join(Factor.column(name).text for name in own.columns) for own in design.groupings
    )
    x = Factor.column(design.variables.headers.get("x", "x")).text
    return [t for t in dict.fromkeys([*terms, *(f"(1 | {group})" for group in groups)]) if t != x]
