"""The categories of a formula or a curve: which labels are missing, and which are one level.

The labels of `--by` and `--group` do not come here. They are text as typed.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd

from bayeswork.tables.cells import NUMBER, TEXT, Cells, Kind, Parsed, kind_of, present
from bayeswork.wording import listed, quoted

# Fewer than for numbers, since None, null, Na and - are real treatments and genotypes.
MISSING_LABELS = ("", "NA", "N/A", "n/a", "<NA>", "nan", "NaN", "NULL")

_PLAIN_NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?")
_END = f"[$€£]?(?:{NUMBER})"
# These take long to compile, and few runs need them.
_CLOSED_BIN = rf"{_END} ?(?:[-–]|to) ?<?{_END}.*|[(\[]{_END}, ?{_END}[)\]]"
_OPEN_BIN = rf"[<>≤≥]=? ?{_END}.*|{_END}(?: ?\+| and | or ).*"


@dataclass(frozen=True)
class Categories(Parsed):
    notes: tuple[str, ...] = ()


def read_categories(labels: Parsed, name: str, known: Collection[str] | None) -> Categories:
    """With a fit's `known` levels, labels are spelled as those. Otherwise, as most rows have it."""
    codes, typed = pd.factorize(labels.values)
    missing = {label for label in typed if label.strip() in MISSING_LABELS} - set(known or ())
    by_frequency = typed[np.argsort(-np.bincount(codes), kind="stable")]
    named = [label for label in by_frequency if label not in missing]
    spellings, notes = _merged(named, name) if known is None else (as_known(named, known), [])
    spellings |= dict.fromkeys(missing, "")
    levels = np.array([spellings.get(label, label) for label in typed], object)
    return Categories(levels[codes], labels.unread, tuple(notes))


def as_known(labels: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The level that each label names, if it names just one. 1, 1.0 and 01 are the same number."""
    exact, alike = set(known), defaultdict(list)
    for level in exact:
        alike[_meaning(level)].append(level)
    found = {label: [label] if label in exact else alike[_meaning(label)] for label in labels}
    return {label: levels[0] for label, levels in found.items() if len(levels) == 1}


def holds_bins(cells: Cells) -> bool:
    """Whether the cells name ranges, such as <25, 25-29 and 30+, and not measurements."""
    if cells.type != TEXT:
        return False
    sample = present(cells.take(np.arange(0, len(cells), len(cells) // 1000 + 1)))
    typed = [cell for cell in sample.drop_null().unique().to_pylist() if len(cell) < 100]
    numbers = {cell for cell in typed if kind_of(cell) in (Kind.NUMBER, Kind.DATE)}
    closed = set(filter(re.compile(_CLOSED_BIN).fullmatch, typed)) - numbers
    bins = closed | set(filter(re.compile(_OPEN_BIN).fullmatch, typed))
    numbers |= {cell for cell in typed if kind_of(cell) is Kind.SPOILT} - bins
    # Beside numbers, open ends alone are detection limits.
    return len(bins) >= len(numbers) if closed else len(bins) > 1 and not numbers


def _merged(labels: Sequence[str], name: str) -> tuple[dict[str, str], list[str]]:
    """Labels that differ only in case or spaces take the first such spelling."""
    alike = _spellings(labels, fold=True)
    notes, column = [], f"In {quoted(name)},"
    if not all(_is_word(label) for same in alike for label in same):
        if cased := [same for same in alike if len(set(map(_spaced, same))) > 1]:
            notes.append(
                f"{column} labels that differ only in case are separate levels: {_shown(cased)}."
            )
        alike = _spellings(labels, fold=False)
    if alike:
        notes.append(
            f"{column} labels that differ only in case or spaces are one level, named by the "
            f"first: {_shown(alike)}."
        )
    return {label: same[0] for same in alike for label in same}, notes


def _spellings(labels: Sequence[str], *, fold: bool) -> list[list[str]]:
    alike = defaultdict(list)
    for label in labels:
        alike[_spaced(label).casefold() if fold else _spaced(label)].append(label)
    return [same for same in alike.values() if len(same) > 1]


def _is_word(label: str) -> bool:
    """Case tells codes apart, such as the genotypes AA, Aa and aa, or the units mM and MM."""
    text = _spaced(label)
    is_code = not re.search(r"[^\W\d_]{2}", text) or re.fullmatch(r"(?i)(?:(.)\1)+", text)
    return not is_code and text in (text.lower(), text.upper(), text.title(), text.capitalize())


def _meaning(label: str) -> Decimal | str:
    text = _spaced(label)
    if _PLAIN_NUMBER.fullmatch(text):
        return Decimal(text)  # Long identifiers would lose digits as floats.
    return text.casefold() if _is_word(text) else text


def _spaced(label: str) -> str:
    return " ".join(label.split())


def _shown(alike: Sequence[Sequence[str]]) -> str:
    some = "; ".join(listed(list(map(quoted, same))) for same in alike[:5])
    return some + (f"; and {len(alike) - 5:,} more" if len(alike) > 5 else "")
