"""The formulas of `fit --formula`, in the notation of R and lme4."""

import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from bayeswork.errors import InputError
from bayeswork.formulas import arithmetic
from bayeswork.formulas.arithmetic import ReadError
from bayeswork.formulas.backticks import advice_on_backticks, check_backticks
from bayeswork.formulas.factors import Factor, read_factor
from bayeswork.formulas.left_side import LeftSide
from bayeswork.formulas.splitting import (
    call_of,
    is_comparison,
    keyworded,
    masked,
    signed,
    split,
    unbracketed,
    with_carets,
    without_packages,
    without_spaces,
)

MAX_LENGTH = 20_000
MAX_TERMS = 1000

_DOT = re.compile(r"(?<![\w.])\.(?![\w.])")
_KNOTS = range(4, 201)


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

    def with_factors(self, change: Callable[[Factor], Factor]) -> Self:
        """With each of its `factors` changed."""
        new = {factor: change(factor) for factor in self.factors}
        return type(self)(
            tuple(tuple(new[factor] for factor in term) for term in self.fixed),
            tuple(new[factor] for factor in self.offsets),
            tuple((terms.with_factors(change), by) for terms, by in self.pooled),
            tuple(replace(smooth, along=new[smooth.along]) for smooth in self.smooths),
            replace(self.serial, along=new[self.serial.along]) if self.serial else None,
        )


@dataclass(frozen=True)
class Formula:
    """In the `text`, a dot is spelled out, so that it means the same without the table."""

    text: str
    response: Factor
    terms: Terms
    left: LeftSide = field(default_factory=LeftSide)

    @classmethod
    def parse(cls, text: str, columns: Collection[str] = (), spare: Sequence[str] = ()) -> Self:
        """Read text such as `log(y) ~ a * b + (1 | g)`. A dot stands for the `spare` columns."""
        if not isinstance(text, str):
            raise InputError(f"The formula must be text such as 'y ~ a + b', not {text!r}.")
        text = typed = arithmetic.shadowing(text.strip(), columns)
        try:
            _check_length(text)
            check_backticks(text, columns)
            sides = [side for _, side in split(without_packages(text), "~")]
            if len(sides) != 2 or not sides[0]:
                raise ReadError("it needs a column on the left of one ~, as in y ~ a + b")
            response, left = LeftSide.read(sides[0])
            if _DOT.search(masked(sides[1])):
                _check_removed(sides[1], columns)
                sides[1] = _spelled_out(sides[1], _others(spare, left.columns(response)))
                _check_length(text := " ~ ".join(sides))
            return cls(text, response, _terms(sides[1]), left)
        except (ReadError, RecursionError) as error:
            shown = textwrap.shorten(typed, 120, placeholder="...")
            cause = str(error) if isinstance(error, ReadError) else "it is nested too deeply"
            cause = advice_on_backticks(typed[:MAX_LENGTH], columns) or cause
            raise InputError(f"Cannot use the formula {shown!r}: {cause}.") from None


def with_slope(text: str, slope: Factor, by: Term) -> str:
    """The formula in which that grouping's first term also has this slope."""
    left, right = (side for _, side in split(text, "~"))
    parts, is_added = [], False
    for sign, part in signed(right):
        sides = [side for _, side in split(unbracketed(part) or "", "|")]
        blocks = _pooled(sides) if len(sides) > 1 else []
        if is_added or by not in [group for _, group in blocks]:
            parts.append(f"{sign} {part}")
            continue
        for terms, group in blocks:
            own = [_text(term) for term in terms.fixed]
            own = ["0"] * (() not in terms.fixed) + own
            if group == by and not is_added:
                own, is_added = [*own, slope.text], True
            parts.append(f"+ ({' + '.join(own)} | {_text(group)})")
    return f"{left} ~ {' '.join(parts).removeprefix('+ ')}"


def _text(term: Term) -> str:
    return ":".join(factor.text for factor in term) or "1"


def _check_length(text: str) -> None:
    if len(text) > MAX_LENGTH:
        raise ReadError(f"it is longer than {MAX_LENGTH:,} characters")


def _others(columns: Sequence[str], used: Collection[str]) -> list[str]:
    """A name that no column has exactly stands for the column in another case."""
    loose = {name.casefold() for name in used if name not in columns}
    return [name for name in columns if name not in used and name.casefold() not in loose]


def _spelled_out(text: str, columns: Sequence[str]) -> str:
    if not columns:
        raise ReadError("the dot stands for the table's other columns, and there are none")
    everything = " + ".join(Factor.column(name).text for name in columns)
    if text == ".":
        return everything
    for dot in reversed(list(_DOT.finditer(masked(text)))):
        if re.search(r"\w\s*\(\s*$", masked(text)[: dot.start()]):
            raise ReadError("a function cannot take the dot. Name each column")
        text = f"{text[: dot.start()]}({everything}){text[dot.end() :]}"
    return text


def _check_removed(text: str, columns: Collection[str]) -> None:
    """A slip in a name after `. -` would leave its column in the fit."""
    parts = [part for sign, part in signed(text) if sign == "-" and part not in ("0", "1")]
    for name in (n for part in parts for term in _product(part) for f in term for n in f.columns):
        if name not in columns:
            raise ReadError(f"it leaves out {name!r}, and no column has exactly that name")


