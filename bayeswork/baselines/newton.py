"""The maximum of a log likelihood by Newton's method, which need not be concave on the way."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array

_MOST_STEPS = 100
_SETTLED, _NEAR = 1e-10, 1e-5  # In squared standard errors. So near, rounding may stop the climb.


class Maximum(NamedTuple):
    """`root` times its transpose is the covariance. `step` is the one that would have come next."""

    point: Array
    root: Array
    step: Array


def maximum(
    value: Callable[[Array], float],
    slopes: Callable[[Array], tuple[Array, Array]],
    start: Array,
    longest: Array,
) -> Maximum:
    """`slopes` gives the score and the information. Raises `LinAlgError` where it is lost."""
    point, height = start, value(start)
    for _ in range(_MOST_STEPS):
        score, information = slopes(point)
        root = covariance_root(information)
        step = root @ (gain := score @ root)
        if not np.isfinite(step).all():
            raise np.linalg.LinAlgError
        if gain @ gain < _SETTLED:
            break
        first = 1 / max(1, np.abs(step / longest).max())
        for length in first * 0.5 ** np.arange(1 if gain @ gain < _NEAR else 30):
            if (found := value(point + length * step)) > height:
                point, height = point + length * step, found
                break
        else:
            break
    return Maximum(point, root, step)


def covariance_root(information: Array) -> Array:
    """Whatever the parameters' units. A curvature of the wrong sign counts by its size."""
    units = np.sqrt(np.abs(information.diagonal()))
    units = np.where(units > 0, units, 1)
    curvatures, axes = np.linalg.eigh(information / units / units[:, None])
    return axes / units[:, None] / np.sqrt(np.maximum(np.abs(curvatures), 1e-15))
