"""The formulas of `fit --formula`, in the notation of R and lme4."""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import ReadError, Tree

MAX_LENGTH = 20_000
MAX_TERMS = 1000

_QUOTED = re.compile(r"`[^`]+`")
_CALL = re.compile(r"(I|C|factor|offset|s|ar)\s*\((.*)\)", re.DOTALL)
_ALONE = {
    "offset": "an offset stands alone, as in + offset(log(time))",
    "s": "a smooth stands alone, as in + s(x). For one in each level, write s(x, by=g)",
    "ar": "correlated noise stands alone, as in + ar(t) or + ar(t, by=g)",
}
_KNOTS = range(4, 201)


@dataclass(frozen=True)
class Factor:
    """A column, or arithmetic on columns. `categorical` says that it was written as `C(a)`."""

    name: str = field(compare=False)
    tree: Tree
    categorical: bool = False
    text: str = field(default="", compare=False, repr=False)  # As a formula must spell it.

    @classmethod
    def column(cls, name: str) -> Self:
        is_plain = name.isidentifier() and name not in arithmetic.CONSTANTS
        return cls(name, name, text=name if is_plain else f"`{name}`")

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(arithmetic.names_in(self.tree)))

    def evaluate(self, values: Mapping[str, Array]) -> Array:
        with np.errstate(all="ignore"):  # The caller names the rows where it is undefined.
            return arithmetic.evaluate(self.tree, values, np)

    def of_one_column(self, values: Array) -> Array:
        return self.evaluate({self.columns[0]: values})


type Term = tuple[Factor, ...]  # A product of factors. The empty one is the intercept.


@dataclass(frozen=True)
class SmoothTerm:
    """`s(x)`, with a curve for each level of the columns `by`."""

    name: str = field(compare=False)
    along: Factor
    by: tuple[str, ...] = ()
    period: float | None = None
    knots: int | None = None


@dataclass(frozen=True)
class SerialTerm:
    """`ar(t)`, with a series for each level of the columns `by`."""

    along: Factor
    by: tuple[str, ...] = ()


@dataclass(frozen=True)
class Terms:
    """A right side. `pooled` pairs the terms of each `(a | g)` with its grouping."""

    fixed: tuple[Term, ...]
    offsets: tuple[Factor, ...] = ()
    pooled: tuple[tuple["Terms", Term], ...] = ()
    smooths: tuple[SmoothTerm, ...] = ()
    serial: SerialTerm | None = None

    @property
    def factors(self) -> tuple[Factor, ...]:
        """All but the groupings, and the columns that name series."""
        varying = [factor for terms, _ in self.pooled for factor in terms.factors]
        times = [self.serial.along] if self.serial else []
        return tuple(dict.fromkeys([*self.predictors, *self.offsets, *varying, *times]))

    @property
    def predictors(self) -> tuple[Factor, ...]:
        """The factors along which the population's curve changes."""
        own = [factor for term in self.fixed for factor in term]
        for smooth in self.smooths:
            own += [smooth.along, *(Factor(name, name, categorical=True) for name in smooth.by)]
        return tuple(dict.fromkeys(own))

    @property
    def group_columns(self) -> tuple[str, ...]:
        """Those that name groups or series, of which a new row may bring a new one."""
        names = [name for _, by in self.pooled for factor in by for name in factor.columns]
        return tuple(dict.fromkeys([*names, *(self.serial.by if self.serial else ())]))

    @property
    def is_fixed(self) -> bool:
        return not (self.pooled or self.smooths or self.serial)


