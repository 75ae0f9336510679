"""The distribution of true values that were measured with known errors."""

from functools import lru_cache

import numpy as np

from bayeswork.arrays import Array

_MOST_VALUES = 2000
_MOST_COMPONENTS = 8
_PENALTY = 4.0  # In log likelihood, for each component. Bumps that fit noise would bias a curve.


def true_density(x: Array, errors: Array) -> tuple[Array, Array]:
    """A grid, and on it a mixture of as few Gaussians as the values need."""
    order = np.lexsort([errors, x])
    order = order[np.linspace(0, len(x) - 1, min(len(x), _MOST_VALUES)).round().astype(int)]
    return _on_grid(np.array([x[order], errors[order]], float).tobytes())


@lru_cache(4)
def _on_grid(table: bytes) -> tuple[Array, Array]:
    x, errors = np.frombuffer(table).reshape(2, -1, 1)
    counts = range(1, min(_MOST_COMPONENTS, len(x) // 10 + 1) + 1)
    _, shares, centres, widths = max((_mixture(x, errors, k) for k in counts), key=lambda m: m[0])
    grid = np.unique(centres + widths * np.linspace(-7, 7, 141)[:, None])
    return grid, _gaussian(grid[:, None] - centres, widths**2) @ shares


def _mixture(x: Array, errors: Array, count: int) -> tuple[float, Array, Array, Array]:
    """By EM, with its score first. No component is so narrow that the errors would hide it."""
    parts = np.array_split(np.hstack([x, errors]), count)
    centres, floors = np.array([part.mean(axis=0) for part in parts]).T
    floors = (floors / 2 + 1e-3 * np.ptp(x)) ** 2
    shares, variances = np.full(count, 1 / count), [part[:, 0].var() for part in parts] + floors
    for _ in range(100):
        chances = shares * _gaussian(x - centres, variances + errors**2) + 1e-300
        claims, gains = chances / chances.sum(axis=1)[:, None], variances / (variances + errors**2)
        shares, offsets = claims.mean(axis=0), gains * (x - centres)
        shifts = np.average(offsets, axis=0, weights=claims)
        spreads = (offsets - shifts) ** 2 + variances * (1 - gains)
        centres, variances = centres + shifts, np.maximum(np.average(spreads, 0, claims), floors)
    return np.log(chances.sum(axis=1)).sum() - _PENALTY * count, shares, centres, np.sqrt(variances)


def _gaussian(offsets: Array, variances: Array) -> Array:
    return np.exp(-(offsets**2) / variances / 2) / np.sqrt(variances)
