"""PyTensor's operations that no single NumPy function does.

NumPy is slow along a short last axis. So an array of many draws by few rows is laid out with its
draws side by side, and the arithmetic on it keeps that order.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from math import lgamma
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bayeswork.arrays import Array

type Pattern = Sequence[int | slice]  # An index, in which each number is the place of an argument.

_MOST_FACTORS = 1000
_MANY_COUNTS, _SMALL_COUNT = 30, 24  # With fewer counts or larger ones, log gammas are as quick.


class _ByName(partial[Any]):
    name: str

    def __reduce__(self) -> tuple[Any, ...]:
        return by_name, (self.name,)


@cache
def by_name(name: str) -> Callable[..., Any]:
    """A function such as scipy.special.expit, which is pickled as that name.

    SciPy's ufuncs do not know their module. Pickle would search all modules for one that has the
    ufunc, and find none, or one that is slow to import.
    """
    function = _ByName(resolve_name(name))
    function.name = name
    return function


def softplus(x: Array) -> Array:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def sigmoid(x: Array) -> Array:
    """SciPy's is slower, and takes longer to import than a small fit takes."""
    return 1 / (1 + np.exp(-x))


def trigamma(x: Array) -> Array:
    return by_name("scipy.special.zeta")(2, x)


def log_gamma(x: Array) -> Array:
    """Most models need only that of a prior's number, which is not worth importing SciPy."""
    if x.size == 1 and 0 < x.item() < 1e30:
        return np.full_like(x, lgamma(x.item()))[()]
    return by_name("scipy.special.gammaln")(x)


def log_rising(start: Array, count: Array) -> Array:
    """Log gammas are slow. Rows with one start share a table, and a small count is a product."""
    whole = np.asarray(count).astype(np.intp)
    if whole.size < _MANY_COUNTS or whole.min() < 0 or (whole != count).any():
        return _log_rising(start, count)
    most, size = whole.max(), whole.size
    if most < size and whole.shape[-1] == size and np.shape(start)[-1:] == (1,):
        return np.take(_log_rising(start, np.arange(most + 1.0)), whole.ravel(), -1)
    if most > _SMALL_COUNT or not np.max(start) < 1e12:
        return _log_rising(start, count)
    products = np.empty((most + 1, *np.shape(start)))
    products[0] = 1
    for k in range(most):
        np.multiply(products[k], start + k, out=products[k + 1, ...])
    places = np.arange(np.size(start)).reshape(np.shape(start))
    return np.log(products.take(whole * places.size + places))


def _log_rising(start: Array, count: Array) -> Array:
    """By Stirling's series, where a difference of two log gammas would cancel."""
    gammaln = by_name("scipy.special.gammaln")
    end = start + count
    plain = gammaln(end) - gammaln(start)
    if not np.any(is_large := start > 1e4):
        return plain
    series = (start - 0.5) * np.log1p(count / start) + count * (np.log(end) - 1)
    return np.where(is_large, series - count / (12 * start * end), plain)


def log_add_exp(a: Array, b: Array) -> Array:
    """`np.logaddexp` at twice the speed; it is most of the cost of a mixture."""
    larger, factors = _larger_and_factors(a, b)
    return np.fmax(larger + np.log(factors), larger)


def sum_log_add_exp(a: Array, b: Array) -> Array:
    """Its sum over the last axis, with one log for a thousand factors, which cannot overflow."""
    larger, factors = _larger_and_factors(a, b)
    total = larger.sum(axis=-1)
    if factors.flags.c_contiguous or factors.shape[-1] > _MOST_FACTORS:
        starts = np.arange(0, factors.shape[-1], _MOST_FACTORS)
        products = np.multiply.reduceat(factors, starts, axis=-1)
    else:
        products = factors.prod(axis=-1, keepdims=True)
    return np.fmax(total + np.log(products).sum(axis=-1), total)


