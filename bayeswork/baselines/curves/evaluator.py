"""A curve on given rows, and the linear algebra on its slopes. Each takes many points at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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

    A parameter that differs between rows is its values times its matrix in `bases`, as (value,
    row), plus its column in `offsets`.
    """

    curve: Curve
    differentiate: Differentiate
    columns: Arrays
    names: tuple[str, ...]
    owners: Array
    bases: Arrays = field(default_factory=dict)
    offsets: Arrays = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.columns["x"])

    def __getitem__(self, rows: Array) -> Self:
        columns, bases, offsets = (
            {name: values[..., rows] for name, values in own.items()}
            for own in (self.columns, self.bases, self.offsets)
        )
        return replace(self, columns=columns, bases=bases, offsets=offsets)

    def owned_by(self, *parameters: str) -> list[int]:
        return [j for j, own in enumerate(self.owners) if self.curve.parameters[own] in parameters]

    @cached_property
    def basis(self) -> Array:
        """How much of each value goes into its parameter, as (value, row)."""
        ones = np.ones((1, len(self)))
        return np.vstack([self.bases.get(name, ones) for name in self.curve.parameters])

    @cached_property
    def masks(self) -> Array:
        """The rows on which each value acts."""
        return self.basis != 0

    @cached_property
    def levels(self) -> list[list[int]]:
        """For each set of rows that has values of its own, those values."""
        found: dict[bytes, list[int]] = {}
        for j in np.flatnonzero(~self.masks.all(axis=1)).tolist():
            found.setdefault(self.masks[j].tobytes(), []).append(j)
        return list(found.values())

    def values(self, points: Array) -> Arrays:
        starts = np.searchsorted(self.owners, range(len(self.curve.parameters))).tolist()
        found = {}
        for name, start in zip(self.curve.parameters, starts, strict=True):
            if (basis := self.bases.get(name)) is None:
                found[name] = points[:, start : start + 1]
            else:
                found[name] = points[:, start : start + len(basis)] @ basis
        return self.columns | found | {name: found[name] + by for name, by in self.offsets.items()}

    def heights(self, points: Array) -> Array:
        return self.curve.evaluate(self.values(points))

    def slopes(self, point: Array) -> Arrays:
        """At one point, by each parameter and not by its values, or zero where undefined."""
        names, zeros = self.curve.parameters, np.zeros(len(self))
        _, *slopes = self.differentiate(self.curve, names, self.values(point[None]))
        slopes = [np.nan_to_num(np.ravel(own), posinf=0, neginf=0) + zeros for own in slopes]
        return dict(zip(names, slopes, strict=True))

    def linearise(self, points: Array, by: Sequence[int], weights: Array) -> tuple[Array, Array]:
        """The heights, and their weighted slopes as (point, value, row)."""
        owners = self.owners[list(by)].tolist()
        used = list(dict.fromkeys(owners))
        names = tuple(self.curve.parameters[own] for own in used)
        heights, *slopes = self.differentiate(self.curve, names, self.values(points))
        weights = weights[..., None, :] * self.basis[list(by)]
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


def triangle_adjoint(columns: Array, factor: Array, slopes: Array) -> Array:
    """From the slopes of anything by the `triangle`, its slopes by the columns."""
    is_sound = (factor.diagonal(0, -2, -1) > 0).all(axis=-1)[..., None, None]
    inverse = np.linalg.inv(np.where(is_sound, factor, np.eye(factor.shape[-1])))
    lower = np.tril(factor @ slopes.mT)
    return inverse @ (lower + np.tril(lower, -1).mT) @ (inverse.mT @ columns)


def regress(columns: Array, targets: Array) -> Array:
    """Least squares coefficients as (point, target, column). A redundant column gets zero."""
    count, own = columns.shape[1], np.arange(columns.shape[1])
    factor = triangle(np.concatenate([columns, targets], axis=1))[:, :count]
    redundant = ~(factor[:, own, own] > 1e-14 * np.abs(factor[..., :count]).max(axis=1, initial=0))
    factor[redundant] = np.eye(*factor.shape[1:])[redundant.nonzero()[1]]
    return np.linalg.solve(factor[..., :count], factor[..., count:]).mT
