"""The peaks, steps, waves and outliers of a short table, by orthogonal matching pursuit."""

import numpy as np

from bayeswork.arrays import Array

_PEAK_WIDTHS = np.array([0.7, 1.2, 2, 3.5, 6])  # In spacings of the rows nearby.
_PHASES = np.arange(4) * np.pi / 4
_TERM_COST = 2.0  # In log evidence, of one fitted amount.
_MOST_STEPS = 40


def feature_cost(rows: int) -> float:
    """What a feature must gain in log likelihood: it has an amount, and is one of very many."""
    return _TERM_COST + float(np.log(4 * rows))


def find_features(x: Array, y: Array, root: Array, terms: Array) -> Array:
    """The features that pay their cost if the noise is independent, as (feature, row).

    `root` is the square root of the weights. The polynomial `terms` compete with the features, so
    that these need not imitate a smooth curve.
    """
    shapes = _shapes(x)
    left, rest = np.vstack([terms, shapes]) * root, y * root
    costs = np.append(np.full(len(terms), _TERM_COST), np.full(len(shapes), feature_cost(len(x))))
    floor, picks, totals = 1e-6 * np.vecdot(left, left) + 1e-300, [], [0.0]
    for step in range(min(_MOST_STEPS, len(x) // 3)):
        norms = np.vecdot(left, left)
        explained = (left @ rest) ** 2 / np.maximum(norms, floor) / (rest @ rest + 1e-300)
        gains = -(len(x) - step) / 2 * np.log1p(-np.minimum(explained, 1 - 1e-12)) - costs
        # The level and the slope come first. Rounding must not choose between equal shapes.
        best = step if step < 2 else int(np.where(norms > floor, gains, -np.inf).round(4).argmax())
        direction = left[best] / np.sqrt(norms[best])
        left -= np.outer(left @ direction, direction)
        rest = rest - (rest @ direction) * direction
        picks.append(best - len(terms))
        totals.append(totals[-1] + gains[best] * (step >= 2))
        if totals[-1] < max(totals) - 20:
            break
    return shapes[[pick for pick in picks[: np.argmax(totals)] if pick >= 0]]


def _shapes(x: Array) -> Array:
    offsets, distinct = x - x[:, None], np.unique(x)
    places = np.arange(len(distinct))
    low, high = np.maximum(places - 5, 0), np.minimum(places + 5, places[-1])
    spacing = ((distinct[high] - distinct[low]) / (high - low))[distinct.searchsorted(x), None]
    peaks = np.exp(-np.minimum((offsets / spacing / _PEAK_WIDTHS[:, None, None]) ** 2 / 2, 200))
    turns = np.arange(2, len(distinct) / 4, 0.25)[:, None] * (x - x[0]) / (x[-1] - x[0])
    waves = np.cos(2 * np.pi * turns + _PHASES[:, None, None])
    return np.vstack([np.eye(len(x)), offsets > 0, *peaks, *waves])
