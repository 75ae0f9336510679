"""Exact derivatives of a curve written in NumPy.

Finite differences need a step, and no step suits parameters of unknown size.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from bayeswork.arrays import Array

type Slopes = dict[int, Any]

X = -1  # x's key among the slopes; a parameter's key is its position

# For each ufunc, the derivative by each operand, from the result f and the operands.
_RULES: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda f, a, b: 1.0, lambda f, a, b: 1.0),
    "subtract": (lambda f, a, b: 1.0, lambda f, a, b: -1.0),
    "multiply": (lambda f, a, b: b, lambda f, a, b: a),
    "divide": (lambda f, a, b: 1 / b, lambda f, a, b: -f / b),
    "power": (lambda f, a, b: b * a ** (b - 1), lambda f, a, b: f * np.log(a)),
    "negative": (lambda f, a: -1.0,),
    "square": (lambda f, a: 2 * a,),
    "sqrt": (lambda f, a: 0.5 / f,),
    "absolute": (lambda f, a: np.sign(a),),
    "exp": (lambda f, a: f,),
    "expm1": (lambda f, a: f + 1,),
    "log": (lambda f, a: 1 / a,),
    "log10": (lambda f, a: 1 / (a * np.log(10)),),
    "log2": (lambda f, a: 1 / (a * np.log(2)),),
    "log1p": (lambda f, a: 1 / (1 + a),),
    "erf": (lambda f, a: 2 / np.sqrt(np.pi) * np.exp(-a * a),),
    "erfc": (lambda f, a: -2 / np.sqrt(np.pi) * np.exp(-a * a),),
    "sin": (lambda f, a: np.cos(a),),
    "cos": (lambda f, a: -np.sin(a),),
    "tan": (lambda f, a: 1 + f * f,),
    "arcsin": (lambda f, a: 1 / np.sqrt(1 - a * a),),
    "arccos": (lambda f, a: -1 / np.sqrt(1 - a * a),),
    "arctan": (lambda f, a: 1 / (1 + a * a),),
    "sinh": (lambda f, a: np.cosh(a),),
    "cosh": (lambda f, a: np.sinh(a),),
    "tanh": (lambda f, a: 1 - f * f,),
    "arcsinh": (lambda f, a: 1 / np.sqrt(1 + a * a),),
}


@dataclass(frozen=True, eq=False)
class Dual(NDArrayOperatorsMixin):
    """A value with its slopes, and the slopes of each angle that went into a sine or its kin."""

    value: Any
    slopes: Slopes
    angles: tuple[Slopes, ...] = ()

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        values = [item.value if isinstance(item, Dual) else item for item in operands]
        result = ufunc(*values)
        slopes: Slopes = {}
        angles = (self.slopes,) if ufunc in (np.sin, np.cos, np.tan) else ()
        for item, rule in zip(operands, _RULES[ufunc.__name__], strict=True):
            if isinstance(item, Dual):
                angles += item.angles  # type: ignore[assignment]
                factor = rule(result, *values)
                for key, slope in item.slopes.items():
                    term = _times(factor, slope)
                    slopes[key] = slopes[key] + term if key in slopes else term
        return Dual(result, slopes, angles)


def _times(a: Any, b: Any) -> Any:
    """Most factors are 1, and skipping those saves a pass over the batch."""
    if isinstance(a, float) and a == 1:
        return b
    return a if isinstance(b, float) and b == 1 else a * b


@dataclass(frozen=True)
class Curve:
    """A curve over a batch: `points` is (m, parameters), and its heights are (m, rows)."""

    function: Callable[[Any, Mapping[str, Any]], Any]
    names: tuple[str, ...]

    def __call__(self, x: Array, points: Array) -> Array:
        return self.linearise(x, points, ())[0]

    def linearise(self, x: Array, points: Array, keys: Iterable[int]) -> tuple[Array, Array]:
        """The heights, and their slopes (keys, m, rows), which are 0 where undefined."""
        keys = list(keys)
        dual = self._trace(x, points, keys)
        shape = (len(points), len(x))
        slopes = np.empty((len(keys), *shape))
        for row, key in zip(slopes, keys, strict=True):
            row[:] = dual.slopes.get(key, 0.0)
        slopes[~np.isfinite(slopes)] = 0
        return np.broadcast_to(dual.value, shape), slopes

    def is_linear_in(self, x: Array, points: Array, keys: list[int]) -> bool:
        """Whether the slopes by `keys` depend on none of them: a NaN would spread to those."""
        spoiled = points.copy()
        spoiled[:, keys] = np.nan
        before, after = (self._trace(x, p, keys).slopes for p in (points, spoiled))
        return not any((np.isnan(after[key]) & ~np.isnan(before[key])).any() for key in before)

    def turn_rate(self, x: Array, points: Array, key: int) -> Array:
        """Radians that the fastest angle turns for a unit of `key`; 0 if it is in no angle."""
        rate = np.zeros((len(points), len(x)))
        for angle in self._trace(x, points, [key]).angles:
            rate = np.fmax(rate, np.abs(angle[key]))
        return rate

    def _trace(self, x: Array, points: Array, keys: list[int]) -> Dual:
        def seed(key: int, value: Array) -> Any:
            return Dual(value, {key: 1.0}) if key in keys else value

        values = {name: seed(j, points[:, j, None]) for j, name in enumerate(self.names)}
        result = self.function(seed(X, x), values)
        return result if isinstance(result, Dual) else Dual(result, {})