def _terms(text: str) -> Terms:
    fixed: list[Term] = [()]
    offsets: list[Factor] = []
    pooled: list[tuple[Terms, Term]] = []
    smooths: list[SmoothTerm] = []
    serial = None
    parts = signed(text)
    if any(sign == "-" for sign, _ in parts) and any(is_comparison(part) for _, part in parts):
        raise ReadError("beside a minus, a comparison needs brackets, as in (a - b > 0)")
    for sign, part in parts:
        call, sides = call_of(part), split(unbracketed(part) or "", "|")
        if part in ("0", "1"):
            fixed = [()] * ((sign == "+") == (part == "1")) + [term for term in fixed if term]
        elif sign == "-":
            fixed = _without(fixed, _product(part))
        elif call and call[0] == "offset":
            offsets.append(read_factor(call[1]))
        elif call and call[0] == "s":
            smooths.append(_smooth(part, call[1]))
        elif call and call[0] == "ar":
            if serial:
                raise ReadError("it may have only one ar()")
            along, named = _arguments("ar", call[1], ("by",))
            serial = SerialTerm(along, _by(named))
        elif len(sides) > 1:
            pooled += _pooled([side for _, side in sides])
        else:
            fixed += _without(_product(part), fixed)
    fixed.sort(key=len)
    return Terms(tuple(fixed), tuple(offsets), tuple(pooled), tuple(dict.fromkeys(smooths)), serial)


def _pooled(sides: list[str]) -> list[tuple[Terms, Term]]:
    """`(a || g)` is `(1 | g) + (0 + a | g)`."""
    if sides[1:-1] not in ([], [""]):
        raise ReadError("a pooled term has one bar or two together, as in (a | g) or (a || g)")
    terms = _terms(sides[0])
    blocks = [terms]
    if len(sides) == 3 and terms.fixed:
        blocks = [replace(terms, fixed=(term,)) for term in terms.fixed]
    return [(block, group) for group in _product(sides[-1]) for block in blocks]


def _smooth(text: str, inside: str) -> SmoothTerm:
    along, named = _arguments("s", inside, ("by", "period", "k"))
    period, knots = (arithmetic.parse(named[n]) if n in named else None for n in ("period", "k"))
    if period is not None and not (isinstance(period, float) and period > 0):
        raise ReadError("a period is a number above zero, as in s(month, period=12)")
    if knots is not None and not (isinstance(knots, float) and knots in _KNOTS):
        raise ReadError(f"k is the number of knots, from {_KNOTS[0]} to {_KNOTS[-1]}")
    return SmoothTerm(
        without_spaces(text), along, _by(named), period, int(knots) if knots else None
    )


def _arguments(call: str, text: str, keywords: tuple[str, ...]) -> tuple[Factor, dict[str, str]]:
    """One numeric factor, and the text that is given for each keyword."""
    (_, first), *others = split(text, ",")
    named = dict(keyworded(text)[1:])
    if len(named) < len(others) or named.keys() - keywords:
        allowed = ", ".join(f"{keyword}=" for keyword in keywords)
        raise ReadError(f"{call}() takes one column, and after it only {allowed}")
    if not first or (along := read_factor(first)).categorical or along.degree:
        raise ReadError(f"{call}() needs a column of numbers or dates, as in {call}(t)")
    return along, named


def _by(named: Mapping[str, str]) -> tuple[str, ...]:
    factors = [read_factor(part) for _, part in split(named["by"], ":")] if "by" in named else []
    if not all(isinstance(factor.tree, str) for factor in factors):
        raise ReadError("by= takes the name of a column, or several joined by colons")
    return tuple(factor.columns[0] for factor in factors)


def _sum(text: str) -> list[Term]:
    terms: list[Term] = []
    for sign, part in signed(text):
        more = _product(part)
        terms = _without(terms, more) if sign == "-" else terms + _without(more, terms)
    return terms


def _product(text: str) -> list[Term]:
    """`a * b` is a + b + a:b, and `a / b` is a + a:b."""
    if is_comparison(text):
        return [(read_factor(text),)]
    (_, first), *others = split(with_carets(text), "*/")
    terms = _interaction(first)
    for sign, part in others:
        right = _interaction(part)
        outer = tuple(dict.fromkeys(factor for term in terms for factor in term))
        more = [*right, *_crossed(terms, right)] if sign == "*" else _crossed([outer], right)
        terms += _without(more, terms)
    return terms


def _interaction(text: str) -> list[Term]:
    terms: list[Term] = [()]
    nested = re.finditer("%in%", masked(text))
    for sign in nested:  # R's `b %in% a` is `b:a`, unless a list follows.
        if not re.match(r"\s*c\s*\(", text[sign.end() :]):
            text = f"{text[: sign.start()]} :  {text[sign.end() :]}"
    for _, part in split(text, ":"):
        terms = _crossed(terms, _power(part))
    return terms


def _power(text: str) -> list[Term]:
    """`(a + b + c)^2` is all the terms of up to two factors."""
    (_, base), *powers = split(text, "^")
    inside = unbracketed(base)
    is_factor = inside is None or is_comparison(inside)
    terms: list[Term] = [(read_factor(inside or base),)] if is_factor else _sum(inside or "")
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
