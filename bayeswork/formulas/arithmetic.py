"""Arithmetic as text, as a tree of plain tuples, and as a value."""

import ast
import math
import operator
import re
from collections.abc import Collection, Iterator, Mapping
from importlib import import_module
from typing import Any

import numpy as np

from bayeswork.errors import InputError

# A number, a name, or (operation, *operands).
type Tree = float | str | tuple[Any, ...]

MAX_LENGTH = 1000
MAX_DEPTH = 60

# NumPy and PyTensor share these names, but for erf and erfc, which SciPy supplies.
FUNCTIONS = (
    *("exp", "expm1", "log", "log10", "log2", "log1p", "sqrt", "abs", "erf", "erfc"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
)
_ALIASES = {
    "ln": "log",
    "fabs": "abs",
    "asin": "arcsin",
    "acos": "arccos",
    "atan": "arctan",
    "asinh": "arcsinh",
    "pow": "power",
}
CONSTANTS = {"pi": math.pi, "π": math.pi, "np.e": math.e, "numpy.e": math.e, "math.e": math.e}
_BINARY = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "power"}
_OPERATORS: dict[str, Any] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "negative": operator.neg,
}

# As in R, which makes post.test.1 of "post test 1", and Weight..kg. of "Weight (kg)".
NAME = r"\.*[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})"
    r"|(?P<quoted>`[^`]+`)|(?P<sign>\*\*|[-+*/^(),=−–×·⋅])|(?P<other>\S)"
)
_TYPOGRAPHY = str.maketrans("−–×·⋅", "--***")
_MODULE = re.compile(r"^(?:np|numpy|math|scipy\.special)\.")


class ReadError(InputError):
    """Why a text is not arithmetic. The caller says which text it was."""


def parse(text: str) -> Tree:
    return to_tree(*read(text))


def shadowing(text: str, names: Collection[str]) -> str:
    """The text with backticks around each constant, such as pi, that is among these names.

    A text that already has that name in backticks tells the two apart itself.
    """
    hidden = {name for name in CONSTANTS if name in names and f"`{name}`" not in text}
    return _TOKEN.sub(lambda token: f"`{token[0]}`" if token[0] in hidden else token[0], text)


def read(text: str) -> tuple[ast.expr, dict[str, str]]:
    """Python's syntax tree of the text, and the word that each of its names stands for.

    Words are swapped for placeholders, as Python would refuse `lambda` and respell `µ`.
    """
    if len(text) > MAX_LENGTH:
        raise ReadError(f"it is longer than {MAX_LENGTH} characters")
    words: dict[str, str] = {}
    source = []
    operand = ""
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        token = match.group() if kind == "quoted" else match.group().translate(_TYPOGRAPHY)
        if kind == "other" or (kind == "name" and not token.replace(".", "").isidentifier()):
            raise ReadError(f"{token!r} is not allowed. Use + - * / ^ and round brackets")
        if operand and kind != "sign":
            raise ReadError(f"a sign is missing before {token!r}. Write {operand}*{token}")
        operand = token if kind != "sign" or token == ")" else ""
        if kind == "sign":
            source.append("**" if token == "^" else token)
        else:
            source.append(f"_{len(words)}")
            words[source[-1]] = token
    if not source:
        raise ReadError("it is empty")
    if source.count("(") != source.count(")"):
        raise ReadError("its brackets do not match")
    try:
        return ast.parse(" ".join(source), mode="eval").body, words
    except (SyntaxError, RecursionError, MemoryError):
        raise ReadError("it is incomplete, too deeply nested, or has a sign out of place") from None


def to_tree(node: ast.expr, words: Mapping[str, str], depth: int = 0) -> Tree:
    """Keep what the whitelist allows, with constant parts worked out."""
    if depth > MAX_DEPTH:
        raise ReadError(f"it is nested more than {MAX_DEPTH} operations deep")
    match node:
        case ast.Name(id=key):
            return _leaf(words[key])
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return to_tree(operand, words, depth + 1)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            operation, operands = "negative", [operand]
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _BINARY:
            operation, operands = _BINARY[type(sign)], [left, right]
        case ast.Call(func=ast.Name(id=key), args=operands, keywords=[]):
            operation = _function(words[key], len(operands))
        case ast.Call(keywords=[]):
            raise ReadError("a * is missing before a bracket")
        case _:
            raise ReadError("only numbers, names, + - * / ^ and functions are allowed")
    tree = (operation, *(to_tree(operand, words, depth + 1) for operand in operands))
    if any(names_in(tree)):
        return tree
    with np.errstate(all="ignore"):
        return _finite(float(evaluate(tree, {}, np)))


def names_in(tree: Tree) -> Iterator[str]:
    """Every use of a name, from left to right."""
    if isinstance(tree, str):
        yield tree
    elif isinstance(tree, tuple):
        for operand in tree[1:]:
            yield from names_in(operand)


def evaluate(tree: Tree, values: Mapping[str, Any], functions: Any) -> Any:
    if not isinstance(tree, tuple):
        value = values[tree] if isinstance(tree, str) else tree
        # Python's own numbers would raise on division by zero.
        return np.float64(value) if isinstance(value, int | float) else value
    operation = tree[0]
    operands = [evaluate(operand, values, functions) for operand in tree[1:]]
    if functions is np and operation in ("erf", "erfc"):
        functions = import_module("scipy.special")
    return (_OPERATORS.get(operation) or getattr(functions, operation))(*operands)


def _leaf(word: str) -> Tree:
    if word.startswith("`"):
        return word[1:-1]
    if not re.match(NAME, word):
        return _finite(float(word))
    return CONSTANTS.get(word) or CONSTANTS.get(_MODULE.sub("", word), word)


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ReadError("a constant part of it is too large or undefined")
    return value


def _function(word: str, count: int) -> str:
    name = _MODULE.sub("", word).lower()
    name = _ALIASES.get(name, name)
    if name not in (*FUNCTIONS, "power"):
        raise ReadError(
            f"{word!r} is not a known function. To multiply, write {word}*(...). "
            f"The functions are: {', '.join(FUNCTIONS)}"
        )
    if count != (2 if name == "power" else 1):
        raise ReadError(f"{word} takes {'two arguments' if name == 'power' else 'one argument'}")
    return name
