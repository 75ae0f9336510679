"""Tail probabilities that are close enough for a screen, without the time to import SciPy."""

from math import erfc, sqrt

import numpy as np

from bayeswork.arrays import Array


def normal_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def ratio_tail(ratio: float, freedom: float, below: float = np.inf) -> float:
    """Of an F ratio, or with nothing `below`, of chi-square over its freedom (Paulson 1942)."""
    top, bottom, root = 2 / (9 * freedom), 2 / (9 * below), max(ratio, 0) ** (1 / 3)
    return normal_tail(((1 - bottom) * root - (1 - top)) / sqrt(top + bottom * root**2))


def normal_quantiles(shares: Array) -> Array:
    """By Tukey's lambda distribution, which is within 0.03 of them out to three sds."""
    return 5.063 * (shares**0.135 - (1 - shares) ** 0.135)


def scores(values: Array) -> Array:
    """Standardised normal scores of the ranks, which ties share. No wild value can sway them."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    found = normal_quantiles((np.cumsum(counts) - counts / 2) / len(values))[places]
    return (found - found.mean()) / (found.std() or 1)
