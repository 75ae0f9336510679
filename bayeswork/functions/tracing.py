"""A function that is plain arithmetic, as the tree that its text would give.

It is called once with symbols, which note what is done to them. Whatever would depend on their
values raises. A tree has exact slopes, and takes many points at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from bayeswork.formulas.arithmetic import MAX_DEPTH
from bayeswork.formulas.functions import FUNCTIONS
from bayeswork.formulas.trees import Tree, evaluate, is_condition
from bayeswork.functions.function import Function, calling
from bayeswork.functions.watchdog import TooLong

_MOST_NODES = 300
_PATIENCE = 100_000
_OPERATIONS = {name: name for name in (*FUNCTIONS, "power", "negative", "minimum", "maximum")} | {
    **{"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "absolute": "abs"},
    **{"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="},
    **{"equal": "==", "not_equal": "!=", "bitwise_and": "and", "bitwise_or": "or"},
}
_REWRITTEN: dict[Any, Callable[..., Any]] = {
    np.square: lambda a: a**2,
    np.positive: lambda a: a,
    np.deg2rad: lambda a: a * (np.pi / 180),
    np.radians: lambda a: a * (np.pi / 180),
    np.clip: lambda a, low, high: np.minimum(np.maximum(a, low), high),
    np.where: lambda test, yes, no: _Symbol.of("ifelse", test, yes, no),
}


class _Symbol(np.lib.mixins.NDArrayOperatorsMixin):
    def __init__(self, tree: Tree, size: int = 1, depth: int = 0) -> None:
        self.tree, self.size_of_tree, self.depth = tree, size, depth

    @classmethod
    def of(cls, operation: str, *operands: Any) -> "_Symbol":
        own = list(map(_as_symbol, operands))
        size, depth = 1 + sum(s.size_of_tree for s in own), 1 + max(s.depth for s in own)
        # NumPy adds two truths as `or`, where a tree would give 2.
        adds_truths = operation == "+" and all(is_condition(symbol.tree) for symbol in own)
        if size > _MOST_NODES or depth > MAX_DEPTH or adds_truths:
            raise TypeError
        return cls((operation, *(symbol.tree for symbol in own)), size, depth)

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise TypeError
        rewrite = _REWRITTEN.get(ufunc)
        return rewrite(*operands) if rewrite else self.of(_OPERATIONS[ufunc.__name__], *operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, options: Any) -> Any:
        return _REWRITTEN[function](*operands, **options)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError

    __bool__ = __array__ = _refuse


def _as_symbol(value: Any) -> _Symbol:
    if not isinstance(value, _Symbol | Real):
        raise TypeError
    return value if isinstance(value, _Symbol) else _Symbol(float(value))


def traced(function: Function, names: Sequence[str], variables: Sequence[str]) -> Tree | None:
    """`names` are for its arguments. The tree must also give the function's own numbers."""
    rng = np.random.default_rng(0)
    try:
        with calling() as watchdog:
            symbols = list(map(_Symbol, names))
            tree = watchdog.call(partial(function.applied, symbols), _PATIENCE).tree
            for low in (0.5, 0.5, -2):
                values = [rng.uniform(low, 2, 9 if n in variables else ())[()] for n in names]
                own = evaluate(tree, dict(zip(names, values, strict=True)), np)
                real = watchdog.call(partial(function.applied, values), _PATIENCE)
                if np.shape(real) != (9,) or not np.allclose(own, real, 1e-9, 0, equal_nan=True):
                    return None
    except (Exception, TooLong):
        return None
    return tree
