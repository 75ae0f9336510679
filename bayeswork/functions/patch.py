"""A polynomial that stands in for a function near one of its fits.

Samplers ask for a hundred thousand curves there, which differ little. A few hundred calls fix a
polynomial in the nonlinear parameters. It is used only if, at other points, it misses the function
by far less than the noise could show.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np

from bayeswork.arrays import Array

# The curve without its linear parameters and then each one's slope, as (point, part, row).
type Parts = Callable[[Array], Array]

WORDING = (
    "The curve is a Python function. Unless that is plain arithmetic, its slopes are differences, "
    "and near the fit a polynomial stands in for it where checks show that the two agree."
)

_GOOD, _TOLERABLE = 0.01, 0.05  # The length of the miss over all rows, in units of their noise.
_MOST_DEGREE, MOST_TERMS, _MOST_NUMBERS = 12, 500, 10_000_000
_CHECKS, _BISECTED, _HALVINGS = 24, 4, 14
_THICKENING = 0.02  # Of the variances, as a thin ridge is seldom straight.
_MOST_IN_LOGS = 2.5
_STEP = 1e-6


@dataclass(frozen=True)
class Patch:
    """It covers the unit ball of `centre + axes @ z`. Values with a sign in `signs` are in logs.

    `linear` are typical values of the other parameters, and `solve` turns calls into coefficients.
    `jump` is the largest that was found in the function itself, measured as a miss is.
    """

    signs: Array
    centre: Array
    axes: Array
    linear: Array
    jump: float = 0.0
    degree: int = 0
    solve: Array = field(default_factory=lambda: np.ones((1, 1)))

    @classmethod
    def around(cls, cloud: Array, linear: Array, radius: float) -> Self:
        """Out to so many standard deviations of the cloud, which is (point, value)."""
        signs = (cloud > 0).all(axis=0) * 1.0 - (cloud < 0).all(axis=0)
        # Far out in logs, a value that only happens to keep its sign would grow wild.
        signs *= radius * _straight(cloud, signs).std(axis=0) < _MOST_IN_LOGS
        straight = _straight(cloud, signs)
        centre = np.median(straight, axis=0)
        covariance = (straight - centre).T @ (straight - centre) / len(cloud)
        covariance += np.diag(_THICKENING * covariance.diagonal() + (1e-12 * centre) ** 2 + 1e-300)
        return cls(signs, centre, radius * np.linalg.cholesky(covariance), linear)

    def whitened(self, points: Array) -> Array:
        return (_straight(points, self.signs) - self.centre) @ self._inverse.T

    def covers(self, points: Array) -> Array:
        return np.linalg.norm(self.whitened(points), axis=1) <= 1

    def fitted(self, parts: Parts, noise: Array, most_terms: int, *, smooths: bool) -> Self | None:
        """Of the least degree that is good, or else the best if that is tolerable.

        One that `smooths` need agree with the function no better than that does with itself. A
        solver's result jumps wherever it chooses other steps.
        """
        size, best, least, stalls = len(self.centre), None, np.inf, 0
        for degree in range(2, _MOST_DEGREE + 1):
            terms = comb(size + degree, size)
            if terms > min(most_terms, _MOST_NUMBERS / len(noise) / len(self.linear)):
                break
            nodes = _nodes(size)[_CHECKS : _CHECKS + 2 * terms]
            trial = replace(self, degree=degree, solve=np.linalg.pinv(_basis(nodes, degree)))
            miss = trial._checked(parts, noise)[1]
            stalls = 0 if miss < 0.7 * least else stalls + 1
            if miss < least:
                best, least = trial, miss
            if least < _GOOD or stalls == 2 or not np.isfinite(miss):
                break
        if best and smooths and least >= _TOLERABLE:
            best = replace(best, jump=best._largest_jump(parts, noise))
        return best if best and best._allows(least) else None

    def coefficients(self, parts: Parts, noise: Array) -> Array | None:
        """For the rows of `parts`, as (term, part, row), if it holds on those."""
        if len(self.solve) * len(noise) * len(self.linear) > _MOST_NUMBERS:
            return None
        found, miss = self._checked(parts, noise)
        return found if self._allows(miss) else None

    def terms(self, points: Array, by: int | None = None) -> Array:
        """The values of its terms as (point, term), or their slopes by one value."""
        z = self.whitened(points)
        if by is None:
            return _basis(z, self.degree)
        along = self._inverse[:, by]
        step = _STEP / np.linalg.norm(along)
        rise = _basis(z + step * along, self.degree) - _basis(z - step * along, self.degree)
        return rise / (2 * step) / (points[:, [by]] if self.signs[by] else 1)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.axes)

    def _allows(self, miss: float) -> bool:
        return miss < max(_TOLERABLE, 2 * self.jump)

    def _points(self, z: Array) -> Array:
        straight = self.centre + z @ self.axes.T
        return np.where(self.signs, self.signs * np.exp(straight), straight)

    def _largest_jump(self, parts: Parts, noise: Array) -> float:
        """Lines are halved again and again, towards the larger change in the miss."""
        found = self._checked(parts, noise)[0]

        def misses(z: Array) -> Array:
            own = np.tensordot(_basis(z, self.degree), found, 1)
            return self.linear @ (own - parts(self._points(z))) / noise

        low, high = np.split(_nodes(len(self.centre))[: 2 * _BISECTED], 2)
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            changes = np.linalg.norm([misses(low), misses(high)] - misses(middle), axis=2)
            is_low = (changes[0] > changes[1])[:, None]
            low, high = np.where(is_low, low, middle), np.where(is_low, middle, high)
        return float(np.nan_to_num(changes).max())

    def _checked(self, parts: Parts, noise: Array) -> tuple[Array, float]:
        nodes = _nodes(len(self.centre))[: _CHECKS + self.solve.shape[1]]
        values = parts(self._points(nodes))
        found = np.tensordot(self.solve, values[_CHECKS:], 1)
        misses = np.tensordot(_basis(nodes[:_CHECKS], self.degree), found, 1) - values[:_CHECKS]
        return found, float(np.sqrt(np.sum((self.linear @ misses / noise) ** 2) / _CHECKS))


def _straight(points: Array, signs: Array) -> Array:
    return np.where(signs, np.log(points * signs), points)


@cache
def _nodes(size: int) -> Array:
    """In the unit ball, and as many near its rim as a polynomial needs to be held down there."""
    rng, count = np.random.default_rng(0), _CHECKS + 2 * MOST_TERMS
    directions = rng.standard_normal((count, size))
    radii = np.sin(np.pi / 2 * (np.arange(1, count + 1) * 0.618034 % 1))[:, None]
    return radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)


def _basis(z: Array, degree: int) -> Array:
    powers = np.polynomial.chebyshev.chebvander(z, degree)
    return powers[:, np.arange(z.shape[1]), _degrees(z.shape[1], degree)].prod(axis=2)


@cache
def _degrees(size: int, degree: int) -> Array:
    """Of each term in each value."""
    choices = combinations_with_replacement(range(size + 1), degree)
    return np.array([np.bincount(chosen, minlength=size + 1)[:size] for chosen in choices])
