"""The functions of the parameters that `fit --derive` takes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import NAME, ReadError
from bayeswork.formulas.trees import Tree, evaluate, label_tests, names_in
from bayeswork.wording import itemised, quoted

_EXAMPLE = "'half_life=log(2)*tau'"
_NAMED = re.compile(r"\s*(?:`([^`]+)`|([^=`]*?))\s*=(.*)", re.DOTALL)
# Names such as ec50[B], kind[b]:a and sd(a|g) cannot be arithmetic, so they need no backticks.
_PART = rf"(?:{NAME}~)?{NAME}(?:\[[^\]`]*\])?"
_WORD = re.compile(
    rf"`[^`]*`|(?<![\w.])((?:sd|cor)\([^()`|]*\|[^()`]*\)|sd\((?:{NAME}~)?s\([^()`]*\)\)"
    rf"|{_PART}(?::{_PART})+|{NAME}~{_PART}|{NAME}\[[^\]`]*\])"
)
_POSITIVE = ("exp", "sqrt", "abs", "cosh", "erfc", "arccos")
_KEEP_POSITIVE = ("+", "*", "/", "expm1", "log1p", "erf", "sinh", "tanh", "arcsinh", "arctan")

type Definitions = str | Sequence[str] | Mapping[str, str]


@dataclass(frozen=True)
class Derived:
    name: str
    text: str
    tree: Tree

    @classmethod
    def parse(cls, definition: str) -> Self:
        """Read text such as `ratio=ec50[B]/ec50[A]`. Without a name, the text is its own."""
        if not isinstance(definition, str):
            raise InputError(f"--derive takes text such as {_EXAMPLE}, not {definition!r}.")
        named = _NAMED.fullmatch(definition)
        text = (named[3] if named else definition).strip()
        name = (named and (named[1] or named[2])) or text
        try:
            tree = arithmetic.parse(_backticked(text))
            if not any(names_in(tree)):
                raise ReadError("it uses no parameter")
            if any(label_tests(tree)):
                raise ReadError("a parameter cannot be compared with text")
            if not name.isprintable() or name in (".", "chain", "draw"):
                raise ReadError(f"it cannot be called {quoted(name)}")
        except ReadError as error:
            raise InputError(f"Cannot derive {quoted(definition)}: {error}.") from None
        return cls(name, text, tree)

    @property
    def uses(self) -> list[str]:
        return list(dict.fromkeys(names_in(self.tree)))

    def is_positive(self, positive: Collection[str]) -> bool:
        """Whether its form leaves no doubt of its sign, given parameters that are positive.

        The sign of a sum of parameters is a finding, whatever theirs are.
        """
        is_sum = isinstance(self.tree, tuple) and self.tree[0] == "+"
        return _is_positive(self.tree, () if is_sum else positive)

    def evaluate(self, draws: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):
            return np.array(evaluate(self.tree, draws, np), float)


def parse_derived(definitions: Definitions | None) -> tuple[Derived, ...]:
    if definitions is None:
        return ()
    if isinstance(definitions, Mapping):
        definitions = [f"`{name}`={text}" for name, text in definitions.items()]
    texts: Sequence[Any] = definitions if isinstance(definitions, list | tuple) else [definitions]
    return tuple(map(Derived.parse, texts))


def check_derived(derived: Sequence[Derived], parameters: Collection[str]) -> None:
    """Each may use the parameters, and those that were derived before it."""
    known = list(parameters)
    for each in derived:
        if (text := _backticked(each.text)) != arithmetic.shadowing(text, known):
            raise InputError(
                f"Cannot derive {quoted(each.name)}: a parameter has the name of a constant. Put "
                "the parameter in backticks, as `pi`, and write np.pi for the number."
            )
        for name in each.uses:
            if name not in known:
                odd = any(re.search(r"[^\w.\[\]:]", own) for own in known)
                raise InputError(
                    f"Cannot derive {quoted(each.name)}: {quoted(name)} is not a parameter. They "
                    f"are: {itemised(known)}." + " Put a name with signs in backticks." * odd
                )
        if each.name in known:
            raise InputError(
                f"There is already a parameter {quoted(each.name)}. Give the derived one a name "
                f"of its own, as in {_EXAMPLE}."
            )
        known.append(each.name)


def _backticked(text: str) -> str:
    return _WORD.sub(lambda word: f"`{word[1]}`" if word[1] else word[0], text)


def _is_positive(tree: Tree, positive: Collection[str]) -> bool:
    if not isinstance(tree, tuple):
        return tree in positive if isinstance(tree, str) else tree > 0
    operation, *operands = tree
    if operation == "power":
        is_even = isinstance(operands[1], float) and operands[1] % 2 == 0
        return is_even or _is_positive(operands[0], positive)
    if operation in _KEEP_POSITIVE:
        return all(_is_positive(operand, positive) for operand in operands)
    return operation in _POSITIVE
