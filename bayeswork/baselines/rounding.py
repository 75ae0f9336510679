"""The grid to which a column was rounded."""

import numpy as np

from bayeswork.arrays import Array

_FINEST_GRID = 1000  # Steps within the smallest gap; a finer grid is as good as none.


def rounding_step(y: Array) -> float:
    """The step of the grid on which y lies, or 0. A few strays do not hide a grid of ties."""
    values, counts = np.unique(y, return_counts=True)
    tied = counts > 1
    mostly_tied = tied.sum() >= 3 and counts[tied].sum() >= 0.8 * len(y)
    return _common_step(values[tied] if mostly_tied else values)


def _common_step(values: Array) -> float:
    gaps = np.diff(values)
    noise = 2 * np.spacing(np.maximum(np.abs(values[1:]), np.abs(values[:-1])))
    real = gaps > 4 * noise  # 0.1 + 0.2 and 0.3 are one value.
    if not real.any():
        return 0.0
    gaps, noise = gaps[real], noise[real]
    least = gaps.argmin()
    slack = noise + noise[least] * gaps / gaps[least]
    steps = gaps[least] / np.arange(1, _FINEST_GRID + 1)
    for start in range(0, len(gaps), 100):
        part, step = slice(start, start + 100), steps[:, None]
        misses = np.abs(gaps[part] - np.round(gaps[part] / step) * step)
        steps = steps[(misses <= slack[part] + 1e-4 * step).all(axis=1)]
        if not len(steps):
            return 0.0
    return float(steps[0])
