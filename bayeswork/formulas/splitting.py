"""Cutting a formula's text at the signs that no brackets, backticks or quotes enclose."""

import re
from collections.abc import Iterator

from bayeswork.formulas.arithmetic import LABEL, NAME, ReadError

_QUOTED = re.compile(f"`[^`]+`|{LABEL}")
_CALL = re.compile(rf"({NAME})\s*(\(.*\))", re.DOTALL)
_KEYWORD = re.compile(rf"({NAME})\s*=(?!=)\s*(.*)", re.DOTALL)
# What comes before a sign that belongs to a number, as in x > -1 and x > 1e-3.
_BEFORE_OWN_SIGN = re.compile(r"(?:[<>=≤≥]\s*|(?<![\w.])[0-9.]+[eE])$")


def masked(text: str) -> str:
    """Of the same length, with nothing that is quoted left to be taken for a sign."""
    return _QUOTED.sub(lambda match: "_" * len(match[0]), text)


def without_spaces(text: str) -> str:
    """As a term is named, which is without backticks too."""
    return re.sub(rf"`([^`]+)`|({LABEL})|\s+", lambda match: match[1] or match[2] or "", text)


def without_packages(text: str) -> str:
    """R's `survival::Surv` is `Surv`."""
    return re.sub(rf"({_QUOTED.pattern})|(?<![\w.])\w+::", lambda match: match[1] or "", text)


def with_carets(text: str) -> str:
    """Between terms, R reads `**` as `^`. In brackets it stays, as part of a term's name."""
    outside = set(_outside_brackets(text))
    return re.sub(r"\*\*", lambda sign: "^" if sign.start() in outside else sign[0], text)


def split(text: str, signs: str) -> list[tuple[str, str]]:
    """The parts between these signs, each with the sign before it."""
    return _cut(text, [index for index in _outside_brackets(text) if text[index] in signs])


def signed(text: str) -> list[tuple[str, str]]:
    """The parts of a sum, each after + or -. As in R, `+ -1` is `- 1`."""
    signs = (index for index in _outside_brackets(text) if text[index] in "+-−")
    cuts = [i for i in signs if not _BEFORE_OWN_SIGN.search(text, max(i - 30, 0), i)]
    pieces = _cut(text, cuts)
    parts, is_minus = [], False
    for index, (sign, part) in enumerate(pieces):
        is_minus ^= sign in ("-", "−")
        following = pieces[index + 1][0] if index + 1 < len(pieces) else None
        if part or following is None or (index and following == "+"):
            parts.append(("-" if is_minus else "+", part))
            is_minus = False
    return parts


def is_comparison(text: str) -> bool:
    """Whether it is one condition, in which + and * are arithmetic."""
    return any(text[index] in "<>=!≤≥&" for index in _outside_brackets(text))


def unbracketed(text: str) -> str | None:
    """What is inside, if one pair of brackets holds the whole text."""
    if text.startswith("(") and not any(_outside_brackets(text)):
        return text[1:-1].strip()
    return None


def call_of(text: str) -> tuple[str, str] | None:
    """The function's name and what is between its brackets, if the text is one call."""
    match = _CALL.fullmatch(text)
    inside = unbracketed(match[2]) if match else None
    return (match[1], inside) if match and inside is not None else None


def keyworded(inside: str) -> list[tuple[str, str]]:
    """The keyword of each argument of a call, or "", and its text."""
    parts = [(part, _KEYWORD.fullmatch(part)) for _, part in split(inside, ",")]
    return [(named[1], named[2]) if named else ("", part) for part, named in parts]


def arguments(inside: str, names: tuple[str, ...], usage: str) -> dict[str, str]:
    """The text for each of the `names`, given by keyword or in order. The first is needed."""
    parts = keyworded(inside)
    left = (name for name in names if name not in dict(parts))
    found = {keyword or next(left, ""): text for keyword, text in parts}
    is_sound = len(found) == len(parts) and found.keys() <= set(names) and all(found.values())
    if not is_sound or names[0] not in found:
        raise ReadError(usage)
    return found


def _cut(text: str, cuts: list[int]) -> list[tuple[str, str]]:
    ends = zip([-1, *cuts], [*cuts, len(text)], strict=True)
    return [(text[start : start + 1], text[start + 1 : end].strip()) for start, end in ends]


def _outside_brackets(text: str) -> Iterator[int]:
    """The places of the characters that nothing encloses, opening brackets too."""
    depth = 0
    for index, character in enumerate(masked(text)):
        if depth == 0 and character != "_":
            yield index
        depth += (character == "(") - (character == ")")
        if depth < 0:
            break
    if depth:
        raise ReadError("its brackets do not match")
