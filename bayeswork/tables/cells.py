"""What a cell holds, and a column of cells as numbers, flags or labels.

Cells are Arrow arrays: text as it was typed, or values of the type that they came in.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array

type Cells = pa.ChunkedArray

TEXT = pa.large_string()
# What a spreadsheet shows for a formula that failed, in English and in some other languages.
ERRORS = (
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"),
    *("#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#NOMBRE!", "#NOM?", "#N/D", "#¡DIV/0!"),
    *("#¡VALOR!", "#VALOR!", "#VALORE!", "#ERROR!"),
)
ERROR = "|".join(error.replace("?", r"\?") for error in ERRORS)
# Stands in a workbook's cell for a formula whose value is not in the file.
UNSAVED = "=formula"
MISSING = (
    *("", "-", "--", "---", "–", "—", "NA", "na", "N/A", "n/a", "<NA>", "NaT"),
    *("nan", "NaN", "NAN", "Nan", "-nan", "null", "NULL", "None", *ERRORS),
)
TRUE, FALSE = ("true", "t", "yes", "y", "1", "1.0"), ("false", "f", "no", "n", "0", "0.0", "=")

# These patterns are read by both Python and Arrow, so they keep to what the two share.
_SIGN = "[-+−]?"
_EXPONENT = "(?:[eEdD][-+−]?[0-9]+)?"
_PLAIN = {mark: f"{_SIGN}(?:[0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+){_EXPONENT}" for mark in ".,"}
_GAPS = " '’\u00a0\u2009\u202f"
_GROUPED = {
    mark: f"{_SIGN}[1-9][0-9]{{0,2}}(?:[{other}{_GAPS}][0-9]{{3}})+(?:[{mark}][0-9]*)?"
    for mark, other in (".,", ",.")
}
_TWO_WAY = f"{_SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}"
_INFINITE = f"{_SIGN}(?i:inf|infinity)"
# Fortran leaves the E out of an exponent of three digits.
_FORTRAN = r"([-+]?[0-9]?\.[0-9]+)([-+][0-9]{3})"
NUMBER = "|".join([*_PLAIN.values(), *_GROUPED.values(), _INFINITE, _FORTRAN])

_LIMIT_SIGN = "^[<>≤≥]=? *([-+−.,]?[0-9])"

_SECONDS = ":[0-9]{2}(?:[.,][0-9]+)?"
CLOCK = f"[0-9]{{1,2}}:[0-9]{{2}}(?:{_SECONDS})?(?: ?[AaPp][Mm])?"
DURATION = f"[0-9]{{1,6}}:[0-5][0-9]{_SECONDS}"
_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{4}-(?:0[1-9]|1[0-2])"
    r"|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    f"|[0-9]{{1,2}}[-/ ]{_MONTH}[-/ ](?:[0-9]{{4}}|[0-9]{{2}})"
    f"|{_MONTH} (?:[0-9]{{1,2}},? )?[0-9]{{4}}"
)
DATE = f"(?:{DAY})(?:(?:T|,? +){CLOCK} ?(?:Z|UTC|[-+][0-9]{{2}}:?(?:[0-9]{{2}})?)?)?"

# Dates in digits alone: 202311, 20231101, and up to 20231101143005.
_MM, _DD, _HH = "(?:0[1-9]|1[0-2])", "(?:0[1-9]|[12][0-9]|3[01])", "(?:[01][0-9]|2[0-3])"
COMPACT_MONTH = f"(?:1[7-9]|20)[0-9]{{2}}{_MM}"
SHORT_COMPACT_DATE = f"[0-9]{{2}}{_MM}{_DD}"
COMPACT_DATE = f"{COMPACT_MONTH}{_DD}|(?:19|20)[0-9]{{2}}{_MM}{_DD}{_HH}(?:[0-5][0-9]){{0,2}}"


class Kind(Enum):
    BLANK = auto()
    NUMBER = auto()
    DATE = auto()
    SPOILT = auto()  # Meant as a number, but not one: <0.5, 12 kg, 5%, (3) or *****.
    TEXT = auto()


_KINDS = re.compile(
    f"(?P<NUMBER>{NUMBER})|(?P<DATE>{DATE}|{CLOCK}|{DURATION})"
    # (0, 5] is a label, as pandas names its bins.
    rf"|(?P<SPOILT>(?!\(.*\]$)[<>≤≥~≈$€£(]?=? ?(?:{NUMBER})(?:[-%)*?:]| ?[±°].*|\s.*)?"
    rf"|\*{{4,}}|#{{4,}}|#[A-Z/0]+[!?]|{UNSAVED})"
)


@lru_cache(maxsize=4096)  # The first rows are split in several ways, to find the separator.
def kind_of(cell: str) -> Kind:
    if cell in MISSING:
        return Kind.BLANK
    # No number is that long, and matching a long run of digits is slow.
    match = _KINDS.fullmatch(cell) if len(cell) < 400 else None
    return Kind[match.lastgroup] if match and match.lastgroup else Kind.TEXT


@dataclass(frozen=True)
class Parsed:
    """A column's values, and the indices of the cells that are neither missing nor readable."""

    values: Array
    unread: Array = field(default_factory=lambda: np.empty(0, int))


