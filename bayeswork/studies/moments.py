"""Means and variances that can be added up block by block, with their Monte Carlo errors.

Replicates are dealt into a fixed number of groups, along the first axis. The scatter between the
groups gives the error of any statistic, in memory that does not grow with the replicates.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array


class Measured(NamedTuple):
    value: float
    error: float


@dataclass(frozen=True)
class Moments:
    """`squares` are summed about `mean`, which is 0 where `count` is."""

    count: Array
    mean: Array
    squares: Array

    @classmethod
    def of(cls, values: Array, *, start: int, groups: int) -> Self:
        """Of the finite `values`, whose first axis counts the replicates from `start`."""
        first = start % groups
        dealt = np.full((-(-(first + len(values)) // groups) * groups, *values.shape[1:]), np.nan)
        dealt[first : first + len(values)] = values
        dealt = dealt.reshape(-1, groups, *values.shape[1:])
        missing = ~np.isfinite(dealt)
        count = len(dealt) - missing.sum(axis=0)
        dealt[missing] = 0
        mean = dealt.sum(axis=0) / np.maximum(count, 1)
        dealt -= mean
        dealt[missing] = 0
        return cls(count, mean, np.square(dealt, out=dealt).sum(axis=0))

    def __add__(self, other: "Moments") -> "Moments":
        count, step = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + step**2 * self.count * share
        return Moments(count, self.mean + step * share, squares)

    def pooled(self) -> "Moments":
        count = self.count.sum(axis=0)
        mean = (self.count * self.mean).sum(axis=0) / np.maximum(count, 1)
        squares = self.squares + self.count * (self.mean - mean) ** 2
        return Moments(count, mean, squares.sum(axis=0))

    def without_each(self) -> "Moments":
        """Pooled over all groups but one, for each group that holds anything."""
        whole = self.pooled()
        count, step = whole.count - self.count, self.mean - whole.mean
        share = self.count / np.maximum(count, 1)
        squares = np.maximum(whole.squares - self.squares - step**2 * whole.count * share, 0)
        used = self.count.reshape(len(count), -1).any(axis=1)
        return Moments(count[used], (whole.mean - step * share)[used], squares[used])

    @property
    def average(self) -> Array:
        return np.where(self.count > 0, self.mean, np.nan)

    @property
    def variance(self) -> Array:
        return self.squares / np.where(self.count > 1, self.count - 1, np.nan)

    @property
    def error(self) -> Array:
        """The Monte Carlo error of the mean."""
        return np.sqrt(self.variance / np.maximum(self.count, 1))

    @property
    def mean_square(self) -> Array:
        return self.average**2 + self.squares / np.maximum(self.count, 1)


def jackknife(left_out: Array) -> Array:
    """The error of a statistic, from its values with each group left out."""
    if len(left_out) < 2:
        return np.full(left_out.shape[1:], np.nan)
    return np.sqrt((len(left_out) - 1) * left_out.var(axis=0))


def known_mean(values: Array) -> Array:
    """The mean of the finite values along the last axis; NaN if there are none."""
    known = np.isfinite(values)
    count = known.sum(axis=-1)
    return np.where(known, values, 0).sum(axis=-1) / np.where(count, count, np.nan)
