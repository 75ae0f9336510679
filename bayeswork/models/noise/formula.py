"""A formula for the log of a parameter of the noise, such as `scatter ~ dose`, or of zeros' odds.

The parameter keeps its own prior, at the reference levels and the medians of the numbers. The
formula multiplies it, so evidences compare fairly with and without one.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, DesignMatrix
from bayeswork.design.groupings import groupings_of
from bayeswork.design.matrix import Indicator
from bayeswork.design.relation import ZEROS
from bayeswork.formulas import Factor, Terms
from bayeswork.models.context import Context
from bayeswork.models.families.family import step_shares
from bayeswork.models.graph import Graph, Varied
from bayeswork.models.parts import Misses, Part, setting
from bayeswork.models.predictors.coefficients import Coefficients, LinearForm, TermPriors
from bayeswork.models.symbolic import pt
from bayeswork.models.terms import Effects, add_effects
from bayeswork.models.terms.formula import Sizes, pooled_of, smooths_of
from bayeswork.wording import plain, quoted

_WIDTH = 0.6  # Of the prior on the log's change over a predictor's spread. A level's is twice that.
_WIDTH_WITHOUT_BASE = 5.0
_ZEROS_WIDTH = 2.5  # As in a logistic regression.
_SIZES = Sizes(effect=0.5, miss=0.5)
_ANCHOR_ROWS = 40


@dataclass(frozen=True)
class NoiseFormula(Part):
    """If it `has_base`, the parameter's own value stands in place of the intercept.

    `anchors` are some rows that span the table, at which the largest value is sought.
    """

    name = "formula"
    wording = "The log of each parameter with a formula of its own is the sum of its terms."

    parameter: str
    form: LinearForm
    effects: tuple[Effects, ...]
    has_base: bool
    coefficients: Coefficients = setting()
    anchors: Design = setting()

    @classmethod
    def of(cls, context: Context, parameter: str, terms: Terms) -> Self:
        design, owner = context.design, f"{parameter}~"
        matrix = DesignMatrix.of_terms(terms, design.variables)
        matrix = replace(matrix, names=tuple(owner + name for name in matrix.names))
        has_base = matrix.has_intercept and matrix.names[0] not in context.given
        standard = matrix.at(design.variables)
        centres, widths = np.zeros(len(matrix.names)), _WIDTH * step_shares(standard)
        if parameter == ZEROS:
            has_base, widths = False, widths * _ZEROS_WIDTH / _WIDTH
        elif not matrix.has_intercept:  # Its columns must then give the parameter's whole size.
            usual = np.log(context.scales.spread) if context.family.has_width else 0.0
            centres = np.linalg.lstsq(standard, np.full(len(design), usual))[0]
            widths *= _WIDTH_WITHOUT_BASE / _WIDTH
        if has_base:
            matrix, centres, widths = _without_intercept(matrix), centres[1:], widths[1:]
            standard = matrix.at(design.variables)
        own = Coefficients(
            design, matrix, standard, TermPriors(3, centres, widths), context.given, owner
        )
        ends = [*standard.argmin(axis=0), *standard.argmax(axis=0)]
        spaced = np.lexsort([design.y, *standard.T])[:: 1 + len(design) // _ANCHOR_ROWS]
        groupings = [
            g.renamed(lambda term: owner + term) for g in groupings_of(terms, design.variables)
        ]
        effects = (
            *smooths_of(context, terms, own.shapes, _SIZES, owner),
            *pooled_of(context, groupings, {"": _SIZES.effect}, owner),
        )
        return cls(
            parameter,
            own.form,
            effects,
            has_base,
            own,
            design[np.union1d(spaced, ends).astype(int)],
        )

    def data(self, context: Context, rows: Design) -> Arrays:
        own, owner = self.coefficients, self.form.owner
        nudge = {f"{owner}nudge": np.zeros(())}
        return own.data(rows) | own.data_at(f"{owner}anchors.", self.anchors) | nudge

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        own = self.coefficients
        terms = misses.rng.normal(0, _WIDTH / 4, (len(misses), len(own.names)))
        if not self.has_base and self.parameter in earlier:
            level = np.linalg.lstsq(
                own.matrix.at(self.anchors.variables), np.ones(len(self.anchors))
            )
            terms += np.log(earlier[self.parameter])[:, None] * level[0]
        return own.free_values(own.from_terms(terms))

    def declare(self, graph: Graph) -> None:
        owner = self.form.owner
        logs = add_effects(graph, owner, self.form.declare(graph), self.effects)
        anchors = self.form.at(graph, f"{owner}anchors.")
        # PyTensor's slope of a maximum counts once for each row that ties for it.
        is_top = pt.eq(anchors, anchors.max())
        top = pt.where(is_top, anchors, 0).sum() / is_top.sum()
        graph.factors[self.parameter] = Varied(*map(pt.exp, (logs, anchors.mean(), top)))

    def reported(self, values: Arrays) -> Arrays:
        """What stands in the parameter's place."""
        found = self.coefficients.reported(values)
        if not self.has_base:
            return found
        pairs = zip(self.coefficients.matrix.centres, found.values(), strict=True)
        intercept = np.log(values[self.parameter]) - sum(centre * own for centre, own in pairs)
        return {f"{self.form.owner}intercept": intercept} | found


class Unequal(NoiseFormula):
    """`scatter ~ g` as a rival, under names that need no logs."""

    name = "unequal"
    wording = (
        "Each level of a category has its own scatter. scatter is that of the first level, and "
        "each spread_ratio is that of another level over it."
    )

    @classmethod
    def between(cls, context: Context, column: str) -> Self:
        return cls.of(context, "scatter", Terms(((), (Factor(column, column, categorical=True),))))

    def reported(self, values: Arrays) -> Arrays:
        logs = self.coefficients.reported(values).values()
        ratios = dict(zip(self._ratio_names, map(np.exp, logs), strict=True))
        return {"scatter": values["scatter"]} | ratios

    def free_values(self, draws: Arrays) -> Arrays:
        """The graph's variable, from the reported ones."""
        logs = np.log(np.stack([draws[name] for name in self._ratio_names], axis=-1))
        return {f"{self.form.owner}terms.free": logs * self.coefficients.matrix.units}

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        column = str(context.specification.unequal)
        levels = context.design.variables.levels_in(column)
        sizes: Array = medians["scatter"] * np.array([1, *(medians[n] for n in self._ratio_names)])
        low, high = (
            f"{plain(sizes[k], 2)} in {quoted(levels[k])}" for k in (sizes.argmin(), sizes.argmax())
        )
        return (
            f"The scatter differs between the levels of {column}: it goes from {low} to {high}, "
            "and the fit allows for that."
        )

    @property
    def _ratio_names(self) -> list[str]:
        parts = (part for (part,) in self.coefficients.matrix.columns)
        return [f"spread_ratio[{part.level}]" for part in parts if isinstance(part, Indicator)]


def _without_intercept(matrix: DesignMatrix) -> DesignMatrix:
    columns, units = matrix.columns[1:], matrix.units[1:]
    is_number = [not any(isinstance(part, Indicator) for part in column) for column in columns]
    return replace(
        matrix,
        names=matrix.names[1:],
        columns=columns,
        centres=matrix.centres[1:] * is_number,
        units=units,
        to_coefficients=np.diag(1 / units),
    )
