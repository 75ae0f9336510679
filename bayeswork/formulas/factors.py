"""What the terms of a formula are products of: columns, arithmetic, categories and polynomials."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import LABEL, NAME, ReadError
from bayeswork.formulas.splitting import (
    arguments,
    call_of,
    is_comparison,
    keyworded,
    split,
    without_spaces,
)
from bayeswork.formulas.trees import Tree, evaluate, is_condition, label_tests, names_in

MOST_DEGREE = 10

_ALONE = {
    "offset": "an offset stands alone, as in + offset(log(time))",
    "s": "a smooth stands alone, as in + s(x). For one in each level, write s(x, by=g)",
    "ar": "correlated noise stands alone, as in + ar(t) or + ar(t, by=g)",
}
_CATEGORIES = {
    **dict.fromkeys(("C", "relevel"), ("x", "ref", "levels")),
    **dict.fromkeys(("factor", "as.factor", "ordered"), ("x", "levels", "ordered", "ref")),
}
_TRUE, _FALSE = ("TRUE", "True", "T"), ("FALSE", "False", "F")


@dataclass(frozen=True)
class Factor:
    """A column, or arithmetic on columns. `categorical` says that it was written as `C(a)`.

    `order` has the levels that were asked to come first, and if `lists_all` there are no others.
    `poly(a, 2)` has the tree of a, and a `degree`. Once it is fitted, its `parts` are its columns.
    """

    name: str = field(compare=False)
    tree: Tree
    categorical: bool = False
    text: str = field(default="", compare=False, repr=False)  # As a formula must spell it.
    order: tuple[str, ...] = ()
    lists_all: bool = False
    degree: int = 0
    raw: bool = False
    parts: tuple["Factor", ...] = field(default=(), compare=False, repr=False)

    @classmethod
    def column(cls, name: str) -> Self:
        is_name = re.fullmatch(NAME, name) and name.replace(".", "").isidentifier()
        is_plain = is_name and arithmetic.parse(name) == name
        return cls(name, name, text=name if is_plain else f"`{name}`")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names_in(self.tree)))

    @property
    def compared(self) -> tuple[str, ...]:
        """The columns that it compares with text, as in `g == "a"`."""
        return tuple(dict.fromkeys(name for _, name in label_tests(self.tree)))

    @property
    def numeric(self) -> tuple[str, ...]:
        """The columns that it uses in any other way."""
        return tuple(dict.fromkeys(names_in(self.tree, labels=False)))

    @property
    def is_column(self) -> bool:
        return isinstance(self.tree, str) and not self.degree

    def evaluate(
        self, values: Mapping[str, Array], labels: Mapping[str, Array] | None = None
    ) -> Array:
        with np.errstate(all="ignore"):  # The caller names the rows where it is undefined.
            return evaluate(self.tree, values, np, labels)

    def of_one_column(self, values: Array) -> Array:
        return self.evaluate({self.columns[0]: values})


def read_factor(text: str) -> Factor:
    if not text:
        raise ReadError("a term is missing beside a sign. For a power, write I(a^2)")
    if len(split(text, "|")) > 1:
        raise ReadError("a pooled term stands alone in its own brackets, as in + (1 | g)")
    kind, inside = call_of(text) or ("", text)
    if kind in _ALONE:
        raise ReadError(_ALONE[kind])
    if kind in _CATEGORIES:
        factor = _categories(kind, inside)
    elif kind == "poly":
        factor = _polynomial(inside)
    else:
        factor = read_arithmetic(inside if kind == "I" else text)
    spelled = f"({text})" if is_comparison(text) else text
    return replace(factor, name=without_spaces(text), text=spelled)


def read_arithmetic(text: str) -> Factor:
    tree = arithmetic.parse(text, in_formula=True)
    if isinstance(tree, float):
        raise ReadError(f"{text!r} uses no column. Put arithmetic inside I(), as in I(a/2)")
    return Factor(without_spaces(text), tree, text=text)


def _categories(kind: str, inside: str) -> Factor:
    usage = f'{kind}() takes the name of one column, and then ref="a" or levels=c("a", "b")'
    if "labels" in dict(keyworded(inside)):
        raise ReadError("levels keep the names that the table gives them, so leave out labels=")
    given = arguments(inside, _CATEGORIES[kind], usage)
    factor = read_factor(given["x"])
    if is_condition(factor.tree) and len(given) == 1:
        return factor  # Its 0 and 1 are two levels already.
    if not factor.is_column or (kind == "relevel" and "ref" not in given):
        raise ReadError(usage)
    if "levels" in given:
        factor = replace(factor, order=_levels(given["levels"], usage), lists_all=True)
    if "ref" in given:
        order = (_reference(given["ref"], usage), *factor.order)
        factor = replace(factor, order=tuple(dict.fromkeys(order)))
    return replace(factor, categorical=True)


def _levels(text: str, usage: str) -> tuple[str, ...]:
    if ends := re.fullmatch(r"([0-9]{1,3}) ?: ?([0-9]{1,3})", text):
        first, last = int(ends[1]), int(ends[2])
        step = 1 if first <= last else -1
        return tuple(map(str, range(first, last + step, step)))
    call = call_of(text)
    if not call or call[0] != "c":
        raise ReadError(usage)
    return tuple(_level(part, usage) for _, part in split(call[1], ","))


def _reference(text: str, usage: str) -> str:
    if text.startswith("contr.") or text in ("sum", "Sum", "helmert", "Helmert", "poly", "Poly"):
        raise ReadError('categories are always compared with a reference, as in C(g, ref="a")')
    call = call_of(text)
    if call and call[0] == "Treatment":  # As statsmodels has it.
        text = arguments(call[1], ("reference",), usage)["reference"]
    return _level(text, usage)


def _level(text: str, usage: str) -> str:
    """A shell may have taken the quotes away."""
    if re.fullmatch(LABEL, text):
        return text[1:-1]
    if not re.fullmatch(r"[-+]?[\w.]+", text):
        raise ReadError(usage)
    return text


def _polynomial(inside: str) -> Factor:
    usage = (
        f"poly() takes one column and a degree from 1 to {MOST_DEGREE}, as in poly(x, 2) or "
        "poly(x, 2, raw=TRUE)"
    )
    given = arguments(inside, ("x", "degree", "raw"), usage)
    degree, raw = given.get("degree", "1").removesuffix("L"), given.get("raw", "FALSE")
    if degree not in map(str, range(1, MOST_DEGREE + 1)) or raw not in (*_TRUE, *_FALSE):
        raise ReadError(usage)
    return replace(read_arithmetic(given["x"]), degree=int(degree), raw=raw in _TRUE)
