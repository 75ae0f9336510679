"""A formula's smooth and pooled terms as effects, in the order in which their guides act."""

from dataclasses import replace
from typing import NamedTuple

from bayeswork.design.groupings import groupings_of
from bayeswork.formulas import Terms
from bayeswork.models.context import Context
from bayeswork.models.terms.effects import Effects
from bayeswork.models.terms.pooled import Pooled
from bayeswork.models.terms.smooth import Smooth
from bayeswork.models.terms.splines import Shapes, Splines


class Sizes(NamedTuple):
    """On a predictor's scale: a large effect, and what the fixed terms leave to explain."""

    effect: float
    miss: float


def effects_of(
    context: Context, terms: Terms, shapes: Shapes, sizes: Sizes, owner: str = ""
) -> tuple[Effects, ...]:
    """`owner` starts the names in a formula for the noise, as `scatter~` does."""
    found: list[Effects] = []
    trends = {name for term in terms.fixed for factor in term for name in factor.columns}
    for index, term in enumerate(terms.smooths):
        splines = Splines.of(context, term, shapes, has_trend=trends >= set(term.along.columns))
        key, name = f"{owner}smooth.{index}", f"sd({owner}{term.name})"
        found += Smooth.of(key, splines, name, sizes.effect, sizes.miss)
    design = context.design
    groupings = groupings_of(terms, design.variables) if owner else design.groupings
    for index, grouping in enumerate(groupings):
        names = tuple(owner + name for name in grouping.terms)
        grouping = replace(grouping, matrix=replace(grouping.matrix, names=names))
        found.append(Pooled.of(context, f"{owner}pooling.{index}", grouping, sizes.effect))
    return tuple(found)
