"""A formula's smooth and pooled terms as effects, in the order in which their guides act."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bayeswork.design.groupings import Grouping
from bayeswork.formulas import Terms
from bayeswork.models.context import Context
from bayeswork.models.predictors.curve import Nonlinear
from bayeswork.models.terms.effects import Effects
from bayeswork.models.terms.pooled import Pooled
from bayeswork.models.terms.smooth import Smooth
from bayeswork.models.terms.splines import Shapes, Splines


class Sizes(NamedTuple):
    """On a predictor's scale: a large effect, and what the fixed terms leave to explain."""

    effect: float
    miss: float


def smooths_of(
    context: Context, terms: Terms, shapes: Shapes, sizes: Sizes, owner: str = ""
) -> Iterator[Effects]:
    """`owner` starts the names in a formula for a parameter, as `scatter~` does."""
    trends = {name for term in terms.fixed for factor in term for name in factor.columns}
    for index, term in enumerate(terms.smooths):
        splines = Splines.of(context, term, shapes, has_trend=trends >= set(term.along.columns))
        key, name = f"{owner}smooth.{index}", f"sd({owner}{term.name})"
        yield from Smooth.of(key, splines, name, sizes.effect, sizes.miss)


def pooled_of(
    context: Context, groupings: Sequence[Grouping], large: Mapping[str, float], owner: str = ""
) -> Iterator[Effects]:
    """`large` has a large effect on each of a curve's parameters, and with no name on the rest."""
    for index, grouping in enumerate(groupings):
        term = Pooled.of(context, f"{owner}pooling.{index}", grouping, large[grouping.parameter])
        yield replace(term, parameter=grouping.parameter)


def effects_of_y(context: Context, terms: Terms, sizes: Sizes) -> tuple[Effects, ...]:
    """A large effect on a curve's parameter is one that has a large effect on the curve."""
    design, predictor, large = context.design, context.predictor, {"": sizes.effect}
    found = list(smooths_of(context, terms, predictor.shapes, sizes))
    for formula in (own for own in design.relation.parameter_formulas if not own.terms.is_fixed):
        assert isinstance(predictor, Nonlinear)
        name, slopes = formula.parameter, predictor.slopes(design, predictor.first_fit)[0]
        large[name] = size = sizes.effect / (float(np.sqrt(np.mean(slopes[name] ** 2))) or 1)
        shapes = partial(predictor.shapes_of, name)
        own = smooths_of(context, formula.terms, shapes, Sizes(size, size), f"{name}~")
        found += [replace(term, parameter=name) for term in own]
    return (*found, *pooled_of(context, design.groupings, large))
