"""Linear fits through small subsets of rows, some of which hold no outlier."""

import numpy as np

from bayeswork.arrays import Array

_CONCENTRATED = 12
_TRIMMED_SHARES = (0.55, 0.75, 0.9)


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
    chosen = rng.random((distinct, rows)).argpartition(size - 1, axis=1)[:, :size]
    fits = np.matvec(np.linalg.pinv(matrix[chosen]), y[chosen])

    # With many coefficients no subset is clean, so trimming also starts from the central rows.
    distances = np.abs(matrix - np.median(matrix, axis=0)).max(axis=1)
    central = distances <= np.quantile(distances, 0.75)
    best = fits[np.argsort(_typical_miss(matrix, y, fits))]
    seeds = [plain, least_squares(matrix, y, weights * central), *best]
    affordable = int(np.clip(3e7 / (rows * size**2), 2, _CONCENTRATED))
    trimmed = [
        _concentrated(matrix, y, weights, seed, _TRIMMED_SHARES[(2 - index) % 3])
        for index, seed in enumerate(seeds[:affordable])
    ]
    chief = np.tile([plain, *trimmed], (1 + count // 150, 1))
    return origin + np.resize(np.vstack([chief, fits]), (count, size))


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


def _concentrated(matrix: Array, y: Array, weights: Array, fit: Array, share: float) -> Array:
    """Fit again to the nearest rows, a few times over (Rousseeuw & Van Driessen 2006)."""
    rows, size = matrix.shape
    kept = size + int(np.ceil(share * (rows - size)))
    for _ in range(3):
        nearest = np.argsort(np.abs(y - matrix @ fit) * weights)[:kept]
        fit = least_squares(matrix[nearest], y[nearest], weights[nearest])
    return fit


def least_squares(matrix: Array, y: Array, weights: Array) -> Array:
    return np.linalg.lstsq(matrix * weights[:, None], y * weights)[0]
