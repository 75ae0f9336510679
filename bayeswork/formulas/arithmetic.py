"""Arithmetic as users type it, read into a tree."""

import ast
import math
import re
from collections.abc import Collection, Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from bayeswork.errors import InputError
from bayeswork.formulas.functions import MODULE, function_name, why_unknown
from bayeswork.formulas.trees import Among, Statistic, Tree, evaluate, names_in, operations

MAX_LENGTH = 1000
MAX_DEPTH = 60

CONSTANTS = {"pi": math.pi, "π": math.pi, "np.e": math.e, "numpy.e": math.e, "math.e": math.e}
_BINARY = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "power"}
_COMPARISONS = {
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_TRUTHS = {"TRUE": 1.0, "True": 1.0, "FALSE": 0.0, "False": 0.0}
# Python's words bind as loosely as R's signs do.
_AS_PYTHON = {"&": "and", "&&": "and", "|": "or", "||": "or", "!": "not", "%in%": "in"}
_AS_PYTHON |= {"^": "**", "≤": "<=", "≥": ">="}
_KEYWORDS = {"log": ("base",), "scale": ("center", "scale"), "ifelse": ("yes", "no")}
_TEXT_ALONE = 'text in quotes is not allowed, except to compare a column with it, as in g == "a"'

# As in R, which makes post.test.1 of "post test 1", and Weight..kg. of "Weight (kg)".
NAME = r"\.*[^\W\d][\w.]*"
LABEL = r""""[^"]*"|'[^']*'|“[^”]*”|‘[^’]*’"""
_TOKEN = re.compile(
    rf"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)|(?P<name>{NAME})"
    rf"|(?P<quoted>`[^`]+`|{LABEL})|(?P<sign>\*\*|[<>=!]=|%in%|&&|\|\||[-+*/^(),=−–×·⋅<>≤≥&|!])"
    r"|(?P<other>\S)"
)
_TYPOGRAPHY = str.maketrans("−–×·⋅", "--***")


class ReadError(InputError):
    """Why a text is not arithmetic. The caller says which text it was."""


def parse(text: str, *, in_formula: bool = False) -> Tree:
    """Only a formula may use whole columns, as `scale(x)` does."""
    for word, following in pairwise(_TOKEN.finditer(text[:MAX_LENGTH])):
        is_call = word.lastgroup == "name" and following[0] == "("
        if is_call and (cause := why_unknown(word[0], in_formula=in_formula)):
            raise ReadError(cause)
    node = read(text)
    # In a curve, which may be written as in NumPy, a second argument is not a base.
    calls = (part for part in ast.walk(node) if isinstance(part, ast.Call) and len(part.args) == 2)
    if not in_formula and any(function_name(word_of(call.func)) == "log" for call in calls):
        raise ReadError("log takes one argument here. Write log10(x), or log(x)/log(3)")
    tree = to_tree(node)
    if not in_formula and _has_statistic(tree):
        raise ReadError("min and max need two arguments or more here, as in max(x, 0)")
    return tree


def shadowing(text: str, names: Collection[str]) -> str:
    """The text with backticks around each constant, such as pi, that is among these names.

    A text that already has that name in backticks tells the two apart itself.
    """
    hidden = {name for name in CONSTANTS if name in names and f"`{name}`" not in text}
    return _TOKEN.sub(lambda token: f"`{token[0]}`" if token[0] in hidden else token[0], text)


def read(text: str) -> ast.expr:
    """Python's syntax tree of the text, in which numbers and quoted text are names too.

    Python parses placeholders, as it would refuse `lambda` and respell `µ`.
    """
    if len(text) > MAX_LENGTH:
        raise ReadError(f"it is longer than {MAX_LENGTH} characters")
    words: dict[str, str] = {}
    source = []
    operand = ""
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup
        token = match.group() if kind == "quoted" else match.group().translate(_TYPOGRAPHY)
        if token == "$":
            raise ReadError("'$' is not allowed. Name a column alone, without its table")
        if kind == "other" or (kind == "name" and not token.replace(".", "").isidentifier()):
            raise ReadError(f"{token!r} is not allowed. Use + - * / ^ and round brackets")
        if operand and kind != "sign":
            raise ReadError(f"a sign is missing before {token!r}. Write {operand}*{token}")
        operand = token if kind != "sign" or token == ")" else ""
        if kind == "sign":
            source.append(_AS_PYTHON.get(token, token))
        else:
            source.append(f"_{len(words)}")
            words[source[-1]] = token
    if not source:
        raise ReadError("it is empty")
    if source.count("(") != source.count(")"):
        raise ReadError("its brackets do not match")
    try:
        root = ast.parse(" ".join(source), mode="eval").body
    except (SyntaxError, RecursionError, MemoryError):
        if "=" in source[:2]:
            raise ReadError("it has a sign out of place. To compare, write ==") from None
        raise ReadError("it is incomplete, too deeply nested, or has a sign out of place") from None
    for node in ast.walk(root):
        if isinstance(node, ast.Name):
            node.id = words[node.id]
        elif isinstance(node, ast.keyword):
            node.arg = words.get(node.arg or "", "**")
    return root


def word_of(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else ""


def to_tree(node: ast.expr, depth: int = 0) -> Tree:
    """Keep what the whitelist allows, with constant parts worked out."""
    if depth > MAX_DEPTH:
        raise ReadError(f"it is nested more than {MAX_DEPTH} operations deep")
    match node:
        case ast.Name(id=word):
            return _leaf(word)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return to_tree(operand, depth + 1)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            operation, operands = "negative", [operand]
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _BINARY:
            operation, operands = _BINARY[type(sign)], [left, right]
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return _folded(("==", to_tree(operand, depth + 1), 0.0))
        case ast.BoolOp(op=word, values=operands):
            parts = [to_tree(operand, depth + len(operands)) for operand in operands]
            return _folded(_chained("and" if isinstance(word, ast.And) else "or", parts))
        case ast.Compare():
            return _folded(_comparison(node, depth + 1))
        case ast.Call(func=ast.Name(id=word)):
            return _folded(_call(word, node, depth + len(node.args)))
        case ast.Call(keywords=[]):
            raise ReadError("a * is missing before a bracket")
        case _:
            raise ReadError("only numbers, names, + - * / ^, comparisons and functions are allowed")
    return _folded((operation, *(to_tree(operand, depth + 1) for operand in operands)))


def _folded(tree: Tree) -> Tree:
    if any(names_in(tree)):
        return tree
    if _has_statistic(tree):
        raise ReadError("a summary such as mean() needs a column")
    with np.errstate(all="ignore"):
        return _finite(float(evaluate(tree, {}, np)))


def _has_statistic(tree: Tree) -> bool:
    return any(isinstance(part[0], Statistic) for part in operations(tree))


def _chained(operation: str, operands: Sequence[Tree]) -> Tree:
    return reduce(lambda a, b: (operation, a, b), operands)


def _leaf(word: str) -> Tree:
    if word.startswith("`"):
        return word[1:-1]
    if re.fullmatch(LABEL, word):
        raise ReadError(_TEXT_ALONE)
    if not re.match(NAME, word):
        return _finite(float(word))
    return CONSTANTS.get(word) or CONSTANTS.get(MODULE.sub("", word), word)


def _finite(value: float) -> float:
    if not math.isfinite(value):
        raise ReadError("a constant part of it is too large or undefined")
    return value


def _comparison(node: ast.Compare, depth: int) -> Tree:
    if len(node.ops) > 1:
        raise ReadError("join two comparisons with &, as in x > 1 & x < 3")
    sign, left, right = _COMPARISONS.get(type(node.ops[0])), node.left, node.comparators[0]
    match right:
        case _ if sign:
            values = [right]
        case ast.Call(func=ast.Name(id="c"), args=[_, *_] as values):
            sign = "=="
        case _:
            raise ReadError('%in% takes a list, as in g %in% c("a", "b")')
    if _label(left) is not None and len(values) == 1:
        left, values = values[0], [left]
    column = _value(left, depth)
    labels = [label for value in values if (label := _label(value)) is not None]
    if not labels:
        depth += len(values)
        return _chained("or", [(sign, column, _value(value, depth)) for value in values])
    if not isinstance(column, str) or sign not in ("==", "!=") or len(labels) < len(values):
        raise ReadError(_TEXT_ALONE)
    test = (Among(tuple(labels)), column)
    return test if sign == "==" else ("==", test, 0.0)


def _label(node: ast.expr) -> str | None:
    return word[1:-1] if re.fullmatch(LABEL, word := word_of(node)) else None


def _value(node: ast.expr, depth: int) -> Tree:
    """Where a truth may stand, TRUE and FALSE are not names."""
    return _TRUTHS[word] if (word := word_of(node)) in _TRUTHS else to_tree(node, depth)


def _call(word: str, node: ast.Call, depth: int) -> Tree:
    if cause := why_unknown(word, in_formula=True):
        raise ReadError(cause)
    name = function_name(word)
    if name == "c":
        raise ReadError(f"{word}() cannot be part of arithmetic. To multiply, write {word}*(...)")
    operands = [_value(operand, depth + 1) for operand in node.args]
    keywords = _KEYWORDS.get(name, ())
    named: dict[str, Tree] = dict(zip(keywords, operands[1:], strict=False))
    for keyword in node.keywords:
        key = str(keyword.arg)
        if key == "na.rm":  # Rows with blanks are dropped anyway.
            continue
        if key not in keywords or key in named:
            raise ReadError(f"{word}() cannot take {key}= here. To compare, write ==")
        named[key] = _value(keyword.value, depth + 1)
    match name, operands:
        case "pmin" | "min", [_, _, *_]:
            return _chained("minimum", operands)
        case "pmax" | "max", [_, _, *_]:
            return _chained("maximum", operands)
        case "pmin" | "pmax", _:
            raise ReadError(f"{word} takes two arguments or more")
        case "ifelse", _:
            if len(operands) not in (1, 2, 3) or len(named) != 2:
                raise ReadError(f"{word} takes three arguments, as in ifelse(x > 3, a, b)")
            return (name, operands[0], named["yes"], named["no"])
        case "power", _:
            if len(operands) != 2:
                raise ReadError(f"{word} takes two arguments")
            return (name, *operands)
        case "log", [x] | [x, _] if named:
            return ("/", ("log", x), _folded(("log", named["base"])))
        case "scale", [x] | [x, _] | [x, _, _]:
            return _scaled(x, *(named.get(key, 1.0) for key in keywords))
        case "sd", [x]:
            return (Statistic("rms"), ("-", x, (Statistic("mean"), x)))
        case "mean" | "median" | "min" | "max", [x]:
            return (Statistic(name), x)
        case "as.numeric" | "i", [x]:
            # A bare column of text would be categories.
            return ("*", 1.0, x) if isinstance(x, str) else x
        case _, [x]:
            return (name, x)
    raise ReadError(f"{word} takes one argument")


def _scaled(x: Tree, centre: Tree, scale: Tree) -> Tree:
    truths = {1.0: True, 0.0: False, "T": True, "F": False}
    if centre not in truths or scale not in truths:
        raise ReadError("scale() takes TRUE or FALSE. For numbers of your own, write I((x - 5)/2)")
    centred = ("-", x, (Statistic("mean"), x) if truths[centre] else 0.0)
    return ("/", centred, (Statistic("rms"), centred)) if truths[scale] else centred
