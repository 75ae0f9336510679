"""Each point's odds of being an outlier, and the weights of the `per-point` model."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit

from bayeswork.arrays import Array, Arrays

LARGEST_ODDS = 1e300  # A far point's odds pass any float.


def outlier_odds(log_odds: Iterable[Array]) -> Arrays:
    """From blocks of (draw, point) logs of the outlier term over the inlier term."""
    limit = np.log(LARGEST_ODDS)
    totals, count = np.zeros((3, 1)), 0
    for block in log_odds:
        odds = np.exp(np.clip(block, -limit, limit))
        good = 1 / (1 + odds)
        totals = totals + np.array([part.sum(axis=0) for part in (odds * good, good, odds)])
        count += len(block)
    bad, good, odds = totals
    return {"p_outlier": bad / (bad + good), "odds": bad / good, "mean_odds": odds / count}


# Given the other parameters, a good point's weight g has density 2g, and an outlier's 2(1 - g).


def draw_weights(log_odds: Array, rng: np.random.Generator) -> Array:
    rising = np.sqrt(rng.random(log_odds.shape))
    return np.where(rng.random(log_odds.shape) < expit(log_odds), 1 - rising, rising)


def weight_summaries(p_outlier: Array) -> Arrays:
    p = p_outlier
    quartiles = {
        f"weight_{name}": level / (p + np.sqrt(p**2 + (1 - 2 * p) * level))
        for name, level in (("q25", 0.25), ("median", 0.5), ("q75", 0.75))
    }
    return {"weight": (2 - p) / 3, **quartiles}
