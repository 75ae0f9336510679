"""Which points each query sees. Points and queries are both in increasing order."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import loop

ROUNDING = 4 * np.finfo(float).eps
MOST_SLACK = 1e-3
_GROUP = 16


def slack(at: Array, radius: Array) -> Array:
    """Distances this close to the radius equal it. Otherwise the units of x would break ties."""
    return np.minimum(ROUNDING * (np.abs(at) + radius), MOST_SLACK * radius)


def kth_distance(x: Array, at: Array, k: int) -> Array:
    radius = np.empty(len(at))
    if len(at):
        _kth_distance(x, at, k, max(int(x.searchsorted(at[0])) - k, 0), radius)
    return radius


def bounds(x: Array, at: Array, reach: Array) -> Array:
    """Rows `low`, `middle`, `high`: x[low:high] is within reach, and x[:middle] is below `at`."""
    found = np.empty((3, len(at)), np.intp)
    if len(at):
        _bounds(x, at, reach, int(x.searchsorted(at[0])), found)
    return found


@loop
def _kth_distance(x: Array, at: Array, k: int, first: int, radius: Array) -> None:
    """The k nearest start at `first`. Within a group of queries it is found by counting.

    A search for each query would mispredict a branch for nearly every one.
    """
    for start in range(0, len(at), _GROUP):
        group, last = at[start : start + _GROUP], first
        while last + k < len(x) and x[last + k] - group[-1] < group[-1] - x[last]:
            last += 1
        lows, highs, found = x[first:], x[first + k - 1 :], radius[start:]
        for i in range(len(group)):
            steps = np.uintp(0)  # Unsigned, so that no test for a negative index is made.
            for j in range(last - first):
                steps += np.uintp(highs[j + 1] - group[i] < group[i] - lows[j])
            found[i] = max(group[i] - lows[steps], highs[steps] - group[i])
        first = last


@loop
def _bounds(x: Array, at: Array, reach: Array, middle: int, found: Array) -> None:
    low = high = middle
    for i in range(len(at)):
        while middle < len(x) and x[middle] < at[i]:
            middle += 1
        while low > 0 and at[i] - x[low - 1] <= reach[i]:
            low -= 1
        while low < middle and at[i] - x[low] > reach[i]:
            low += 1
        while high < len(x) and x[high] - at[i] <= reach[i]:
            high += 1
        while high > middle and x[high - 1] - at[i] > reach[i]:
            high -= 1
        found[0, i], found[1, i], found[2, i] = low, middle, high