def _larger_and_factors(a: Array, b: Array) -> tuple[Array, Array]:
    """Between two like infinities a factor is undefined, and the larger term is the answer."""
    larger = np.maximum(a, b)
    return larger, 1 + np.exp((np.minimum(a, b) - larger).clip(-40.0, 0.0))


def outer(function: np.ufunc, a: Array, b: Array) -> Array:
    """Of a column and a row, in either order."""
    is_tall = max(len(a), len(b)) > max(a.shape[1], b.shape[1])
    return function(a, b, order="F" if is_tall else "C")


def reduced(ufunc: np.ufunc, axis: tuple[int, ...] | None, dtype: str, x: Array) -> Array:
    """NumPy is ten times slower than need be along a short last axis, such as a mixture's."""
    if axis == (x.ndim - 1,) and 1 < x.shape[-1] <= 8 and x.size > 500 and x.dtype == dtype:
        return reduce(ufunc, np.moveaxis(x, -1, 0))
    return ufunc.reduce(x, axis, dtype)


def solve_triangular(lower: bool, b_ndim: int, a: Array, b: Array) -> Array:
    """By substitution, for a whole batch at once. Every multivariate normal needs it."""
    b = b[..., None] if b_ndim == 1 else b
    solved = np.zeros(np.broadcast_shapes((*a.shape[:-1], 1), b.shape))
    rows = range(a.shape[-1])
    for row in rows if lower else reversed(rows):
        known = slice(row) if lower else slice(row + 1, None)
        rest = np.einsum("...k,...kc->...c", a[..., row, known], solved[..., known, :])
        solved[..., row, :] = (b[..., row, :] - rest) / a[..., row, row, None]
    return solved[..., 0] if b_ndim == 1 else solved


def second(first: Array, value: Array) -> Array:
    return np.broadcast_arrays(first, value)[1]


def allocate(value: Array, *shape: int) -> Array:
    return np.broadcast_to(value, shape)


def vector(dtype: str, *items: Any) -> Array:
    return np.array(items, dtype)


def shape(x: Array) -> Array:
    return np.array(np.shape(x), np.int64)


def length(axis: int, x: Array) -> np.int64:
    return np.int64(np.shape(x)[axis])


def shuffled(order: tuple[int, ...], kept: int, added: Sequence[int], x: Array) -> Array:
    x = np.transpose(x, order)
    lengths = list(x.shape[:kept])
    for axis in added:
        lengths.insert(axis, 1)
    return x.reshape(lengths)


def cast(dtype: str, x: Array) -> Array:
    return np.asarray(x, dtype)[()]


def clip(x: Array, low: Array, high: Array) -> Array:
    """Where the bounds cross, `np.clip` always gives `high`."""
    return np.where(x < low, low, np.where(x > high, high, x))


def log1mexp(x: Array) -> Array:
    return np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


def compressed(matrix: Array) -> Any:
    """A large matrix that is nearly all zeros, as that of a category is, in sparse form."""
    is_one = matrix.ndim >= 2 and matrix.size == matrix.shape[-2] * matrix.shape[-1]
    if not is_one or matrix.size < 200_000 or np.count_nonzero(matrix) > matrix.size / 20:
        return matrix
    from scipy.sparse import csr_array

    return csr_array(matrix.reshape(matrix.shape[-2:]))


def matmul(a: Any, b: Any) -> Array:
    """A batch of vectors times one matrix is a single product, which reads the matrix once."""
    if not isinstance(a, np.ndarray):
        return matmul(b.mT, a.T).mT
    if not isinstance(b, np.ndarray):
        return np.ascontiguousarray(a.reshape(-1, a.shape[-1]) @ b).reshape(*a.shape[:-1], -1)
    if a.ndim == b.ndim == 3:
        if len(a) == 1 and b.shape[2] == 1:
            return matmul(b[..., 0], a[0].T)[..., None]
        if len(b) == 1 and a.shape[1] == 1:
            return matmul(a[:, 0], b[0])[:, None]
    is_tall = a.ndim == b.ndim == 2 and len(a) > b.shape[1]
    return (b.T @ a.T).T if is_tall else a @ b


