"""A polynomial that stands in for a function near one of its fits.

Samplers ask for a hundred thousand curves there, which differ little. A few hundred calls fix a
polynomial in the nonlinear parameters. It is used only if, at other points, it misses the function
by far less than the noise could show.
"""

from collections.abc import Callable, Sequence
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
_MOST_IN_LOGS = 2.5  # Farther out, a value that only happens to keep its sign would grow wild.
_SIZES = np.append(10.0 ** np.arange(-29, 30, 2), -1)
_STEP = 1e-6


@dataclass(frozen=True)
class Patch:
    """It covers the unit ball of `axes @ z`, which are offsets from the `centre`.

    Offsets count in the `powers` of the values, of which 0 is the log. So a patch in reciprocals
    can reach a value that the data let run off to infinity. `linear` are typical values of the
    other parameters, and `solve` turns calls into coefficients. `jump` is the largest that was
    found in the function itself, measured as a miss is.
    """

    centre: Array
    axes: Array
    powers: Array
    linear: Array
    jump: float = 0.0
    degree: int = 0
    solve: Array = field(default_factory=lambda: np.ones((1, 1)))

    @classmethod
    def around(cls, cloud: Array, linear: Array, radius: float, power: int = 1) -> Self:
        """Out to so many sds of the cloud, which is (point, value), from its first point.

        Values that are known to within a factor are in logs, and those that are not known even in
        sign take this `power`.
        """
        centre = cloud[0]
        covariance = (cloud - centre).T @ (cloud - centre) / len(cloud)
        covariance += np.diag(_THICKENING * covariance.diagonal() + (1e-12 * centre) ** 2 + 1e-300)
        shares = np.sqrt(covariance.diagonal()) / np.abs(centre)
        powers = np.select([radius * shares < _MOST_IN_LOGS, shares > 1], [0, power], 1)
        return cls(centre, radius * np.linalg.cholesky(covariance), powers, linear)

    def lies_within(self, others: Sequence[Self]) -> bool:
        """Whether they cover nearly all of its inner half."""
        nodes = _nodes(len(self.centre))[:100] / 2
        covered = [own.covers(replace(self, powers=own.powers)._points(nodes)) for own in others]
        return bool(np.any(covered, axis=0).mean() >= 0.9)

    @np.errstate(all="ignore")
    def whitened(self, points: Array) -> Array:
        ratios = points / self.centre
        curved = self.centre * np.where(self.powers == 0, np.log(ratios), 1 - 1 / ratios)
        return np.where(self.powers == 1, points - self.centre, curved) @ self._inverse.T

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
        return rise / (2 * step) * (points[:, [by]] / self.centre[by]) ** (self.powers[by] - 1)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.axes)

    @cached_property
    def _landmarks(self) -> Array:
        """A ball far wider than a value's size could pass over all that happens at other sizes."""
        is_loose = np.linalg.norm(self.axes, axis=1) > 10 * np.abs(self.centre)
        own = np.eye(len(self.centre), dtype=bool)[is_loose]
        points = (self.centre * np.where(own[:, None], _SIZES[:, None], 1)).reshape(
            -1, len(is_loose)
        )
        return points[self.covers(points)]

    def _allows(self, miss: float) -> bool:
        return miss < max(_TOLERABLE, 2 * self.jump)

    def _points(self, z: Array) -> Array:
        ratios = (offsets := z @ self.axes.T) / self.centre
        curved = self.centre * np.where(self.powers == 0, np.exp(ratios), 1 / (1 - ratios))
        return np.where(self.powers == 1, self.centre + offsets, curved)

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
        checks, nodes, _ = np.split(
            _nodes(len(self.centre)), [_CHECKS, _CHECKS + self.solve.shape[1]]
        )
        found = np.tensordot(self.solve, parts(self._points(nodes)), 1)
        points = np.vstack([self._points(checks), self._landmarks])
        misses = np.tensordot(self.terms(points), found, 1) - parts(points)
        return found, float(np.sqrt(np.sum((self.linear @ misses / noise) ** 2) / len(points)))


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
