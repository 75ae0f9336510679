"""Whether the noise is correlated, judged before any smoother is chosen.

Residuals cannot tell: a stiff curve leaves runs in them, and a flexible one absorbs the noise. So
the rows are modelled as a smooth curve of unknown roughness plus noise, and each candidate for the
noise gets its evidence with the curve integrated out. A smooth curve has almost no power at short
scales, where correlated noise has more at each longer scale; that is what tells them apart.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.far_values import MAD_TO_SD
from bayeswork.baselines.polynomial import fit_polynomial
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.features import feature_cost, find_features
from bayeswork.baselines.smoothing.sample import Sample
from bayeswork.parallel import one_thread

LEAST_ROWS = 20
_STRETCH, _MOST_STRETCHES, _SCREENED_STRETCHES = 256, 8, 64
_LEAST_GROWTH = 1.08  # Of the scatter's variance, from neighbours to rows four apart.
_LENGTHS = 14
# What varies more slowly than this is the curve: so many rows, but within these shares of x.
_LONGEST_ROWS, _LONGEST_SHARES = 16, (1 / 6, 1 / 2)
_SHARES, _SHARE_PRIOR = np.array([0.999, 0.9, 0.65, 0.35]), np.array([0.55, 0.15, 0.15, 0.15])
_THINNING = 6
_QUIET = 0.65  # Most rows scatter this much less than the noise should, if it is not noise.


class _Stretch(NamedTuple):
    """Consecutive rows, or a stack of such. `root` is the square root of their weights."""

    x: Array
    y: Array
    root: Array


def find_correlation(sample: Sample, odds: float = 3) -> CorrelatedNoise | None:
    """The noise of the sample, or None unless these `odds` favour correlation."""
    if len(sample.x) < LEAST_ROWS:
        return None
    found, step = None, 1
    with one_thread():
        # Long correlations are seen by thinning, which leaves this kind of noise as it is.
        while (judged := _judged(sample, step, odds)) is not None:
            found, at_longest = judged
            if not at_longest or step * _STRETCH >= len(sample.x):
                break
            step = min(step * _THINNING, -(-len(sample.x) // _STRETCH))
    return found


def _judged(sample: Sample, step: int, odds: float) -> tuple[CorrelatedNoise, bool] | None:
    """From every `step`-th row. Also tells whether the length may be beyond those tried."""
    stack = _stretches(sample, step)
    near, far = (np.mean(_bumps(stack, lag) ** 2) for lag in (1, 4))
    if not far > _LEAST_GROWTH * near > 1e-20:
        return None
    stretches = list(map(_Stretch, *stack))[:: -(-len(stack.x) // _MOST_STRETCHES)]
    stretches = [rows for rows in stretches if len(np.unique(rows.x)) >= LEAST_ROWS / 2]
    if not stretches:
        return None
    gap = np.median(np.concatenate([np.diff(np.unique(rows.x)) for rows in stretches]))
    extent, count = np.median([np.ptp(rows.x) for rows in stretches]), len(stretches[0].x)
    longest = extent * np.clip(_LONGEST_ROWS / count, *_LONGEST_SHARES)
    # The first candidate is independent noise.
    lengths = np.append(
        gap, np.geomspace(gap / 2, max(longest, gap), _LENGTHS).repeat(len(_SHARES))
    )
    shares = np.append(0, np.tile(_SHARES, _LENGTHS))
    scores = [_evidence(rows, lengths, shares) for rows in stretches]
    evidence = np.sum([score[0] for score in scores], axis=0)
    log_odds = evidence[1:] - evidence[0] + np.log(np.tile(_SHARE_PRIOR, _LENGTHS) / _LENGTHS)
    total = np.logaddexp.reduce(log_odds)
    if not total > np.log(odds):
        return None
    chances = np.exp(log_odds - total)
    variances = np.mean([score[1] for score in scores], axis=0)
    best = 1 + chances.argmax()
    bumps = np.concatenate([_bumps(rows, 1, shares[best], lengths[best]) for rows in stretches])
    typical = MAD_TO_SD * np.median(np.abs(bumps)) / np.sqrt(variances[best])
    if typical < min(_QUIET, 1 - 3.3 / np.sqrt(len(bumps))):
        return None
    variances *= sample.sources.unit**2
    kept = 1 + np.flatnonzero(chances > 1e-3)
    noise = CorrelatedNoise(
        sample,
        chances[kept - 1] / chances[kept - 1].sum(),
        white=(variances * (1 - shares))[kept],
        shared=(variances * shares)[kept],
        lengths=lengths[kept],
    )
    return noise, noise.length > longest / 2


def _stretches(sample: Sample, step: int) -> _Stretch:
    """All the rows of a small table, and stretches spread evenly over a large one."""
    x, y, weights = (values[::step] for values in (sample.x, sample.y, sample.weights))
    count = -(-len(x) // _STRETCH)
    size = len(x) // count
    firsts = np.linspace(0, len(x) - size, min(count, _SCREENED_STRETCHES)).astype(int)[:, None]
    rows = firsts + np.arange(size)
    if sample.tied:  # Their order must depend neither on the table's nor on their size.
        shuffled = np.broadcast_to(np.random.default_rng(0).permutation(size), rows.shape)
        for key in (y[rows], shuffled):
            rows = np.take_along_axis(rows, np.lexsort((key, x[rows])), axis=1)
    standard = (y[rows] - sample.sources.level) / sample.sources.unit
    return _Stretch(x[rows] - x[firsts], standard, np.sqrt(weights[rows]))


def _bumps(rows: _Stretch, lag: int, share: float = 0, length: float = 1) -> Array:
    """Each row less the line through the rows `lag` before and after, scaled like the noise."""
    thirds = slice(-2 * lag), slice(lag, -lag), slice(2 * lag, None)
    x, y, sd = ([v[..., third] for third in thirds] for v in (rows.x, rows.y, 1 / rows.root))
    width = x[2] - x[0]
    part = np.divide(x[2] - x[1], width, out=np.full_like(width, 0.5), where=width > 0)
    sizes = -part * sd[0], sd[1], (part - 1) * sd[2]
    variance = sum(size**2 for size in sizes)
    for i, j in combinations(range(3), 2) if share else ():
        variance += 2 * share * sizes[i] * sizes[j] * np.exp((x[i] - x[j]) / length)
    return (y[1] - part * y[0] - (1 - part) * y[2]) / np.sqrt(variance)


def _evidence(rows: _Stretch, lengths: Array, shares: Array) -> tuple[Array, Array]:
    """Each candidate's log evidence, and its estimate of the variance of a row of weight 1.

    A peak or a step would pass for correlated noise, so the curve may have such features too.
    """
    degree = min(int(0.4 * len(rows.x)), len(np.unique(rows.x)) - 1)
    terms = fit_polynomial(rows.x, rows.y, degree=degree, weights=rows.root**2).terms
    features = find_features(*rows, terms)
    columns = (np.vstack([terms[:2], features, terms[2:], rows.y]) * rows.root).T
    whitened, log_volume = _whitened(rows.x, columns, lengths, shares)
    triangle, each, squares = np.linalg.qr(whitened, mode="r"), [], []
    spectra, log_prior = _spectra(degree)
    freedom, used = len(rows.x) - 2, len(features)
    while True:
        # The line is free. The higher terms, made orthogonal in order, have independent priors.
        norms, higher = np.linalg.diagonal(triangle) ** 2 + 1e-300, slice(2 + used, -1)
        spreads = 1 + spectra[:, None] * norms[:, higher]
        square = norms[:, -1] + (triangle[:, higher, -1] ** 2 / spreads).sum(axis=-1)
        volume = log_volume + np.log(norms[:, :2]).sum(axis=1) + np.log(spreads).sum(axis=-1)
        cost = used * feature_cost(len(rows.x)) - log_prior[:, None]
        each.append(-cost - (volume + freedom * np.log(square)) / 2)
        squares.append(square / (freedom - used - 2))
        if not used:
            break
        fewer = np.delete(triangle, slice(2 + used // 2, 2 + used), axis=-1)
        triangle, used = np.linalg.qr(fewer, mode="r"), used // 2
    total = np.logaddexp.reduce(np.concatenate(each))
    return total, (np.exp(np.array(each) - total) * squares).sum(axis=(0, 1))


def _spectra(degree: int) -> tuple[Array, Array]:
    """Prior variances of the terms from degree 2, level up to a cutoff, and their log priors."""
    heights, cutoffs, falls = (
        grid.reshape(-1, 1)
        for grid in np.meshgrid(
            np.append(np.geomspace(3, 3e7, 13), [1e9, 1e12]),
            np.geomspace(2, degree, 10),
            [4, 20],
        )
    )
    spectra = heights / (1 + (np.arange(2, degree + 1) / cutoffs) ** falls)
    prior = 1 / cutoffs.ravel()
    # The last is a straight line.
    return np.vstack([spectra, np.zeros(degree - 1)]), np.log(np.append(prior, prior.sum() / 2))


def _whitened(x: Array, columns: Array, lengths: Array, shares: Array) -> tuple[Array, Array]:
    """By Kalman's filter, the columns as (candidate, row, column), and each log determinant."""
    decays = np.exp(-np.diff(x, append=x[-1])[:, None] / lengths)
    whitened = np.empty((len(lengths), *columns.shape))
    state, doubt, log_volume = np.zeros_like(whitened[:, 0]), shares, np.zeros(len(lengths))
    for row, decay in enumerate(decays):
        variance, surprise = doubt + 1 - shares, columns[row] - state
        whitened[:, row] = surprise / np.sqrt(variance)[:, None]
        log_volume += np.log(variance)
        state = decay[:, None] * (state + (doubt / variance)[:, None] * surprise)
        doubt = shares + decay**2 * (doubt * (1 - shares) / variance - shares)
    return whitened, log_volume
