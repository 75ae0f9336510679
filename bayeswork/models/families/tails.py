"""Logs of tail probabilities that have no closed form, on arrays.

Each is that of the lower tail where `side` is positive, and of the upper where it is negative.
Elsewhere it is zero, and costs nothing. Positive parameters come as their logs, so that one step
suits every finite difference.
"""

from collections.abc import Callable

import numpy as np

from bayeswork.arrays import Array

_LEAST = 1e-300
_MOST_TERMS = 300  # A longer sum is as good as a beta distribution's tail.


def normal(z: Array) -> Array:
    from scipy.special import log_ndtr

    return log_ndtr(z)


def gamma(side: Array, log_shape: Array, log_x: Array) -> Array:
    from scipy.special import gammainc, gammaincc

    return _by_side(
        side,
        lambda shape, x: gammainc(_exp(shape), _exp(x)),
        lambda shape, x: gammaincc(_exp(shape), _exp(x)),
        log_shape,
        log_x,
    )


def beta(side: Array, log_a: Array, log_b: Array, logit_x: Array) -> Array:
    from scipy.special import betainc, expit

    def below(a: Array, b: Array, x: Array) -> Array:
        return betainc(_exp(a), _exp(b), expit(x))

    return _by_side(side, below, lambda a, b, x: below(b, a, -x), log_a, log_b, logit_x)


def beta_binomial(side: Array, y: Array, trials: Array, log_a: Array, log_b: Array) -> Array:
    def below(y: Array, n: Array, a: Array, b: Array) -> Array:
        return _beta_binomial_cdf(y, n, _exp(a), _exp(b))

    return _by_side(
        side, below, lambda y, n, a, b: below(n - y - 1, n, b, a), y, trials, log_a, log_b
    )


def _beta_binomial_cdf(y: Array, n: Array, a: Array, b: Array) -> Array:
    from scipy.special import betainc

    low = y < _MOST_TERMS
    high = ~low & (n - y <= _MOST_TERMS)
    middle, found = ~(low | high), np.empty(len(y))
    found[low] = _summed(y[low], n[low], a[low], b[low])
    found[high] = 1 - _summed((n - y - 1)[high], n[high], b[high], a[high])
    same_variance = (n - 1) / (a + b + n)
    shapes = (a * same_variance)[middle], (b * same_variance)[middle]
    found[middle] = betainc(*shapes, ((y + 0.5) / n)[middle])
    return found


def _summed(y: Array, n: Array, a: Array, b: Array) -> Array:
    from scipy.special import betaln

    term, total = betaln(a, n + b) - betaln(a, b), np.zeros(len(y))
    for k in range(int(y.max(initial=-1)) + 1):
        total += np.where(k <= np.minimum(y, n), np.exp(term), 0)
        term = term + np.log((n - k) * (a + k) / ((k + 1) * (n - k - 1 + b)))
    return total


def _by_side(
    side: Array, below: Callable[..., Array], above: Callable[..., Array], *arguments: Array
) -> Array:
    side, *whole = np.broadcast_arrays(side, *arguments)
    found = np.zeros(side.shape)
    with np.errstate(all="ignore"):
        for rows, tail in ((side > 0, below), (side < 0, above)):
            found[rows] = np.log(np.maximum(tail(*(values[rows] for values in whole)), _LEAST))
    return found


def _exp(log: Array) -> Array:
    """Never quite zero, where SciPy's functions are undefined."""
    return np.exp(np.maximum(log, -300))
