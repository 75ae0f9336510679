"""What follows from a family's distribution, on arrays. It is compiled from the one declaration.

`own` holds the family's parameters, and the odds of an extra zero if there are any.
"""

from dataclasses import replace
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.design.relation import ZEROS
from bayeswork.models.families import zeros
from bayeswork.models.families.family import Family
from bayeswork.models.symbolic import Tensor, pt
from bayeswork.runtime import compiled_function

_MOST_COUNT = 1e15


class Parabola(NamedTuple):
    """Each row's log likelihood, with its slope by the location and minus its curvature."""

    log_likelihood: Array
    score: Array
    information: Array


class Variances(NamedTuple):
    """The mean and variance of y over its trials, and one row's variance on the link's scale."""

    mean: Array
    variance: Array
    link_variance: Array


def declare(
    family: Family, method: str, names: tuple[str, ...]
) -> tuple[list[Tensor], dict[str, Tensor]]:
    own = {name: pt.dscalar() for name in names}
    location, side = own["location"], own.get("side")
    if method == "spread":
        values = [*family.moments(location, own), family.link_variance(location, own)]
        outputs = dict(zip(Variances._fields, values, strict=True))
    else:
        value = family.log_likelihood(own["y"], side, location, own, truncated=family.truncated)
        if ZEROS in own:
            extra = zeros.ExtraZeros(pt.log(own[ZEROS]), *(own[name] for name in zeros.COLUMNS))
            value = extra.log_likelihood(value)
        outputs = {"log_likelihood": value}
        if method == "parabola":
            value = resolve_name("pymc.pytensorf:rewrite_pregrad")(value)
            score = pt.grad(value, location)
            outputs |= {"score": score, "information": -pt.grad(score, location)}
    return list(own.values()), outputs


def parabola(family: Family, rows: Design, location: Array, own: Arrays) -> Parabola:
    given = {"y": family.y_of(rows), "trials": rows.trials}
    if rows.has_limits:
        given["side"] = rows.side
    if ZEROS in own:
        given |= zeros.data(family, rows) | {ZEROS: own[ZEROS]}
    found = _evaluated(family, "parabola", location, own, given)
    return Parabola(*np.broadcast_arrays(*(found[name] for name in Parabola._fields)))


def tail(family: Family, y: Array, side: Array | float, location: Array, own: Arrays) -> Array:
    """The chance of y or less where `side` is 1, and of y or more where it is -1.

    It leaves out extra zeros. The y is as the density takes it.
    """
    given = {"y": y, "side": np.asarray(side)}
    return np.exp(_evaluated(family, "value", location, own, given)["log_likelihood"])


def spread(family: Family, location: Array, own: Arrays) -> Variances:
    """Before zeros are added or taken away."""
    found = _evaluated(family, "spread", location, own, {})
    *values, _ = np.broadcast_arrays(*(found[name] for name in Variances._fields), location)
    return Variances(*values)


def curve(family: Family, location: Array, own: Arrays) -> Array:
    """The family's, after zeros are added or taken away."""
    found = family.curve(location, own)
    if family.truncated:
        plain = replace(family, truncated=False)
        found = found / tail(plain, np.ones(1), -1, location, own)
    return found / (1 + own[ZEROS]) if ZEROS in own else found


def draw(family: Family, rng: np.random.Generator, location: Array, own: Arrays) -> Array:
    y = family.draw(rng, location, own)
    if family.truncated:
        again = y == 0
        some = {name: np.broadcast_to(values, y.shape)[again] for name, values in own.items()}
        y[again] = _count_at(family, rng.random(again.sum()), location[again], some)
    if ZEROS in own:
        y[rng.random(y.shape) * (1 + own[ZEROS]) > 1] = 0
    return y


def places(
    family: Family, rows: Design, location: Array, own: Arrays, pull: Array
) -> tuple[Array, Array]:
    """The ends of the stretch of its own CDF that each row's y, or its limit, stands for."""
    from scipy.special import ndtr

    if family.has_width:  # The pull holds all that the terms of the noise have done.
        low = high = ndtr(pull)
    else:
        y = family.y_of(rows)
        low = high = tail(family, y, 1, location, own)
        if family.is_discrete:
            low = np.where(y > family.truncated, tail(family, y - 1, 1, location, own), 0)
    if ZEROS in own:
        high = np.where(rows.is_zero & (not family.gives_zero), 0, high)
        low, high = (1 - (1 - end) / (own[ZEROS] + 1) for end in (low, high))
    return np.where(rows.is_zero | (rows.side > 0), 0, low), np.where(rows.side < 0, 1, high)


def _count_at(family: Family, share: Array, location: Array, own: Arrays) -> Array:
    """The largest count that is reached with more than this chance, by doubling and halving."""
    low, high = np.ones(len(share)), np.full(len(share), np.inf)
    while len(rows := np.flatnonzero((high - low > 1) & (low < _MOST_COUNT))):
        trial = np.minimum(2 * low[rows], np.floor((low[rows] + high[rows]) / 2))
        some = {name: values[rows] for name, values in own.items()}
        reached = tail(family, trial, -1, location[rows], some) > share[rows]
        low[rows[reached]], high[rows[~reached]] = trial[reached], trial[~reached]
    return low


def _evaluated(family: Family, method: str, location: Array, own: Arrays, given: Arrays) -> Arrays:
    names = ("width",) if family.has_width else ("trials", *family.own)
    inputs = {"location": location} | {name: (own | given)[name] for name in names} | given
    function = compiled_function("families.functions", family, method, tuple(inputs))
    return function([np.asarray(values, float) for values in inputs.values()])
