"""The curve of `fit --curve`."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import ReadError, Tree

MAX_PARAMETERS = 20

_LEFT_SIDE = re.compile(rf"^{arithmetic.NAME} ?(?:\( ?\w+ ?\) ?)?= ?")


@dataclass(frozen=True)
class Curve:
    """A curve in one variable. `parameters` are its other names, in order of first use."""

    text: str
    variable: str
    parameters: tuple[str, ...]
    tree: Tree

    @classmethod
    def parse(cls, text: str, *, x_name: str = "x") -> Self:
        """Read text such as `a*exp(-x/tau) + c`, whose variable is `x` or `x_name`."""
        if not isinstance(text, str):
            raise InputError(f"The curve must be text such as 'a*exp(-b*x)', not {text!r}.")
        text = _LEFT_SIDE.sub("", " ".join(text.split()))
        try:
            tree = arithmetic.parse(text)
            names = list(dict.fromkeys(arithmetic.names_in(tree)))
            variable = _variable(names, x_name)
            parameters = tuple(name for name in names if name != variable)
            _check_parameters(parameters)
        except ReadError as error:
            shown = textwrap.shorten(text, 120, placeholder="...")
            raise InputError(f"Cannot use the curve {shown!r}: {error}.") from None
        return cls(text, variable, parameters, tree)

    def evaluate(self, x: Any, values: Mapping[str, Any], functions: Any = np) -> Any:
        """The curve at x, broadcast against the values. `functions` may be `pytensor.tensor`."""
        return arithmetic.evaluate(self.tree, {**values, self.variable: x}, functions)


def _variable(names: list[str], x_name: str) -> str:
    used = [name for name in names if name in ("x", x_name)]
    if not used:
        raise ReadError("it does not depend on x. Call the variable x")
    if len(used) > 1:
        raise ReadError(
            f"both x and {x_name} stand for the x column. "
            f"Use only one, and if {x_name} is a parameter give it another name"
        )
    return used[0]


def _check_parameters(parameters: tuple[str, ...]) -> None:
    if not parameters:
        raise ReadError("it has no parameter to fit. Any name but x is one, as in a*x^b")
    if len(parameters) > MAX_PARAMETERS:
        raise ReadError(f"it has more than {MAX_PARAMETERS} parameters")
    for name in parameters:
        if "." in name:
            raise ReadError(f"{name!r} cannot name a parameter, as it has a dot")
        if name in arithmetic.FUNCTIONS:
            raise ReadError(f"{name} is a function, and needs brackets: {name}(...)")
