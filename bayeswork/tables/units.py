"""The units that a table states, and the factor between two of them."""

import re
import warnings

from bayeswork.global_state import one_at_a_time

_SYMBOL = (
    "[TGMkhdcmµμunpf]?(?:m|s|g|V|A|W|Hz|Pa|J|eV|Jy|pc|mol|M|L|l|K|Ω|N|Bq|Gy|Sv|Da|yr|as|mag|rad)"
    "|[mµμunp][TFCHSG]|[dhCFGNSTÅ℃]"
)
_WORD = (
    "(?:kilo|centi|milli|micro|nano)?"
    "(?:met(?:re|er)|gram|second|sec|lit(?:re|er)|volt|amp|watt|ohm|kelvin|bar|arcsec|micron)s?"
    "|(?:min|minute|hr|hour|day|week|month|year|degree|count|unit|pixel|pix|lb|angstrom)s?"
    r"|deg_?[CF]?|arcmin|dex|adu|pp[mb]|dB|mbar|au|a\.u\.|in|inch|ft|oz|psi|atm|torr|mmHg|k?cal"
    "|erg|rpm|percent|[MLR]_?sun|sol(?:Mass|Lum|Rad)"
)
_SIMPLE = f"(?:{_SYMBOL}|(?i:{_WORD}))(?:[-−]?[1-4])?"
# A backslash is that of a LaTeX command, such as \micro, which must not pass for no unit at all.
_UNIT = re.compile(rf"[(\[].*[)\]]|.*[/^°%²³⁻\\].*|-*|{_SIMPLE}(?:[ .·*]{_SIMPLE})*")
_BRACKETS = re.compile(r"\s*(?:\(([^()]*)\)|\[([^\]]*)\])\s*$")
# Errors are differences, so a degree Celsius is a kelvin, and every logarithm is in dex.
_SPELLINGS = {
    r"(?:° ?|deg_?)C|℃": "K",
    r"°$|degrees$": "deg",
    r"^(?:log|log10|dex) ?\(.*\)$": "dex",
    r"^mag ?\(.*\)$|^[A-Z]{2}mag$": "mag",
    r"\b([mµμunp]?)M\b": r"\1mol/L",
    r"\b(sec|second|minute|hour|day|week|year|count|volt)s\b": r"\1",
    r"\bsec\b": "s",
    # FITS has no percent sign, and writes the factor.
    r"(?i)\b(?:per ?cent|pct)\b|^0\.01$": "%",
}


def units_in_row(cells: list[str]) -> list[str] | None:
    """The units, if this is a row of them, with "" for a blank or a dash. `[m]` gives m."""
    cells = [" ".join(cell.split()) for cell in cells]
    known = [cell for cell in cells if _UNIT.fullmatch(cell)]
    # Single letters are as often names, so they do not vouch for a word that is not known.
    mostly = 2 * len(known) > len(cells) and any(len(cell.strip("-")) > 1 for cell in known)
    if len(known) < len(cells) and not mostly:
        return None
    bare = (cell[1:-1].strip() if _BRACKETS.fullmatch(cell) else cell for cell in cells)
    return [unit if unit.strip("-") else "" for unit in bare]


def split_name(name: str) -> tuple[str, str]:
    """`flux (Jy)` gives flux and Jy. The second may be a remark, as in `mass (dry)`."""
    match = _BRACKETS.search(name)
    return (name[: match.start()], (match[1] or match[2] or "").strip()) if match else (name, "")


def unit_in_name(name: str) -> str:
    """That of `flux [Jy]`, `t (s)` or `% change`, but none for `log(m)` or `[Fe/H]`."""
    stem, inside = split_name(name)
    function = re.search(r"(?i)(?:\b|_)(?:log\w*|ln|lg|exp|sqrt|sin|cos)\b", stem)
    if stem and inside and not function and (name.endswith("]") or _UNIT.fullmatch(inside)):
        return "" if re.search(r"[0-9] ?%", inside) else inside.strip("-") and inside
    return "%" if re.search(r"(?<![0-9])(?<![0-9] )%", name) else ""


def possible_unit(name: str) -> str:
    """That of `flux_mJy` or `mass/g`. It is only a hint, since `flux_g` may name a colour."""
    match = re.search(f"[_/ ]((?:(?:{_SYMBOL}|per)[_/ ])*(?:{_SYMBOL}))$", name)
    # `mg_L` may be a ratio or a product.
    return match[1] if match and not re.search("[_ ]", match[1]) else ""


def is_percent(unit: str) -> bool:
    return _respelt(unit) == "%"


def _respelt(unit: str) -> str:
    for pattern, spelling in _SPELLINGS.items():
        unit = re.sub(pattern, spelling, unit)
    return unit


def conversion(old: str, new: str) -> float | None:
    """What turns a difference in `old` units into one in `new`; None if that is not known."""
    old, new = _respelt(old), _respelt(new)
    if old == new:
        return 1.0
    if old == "%":
        return None  # It is a share of each value, though mg/kg is a pure number too.
    from astropy.units import Unit

    try:
        with one_at_a_time():
            warnings.simplefilter("ignore")
            return float(Unit(old).to(Unit(new)))
    except (ValueError, TypeError):
        return None
