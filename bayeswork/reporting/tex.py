"""Text and numbers in plain ASCII LaTeX, which needs no package and compiles in any engine."""

import math
import unicodedata

from bayeswork.wording import printable, rounded

_SIGNS = {sign: f"\\{sign}" for sign in "#$%&_"} | {
    "\\": r"$\backslash$",
    "{": r"$\{$",
    "}": r"$\}$",
    "^": r"\^{}",
    "~": r"$\sim$",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
    '"': "''",
    "`": r"\`{}",
    "-": "-{}",
    "−": "$-$",
    "–": "--{}",
    "—": "---{}",
    "°": r"$^\circ$",
    "±": r"$\pm$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "☉": r"$_\odot$",
    "⊙": r"$_\odot$",
    "£": r"\pounds{}",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "Ø": r"{\O}",
    "æ": r"{\ae}",
    "Æ": r"{\AE}",
    "œ": r"{\oe}",
    "ł": r"{\l}",
    "Ł": r"{\L}",
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def escaped(text: str) -> str:
    """The braces keep a leading [ or * from being read as part of the line break before it."""
    return "{" + "".join(map(_character, unicodedata.normalize("NFC", printable(text)))) + "}"


def number(value: float) -> str:
    """To three digits, for use between dollars."""
    digits, _, power = f"{value:.3g}".partition("e")
    return rf"{digits} \times 10^{{{int(power)}}}" if power else digits


def with_errors(median: float, low: float, high: float) -> str:
    """Such as `$2.24^{+0.11}_{-0.10}$`, to the second digit of the smaller error."""
    errors = high - median, median - low
    if not math.isfinite(sum(errors)):
        return "--"
    step = min((error for error in errors if error > 0), default=0)
    size = math.floor(math.log10(max(abs(median), step) or 1))
    power = size if size < -3 or step >= 1e4 else 0
    value, above, below = (rounded(v / 10**power, step / 10**power) for v in (median, *errors))
    if "e" in value + above + below:  # The errors are far smaller than the value.
        places = max(0, 1 - math.floor(math.log10(step or 1)) + power)
        value, above, below = (f"{v / 10**power:.{places}f}" for v in (median, *errors))
    shown = f"{value}^{{+{above}}}_{{-{below}}}"
    return rf"$({shown}) \times 10^{{{power}}}$" if power else f"${shown}$"


def _character(character: str) -> str:
    """One that LaTeX's own fonts lack is written as its code point."""
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    if character in _GREEK:
        name = unicodedata.name(character).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.title() if character.isupper() else name}$"
    form, parts = unicodedata.decomposition(character), unicodedata.normalize("NFKD", character)
    if len(parts) == 2 and parts[0].isascii() and parts[0].isalpha() and parts[1] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1]]}{{{parts[0]}}}"
    if parts == character or any(map(unicodedata.combining, parts)):
        return f"[U+{ord(character):04X}]"
    plain = "".join(map(_character, parts))
    if form.startswith(("<super>", "<sub>")):
        return f"\\text{'super' if form.startswith('<super>') else 'sub'}script{{{plain}}}"
    return plain
