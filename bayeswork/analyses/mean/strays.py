"""Outliers in a table that is too large or too grouped for a model of every row."""

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.measurements import Measurements
from bayeswork.arrays import Array
from bayeswork.baselines.far_values import MAD_TO_SD, WIDE, far_values
from bayeswork.baselines.rounding import rounding_step

_WIDER = 10  # An outlier's Cauchy distribution, over a good row's scale.
_USUAL_SHARE, _PRIOR_ROWS = 0.01, 50
_CERTAIN = 700.0
_SKEW_ERRORS, _LEAST_SKEW = 2.5, 0.15


def log_odds_in_groups(data: Measurements) -> Array:
    """Each row's log odds of being an outlier, given the good rows of its own group."""
    middles = pd.Series(data.values).groupby(data.groups).median().to_numpy()
    misses = data.values - middles[data.groups]
    if data.known is None:
        scales = pd.Series(np.abs(misses)).groupby(data.groups).median().to_numpy()
        scales = np.maximum(scales, np.median(scales))[data.groups]
    else:
        scales = data.known * max(np.median(np.abs(misses) / data.known), 1 / MAD_TO_SD)
    kept = (np.abs(misses) <= 6 * scales) | (scales == 0)
    for _ in range(4):
        pulls, freedom = _left_out_pulls(data, misses, kept)
        log_odds, earlier = _log_odds(pulls, freedom, data.groups), kept
        if np.array_equal(kept := log_odds < 0, earlier):
            break
    if not kept.all() and is_long_tail(pulls, ~kept):
        return beyond_a_gap(data.values)
    alone = data.by_group.counts[data.groups] < 3
    if not alone.any():
        return log_odds
    reach = 0 if data.known is None else WIDE * data.known
    wild = np.abs(data.values - np.median(data.values)) > reach
    return np.where(alone, np.where(wild, beyond_a_gap(data.values), -np.inf), log_odds)


def is_long_tail(values: Array, flagged: Array) -> bool:
    """Whether the other rows lean towards the flagged ones, which are then part of the mean."""
    offsets = values[~flagged] - values[~flagged].mean()
    side = np.sign(np.sum(values[flagged] - values[~flagged].mean()))
    skew = side * np.mean((offsets / (offsets.std() or 1)) ** 3)
    return bool(skew > max(_SKEW_ERRORS * np.sqrt(6 / len(offsets)), _LEAST_SKEW))


def beyond_a_gap(values: Array) -> Array:
    """The log odds where distance alone says nothing, as in a long tail."""
    log_odds = np.full(len(values), -np.inf)
    log_odds[far_values(values)] = _CERTAIN
    return log_odds


def _left_out_pulls(data: Measurements, misses: Array, kept: Array) -> tuple[Array, Array]:
    """Each row's miss from the other kept rows of its group, and each group's freedom."""
    groups, weights = data.groups, kept / (1.0 if data.known is None else data.known**2)
    counts, totals = np.bincount(groups, kept), np.bincount(groups, weights) + 1e-300
    misses = misses - (np.bincount(groups, weights * misses) / totals)[groups]
    others = np.maximum(totals[groups] - weights, 1e-12 * totals[groups])
    left_out = misses * (totals[groups] / others)
    squares = np.bincount(groups, weights * misses**2)
    if data.known is not None:
        excess = max(squares.sum() / max((counts - 1).sum(), 1), 1)
        return left_out / np.sqrt(excess * (data.known**2 + 1 / others)), 0 * counts + 1000
    # One row's worth of a typical group's noise keeps a group of ties from flagging the rest.
    typical = np.median((squares / np.maximum(counts - 1, 1))[counts >= min(counts.max(), 2)])
    own = np.maximum(squares[groups] - kept * misses * left_out, 0)
    variance = np.maximum(own / np.maximum(others - 1, 1), (own + typical) / np.maximum(others, 1))
    floor = rounding_step(data.values[:: 1 + len(data) // 10_000]) / 2 or 1e-150
    return left_out / np.sqrt(np.maximum(variance, floor**2) * (1 + 1 / others)), counts - 1


def _log_odds(pulls: Array, freedom: Array, groups: Array) -> Array:
    """A Cauchy distribution against Student's t. The share of outliers is fitted to the rows."""
    from scipy.special import betaln, expit

    freedom, squares = np.maximum(freedom, 1), np.minimum(np.abs(pulls), 1e100) ** 2
    ratio = (betaln(freedom / 2, 0.5) + np.log(np.sqrt(freedom) / np.pi / _WIDER))[groups]
    ratio += (freedom[groups] + 1) / 2 * np.log1p(squares / freedom[groups])
    ratio -= np.log1p(squares / _WIDER**2)
    # Rows near the middle all have much the same small odds, so some stand for the rest.
    step, near = 1 + len(ratio) // 20_000, squares < 9
    some, far, prior = ratio[near][::step], ratio[~near], np.log(_USUAL_SHARE)
    for _ in range(20):
        bad = step * expit(some + prior).sum() + expit(far + prior).sum()
        share = min((bad + _USUAL_SHARE * _PRIOR_ROWS) / (len(ratio) + _PRIOR_ROWS), 0.3)
        prior = np.log(share / (1 - share))
    return ratio + prior
