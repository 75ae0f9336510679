"""Arithmetic as a tree of plain tuples, and its value."""

import operator
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from math import inf
from typing import Any

import numpy as np

# A number, a name, or (operation, *operands).
type Tree = float | str | tuple[Any, ...]


@dataclass(frozen=True)
class Among:
    """The operation of `g == "a"`. Its one operand is the name of a column of labels."""

    labels: tuple[str, ...]


@dataclass(frozen=True)
class Statistic:
    """An operation on a whole column. It has no value until a fit puts its own number there."""

    name: str


_OPERATORS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "negative": operator.neg,
}
# A tensor's == compares identities, so equality is written with the other signs.
_CONDITIONS: dict[str, Any] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": lambda a, b: (a <= b) & (a >= b),
    "!=": lambda a, b: (a < b) | (a > b),
    "and": lambda a, b: (abs(a) > 0) & (abs(b) > 0),
    "or": lambda a, b: (abs(a) > 0) | (abs(b) > 0),
}


def evaluate(tree: Tree, values: Mapping[str, Any], functions: Any, labels: Any = None) -> Any:
    """A condition is 1 or 0. `labels` has the columns that are compared with text."""
    if not isinstance(tree, tuple):
        value = values[tree] if isinstance(tree, str) else tree
        # Python's own numbers would raise on division by zero.
        return np.float64(value) if isinstance(value, int | float) else value
    operation = tree[0]
    if isinstance(operation, Among):
        return np.isin(labels[tree[1]], operation.labels).astype(float)
    operands = [evaluate(operand, values, functions, labels) for operand in tree[1:]]
    if operation in _CONDITIONS:
        holds = functions.where(_CONDITIONS[operation](*operands), np.float64(1), np.float64(0))
        return functions.where(reduce(operator.or_, map(functions.isnan, operands)), np.nan, holds)
    if operation == "ifelse":
        test, yes, no = operands
        return functions.where(abs(test) > 0, yes, functions.where(test >= 0, no, np.nan))
    if functions is np and operation in ("erf", "erfc"):
        functions = import_module("scipy.special")
    return (_OPERATORS.get(operation) or getattr(functions, operation))(*operands)


def names_in(tree: Tree, *, labels: bool = True) -> Iterator[str]:
    """Every use of a name, from left to right. Those compared with text count if `labels`."""
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, tuple) and (labels or not isinstance(tree[0], Among)):
        for operand in tree[1:]:
            yield from names_in(operand, labels=labels)


def operations(tree: Tree) -> Iterator[tuple[Any, ...]]:
    """Each of them, before those inside it."""
    if isinstance(tree, tuple):
        yield tree
        for operand in tree[1:]:
            yield from operations(operand)


def label_tests(tree: Tree) -> list[tuple[Among, str]]:
    return [part for part in operations(tree) if isinstance(part[0], Among)]


def is_condition(tree: Tree) -> bool:
    return isinstance(tree, tuple) and (isinstance(tree[0], Among) or tree[0] in _CONDITIONS)


def has_steps(tree: Tree) -> bool:
    """Whether it may jump, or be flat over a range."""
    choices = ("ifelse", "minimum", "maximum")
    return any(is_condition(part) or part[0] in choices for part in operations(tree))


def rewritten(tree: Tree, change: Callable[[tuple[Any, ...]], Tree]) -> Tree:
    """With each operation changed, from the innermost outwards."""
    if not isinstance(tree, tuple):
        return tree
    return change((tree[0], *(rewritten(operand, change) for operand in tree[1:])))


def degree_in(tree: Tree, names: Collection[str]) -> float:
    """As a polynomial in these names, and infinite if it is none."""
    if not isinstance(tree, tuple):
        return tree in names
    if isinstance(tree[0], Statistic):
        return 0
    degrees = [degree_in(operand, names) for operand in tree[1:]]
    if tree[0] in ("+", "-", "negative") or not any(degrees):
        return max(degrees)
    if tree[0] == "ifelse" and not degrees[0]:
        return max(degrees)
    return sum(degrees) if tree[0] == "*" or (tree[0] == "/" and not degrees[1]) else inf
