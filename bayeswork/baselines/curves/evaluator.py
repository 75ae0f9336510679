"""A curve on given rows, and the linear algebra on its slopes. Each takes many points at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Curve

# The curve's height at some values, and then its slope by each of some names.
type Differentiate = Callable[[Curve, tuple[str, ...], Arrays], list[Array]]


@dataclass(frozen=True)
class Evaluator:
    """A point holds one value for each of `names`, which belongs to the parameter in `owners`.

    `places` gives each parameter's position in a point: one for each row, or one for them all.
    """

    curve: Curve
    differentiate: Differentiate
    columns: Arrays
    names: tuple[str, ...]
    owners: Array
    places: Arrays

    def __len__(self) -> int:
        return len(self.columns["x"])

    def __getitem__(self, rows: Array) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        places = {name: at[rows] if len(at) > 1 else at for name, at in self.places.items()}
        return replace(self, columns=columns, places=places)

    def owned_by(self, *parameters: str) -> list[int]:
        return [j for j, own in enumerate(self.owners) if self.curve.parameters[own] in parameters]

    @cached_property
    def masks(self) -> Array:
        """The rows on which each value acts."""
        places = (self.places[self.curve.parameters[own]] for own in self.owners)
        return np.array([np.broadcast_to(at == j, len(self)) for j, at in enumerate(places)])

    @cached_property
    def levels(self) -> list[list[int]]:
        """For each set of rows that has values of its own, those values."""
        found: dict[bytes, list[int]] = {}
        for j in np.flatnonzero(~self.masks.all(axis=1)).tolist():
            found.setdefault(self.masks[j].tobytes(), []).append(j)
        return list(found.values())

    def values(self, points: Array) -> Arrays:
        return self.columns | {name: points.take(at, axis=1) for name, at in self.places.items()}

    def heights(self, points: Array) -> Array:
        return self.curve.evaluate(self.values(points))

    def linearise(self, points: Array, by: Sequence[int], weights: Array) -> tuple[Array, Array]:
        """The heights, and their weighted slopes as (point, value, row)."""
        owners = self.owners[list(by)].tolist()
        used = list(dict.fromkeys(owners))
        names = tuple(self.curve.parameters[own] for own in used)
        heights, *slopes = self.differentiate(self.curve, names, self.values(points))
        weights = weights[..., None, :] * self.masks[list(by)]
        return heights, jacobian(np.array([*map(used.index, owners)]), weights, *slopes, heights)


def jacobian(owners: Array, weights: Array, *slopes: Array) -> Array:
    """For each row of `weights`, that times its owner's slope, or zero where that is undefined."""
    *batch, rows = np.broadcast(*slopes, weights.sum(axis=-2)).shape
    columns = np.empty((*batch, owners.size, rows))
    for place, owner in enumerate(owners.flat):
        np.multiply(slopes[owner], weights[..., place, :], out=columns[..., place, :])
    columns[~np.isfinite(columns)] = 0
    return columns


def triangle(columns: Array) -> Array:
    """The square R of their QR decomposition, with no negative number on its diagonal."""
    found = np.linalg.qr(columns.mT, mode="r")
    if missing := columns.shape[-2] - found.shape[-2]:
        found = np.pad(found, [*[(0, 0)] * (found.ndim - 2), (0, missing), (0, 0)])
    return found * np.copysign(1, found.diagonal(0, -2, -1))[..., None]


def regress(columns: Array, targets: Array) -> Array:
    """Least squares coefficients as (point, target, column). A redundant column gets zero."""
    count, own = columns.shape[1], np.arange(columns.shape[1])
    factor = triangle(np.concatenate([columns, targets], axis=1))[:, :count]
    redundant = ~(factor[:, own, own] > 1e-14 * np.abs(factor[..., :count]).max(axis=1, initial=0))
    factor[redundant] = np.eye(*factor.shape[1:])[redundant.nonzero()[1]]
    return np.linalg.solve(factor[..., :count], factor[..., count:]).mT
