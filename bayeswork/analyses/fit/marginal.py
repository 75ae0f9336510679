"""The expected y at chosen values of some predictors, whatever the others are."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayeswork.analyses.fit.effects.grid import ReferenceGrid
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.models.families import functions
from bayeswork.models.model import Model
from bayeswork.models.simulation import expected, own_values


@dataclass(frozen=True)
class Marginal:
    """A formula's other predictors are averaged over its `grid`. A curve's are typical ones."""

    fit: Fit
    draws: int

    @cached_property
    def points(self) -> Array:
        return self.fit.posterior.some_points(self.draws)

    @cached_property
    def grid(self) -> ReferenceGrid | None:
        model = self.fit.model
        # Under a hidden process, the family's own parameters are known only at the fitted rows.
        if model.design.relation.kind != "formula" or (model.series and not model.has_plain_curve):
            return None
        return ReferenceGrid(model, self.points)

    def at(self, varied: Arrays) -> Array:
        """As (draw, row)."""
        model, design = self.fit.model, self.fit.model.design
        if self.grid is None:
            return expected(model, design.at(held(design, varied)), self.points)
        # Shares cannot be moved to meet the fit, so the fit stays among them.
        location = self.grid.along(varied, as_observed=is_binary(model))
        if not model.linked:
            return location
        if model.has_plain_curve:
            return model.family.link.inverse(location)
        rows = design.variables.typical[np.zeros(location.shape[1], int)].with_columns(varied)
        new = design.at(rows)
        own = own_values(model, model.density(new), new, self.points)
        return functions.curve(model.family, location, own)


def is_binary(model: Model) -> bool:
    return model.family.has_trials and bool((model.design.trials == 1).all())


def held(design: Design, varied: Arrays) -> Variables:
    """The typical row, in no pooled group, but for these columns."""
    count = len(next(iter(varied.values())))
    typical = replace(design.typical[np.zeros(count, int)], rows=np.arange(1, count + 1))
    return typical.with_columns(varied)
