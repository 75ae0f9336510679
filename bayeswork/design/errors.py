"""Error bars, which may differ below and above, and their way through a function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError

_STEP = 1e-5  # Of a derivative, as a share of the error bar.


@dataclass(frozen=True)
class Errors:
    low: Array
    high: Array

    @cached_property
    def mean(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def unequal(self) -> bool:
        return not np.allclose(self.low, self.high, rtol=1e-6, atol=0)

    def __getitem__(self, rows: Array) -> Self:
        return type(self)(self.low[rows], self.high[rows])

    def filled(self) -> Self:
        """A limit with no error bar gets the median one."""
        blank = np.isnan(self.mean)
        if blank.all():
            raise InputError("Every row is a limit with no error bar, so there is nothing to fit.")
        low, high = (np.where(blank, np.median(e[~blank]), e) for e in (self.low, self.high))
        return type(self)(low, high)

    def through(self, function: Callable[[Array], Array], values: Array) -> tuple[Self, Array]:
        """The errors of `function(values)`, from the ends of each bar.

        Where an end is undefined, or the function turns back within the bar, its derivative
        serves in their place. The second result marks those rows.
        """
        with np.errstate(all="ignore"):
            middle, step = function(values), _STEP * self.mean
            down, up = middle - function(values - self.low), function(values + self.high) - middle
            slope = (function(values + step) - function(values - step)) / (2 * step)
            rough = ~(np.isfinite(down + up) & (down * up > 0)) & (self.mean > 0)
        down, up = np.where(rough, slope * self.low, down), np.where(rough, slope * self.high, up)
        falling = up < 0
        return type(self)(np.where(falling, -up, down), np.where(falling, -down, up)), rough
