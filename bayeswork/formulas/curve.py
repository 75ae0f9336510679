"""The curve of `fit --curve`."""

import re
import textwrap
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic, trees
from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.backticks import advice_on_backticks
from bayeswork.formulas.factors import Factor
from bayeswork.formulas.functions import FUNCTIONS
from bayeswork.formulas.trees import Among, Tree, label_tests, names_in, operations, rewritten

MAX_PARAMETERS = 20

_LEFT_SIDE = re.compile(rf"^{arithmetic.NAME} ?(?:\([\w ,]+\) ?)?=(?!=) ?")


@dataclass(frozen=True)
class Curve:
    """The `variables` are x and any other columns. Other names are `parameters`, in order of use.

    `x_name` is what the text calls x. The `conditions`, such as g == "a", are variables too.
    One that was given as a Python `function` has its defaults as `hints` for the search.
    """

    tree: Tree
    variables: tuple[str, ...]
    parameters: tuple[str, ...]
    text: str = field(compare=False, repr=False)
    x_name: str = field(compare=False, repr=False)
    conditions: tuple[Factor, ...] = field(default=(), compare=False, repr=False)
    hints: Mapping[str, float] = field(default_factory=dict, compare=False, repr=False)
    function: Any = field(default=None, compare=False, repr=False)

    is_called = False  # A point at a time. Its slopes are then differences, with their errors.

    @property
    def is_slow(self) -> bool:
        """Whether each of its points takes so long that a search should draw fewer."""
        return False

    @property
    def roughness(self) -> float:
        """The largest jump near its best fit that was smoothed over, in units of the noise."""
        return 0.0

    @classmethod
    def parse(cls, text: str, *, x_name: str | None = None, columns: Collection[str] = ()) -> Self:
        """Read text such as `a*exp(-x/tau) + c`.

        x may be called by its column's name. If that is not known, it is the first column used.
        """
        if not isinstance(text, str):
            raise InputError(
                f"The curve must be text such as 'a*exp(-b*x)', or a function, not {text!r}."
            )
        text = _LEFT_SIDE.sub("", " ".join(text.split()))
        try:
            text = arithmetic.shadowing(text, [name for name in columns if name != x_name])
            if x_name and "x" not in names_in(arithmetic.parse(text)):
                text = arithmetic.shadowing(text, [x_name])
            tree = arithmetic.parse(text)
            names = list(dict.fromkeys(names_in(tree, labels=False)))
            own = _name_of_x(names, x_name, columns)
            others = tuple(name for name in names if name != own and name in columns)
            parameters = tuple(name for name in names if name not in (own, *others))
            check_parameters(parameters)
            check_jumps(tree, parameters)
        except ReadError as error:
            shown = textwrap.shorten(text, 120, placeholder="...")
            cause = advice_on_backticks(text, columns) or error
            raise InputError(f"Cannot use the curve {shown!r}: {cause}.") from None
        conditions = tuple(Factor(_name_of(t), t) for t in dict.fromkeys(label_tests(tree)))
        variables = ("x", *others, *(condition.name for condition in conditions))
        return cls(
            rewritten(tree, partial(_in_variables, own)),
            variables,
            parameters,
            text,
            own,
            conditions,
        )

    @property
    def factors(self) -> tuple[Factor, ...]:
        """What gives the values of each of the `variables`."""
        conditions = {condition.name: condition for condition in self.conditions}
        return tuple(conditions.get(name) or Factor.column(name) for name in self.variables)

    def on_table(self, columns: Mapping[str, Any]) -> Self:
        """A curve that is known only by its calls learns from the table's columns."""
        return self

    def evaluate(self, values: Mapping[str, Any], functions: Any = np) -> Any:
        """The values broadcast against each other. `functions` may be `pytensor.tensor`."""
        return trees.evaluate(self.tree, values, functions)

    @cached_property
    def linear(self) -> tuple[str, ...]:
        """Parameters in which the curve is linear, all of them together."""
        found: tuple[str, ...] = ()
        for name in self.parameters:
            found += (name,) * (trees.degree_in(self.tree, (*found, name)) <= 1)
        return found

    @cached_property
    def angles(self) -> tuple[Tree, ...]:
        """What goes into each sine, cosine and tangent."""
        waves = (part for part in operations(self.tree) if part[0] in ("sin", "cos", "tan"))
        return tuple(dict.fromkeys(angle for _, angle in waves))


def _name_of_x(names: list[str], x_name: str | None, columns: Collection[str]) -> str:
    used = [name for name in names if name in ("x", x_name)]
    if not used and x_name is None:
        used = [name for name in names if name in columns][:1]
    if not used:
        raise ReadError("it does not depend on x. Call the variable x, or by its column's name")
    if len(used) > 1:
        raise ReadError(
            f"both x and {x_name} stand for the x column. "
            f"Use only one, and if {x_name} is a parameter give it another name"
        )
    return used[0]


def check_parameters(parameters: tuple[str, ...]) -> None:
    if not parameters:
        raise ReadError("it has no parameter to fit. Any name but x and the columns' is one")
    if len(parameters) > MAX_PARAMETERS:
        raise ReadError(f"it has more than {MAX_PARAMETERS} parameters")
    for name in parameters:
        if "." in name:
            raise ReadError(f"{name!r} cannot name a parameter, as it has a dot")
        if name in FUNCTIONS:
            raise ReadError(f"{name} is a function, and needs brackets: {name}(...)")


def check_jumps(tree: Tree, parameters: tuple[str, ...]) -> None:
    """A jump may lie between rows, but no search could find a value that must equal one."""
    rest = rewritten(tree, lambda part: 1.0 if part[0] in ("==", "!=") else part)
    for name in parameters:
        if name not in names_in(rest):
            raise ReadError(
                f"{name} is only in a test of equality, so it cannot be fitted. Put a number or "
                "a quoted label there"
            )


def _in_variables(x_name: str, part: tuple[Any, ...]) -> Tree:
    if isinstance(part[0], Among):
        return _name_of(part)
    return (part[0], *("x" if operand == x_name else operand for operand in part[1:]))


def _name_of(label_test: tuple[Any, ...]) -> str:
    among, column = label_test
    return f"{column} in {list(among.labels)}"
