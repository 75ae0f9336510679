"""R-hat and effective sample sizes (Vehtari et al. 2021), for many scalars at once.

Arrays end with (chain, draw). The tests hold these equal to ArviZ's, which takes one scalar at a
time, and takes longer to import than a small fit takes to run.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from bayeswork.arrays import Array

_FIRST_LAGS = 16  # Chains that mix well need no more, and so few are quicker without an FFT.


def split(values: Array) -> Array:
    """Each chain as two, so that a drift shows as a disagreement."""
    half = values.shape[-1] // 2
    return np.concatenate([values[..., :half], values[..., -half:]], axis=-2)


def effective_size(values: Array) -> Array:
    """The ESS of the mean."""
    return _effective_size(split(values))


def bulk_size_and_r_hat(values: Array) -> tuple[Array, Array]:
    """The bulk ESS and R-hat, which both work on ranks."""
    halves = split(values)
    bulk, median = _normal_scores(halves)
    folded, _ = _normal_scores(np.abs(halves - median[..., None, None]))
    return _effective_size(bulk), np.fmax(_r_hat(bulk), _r_hat(folded))


def r_hat(values: Array) -> Array:
    """That of the values themselves, which is quick enough for thousands of effects."""
    return _r_hat(split(values))


def _r_hat(values: Array) -> Array:
    length = values.shape[-1]
    between = values.mean(axis=-1).var(axis=-1, ddof=1)
    return np.sqrt(between / values.var(axis=-1, ddof=1).mean(axis=-1) + (length - 1) / length)


def _effective_size(values: Array, lags: int = _FIRST_LAGS) -> Array:
    chains, length = values.shape[-2:]
    centred = values.astype(float)
    means = centred.mean(axis=-1)
    centred -= means[..., None]
    covariances = _autocovariances(centred, min(lags, length))
    variance = covariances[..., :1] + means.var(axis=-1, ddof=1)[..., None]
    correlations = 1 - (covariances[..., :1] * length / (length - 1) - covariances) / variance
    correlations[..., 0] = 1

    # Geyer's rule: add up pairs of lags while they are positive, and never let them rise.
    correlations = correlations[..., : 2 * max((length - 1) // 2, 1)]
    even, pairs = correlations[..., ::2], correlations[..., ::2] + correlations[..., 1::2]
    counted = np.logical_and.accumulate(pairs > 0, axis=-1)
    needs_more = counted[..., -1] & (lags < length)
    counted[..., -1] = False
    rest = np.where(pairs >= 0, even, np.maximum(even, 0))
    rest = np.take_along_axis(rest, counted.sum(axis=-1, keepdims=True), axis=-1)[..., 0]
    time = 2 * np.minimum.accumulate(pairs, axis=-1).sum(axis=-1, where=counted) - 1 + rest
    total = chains * length
    sizes = np.where(variance[..., 0] == 0, total, total / np.maximum(time, 1 / np.log10(total)))
    if needs_more.any():
        sizes[needs_more] = _effective_size(values[needs_more], length)
    return sizes


def _autocovariances(centred: Array, lags: int) -> Array:
    """The mean over the chains, at each of the first lags."""
    length = centred.shape[-1]
    if lags <= _FIRST_LAGS:
        sums = [np.vecdot(centred[..., lag:], centred[..., : length - lag]) for lag in range(lags)]
        return np.stack(sums, axis=-1).mean(axis=-2) / length
    padded = -(-2 * length // 256) * 256
    spectrum = np.fft.rfft(centred, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=-2)
    return np.fft.irfft(power, padded)[..., :lags] / length


def _normal_scores(values: Array) -> tuple[Array, Array]:
    """Normal quantiles of the ranks, which ties share. The sort also gives the medians."""
    count = values.shape[-2] * values.shape[-1]
    scores, medians = np.empty(values.shape), np.empty(values.shape[:-2])
    for index in np.ndindex(medians.shape):
        order = (own := values[index].ravel()).argsort()
        ranked = own[order]
        edges = np.flatnonzero(np.concatenate([[True], ranked[1:] != ranked[:-1], [True]]))
        shared = _scores_by_half_rank(count)[edges[:-1] + edges[1:] - 1]
        scores[index].ravel()[order] = shared.repeat(edges[1:] - edges[:-1])
        medians[index] = (ranked[(count - 1) // 2] + ranked[count // 2]) / 2
    return scores, medians


@lru_cache(maxsize=4)
def _scores_by_half_rank(count: int) -> Array:
    shares = (np.arange(count) / 2 + 1 - 3 / 8) / (count + 1 / 4)
    lower = np.array(list(map(NormalDist().inv_cdf, shares.tolist())))
    return np.concatenate([lower, -lower[-2::-1]])
