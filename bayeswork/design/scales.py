"""The centre and spread of a column, from which default priors take their units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bayeswork.arrays import Array


@dataclass(frozen=True)
class Scales:
    """The median, the mean distance from it, and the median error bar, which bounds that below."""

    centre: float
    spread: float
    error: float

    @classmethod
    def of(cls, values: Array, errors: Array | float = 0.0) -> Self:
        centre, error = float(np.median(values)), float(np.median(errors))
        return cls(centre, max(float(np.abs(values - centre).mean()), error), error)


def spans_decades(values: Array) -> bool:
    """Whether a linear axis would crowd most of these values together. Zeros may be among them."""
    distinct = np.unique(values)
    positive = distinct[distinct > 0]
    if len(positive) < 4 or distinct[0] < 0 or positive[-1] < 50 * positive[0]:
        return False
    return bool(np.median(distinct) < 0.15 * distinct[-1])
