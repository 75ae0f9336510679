"""Which predictors a fit's figures show, and where a row lies in each."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables

MOST_PREDICTORS = 9
MOST_CURVES = 6  # A factor with no more levels may have a curve for each.
_MOST_INTERACTIONS = 3


@dataclass(frozen=True)
class Facet:
    """A predictor on the horizontal axis, with a curve for each level of the factor `split`."""

    design: Design
    predictor: str
    split: str = ""

    @cached_property
    def levels(self) -> Array | None:
        """A number with two values counts too, since a formula says nothing of what is between."""
        variables, relation, name = self.design.variables, self.design.relation, self.predictor
        if name in variables.numbers:
            values = np.unique(variables.numbers[name])
            return values if len(values) <= 2 and relation.kind == "formula" else None
        if name not in variables.labels:
            return None
        factors = (factor for terms in relation.terms_of_y for factor in terms.predictors)
        own = [factor for factor in factors if factor.categorical and factor.columns == (name,)]
        return np.array(variables.levels(own[0]) if own else variables.levels_in(name), object)

    def columns(self, rows: Variables) -> Arrays:
        """The predictor and any split. A fit with no predictor is shown along its rows."""
        known = rows.labels | rows.numbers
        return {name: known.get(name, rows.rows) for name in (self.predictor, self.split) if name}

    def x(self, columns: Arrays) -> Array:
        """Levels are numbered."""
        own = columns[self.predictor]
        return (own if self.levels is None else pd.Index(self.levels).get_indexer(own)) * 1.0

    def legends(self, columns: Arrays) -> Array:
        """The name of each row's curve."""
        if not self.split:
            return np.full(len(columns[self.predictor]), "", object)
        return f"{self.split} = " + named(columns[self.split])


def named(levels: Array) -> Array:
    return np.array([own if isinstance(own, str) else f"{own:.12g}" for own in levels], object)


def predictors(design: Design) -> list[Facet]:
    """Those of y and, for a formula, those of its scatter and the time of its correlated noise."""
    relation = design.relation
    sides = relation.all_terms if relation.kind == "formula" else relation.terms_of_y
    factors = [factor for terms in sides for factor in terms.predictors]
    factors += [relation.terms.serial.along] if relation.terms.serial else []
    used = dict.fromkeys(name for factor in factors for name in factor.columns)
    if relation.curve and (x := design.variables.headers.get("x", "x")) != "x":
        used.pop(x, None)  # A parameter's formula knows x by the name of its column.
    return [Facet(design, name) for name in list(used)[:MOST_PREDICTORS]]


def facets(design: Design) -> list[Facet]:
    """One for each predictor, and for each pair of factors that interact."""
    plain, terms = predictors(design), design.relation.terms
    names = [facet.predictor for facet in plain]
    sizes = {facet.predictor: len(facet.levels) for facet in plain if facet.levels is not None}
    joint = [{name for factor in term for name in factor.columns} for term in terms.fixed]
    joint += [{*smooth.along.columns, *smooth.by} for smooth in terms.smooths]
    few = [name for name in sizes if sizes[name] <= MOST_CURVES]

    def partners(name: str) -> list[str]:
        return [other for other in few if any({name, other} <= own for own in joint)]

    def split(name: str) -> str:
        return next(iter(partners(name) or (few if len(sizes) == 1 else [])), "")

    if design.relation.kind != "formula":  # A curve's levels have no mean to speak of.
        first = next(iter(few), "")
        return [Facet(design, n, "" if n in sizes else first) for n in names if n != first]
    pairs = [sorted(pair, key=lambda name: -sizes[name]) for pair in combinations(sizes, 2)]
    crossed = [Facet(design, a, b) for a, b in pairs if b in partners(a)]
    single = [Facet(design, name, "" if name in sizes else split(name)) for name in names]
    return [*single, *crossed[:_MOST_INTERACTIONS]] or [Facet(design, "row")]
