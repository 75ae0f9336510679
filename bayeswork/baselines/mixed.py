"""Classical fits with group effects: REML, and for counts Laplace's approximate likelihood."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import comb, nan
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.elimination import Elimination

_STEP = 1e-4  # Of the finite differences.
_FAINT = 0.01  # An sd is searched on a log scale above this share of its first guess.
_BATCH_VALUES = 300_000


@dataclass(frozen=True)
class MixedFit:
    """`extras` are the noise's parameters. Each block has a root, and effects as (term, level)."""

    coefficients: Array
    covariance: Array
    roots: list[Array]
    extras: Array
    effects: list[Array]
    deviance: float = nan


class Working(NamedTuple):
    """A count's Gaussian approximation on the scale of its link, and its log likelihood."""

    residuals: Array
    weights: Array
    log_likelihood: Array


def restricted_fit(
    system: Elimination, matrix: Array, y: Array, errors: Array, *, scatter: bool
) -> MixedFit:
    """REML. With `scatter`, one is fitted, and adds to the errors."""
    first = np.linalg.lstsq(matrix, y)[0]
    sides = np.vstack([matrix.T, y - matrix @ first])[None]
    unit = max(sides[0, -1].std(), errors.min())
    faint = min(np.median(errors), unit)

    def parts(points: Array) -> tuple[list[Array], Array]:
        added = scatter * faint * np.sinh(points[:, :1])
        return _roots(system, points[:, 1:], unit), 1 / (errors**2 + added**2)

    def deviance(points: Array) -> Array:
        roots, weights = parts(points)
        solved = system.solve(roots, weights, sides)
        whole, fixed = (np.linalg.slogdet(g)[1] for g in (solved.gram, solved.gram[:, :-1, :-1]))
        own = np.log(weights).sum(axis=1)
        return solved.log_determinant - own + fixed + np.exp(whole - fixed)

    start = np.append(np.arcsinh(0.6 * unit / faint), _first_roots(system))
    best = _least(deviance, start, sides.size + system.cost, len(y))
    roots, weights = parts(best[None])
    gram = system.solve(roots, weights, sides).gram[0]
    covariance = np.linalg.inv(gram[:-1, :-1])
    coefficients = first + covariance @ gram[:-1, -1]
    added = scatter * faint * abs(np.sinh(best[0]))
    z = system.solve(roots, weights, (y - matrix @ coefficients)[None, None]).effects()
    fit = _mixed_fit(coefficients, covariance, roots, np.array([added]), z)
    return replace(fit, deviance=float(deviance(best[None])[0]))


def laplace_fit(
    system: Elimination,
    matrix: Array,
    first: Array,
    extras: Array,
    working: Callable[[Array, Array], Working],
) -> MixedFit:
    """`working` takes the predictor and the noise's parameters, which start at `extras`."""
    size, count, shift = len(first), len(extras), np.zeros((1, len(matrix)))

    def settled(coefficients: Array, own: Array) -> tuple[Array, Working, list[Array]]:
        """Newton's method for the effects, from where they last were."""
        nonlocal shift
        roots, fixed = _roots(system, own[:, count:], 1.0), coefficients @ matrix.T
        moved = shift
        for _ in range(60):
            rows = working(fixed + moved, own[:, :count])
            solved = system.solve(roots, rows.weights, (moved + rows.residuals)[:, None])
            step = solved.shift(effects := solved.effects()) - moved
            longest = np.abs(step).max(axis=1, keepdims=True)
            moved = moved + step / np.maximum(longest / 1.5, 1)
            if not (longest > 1e-8).any():
                break
        shift = np.nan_to_num(moved[:1])
        penalty = sum((z**2).sum(axis=(1, 2)) for z in effects)
        return solved.log_determinant + penalty - 2 * rows.log_likelihood.sum(axis=1), rows, effects

    def fitted(coefficients: Array, own: Array) -> MixedFit:
        _, rows, z = settled(coefficients[None], own[None])
        roots = _roots(system, own[None, count:], 1.0)
        covariance = np.linalg.inv(system.solve(roots, rows.weights, matrix.T[None]).gram[0])
        return _mixed_fit(coefficients, covariance, roots, own[:count], z)

    start = np.append(extras, _first_roots(system))
    axes = np.linalg.cholesky(fitted(first, start).covariance * system.blocks[0].count)
    best = _least(
        lambda points: settled(first + points[:, :size] @ axes.T, points[:, size:])[0],
        np.append(np.zeros(size), start),
        len(matrix) + system.cost,
        len(matrix),
    )
    return fitted(first + axes @ best[:size], best[size:])


def _mixed_fit(
    coefficients: Array, covariance: Array, roots: list[Array], extras: Array, z: list[Array]
) -> MixedFit:
    effects = [root[0] @ own[0] for root, own in zip(roots, z, strict=True)]
    return MixedFit(coefficients, covariance, [root[0] for root in roots], extras, effects)


def _roots(system: Elimination, points: Array, unit: float) -> list[Array]:
    """Each is a triangle with ones on its diagonal, times an sd for each column."""
    roots = []
    for block in system.blocks:
        size = len(block.values)
        root, below = np.tile(np.eye(size), (len(points), 1, 1)), np.tril_indices(size, -1)
        sds, root[:, *below], points = np.split(points, [size, size + len(below[0])], axis=1)
        scales = unit / np.sqrt(np.mean(block.values**2, axis=1, keepdims=True))
        roots.append(scales * root * _FAINT * np.sinh(sds[:, None]))
    return roots


def _first_roots(system: Elimination) -> list[float]:
    found = []
    for size in (len(block.values) for block in system.blocks):
        found += [np.arcsinh(0.5 / _FAINT)] * size + [0.0] * comb(size, 2)
    return found


def _least(deviance: Callable[[Array], Array], start: Array, cost: int, rows: int) -> Array:
    from scipy.optimize import minimize

    steps = _STEP * np.vstack([0 * start, np.eye(len(start)), -np.eye(len(start))])
    batches = np.array_split(steps, min(len(steps), 1 + len(steps) * cost // _BATCH_VALUES))

    def with_slopes(point: Array) -> tuple[float, Array]:
        with suppress(np.linalg.LinAlgError):
            values = np.concatenate([deviance(point + batch) for batch in batches])
            if np.isfinite(values).all():
                return values[0], np.subtract(*values[1:].reshape(2, -1)) / (2 * _STEP)
        return 1e30, 0 * point

    settings = {"ftol": 1e-12, "gtol": 1e-5 * rows**0.5, "maxfun": 300}
    return minimize(with_slopes, start, jac=True, method="L-BFGS-B", options=settings).x
