"""Linear fits through small subsets of rows, some of which hold no outlier."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.quantiles import quantile

_CONCENTRATED = 12
_TRIMMED_SHARES = (0.9, 0.75, 0.55)


def subset_fits(
    matrix: Array, y: Array, errors: Array, origin: Array, rng: np.random.Generator, count: int
) -> Array:
    """`count` rows of coefficients. A few are least squares, and a few least trimmed squares.

    The rest pass through as few rows as fix them. What those rows leave open stays at `origin`.
    """
    (rows, size), y = matrix.shape, y - matrix @ origin
    weights = errors.min() / errors
    plain = least_squares(matrix, y, weights)
    distinct = int(np.clip(3e7 / size**3, 4, count))
    fits = exact_fits(matrix, y, rng, distinct)

    # With many coefficients no subset is clean, so trimming also starts from the central rows.
    distances = np.abs(matrix - quantile(matrix.T, 0.5)).max(axis=1)
    central = distances <= quantile(distances, 0.75)
    affordable = int(np.clip(3e7 / (rows * size**2), 2, _CONCENTRATED))
    best = fits[np.argsort(_typical_miss(matrix, y, fits))[: affordable - 2]]
    seeds = np.vstack([plain, least_squares(matrix, y, weights * central), best])
    trimmed = _concentrated(matrix * weights[:, None], y * weights, seeds)
    chief = np.tile([plain, *trimmed], (1 + count // 150, 1))
    return origin + np.resize(np.vstack([chief, fits]), (count, size))


def exact_fits(matrix: Array, y: Array, rng: np.random.Generator, count: int) -> Array:
    """Each through as few random rows as fix it."""
    rows, size = matrix.shape
    chosen = rng.random((count, rows)).argpartition(size - 1, axis=1)[:, :size]
    return _solved(matrix[chosen], y[chosen])


def least_median_fit(
    matrix: Array, y: Array, errors: Array, origin: Array, rng: np.random.Generator
) -> Array:
    """Of those fits, the one with the least typical miss (Rousseeuw 1984)."""
    fits = subset_fits(matrix, y, errors, origin, rng, 100)
    return fits[_typical_miss(matrix, y, fits).argmin()]


def _typical_miss(matrix: Array, y: Array, fits: Array) -> Array:
    """The median of the misses, not counting the rows that any fit can pass through."""
    rows, size = matrix.shape
    rank = min((rows + size) // 2, rows - 1)
    return np.partition(np.abs(y - fits @ matrix.T), rank, axis=1)[:, rank]


def _concentrated(matrix: Array, y: Array, fits: Array) -> Array:
    """Fit again to the nearest rows, a few times over (Rousseeuw & Van Driessen 2006)."""
    (rows, size), table = matrix.shape, np.column_stack([matrix, y])
    kept = size + np.ceil(np.resize(_TRIMMED_SHARES, (len(fits), 1)) * (rows - size))
    for _ in range(3):
        nearest = table[np.abs(y - fits @ matrix.T).argsort(axis=1)]
        nearest[np.arange(rows) >= kept] = 0
        triangles = np.linalg.qr(nearest, "r")[:, :size]
        fits = _solved(triangles[..., :size], triangles[..., size])
    return fits


def _solved(matrices: Array, values: Array) -> Array:
    """The least solution of each system. Only those that may be singular need the slow SVD."""
    sizes = np.abs(matrices).max(axis=(1, 2), keepdims=True) + 1e-300
    regular, found = np.abs(np.linalg.det(matrices / sizes)) > 1e-8, np.empty(values.shape)
    found[regular] = np.linalg.solve(matrices[regular], values[regular, :, None])[..., 0]
    if not regular.all():
        found[~regular] = np.matvec(np.linalg.pinv(matrices[~regular], 1e-13), values[~regular])
    return found


def least_squares(matrix: Array, y: Array, weights: Array) -> Array:
    return np.linalg.lstsq(matrix * weights[:, None], y * weights)[0]
