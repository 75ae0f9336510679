"""The Kalman filter of white noise plus a process that decays towards zero (Ornstein-Uhlenbeck)."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.jit import jit


def forecasts(residuals: Array, white: Array, loading: Array, decay: Array, reach: Array) -> Array:
    """The mean and variance of each residual's shared part, given the residuals before it.

    A residual is white noise of that variance, plus `loading` times a process of unit variance,
    whose correlation with its value at the row before is `decay`. One that lies more than `reach`
    standard deviations from its forecast counts for less. Leading axes are batches, and the
    result has the shape (..., 2, row).
    """
    *columns, reach = np.broadcast_arrays(residuals, white, loading, decay, reach)
    shape = reach.shape
    found = _filtered(*(np.array(c, float).reshape(-1, shape[-1]) for c in (*columns, reach)))
    return found.reshape(*shape[:-1], 2, shape[-1])


@jit
def _filtered(residuals: Array, white: Array, loading: Array, decay: Array, reach: Array) -> Array:
    batches, rows = residuals.shape
    found = np.empty((batches, 2, rows))
    state, doubt = np.zeros(batches), np.ones(batches)
    for row in range(rows):  # The batches are innermost, as they do not wait for each other.
        for b in range(batches):
            kept, load = decay[b, row], loading[b, row]
            mean, variance = state[b] * kept, 1 - kept * kept * (1 - doubt[b])
            found[b, 0, row], found[b, 1, row] = load * mean, load * load * variance
            miss, total = residuals[b, row] - load * mean, white[b, row] + load * load * variance
            excess = miss * miss / (total * reach[b, row] ** 2)
            gain = load * variance / (total * np.sqrt(1 + excess * excess))
            state[b], doubt[b] = mean + gain * miss, variance * (1 - gain * load)
    return found