@dataclass(frozen=True)
class Formula:
    text: str
    response: Factor
    terms: Terms

    @classmethod
    def parse(cls, text: str, columns: Collection[str] = ()) -> Self:
        """Read text such as `log(y) ~ a * b + (1 | g)`."""
        if not isinstance(text, str):
            raise InputError(f"The formula must be text such as 'y ~ a + b', not {text!r}.")
        text = arithmetic.shadowing(text.strip(), columns)
        try:
            if len(text) > MAX_LENGTH:
                raise ReadError(f"it is longer than {MAX_LENGTH:,} characters")
            sides = _split(text, "~")
            if len(sides) != 2 or not sides[0][1]:
                raise ReadError("it needs a column on the left of one ~, as in y ~ a + b")
            return cls(text, _factor(sides[0][1]), _terms(sides[1][1]))
        except (ReadError, RecursionError) as error:
            shown = textwrap.shorten(text, 120, placeholder="...")
            cause = error if isinstance(error, ReadError) else "it is nested too deeply"
            raise InputError(f"Cannot use the formula {shown!r}: {cause}.") from None


def _terms(text: str) -> Terms:
    fixed: list[Term] = [()]
    offsets: list[Factor] = []
    pooled: list[tuple[Terms, Term]] = []
    smooths: list[SmoothTerm] = []
    serial = None
    for sign, part in _signed(text):
        call, sides = _call(part), _split(_unbracketed(part) or "", "|")
        if part in ("0", "1"):
            fixed = [()] * ((sign == "+") == (part == "1")) + [term for term in fixed if term]
        elif sign == "-":
            fixed = _without(fixed, _product(part))
        elif call and call[0] == "offset":
            offsets.append(_factor(call[1]))
        elif call and call[0] == "s":
            smooths.append(_smooth(part, call[1]))
        elif call and call[0] == "ar":
            if serial:
                raise ReadError("it may have only one ar()")
            along, named = _arguments("ar", call[1], ("by",))
            serial = SerialTerm(along, _by(named))
        elif len(sides) > 2:
            raise ReadError("write (1 | g) + (0 + a | g) for effects that are not correlated")
        elif len(sides) == 2:
            pooled += [(_terms(sides[0][1]), group) for group in _product(sides[1][1])]
        else:
            fixed += _without(_product(part), fixed)
    fixed.sort(key=len)
    return Terms(tuple(fixed), tuple(offsets), tuple(pooled), tuple(dict.fromkeys(smooths)), serial)


def _smooth(text: str, inside: str) -> SmoothTerm:
    along, named = _arguments("s", inside, ("by", "period", "k"))
    period, knots = (arithmetic.parse(named[n]) if n in named else None for n in ("period", "k"))
    if period is not None and not (isinstance(period, float) and period > 0):
        raise ReadError("a period is a number above zero, as in s(month, period=12)")
    if knots is not None and not (isinstance(knots, float) and knots in _KNOTS):
        raise ReadError(f"k is the number of knots, from {_KNOTS[0]} to {_KNOTS[-1]}")
    return SmoothTerm(_name(text), along, _by(named), period, int(knots) if knots else None)


def _arguments(call: str, text: str, keywords: tuple[str, ...]) -> tuple[Factor, dict[str, str]]:
    """One numeric factor, and the text that is given for each keyword."""
    (_, first), *others = _split(text, ",")
    named = {}
    for _, part in others:
        keyword, sign, value = (piece.strip() for piece in part.partition("="))
        if not sign or keyword not in keywords or keyword in named:
            allowed = ", ".join(f"{keyword}=" for keyword in keywords)
            raise ReadError(f"{call}() takes one column, and after it only {allowed}")
        named[keyword] = value
    if not first or (along := _factor(first)).categorical:
        raise ReadError(f"{call}() needs a column of numbers or dates, as in {call}(t)")
    return along, named


def _by(named: Mapping[str, str]) -> tuple[str, ...]:
    factors = [_factor(part) for _, part in _split(named["by"], ":")] if "by" in named else []
    if not all(isinstance(factor.tree, str) for factor in factors):
        raise ReadError("by= takes the name of a column, or several joined by colons")
    return tuple(factor.columns[0] for factor in factors)


def _sum(text: str) -> list[Term]:
    terms: list[Term] = []
    for sign, part in _signed(text):
        more = _product(part)
        terms = _without(terms, more) if sign == "-" else terms + _without(more, terms)
    return terms