def join(batch: int, axis: int, *parts: Array) -> Array:
    """The first `batch` axes run over draws, and some parts may have only one draw."""
    if batch:
        draws = np.broadcast_shapes(*(part.shape[:batch] for part in parts))
        parts = tuple(np.broadcast_to(part, draws + part.shape[batch:]) for part in parts)
    return np.concatenate(parts, batch + axis)


def split(axis: int, x: Array, lengths: Array) -> list[Array]:
    return np.split(x, np.cumsum(lengths)[:-1], axis)


def zeros(dtype: str, *shape: int) -> Array:
    return np.zeros(shape, dtype)


def asserted(value: Array, *conditions: Array) -> Array:
    if not all(conditions):
        raise ValueError("An assertion in the model does not hold.")
    return value


def runs(places: Array) -> tuple[Array, Array | None]:
    """Where equal places come in long runs, as a group's rows do: each run's place and length."""
    if np.ndim(places) == 1 and len(places) > 100:
        starts = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]]))
        if len(starts) < len(places) / 10:
            return places[starts], np.diff(starts, append=len(places))
    return places, None


def take(axis: int, x: Array, plan: tuple[Array, Array | None]) -> Array:
    """Repeating is several times as fast as gathering."""
    places, lengths = plan
    if axis == 1 == np.ndim(places) and x.ndim == 2 and len(x) > _count(plan):
        return take(0, x.T, plan).T
    taken = np.take(x, places, axis)
    return taken if lengths is None else taken.repeat(lengths, axis)


def _count(plan: tuple[Array, Array | None]) -> int:
    return len(plan[0]) if plan[1] is None else plan[1].sum()


def indexed(pattern: Pattern, x: Array, *values: Any) -> Array:
    return x[_index(pattern, values)]


def assigned(pattern: Pattern, x: Array, y: Array, *values: Any) -> Array:
    result = x.copy()
    result[_index(pattern, values)] = y
    return result


def incremented(pattern: Pattern, x: Array, y: Array, *values: Any) -> Array:
    """For an index that names each element once."""
    result = x.copy()
    result[_index(pattern, values)] += y
    return result


def accumulated(pattern: Pattern, x: Array, y: Array, *values: Any) -> Array:
    """`np.add.at`, at the speed of `np.bincount`. It is the gradient of `effects[group]`."""
    places = np.arange(x.size).reshape(x.shape)[_index(pattern, values)]
    y = y if y.shape == places.shape else np.broadcast_to(y, places.shape)
    return x + np.bincount(places.ravel(), y.ravel(), x.size).reshape(x.shape)


def segments(places: Array) -> tuple[Array | None, Array, Array]:
    """The order that sorts these places, unless they are sorted, and where each run starts."""
    order = np.argsort(places, kind="stable")
    levels, starts = np.unique(places[order], return_index=True)
    return None if (np.diff(places) >= 0).all() else order, starts, levels


def summed_by_segment(x: Array, y: Array, plan: tuple[Array | None, Array, Array]) -> Array:
    """As `accumulated` along the last axis, and several times as fast."""
    order, starts, levels = plan
    totals = y if order is None else np.take(y, order, -1)
    if len(starts) < y.shape[-1]:  # Otherwise the places only sort the rows.
        totals = np.add.reduceat(totals, starts, -1)
    if len(levels) == x.shape[-1]:
        return x + totals
    result = x.copy()
    result[:, levels] += totals
    return result


def _index(pattern: Pattern, values: Sequence[Any]) -> tuple[Any, ...]:
    return tuple(
        [
            slice(*[None if end is None else values[end] for end in (at.start, at.stop, at.step)])
            if isinstance(at, slice)
            else values[at]
            for at in pattern
        ]
    )
