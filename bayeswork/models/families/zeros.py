"""Extra zeros, beside any family and outlier term. Their odds follow the formula for `zeros`.

They inflate a count's own zeros. Where the family gives none, they are a hurdle.
"""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Arrays
from bayeswork.design import Design
from bayeswork.models.families.family import Family
from bayeswork.models.symbolic import Tensor, pt

WORDING = "The logit of the chance of an extra zero is the sum of the terms in its formula."
COLUMNS = ("zeros.extra", "zeros.rest")
_NEVER = -1e30


@dataclass(frozen=True)
class ExtraZeros:
    """`extra` and `rest` are zero in the rows that may be an extra zero, and the family's own."""

    log_odds: Tensor
    extra: Tensor
    rest: Tensor

    def log_likelihood(self, without: Tensor) -> Tensor:
        either = pt.logaddexp(self.log_odds + self.extra, without + self.rest)
        return either - pt.softplus(self.log_odds)

    def outlier_odds(self, without: Tensor, log_odds: Tensor) -> Tensor:
        """Their log, from the likelihood and the log odds without zeros. An extra zero is good."""
        bad, good = (without + self.rest - pt.softplus(sign * log_odds) for sign in (-1, 1))
        return bad - pt.logaddexp(good, self.log_odds + self.extra)


def data(family: Family, rows: Design) -> Arrays:
    extra = np.where(rows.is_zero | (rows.side > 0), 0, _NEVER)
    rest = np.where(rows.is_zero & (not family.gives_zero), _NEVER, 0)
    return dict(zip(COLUMNS, (extra, rest), strict=True))
