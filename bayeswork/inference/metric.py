"""A Gaussian near a posterior, in whose units Hamiltonian Monte Carlo moves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array

_PRIOR_DRAWS = 5  # The weight of the old metric in a new one.


@dataclass(frozen=True)
class Metric:
    """`root` is that of the covariance among the `dense` coordinates. The others have `scales`."""

    centre: Array
    scales: Array
    dense: Array
    root: Array

    @property
    def log_volume(self) -> float:
        own = np.log(np.delete(self.scales, self.dense)).sum() + np.linalg.slogdet(self.root)[1]
        return float(own + len(self.centre) * np.log(2 * np.pi) / 2)

    def points(self, whitened: Array) -> Array:
        return self.centre + self._times(whitened, self.scales, self.root.T)

    def whitened(self, points: Array) -> Array:
        return self._times(points - self.centre, 1 / self.scales, self._inverse.T)

    def slopes(self, gradients: Array) -> Array:
        """Gradients in the whitened coordinates."""
        return self._times(gradients, self.scales, self.root)

    def refitted(self, whitened: Array, slopes: Array) -> tuple[Self, float]:
        """From draws and their slopes, and the most by which the log of a scale changed.

        The covariance is the geometric mean of the draws' and of the inverse of the slopes'. For
        a Gaussian that is exact, even if the draws have not yet spread, as in nutpie.
        """
        middle, slope, dense = whitened.mean(axis=0), slopes.mean(axis=0), self.dense
        offsets, pulls = whitened - middle, slopes - slope
        spread, force = (np.vecdot(v.T, v.T) + _PRIOR_DRAWS for v in (offsets, pulls))
        scales = (spread / force) ** 0.25

        prior = (_PRIOR_DRAWS + len(dense) / 4) * np.eye(len(dense))
        spread, force = (v[:, dense].T @ v[:, dense] + prior for v in (offsets, pulls))
        half, inverse_half = _power(force, 0.5), _power(force, -0.5)
        covariance = inverse_half @ _power(half @ spread @ half, 0.5) @ inverse_half

        # At the posterior's own mean the slopes average zero, which takes out most of the noise.
        shift = self._times(slope[None], scales**2, covariance)[0]
        centre, root = self.points((middle + shift)[None])[0], self.root @ _power(covariance, 0.5)
        change = np.abs(np.log(np.linalg.eigvalsh(covariance))).max(initial=0) / 2
        return replace(self, centre=centre, scales=self.scales * scales, root=root), float(change)

    @cached_property
    def _inverse(self) -> Array:
        return np.linalg.inv(self.root)

    def _times(self, values: Array, diagonal: Array, block: Array) -> Array:
        if len(self.dense) == len(diagonal):
            return values @ block
        found = values * diagonal
        found[:, self.dense] = values[:, self.dense] @ block
        return found


def _power(matrix: Array, power: float) -> Array:
    values, axes = np.linalg.eigh(matrix)
    return (axes * np.maximum(values, 1e-14 * values.max(initial=0)) ** power) @ axes.T
