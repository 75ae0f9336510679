"""What the smoothers take and give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.loops import in_pieces

ENOUGH_FOR_A_SCALE = 2000

type Points = tuple[Array, Array, Array, Array]


class Smoothed(NamedTuple):
    """A smoother at some x. A row there has the leverage `influence` times its own weight.

    `variance` is that of `value`, in units of the variance of a row of weight 1.
    """

    value: Array
    influence: Array
    variance: Array


@dataclass(frozen=True, eq=False)
class Sources:
    """The rows that have weight, with tied x merged. y is standardised, as (y - level) / unit.

    `noise` is the variance of the weighted y: the same array as `weight`, but in a robust fit.
    """

    x: Array
    weight: Array
    weighted_y: Array
    noise: Array
    level: float
    unit: float

    @property
    def points(self) -> Points:
        return self.x, self.weight, self.weighted_y, self.noise


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows in order of x. `order` gives each one's place in the arrays that they came from.

    The weights are inverse variances, times the `factors` of a robust fit if there are any.
    """

    x: Array
    y: Array
    weights: Array
    order: Array
    factors: Array | None = None

    @classmethod
    def of(cls, x: Array, y: Array, weights: Array | None = None) -> Self:
        x, y = np.asarray(x, float), np.asarray(y, float)
        order, x = _sorted(x)
        ordered = np.ones(len(x)) if weights is None else np.asarray(weights, float)[order]
        return cls(x, _taken(y, order), ordered, order)

    def reweighted(self, factors: Array) -> Self:
        return replace(self, weights=self.weights * factors, factors=factors)

    def with_y(self, y: Array) -> Self:
        return replace(self, y=y)

    def without(self, rows: Array) -> "Sample":
        return Sample.of(*(np.delete(values, rows) for values in (self.x, self.y, self.weights)))

    def unsorted(self, values: Array) -> Array:
        """One value a row, back in the order in which the rows came."""
        result = np.empty_like(values)
        in_pieces(lambda piece: result.__setitem__(self.order[piece], values[piece]), len(values))
        return result

    @cached_property
    def starts(self) -> Array:
        """The first row at each distinct x."""
        return np.flatnonzero(np.append(True, self.x[1:] != self.x[:-1]))

    @cached_property
    def tied(self) -> bool:
        return bool((self.x[1:] == self.x[:-1]).any())

    @cached_property
    def distinct(self) -> Array:
        return self.x[self.starts] if self.tied else self.x

    def merged(self, values: Array) -> Array:
        """Sum one value a row into one for each distinct x."""
        return np.add.reduceat(values, self.starts) if self.tied else values

    def repeated(self, values: Array) -> Array:
        """Spread one value for each distinct x over the rows."""
        return np.repeat(values, np.diff(self.starts, append=len(self.x))) if self.tied else values

    @cached_property
    def sources(self) -> Sources:
        some = self.y[:: 1 + len(self.y) // ENOUGH_FOR_A_SCALE]
        level = _middle(some)
        distances = np.abs(some - level)
        unit = _middle(distances) or float(np.abs(self.y - level).mean()) or 1.0
        weighted_y = self.y - level
        weighted_y *= self.weights
        weighted_y /= unit
        weight = self.merged(self.weights)
        kept = slice(None) if weight.all() else weight > 0
        x, weight, weighted_y = self.distinct[kept], weight[kept], self.merged(weighted_y)[kept]
        noise = weight if self.factors is None else self.merged(self.weights * self.factors)[kept]
        return Sources(x, weight, weighted_y, noise, level, unit)


def _sorted(x: Array) -> tuple[Array, Array]:
    """The order of x, and x in it. Sorting keys that end in their own place beats `argsort`."""
    bits, low = len(x).bit_length(), float(x.min())
    keys, extent = np.empty(len(x), np.int64), float(x.max()) - low

    def fill(piece: slice) -> None:
        with np.errstate(all="ignore"):  # Any keys give a valid order, which is then put right.
            keys[piece] = (x[piece] - low) * np.divide(2.0 ** (62 - bits), extent)
        keys[piece] <<= bits
        keys[piece] |= np.arange(piece.start, piece.stop)

    in_pieces(fill, len(x))
    keys.partition(len(x) // 2)
    in_pieces(lambda half: keys[half].sort(), len(x), most=2)
    order = np.bitwise_and(keys, 2**bits - 1, out=keys)
    ordered = _taken(x, order)
    if falls := np.count_nonzero(ordered[1:] < ordered[:-1]):
        # The stable sort is the quicker only where little is out of place.
        mended = ordered.argsort(kind="stable" if falls < len(x) / 100 else "quicksort")
        return order[mended], ordered[mended]
    return order, ordered


def _taken(values: Array, order: Array) -> Array:
    taken = np.empty(len(order))  # The default mode of `take` would buffer it.
    in_pieces(lambda piece: values.take(order[piece], out=taken[piece], mode="clip"), len(order))
    return taken


def _middle(values: Array) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
