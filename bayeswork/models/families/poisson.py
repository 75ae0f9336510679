"""Counts whose variance equals their mean."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design, Errors
from bayeswork.models.context import Context, Observed
from bayeswork.models.families import tails
from bayeswork.models.families.broad import PowerLawCount
from bayeswork.models.families.family import Family
from bayeswork.models.families.likelihood import Own
from bayeswork.models.links import LOG
from bayeswork.models.symbolic import Tensor, numpy_op, pt

_MOST_RATE = 1e15  # NumPy draws no larger counts.


class Poisson(Family):
    name = "poisson"
    wording = (
        "A good point is a Poisson count. An outlier has the same median, and tails that fall off "
        "as a power."
    )
    link = LOG
    outlier = PowerLawCount()
    wider: ClassVar[str | None] = "negative-binomial"
    is_discrete = True

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        return y * location - pt.exp(location) - pt.gammaln(y + 1)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        return numpy_op.elementwise(tails.gamma, -side, pt.log1p(y), location)

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        rates: Array = np.minimum(self.link.inverse(location), _MOST_RATE)
        return rng.poisson(rates).astype(float)

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return pt.exp(-location)

    def finding(self, context: Context, medians: Mapping[str, float]) -> str:
        has_bars = context.design.has_error_bars
        bars = ", in place of error bars that follow y itself" if has_bars else ""
        return f"y is a count, so the fit gives it {self.name} noise{bars}. The curve is its mean."

    def check(self, design: Design) -> None:
        whole = (design.y >= 0) & (design.y == np.round(design.y))
        design.refuse_rows(~whole, "but a count must be a whole number, and not negative.")
        self.check_zeros(design)

    def observed(self, rows: Design) -> Observed:
        error = (rows.y + 0.5) ** -0.5
        return Observed(np.log(rows.y + 0.5), Errors(error, error))
