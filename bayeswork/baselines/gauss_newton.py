"""Weighted least squares of a curve that need not be linear in its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array

_MOST_STEPS = 60
_SETTLED = 1e-6  # In standard errors.


@dataclass(frozen=True)
class LeastSquares:
    """`root` times its transpose is the covariance."""

    coefficients: Array
    root: Array
    residuals: Array
    leverage: Array


def gauss_newton(
    predict: Callable[[Array], Array],
    jacobian: Callable[[Array], Array],
    variance: Array,
    y: Array,
    start: Array,
    turn: Array | None = None,
) -> LeastSquares:
    """A `turn` makes correlated rows into those with this `variance`, and these `residuals`.

    Raises `LinAlgError` where it is lost.
    """

    def turned(values: Array) -> Array:
        return values if turn is None else turn @ values

    coefficients, residuals, weights = start, turned(y - predict(start)), variance**-0.5
    for _ in range(_MOST_STEPS):
        slopes, pulls = turned(jacobian(coefficients)) * weights[:, None], residuals * weights
        held = np.diag(~slopes.any(axis=0))  # Such as the place of a jump.
        root = np.linalg.inv(triangular_factor(np.vstack([slopes, held])))
        slopes = slopes @ root
        step, misfit = root @ (gain := pulls @ slopes), pulls @ pulls
        if not np.isfinite(step).all():
            raise np.linalg.LinAlgError
        if gain @ gain <= _SETTLED**2 * min(1, float(misfit) / len(y)):
            break
        for length in 0.5 ** np.arange(20):
            trial = turned(y - predict(coefficients + length * step))
            if np.sum((trial * weights) ** 2) < misfit:
                coefficients, residuals = coefficients + length * step, trial
                break
        else:
            break
    return LeastSquares(coefficients, root, residuals, np.vecdot(slopes, slopes))


def restricted_variance(residuals: Array, leverage: Array, known: Array, added: float) -> float:
    """One scoring step towards the REML estimate of a variance that adds to the `known` ones."""
    weights = 1 / (known + added)
    free = weights * (1 - leverage)
    return max(0.0, added + (np.sum((weights * residuals) ** 2) - free.sum()) / (weights @ free))


def triangular_factor(values: Array) -> Array:
    """R of the QR decomposition, a block of rows at a time to bound the memory."""
    triangle = values[:0]
    for block in np.array_split(values, 1 + len(values) // 20_000):
        triangle = np.linalg.qr(np.vstack([triangle, block]), mode="r")
    return triangle
