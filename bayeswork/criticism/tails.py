"""Tests whose tails are close enough for a screen, without the time to import SciPy."""

from math import erfc, sqrt

import numpy as np

from bayeswork.arrays import Array


def normal_tail(z: float) -> float:
    return erfc(z / sqrt(2)) / 2


def ratio_tail(ratio: float, freedom: float, below: float = np.inf) -> float:
    """Of an F ratio, or with nothing `below`, of chi-square over its freedom (Paulson 1942)."""
    top, bottom, root = 2 / (9 * freedom), 2 / (9 * below), max(ratio, 0) ** (1 / 3)
    return normal_tail(((1 - bottom) * root - (1 - top)) / sqrt(top + bottom * root**2))


def f_test(explained: float, terms: int, left: float, freedom: int) -> tuple[float, float]:
    """The ratio and its p, from the squares that some terms explain and those that are left."""
    ratio = float(explained / terms / (left / freedom + 1e-300))
    return ratio, ratio_tail(ratio, terms, freedom)


def between_levels(values: Array, level: Array, fitted: int) -> tuple[float, float]:
    """The F test of a mean for each level, in the residuals of a fit with so many parameters."""
    counts = np.bincount(level)
    means, levels = np.bincount(level, values)[level] / counts[level], int(np.count_nonzero(counts))
    left = np.sum((values - means) ** 2)
    return f_test(np.sum(means**2), levels - fitted, left, len(values) - levels)


def scores(values: Array) -> Array:
    """Standardised normal scores of the ranks, which ties share. No wild value can sway them."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    shares = (np.cumsum(counts) - counts / 2) / len(values)
    # Tukey's lambda distribution has the shape of the normal, to 0.03 out to three sds.
    found = (shares**0.135 - (1 - shares) ** 0.135)[places]
    return (found - found.mean()) / (found.std() or 1)
