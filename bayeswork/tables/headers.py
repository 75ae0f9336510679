"""The names of the columns, from the lines above the data."""

import re
from dataclasses import dataclass
from itertools import pairwise

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.records import SPACES, UNSPLIT
from bayeswork.tables.separators import Row
from bayeswork.wording import counted

_UNIT = re.compile(
    r"[(\[].*[)\]]|.*[/^°%²³].*|-*|(?:[kMGcmµμunp]?(?:m|s|g|V|A|W|Hz|Pa|J|eV|Jy|pc|mol|L|l|K|Ω))"
    r"|[dhCN]|(?i:sec|seconds?|min|minutes?|hours?|days?|yr|years?|deg[CF]?|rad|mas|arcsec|arcmin"
    r"|mag|dex|counts?|adu|ppm|ppb|dB|m?bar|volts?|ohms?|au|a\.u\.|Å|angstrom|units?)"
)


@dataclass(frozen=True)
class Body:
    """The first data rows. `numeric` holds the positions of their columns of values."""

    rows: list[Row]
    numeric: frozenset[int]
    separator: str
    # The positions from the first to the last that any row of the usual length fills.
    span: range
    starts_quoted: bool


@dataclass(frozen=True)
class Header:
    """`rows` are those that it takes up. `row_names` says that the first field has no name."""

    names: list[str]
    rows: list[Row]
    row_names: bool = False


def find_header(above: list[Row], lines: dict[int, str], body: Body) -> Header | None:
    """The lowest row that names the columns, unless it holds the units of the row above it."""
    for index, row in reversed(list(enumerate(above))):
        header = _as_header(row, lines[row.line], body)
        upper = above[index - 1]
        over = _as_header(upper, lines[upper.line], body) if index else None
        if over and _holds_units(header.names if header else row.cells, over.names):
            return Header(over.names, [upper, row], over.row_names)
        # In a single column, a bad first cell looks much like a name under a title.
        spoilt = re.search(r"(?<!\S)[-+－]?\d[\d.,．]*$", row.cells[0])
        if over and len(over.names) == 1 and (spoilt or _names_an_axis(over.names)):
            return over
        if header:
            return header
    if above and _is_meant_as_header(last := above[-1], body):
        raise InputError(
            f"Line {last.line} has {counted(len(last.cells), 'name')}, but the rows below have "
            f"{counted(body.span.stop, 'field')}. Name every column and quote any field that holds "
            f"the separator, or if the line is a title, give --skip {last.line}."
        )
    return None


def _is_meant_as_header(row: Row, body: Body) -> bool:
    """For a row that does not fit the columns, and would otherwise be passed over as a title."""
    count, width = len(row.cells), body.span.stop
    if row.values or not all(row.cells):
        return False
    short = 1 < count < width and (body.separator != SPACES or count == width - 1)
    return short or _names_an_axis(row.cells[:1])


def commented_header(comments: list[str], body: Body) -> Header | None:
    """Names written as `# x y yerr`."""
    found = []
    for comment in comments:
        text = re.sub(r"^#+ *(?i:(?:columns|fields) *: *)?", "", comment)
        names = _names_in(text, body)
        if names and not re.search(r": | = |:$", text) and re.search(r"[^-=_#*\s]", text):
            found.append(names)
    if len(found) > 1 and _holds_units(found[-1], found[-2]):
        found.pop()
    return Header(found[-1], []) if found else None


def _as_header(row: Row, line: str, body: Body) -> Header | None:
    width, count = body.span.stop, len(row.cells)
    spaced = body.separator == SPACES
    fits = width <= count and not (spaced and count > max(len(data.cells) for data in body.rows))
    named = sum(bool(row.cells[i]) or i == 0 for i in body.numeric) if fits else 0
    if 2 * named > len(body.numeric) and not row.values & body.numeric:
        return Header([cell.rstrip(",") if spaced else cell for cell in row.cells], [row])
    # The header may be parted in another way than the data.
    names = _names_in(line.lstrip("%! "), body) if spaced or count == 1 else None
    if names and (spaced or _names_an_axis(names)):
        return Header(names, [row])
    if count == width - 1 and all(row.cells) and not row.values and _has_row_names(body):
        return Header(["", *row.cells], [row], row_names=True)
    return None


def _names_in(text: str, body: Body) -> list[str] | None:
    """One name a column, whichever way they are parted. `time (s)` is one name."""
    ways = [re.findall(r'"[^"]*"|[^\s,;]+(?: ?[(\[][^)\]]*[)\]])?', text)]
    if body.separator != UNSPLIT:
        ways += [re.split(r"\s{2,}|\t", text.strip()), text.split(",")]
    if body.separator not in (SPACES, UNSPLIT):
        ways.insert(0, text.rstrip(body.separator).split(body.separator))
    for way in ways:
        names = [name.strip().strip('"') for name in way]
        if len(names) == body.span.stop and all(kind_of(name) is not Kind.NUMBER for name in names):
            return names
    return None


def _has_row_names(body: Body) -> bool:
    """Whether the first field could be R's row names, and not half of a split value."""
    first = [row.cells[0] for row in body.rows]
    if len(set(first)) < len(first):
        return False
    if all(name.isdecimal() for name in first):
        numbers = [int(name) for name in first]
        if body.separator == ",":
            return body.starts_quoted or numbers == list(range(1, len(numbers) + 1))
        return body.starts_quoted or all(a < b for a, b in pairwise(numbers))
    return body.starts_quoted or 0 not in body.numeric


def _holds_units(lower: list[str], upper: list[str]) -> bool:
    if _names_an_axis(lower) or len(lower) > len(upper) or not all(upper[1:]):
        return False
    if any(kind_of(cell) in (Kind.NUMBER, Kind.SPOILT) for cell in lower):
        return False
    if all(_UNIT.fullmatch(cell) for cell in lower):
        return True
    repeats = len(set(lower)) < len(lower) and len(set(upper)) == len(upper)
    return len(upper) > 1 and len(lower) == len(upper) and (repeats or _names_an_axis(upper))


def _names_an_axis(names: list[str]) -> bool:
    return any(name.lower() in ("x", "y") for name in names)
