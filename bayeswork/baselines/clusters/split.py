"""A hard boundary between two clusters, across one column."""

import numpy as np

from bayeswork.baselines.clusters.density import KernelDensity

_LEAST_DEPTH = 1.5  # In standard errors of the density.
_LEAST_SHARE = 0.01


def boundary(density: KernelDensity, *, clear: bool) -> float | None:
    """The lowest point of a one-column density between its two main modes, if it has two.

    With `clear`, a ripple that chance could make does not count as the second.
    """
    peaks, rows = density.peaks(), len(density.points)
    # The square root of a Gaussian kernel estimate has this error at any height.
    noise = (8 * rows * np.sqrt(np.pi * density.kernel.item())) ** -0.5
    for index in range(1, len(peaks.rows)):
        valley, floor = _lowest(density, *np.sort(peaks.locations[[0, index], 0]))
        deep = np.sqrt(peaks.densities[index]) - np.sqrt(floor) > _LEAST_DEPTH * noise
        beyond = np.mean(density.points < valley)
        if not clear or (deep and min(beyond, 1 - beyond) >= _LEAST_SHARE):
            return valley
    return None


def _lowest(density: KernelDensity, low: float, high: float) -> tuple[float, float]:
    grid = np.linspace(low, high, 401)
    heights = density.sketch(grid[:, None])
    lowest = np.flatnonzero(heights == heights.min())  # A wide gap is flat, to the last digit.
    reach = max(grid[1] - grid[0], np.sqrt(density.kernel.item()) / 4)
    low, high = max(low, grid[lowest[0]] - reach), min(high, grid[lowest[-1]] + reach)
    for _ in range(36):
        middle = (low + high) / 2
        offsets = density.points[:, 0] - middle
        exponents = -(offsets**2) / (2 * density.kernel.item())
        rising = np.exp(np.maximum(exponents - exponents.max(), -100)) @ offsets > 0
        low, high = (low, middle) if rising else (middle, high)
    return float(middle), float(heights.min())
