"""Each point's odds of being an outlier."""

from collections.abc import Iterable

import numpy as np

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
