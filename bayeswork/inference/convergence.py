"""R-hat and effective sample sizes (Vehtari et al. 2021), for many scalars at once.

Arrays end with (chain, draw). The tests hold these equal to ArviZ's, which takes one scalar at a
time, and takes longer to import than a small fit takes to run.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from bayeswork.arrays import Array


def split(values: Array) -> Array:
    """Each chain as two, so that a drift shows as a disagreement."""
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=-2)


def effective_size(values: Array) -> Array:
    """The ESS of the mean."""
    return _effective_size(split(values).astype(float))


def bulk_size_and_r_hat(values: Array) -> tuple[Array, Array]:
    """The bulk ESS and R-hat, which both work on ranks."""
    halves = split(values)
    bulk = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(-2, -1), keepdims=True)))
    return _effective_size(bulk), np.fmax(_r_hat(bulk), _r_hat(folded))


def r_hat(values: Array) -> Array:
    """That of the values themselves, which is quick enough for thousands of effects."""
    return _r_hat(split(values))


def _r_hat(values: Array) -> Array:
    length = values.shape[-1]
    between = values.mean(axis=-1).var(axis=-1, ddof=1)
    return np.sqrt(between / values.var(axis=-1, ddof=1).mean(axis=-1) + (length - 1) / length)


def _effective_size(values: Array) -> Array:
    chains, length = values.shape[-2:]
    means, padded = values.mean(axis=-1), -(-2 * length // 256) * 256
    spectrum = np.fft.rfft(values - means[..., None], padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    covariances = np.fft.irfft(power, padded)[..., :length] / length
    variance = covariances[..., :1] + means.var(axis=-1, ddof=1)[..., None]
    correlations = 1 - (covariances[..., :1] * length / (length - 1) - covariances) / variance
    correlations[..., 0] = 1

    # Geyer's rule: add up pairs of lags while they are positive, and never let them rise.
    lags = correlations[..., : 2 * max((length - 1) // 2, 1)]
    even, pairs = lags[..., ::2], lags[..., ::2] + lags[..., 1::2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    counted[..., -1] = False
    rest = np.where(pairs >= 0, even, np.maximum(even, 0))
    rest = np.take_along_axis(rest, counted.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
    time = 2 * np.minimum.accumulate(pairs, axis=-1).sum(axis=-1, where=counted) - 1 + rest
    total = chains * length
    return np.where(variance[..., 0] == 0, total, total / np.maximum(time, 1 / np.log10(total)))


def _normal_scores(values: Array) -> Array:
    """Normal quantiles of the ranks, which ties share."""
    flat = values.reshape(*values.shape[:-2], -1)
    count, order = flat.shape[-1], flat.argsort(axis=-1)
    rises = np.diff(np.take_along_axis(flat, order, axis=-1), prepend=np.nan, append=np.nan) != 0
    places = np.arange(count)
    first = np.maximum.accumulate(rises[..., :-1] * places, axis=-1)
    from_end = np.maximum.accumulate(rises[..., :0:-1] * places, axis=-1)[..., ::-1]
    scores = np.empty(flat.shape)
    np.put_along_axis(scores, order, _scores_by_half_rank(count)[first + count - 1 - from_end], -1)
    return scores.reshape(values.shape)


@lru_cache(maxsize=4)
def _scores_by_half_rank(count: int) -> Array:
    shares = (np.arange(count) / 2 + 1 - 3 / 8) / (count + 1 / 4)
    lower = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))
    return np.concatenate([lower, -lower[-2::-1]])
