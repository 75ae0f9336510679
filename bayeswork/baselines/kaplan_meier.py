"""The product-limit estimate of survival."""

import numpy as np

from bayeswork.arrays import Array


def kaplan_meier(times: Array, is_event: Array) -> tuple[Array, Array, Array]:
    """Each distinct time, the share that survives it, and the number censored at it.

    A row that is censored at the time of an event was still at risk of it.
    """
    distinct, places, counts = np.unique(times, return_inverse=True, return_counts=True)
    events = np.bincount(places, is_event)
    at_risk = np.cumsum(counts[::-1])[::-1]
    return distinct, np.cumprod(1 - events / at_risk), counts - events
