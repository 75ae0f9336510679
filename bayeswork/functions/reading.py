"""From what a user gives as the curve to a `Curve`."""

import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial, reduce
from inspect import Parameter
from pathlib import Path
from typing import Any

from bayeswork.errors import InputError, is_finite
from bayeswork.formulas import Curve
from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.curve import check_jumps, check_parameters
from bayeswork.formulas.trees import names_in
from bayeswork.functions.curve import FunctionCurve
from bayeswork.functions.function import Function, home_of, name_of, place_of, plain
from bayeswork.functions.tracing import traced
from bayeswork.paths import shown_path
from bayeswork.user_code import run_file

type CurveOption = str | Callable[..., Any]

_IN_FILE = re.compile(r"(.+\.py)(?::([\w.]*))?")
_OF_ANY_NUMBER = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def loaded(curve: CurveOption | None) -> Function | str | None:
    """Arithmetic stays as it is. For `models.py:f`, this runs the file."""
    if callable(curve):
        call, name = curve, name_of(curve)
        is_in_file = getattr(call, "__qualname__", "") == name and home_of(call).is_file()
        given = f"{shown_path(home_of(call)) if is_in_file else 'FILE.py'}:{name}"
    elif isinstance(curve, str) and (found := _IN_FILE.fullmatch(given := curve.strip())):
        call = _defined_in(Path(found[1]), found[2] or "")
    else:
        return curve
    arguments = _arguments(call)
    keywords = sum(own.kind is Parameter.KEYWORD_ONLY for own in arguments)
    return Function(call, [own.name for own in arguments], keywords, given)


def curve_of(given: str | Function, *, x_name: str | None, columns: Collection[str]) -> Curve:
    read = _of_function if isinstance(given, Function) else Curve.parse
    return read(given, x_name=x_name, columns=columns)  # type: ignore[arg-type]


def _of_function(function: Function, *, x_name: str | None, columns: Collection[str]) -> Curve:
    """The first argument is x. Any other is a column if it has a column's name."""
    first, *rest = function.arguments
    text = f"{name_of(function.call)}({', '.join(function.arguments)})"
    variables = ("x", *(name for name in rest if name in columns))
    parameters = tuple(name for name in rest if name not in columns)
    defaults = {own.name: own.default for own in _arguments(function.call)}
    hints = {name: float(defaults[name]) for name in parameters if is_finite(defaults[name])}
    own_x = first if x_name is None and first in columns else "x"
    try:
        for name in (name for name in rest if name in ("x", x_name)):
            raise ReadError(f"its first argument is x, so no other may be called {name}")
        if not parameters:
            raise ReadError("it has no parameter to fit, which is any argument but x and columns")
        check_parameters(parameters)
        tree = traced(function, ["x", *rest], variables)
        curve = Curve(("call", "x", *rest), variables, parameters, text, own_x, (), hints, function)
        if tree is None:
            return FunctionCurve(**vars(curve))
        for name in (name for name in ("x", *parameters) if name not in names_in(tree)):
            raise ReadError(f"it does not depend on {first if name == 'x' else name}")
        check_jumps(tree, parameters)
    except ReadError as error:
        raise InputError(f"{place_of(function.call)}: cannot use {text}: {error}.") from None
    return replace(curve, tree=tree)


def _defined_in(path: Path, name: str) -> Callable[..., Any]:
    names, (first, *attributes) = run_file(path), name.split(".")
    call = reduce(lambda owner, part: getattr(owner, part, None), attributes, names.get(first))
    if not callable(call):
        own = [n for n, value in names.items() if callable(value) and home_of(value) == path]
        cause = f"{path} has no function {name}." if name else f"Name a function, as in {path}:f."
        raise InputError(f"{cause} It has: {', '.join(own)}." if own else cause)
    return call


def _arguments(call: Callable[..., Any]) -> list[Parameter]:
    """But for those that `partial` fixes, and settings: defaults after a `*`, or of no number."""
    call = plain(call)
    try:
        arguments = inspect.signature(call).parameters
        # An argument that follows a fixed one can only go by keyword, but is no setting for that.
        written = (
            inspect.signature(call.func).parameters if isinstance(call, partial) else arguments
        )
    except ValueError:
        arguments = written = {}  # type: ignore[assignment]
    fixed, found, skipped = getattr(call, "keywords", {}), [], False
    for name, own in arguments.items():
        is_free = written[name].kind is not Parameter.KEYWORD_ONLY and is_finite(own.default)
        if name in fixed or own.kind in _OF_ANY_NUMBER or not (is_free or own.default is own.empty):
            skipped = True
        else:
            found.append(own.replace(kind=Parameter.KEYWORD_ONLY) if skipped else own)
    if len(found) < 2:
        raise InputError(
            f"{place_of(call)}: the function must take x and then each parameter by a name of its "
            "own, as in f(x, a, b)."
        )
    return found