def matches(text: Cells, pattern: str) -> Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$").fill_null(False).to_numpy()


def plain(cells: Cells) -> Cells:
    """Without the coding of a categorical column."""
    return cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells


def is_number_type(cells: Cells) -> bool:
    return pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)


def present(cells: Cells) -> Cells:
    """As text, with null for every way of writing a missing value."""
    text = cells.cast(TEXT)
    return keep(text, ~pc.is_in(text, pa.array(MISSING, TEXT)).to_numpy())


def keep(text: Cells, wanted: Array) -> Cells:
    return text if wanted.all() else pc.if_else(wanted, text, None)


def without_limit_signs(text: Cells) -> Cells:
    return pc.replace_substring_regex(text, _LIMIT_SIGN, r"\1")


def find_decimal_mark(columns: Iterable[Cells]) -> str | None:
    """The mark that most of the first cells prove: 0,5 and 1.234,5 prove one, but 1,234 none."""
    chunks = [chunk for cells in columns if cells.type == TEXT for chunk in cells[:1000].chunks]
    text = without_limit_signs(pa.chunked_array(chunks, TEXT))
    text = text.filter(~matches(text, f"{_TWO_WAY}|[^.,]*"))
    points, commas = (matches(text, f"{_PLAIN[mark]}|{_GROUPED[mark]}").sum() for mark in ".,")
    return "," if commas > points else "." if points else None


def read_numbers(cells: Cells, *, mark: str | None, grouped: bool) -> Parsed:
    """Correctly rounded floats, NaN where missing.

    A cell such as 1,234 can be read two ways. It is 1234 if `grouped`, or if another cell surely
    has a thousands separator. With no `mark` it is left unread.
    """
    if is_number_type(cells) or pa.types.is_boolean(cells.type):
        return Parsed(_floats(cells))
    typed = text = present(cells)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            # A cast that fails does so slowly, so a few cells go first.
            _floats(text[:100])
            return Parsed(_floats(text))
    if mark is None:
        text, mark = keep(text, ~matches(text, _TWO_WAY)), "."
    readable = matches(text, f"{_PLAIN[mark]}|{_INFINITE}")
    if not readable.all() and (thousands := matches(text, _GROUPED[mark])).any():
        surely = matches(text.filter(thousands & ~matches(text, _TWO_WAY)), f"[^{_GAPS}]*").any()
        if not (grouped or surely):
            thousands = thousands & ~matches(text, _TWO_WAY)
        bare = pc.replace_substring_regex(text, f"[^-+−0-9{mark}]", "")
        text, readable = pc.if_else(thousands, bare, text), readable | thousands
    if (fortran := ~readable).any() and (fortran := matches(text, _FORTRAN)).any():
        text = pc.replace_substring_regex(text, f"^{_FORTRAN}$", r"\1e\2")
    readable = readable | fortran
    text = keep(text, readable)
    for old, new in (",.", "−-", "De", "de"):
        text = pc.replace_substring(text, old, new)
    return Parsed(_floats(text), np.flatnonzero(~readable & typed.is_valid().to_numpy()))


def _floats(cells: Cells) -> Array:
    return cells.cast(pa.float64(), safe=False).to_numpy()


def why_unread(cell: str) -> str:
    """The rest of a sentence about a cell that `read_numbers` left unread."""
    if re.fullmatch(_TWO_WAY, cell):
        return (
            "can be read two ways, with a decimal mark or with a thousands separator. "
            "Name the decimal mark: --decimal . or --decimal ,"
        )
    if kind_of(cell) is Kind.NUMBER:
        return "does not have the table's decimal mark. Use one mark, and name it with --decimal."
    if kind_of(cell) is Kind.DATE:
        return "is a date or a time, where a number is needed."
    if cell.startswith(("<", ">", "≤", "≥")):
        return "is not a number. Only the y of fit can hold limits, written as <0.5 or >10."
    return "is not a number."


def read_truths(cells: Cells, true: Iterable[str] = TRUE, false: Iterable[str] = FALSE) -> Parsed:
    """1 and 0 for these words in any case, and NaN for a missing value."""
    text = pc.utf8_lower(present(cells))
    yes, no = (pc.is_in(text, pa.array(words, TEXT)).to_numpy() for words in (true, false))
    values = np.where(yes | no, yes, np.nan)
    return Parsed(values, np.flatnonzero(~yes & ~no & text.is_valid().to_numpy()))


def read_labels(cells: Cells) -> Parsed:
    """Text as typed, and "" for a blank or an error. NA and None are labels like any other."""
    text = cells.cast(TEXT) if cells.type == TEXT else present(cells)
    coded = text.fill_null("").combine_chunks().dictionary_encode()
    # An accent is saved with its letter by some programs, and after it by others.
    names = (normalize("NFC", name) for name in coded.dictionary.to_pylist())
    labels = np.array(["" if name in ERRORS else name for name in names], object)
    codes = coded.indices.to_numpy()
    return Parsed(labels[codes], np.flatnonzero((labels == UNSAVED)[codes]))