def _product(text: str) -> list[Term]:
    """`a * b` is a + b + a:b, and `a / b` is a + a:b."""
    (_, first), *others = _split(text, "*/")
    terms = _interaction(first)
    for sign, part in others:
        right = _interaction(part)
        outer = tuple(dict.fromkeys(factor for term in terms for factor in term))
        more = [*right, *_crossed(terms, right)] if sign == "*" else _crossed([outer], right)
        terms += _without(more, terms)
    return terms


def _interaction(text: str) -> list[Term]:
    terms: list[Term] = [()]
    for _, part in _split(text, ":"):
        terms = _crossed(terms, _power(part))
    return terms


def _power(text: str) -> list[Term]:
    """`(a + b + c)^2` is all the terms of up to two factors."""
    (_, base), *powers = _split(text, "^")
    inside = _unbracketed(base)
    terms: list[Term] = [(_factor(base),)] if inside is None else _sum(inside)
    crossed = terms
    if powers and (len(terms) < 2 or len(powers) > 1 or not re.fullmatch("[1-9]", powers[0][1])):
        raise ReadError(f"a power is arithmetic only inside I(). Write I({text})")
    for _ in range(int(powers[0][1]) - 1 if powers else 0):
        crossed = _crossed(crossed, terms)
    return crossed


def _crossed(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > MAX_TERMS:
        raise ReadError(f"it has more than {MAX_TERMS:,} terms")
    return _without([tuple(dict.fromkeys(a + b)) for a in left for b in right], [])


def _without(terms: list[Term], others: list[Term]) -> list[Term]:
    """Each term once, unless it is among the others. The order of factors does not count."""
    seen, kept = set(map(frozenset, others)), []
    for term in terms:
        if frozenset(term) not in seen:
            seen.add(frozenset(term))
            kept.append(term)
    return kept


def _factor(text: str) -> Factor:
    if not text:
        raise ReadError("a term is missing beside a sign. For a power, write I(a^2)")
    if "|" in _QUOTED.sub("", text):
        raise ReadError("a pooled term stands alone in its own brackets, as in + (1 | g)")
    kind, inside = _call(text) or ("", text)
    if kind in _ALONE:
        raise ReadError(_ALONE[kind])
    tree = arithmetic.parse(inside)
    if isinstance(tree, float):
        raise ReadError(f"{text!r} uses no column. Put arithmetic inside I(), as in I(a/2)")
    categorical = kind in ("C", "factor")
    if categorical and not isinstance(tree, str):
        raise ReadError(f"{kind}() takes the name of one column")
    return Factor(_name(text), tree, categorical, text)


def _name(text: str) -> str:
    return re.sub(r"`([^`]+)`|\s+", lambda match: match[1] or "", text)


def _call(text: str) -> tuple[str, str] | None:
    """The name and the argument, if the text is one call of the formula's own functions."""
    match = _CALL.fullmatch(text)
    whole = match and _unbracketed(text[match.start(2) - 1 :]) is not None
    return (match[1], match[2]) if match and whole else None


def _unbracketed(text: str) -> str | None:
    """What is inside, if one pair of brackets holds the whole text."""
    if text.startswith("(") and not any(_outside_brackets(text)):
        return text[1:-1].strip()
    return None


def _signed(text: str) -> list[tuple[str, str]]:
    (_, first), *others = _split(text, "+-−")
    parts = [("+", first)] * bool(first or not others) + others
    return [("+" if sign == "+" else "-", part) for sign, part in parts]


def _split(text: str, signs: str) -> list[tuple[str, str]]:
    """The parts between these signs, each with the sign before it."""
    cuts = [index for index in _outside_brackets(text) if text[index] in signs]
    ends = zip([-1, *cuts], [*cuts, len(text)], strict=True)
    return [(text[start : start + 1], text[start + 1 : end].strip()) for start, end in ends]


def _outside_brackets(text: str) -> Iterator[int]:
    """The places of the characters that no brackets or backticks enclose, opening ones too."""
    depth = 0
    for index, character in enumerate(_QUOTED.sub(lambda match: "_" * len(match[0]), text)):
        if depth == 0 and character != "_":
            yield index
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth:
        raise ReadError("its brackets do not match")
