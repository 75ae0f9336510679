"""Whether values on a line really thin out between two peaks."""

import numpy as np

from bayeswork.arrays import Array


def depth(values: Array, first: float, second: float) -> float:
    """By how many standard errors a valley at 0 has fewer values than the poorer peak beside it."""
    half = min(abs(first), abs(second)) / 2
    counts = np.array([np.sum(np.abs(values - centre) < half) for centre in (0, first, second)])
    return float(np.sqrt(2 * counts[1:].min()) - np.sqrt(2 * counts[0]))


def gain_over_one_peak(values: Array, weights: Array, means: Array, sds: Array) -> float:
    """How much better these Gaussians describe a histogram than any shape with one peak does.

    It is a difference in log likelihood, less one for each fitted number, as in Akaike's criterion.
    """
    from scipy.special import ndtr

    edges = np.unique(
        np.quantile(values, np.linspace(0, 1, 3 + int(min(len(values), 2000) ** 0.5)))
    )
    counts = np.histogram(values, edges)[0]
    edges[[0, -1]] += np.diff(edges)[[0, -1]] / counts[[0, -1]] * [-1, 1]
    shares = np.diff(ndtr((edges[:, None] - means) / sds) @ weights) / weights.sum()
    gaussians = counts @ np.log(shares + 1e-300) - (3 * len(weights) - 1)
    widths = np.diff(edges)
    return float(gaussians - max(_one_peak(counts, widths, top) for top in range(1, len(counts))))


def _one_peak(counts: Array, widths: Array, top: int) -> float:
    """The score of the best histogram that rises up to bin `top` and falls from there."""
    from scipy.optimize import isotonic_regression

    score = -1.0  # Its two ends are fitted, and its total is not.
    for side, rising in [(slice(top), True), (slice(top, None), False)]:
        fit = isotonic_regression(
            counts[side] / widths[side], weights=widths[side], increasing=rising
        )
        score += counts[side] @ np.log(fit.x * widths[side] / counts.sum() + 1e-300)
        score -= len(fit.weights)
    return score
