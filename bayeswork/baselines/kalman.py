"""The Kalman filter of white noise plus a process that decays towards zero (Ornstein-Uhlenbeck).

Rows are on the last axis, and leading axes are batches. An adjoint takes a function's inputs, its
result and the slopes of a scalar by that result, and gives the slopes by each input.
"""

from collections.abc import Callable

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.jit import jit


def forecasts(residuals: Array, white: Array, loading: Array, decay: Array, reach: Array) -> Array:
    """The process's mean and variance at each row given the rows before it, as (..., 2, row).

    A residual is white noise of that variance, plus `loading` times a process of unit variance,
    whose correlation with its value at the row before is `decay`. One that lies more than `reach`
    standard deviations from its forecast counts for less.
    """
    return _batched(_filtered, residuals, white, loading, decay, reach)


def forecasts_adjoint(*arrays: Array) -> Array:
    *inputs, found, slopes = arrays
    return _batched(_unfiltered, *inputs, *np.moveaxis(found, -2, 0), *np.moveaxis(slopes, -2, 0))


def smoothed(
    residuals: Array, white: Array, loading: Array, decay: Array, reach: Array
) -> tuple[Array, Array]:
    """The same given all the other rows. The process runs backwards as it runs forwards."""
    columns = residuals, white, loading, np.roll(decay, -1, -1), reach
    before = forecasts(residuals, white, loading, decay, reach)
    after = forecasts(*(column[..., ::-1] for column in columns))[..., ::-1]
    means, variances = np.moveaxis(np.array([before, after]), -2, 0)
    precisions = 1 / np.maximum(variances, 1e-300)
    precision = precisions.sum(axis=0) - 1
    return (means * precisions).sum(axis=0) / precision, 1 / precision


def carried(decay: Array, fresh: Array) -> Array:
    """Each value is `decay` times the one before, plus `fresh`."""
    return _batched(_carried, decay, fresh)


def carried_adjoint(decay: Array, fresh: Array, found: Array, slopes: Array) -> Array:
    later = carried(np.roll(decay, -1, -1)[..., ::-1], slopes[..., ::-1])[..., ::-1]
    by_decay = later * np.roll(found, 1, -1) * (np.arange(found.shape[-1]) > 0)
    return np.stack(np.broadcast_arrays(by_decay, later), axis=-2)


def _batched(loop: Callable[..., Array], *columns: Array) -> Array:
    whole = np.array(np.broadcast_arrays(*columns), float)
    found = loop(whole.reshape(len(whole), -1, whole.shape[-1]))
    return found.reshape(*whole.shape[1:-1], *found.shape[1:])


@jit
def _carried(columns: Array) -> Array:
    decay, found = columns[0], columns[1]
    for b in range(len(found)):
        for row in range(1, found.shape[1]):
            found[b, row] += decay[b, row] * found[b, row - 1]
    return found


@jit
def _update(
    columns: Array, b: int, row: int, mean: float, variance: float
) -> tuple[float, float, float, float]:
    """A row's miss from its forecast, that miss's variance, its excess over the reach, its gain."""
    load = columns[2, b, row]
    miss, total = columns[0, b, row] - load * mean, columns[1, b, row] + load * load * variance
    excess = miss * miss / (total * columns[4, b, row] ** 2)
    # A row that is out of all reach must count for nothing, even if it is forecast exactly.
    is_seen = columns[4, b, row] > 1e-9
    return miss, total, excess, is_seen * load * variance / (total * np.sqrt(1 + excess * excess))


@jit
def _filtered(columns: Array) -> Array:
    _, batches, rows = columns.shape
    found = np.empty((batches, 2, rows))
    state, doubt = np.zeros(batches), np.ones(batches)
    for row in range(rows):  # The batches are innermost, as they do not wait for each other.
        for b in range(batches):
            decay = columns[3, b, row]
            mean, variance = state[b] * decay, 1 - decay * decay * (1 - doubt[b])
            found[b, 0, row], found[b, 1, row] = mean, variance
            miss, _, _, gain = _update(columns, b, row, mean, variance)
            state[b], doubt[b] = mean + gain * miss, variance * (1 - gain * columns[2, b, row])
    return found


@jit
def _unfiltered(columns: Array) -> Array:
    """The filter's steps in reverse. Each `by_` is the slope by the value of that name."""
    _, batches, rows = columns.shape
    slopes = np.zeros((batches, 5, rows))
    next_mean, next_variance = np.zeros(batches), np.zeros(batches)
    for row in range(rows - 1, -1, -1):
        for b in range(batches):
            load, mean, variance = columns[2, b, row], columns[5, b, row], columns[6, b, row]
            miss, total, excess, gain = _update(columns, b, row, mean, variance)
            decay = columns[3, b, row + 1] if row + 1 < rows else 0.0
            if row + 1 < rows:
                state, doubt = mean + gain * miss, variance * (1 - gain * load)
                slopes[b, 3, row + 1] = next_mean[b] * state
                slopes[b, 3, row + 1] -= 2 * next_variance[b] * decay * (1 - doubt)
            by_state, by_doubt = next_mean[b] * decay, next_variance[b] * decay * decay
            by_log_gain = (by_state * miss - by_doubt * variance * load) * gain
            by_excess = -by_log_gain * excess / (1 + excess * excess)
            by_total = -(by_log_gain + by_excess * excess) / total
            by_miss = by_state * gain + 2 * by_excess * miss / (total * columns[4, b, row] ** 2)
            slopes[b, 0, row], slopes[b, 1, row] = by_miss, by_total
            slopes[b, 2, row] = by_log_gain / load - by_miss * mean
            slopes[b, 2, row] += variance * (2 * by_total * load - by_doubt * gain)
            next_mean[b] = columns[7, b, row] + by_state - by_miss * load
            next_variance[b] = columns[8, b, row] + by_doubt * (1 - gain * load)
            next_variance[b] += by_log_gain / variance + by_total * load * load
    return slopes
