"""The names of the columns, from the lines above the data."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from bayeswork.errors import InputError
from bayeswork.tables.cells import Kind, kind_of
from bayeswork.tables.layout.lines import SPACES, UNSPLIT
from bayeswork.tables.layout.rows import Row
from bayeswork.tables.roles import names_errors
from bayeswork.tables.units import units_in_row
from bayeswork.wording import counted

# Words that make a sentence of `y vs x` or `flux of Vega`, though it has a word for each column.
_SENTENCE = re.compile(r"(?i)(?:^|\S )the \S|\S (?:vs\.?|versus|against|of|and|for|with|by) \S")
_LABEL_NAME = re.compile(r"(?i)(?:.*[_ .])?(?:name|id|label|sample|site|object|source|group)s?")


@dataclass(frozen=True)
class Body:
    """The first data rows. `numeric` holds the positions of their columns of values."""

    rows: list[Row]
    numeric: frozenset[int]
    separator: str
    # The positions from the first to the last that any row of the usual length fills.
    span: range
    # The text of these rows and of those above them, by line.
    lines: dict[int, str]

    @property
    def starts_quoted(self) -> bool:
        return self.lines[self.rows[0].line].startswith('"')


@dataclass(frozen=True)
class Header:
    """`rows` are those that it takes up. `row_names` says that the first field has no name."""

    names: list[str]
    rows: list[Row]
    row_names: bool = False
    units: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()


def find_header(above: list[Row], body: Body) -> Header | None:
    """The lowest row that names the columns, unless it holds the units of the row above it."""
    for index, row in reversed(list(enumerate(above))):
        header = _as_header(row, body)
        upper = above[index - 1]
        over = _as_header(upper, body) if index else None
        units = header.names if header else row.cells
        if over and _holds_units(units, over.names):
            return replace(over, rows=[upper, row], units=units)
        # In a single column, a bad first cell looks much like a name under a title.
        spoilt = re.search(r"(?<!\S)[-+－]?\d[\d.,．]*$", row.cells[0])
        if over and len(over.names) == 1 and (spoilt or _names_an_axis(over.names)):
            return over
        if header:
            return header
    if above and _is_meant_as_header(last := above[-1], body):
        if len(last.cells) == body.span.stop - 1 and _counts_up(body):
            raise InputError(
                f"Line {last.line} has {counted(len(last.cells), 'name')}, but the rows below "
                f"have {body.span.stop} fields, so either the first column or the last has no "
                f"name. Add one, or give --skip {last.line} and name the columns by position."
            )
        raise InputError(
            f"Line {last.line} has {counted(len(last.cells), 'name')}, but the rows below have "
            f"{counted(body.span.stop, 'field')}. Name every column and quote any field that holds "
            f"the separator, or if the line is a title, give --skip {last.line}."
        )
    return None


def _is_meant_as_header(row: Row, body: Body) -> bool:
    """For a row that does not fit the columns, and would otherwise be passed over as a title."""
    count, width = len(row.cells), body.span.stop
    if row.values or not all(row.cells) or _is_sentence(" ".join(row.cells), body):
        return False
    short = 1 < count < width and (body.separator != SPACES or count == width - 1)
    return short or _names_an_axis(row.cells[:1])


def commented_header(comments: dict[int, str], body: Body) -> Header | None:
    """Names written as `# x y yerr`: the last that has both x and y, or else the last."""
    found: list[Header] = []
    for number, comment in comments.items():
        text = re.sub(r"^#+ *(?i:(?:columns|fields) *: *)?", "", comment.strip())
        names = _names_in(text, body)
        if not names or re.search(r": | = |:$", text) or not re.search(r"[^-=_#*\s]", text):
            continue
        if found and units_in_row(names) and _holds_units(names, found[-1].names):
            found[-1] = replace(found[-1], units=names)
        elif not _is_sentence(text, body):
            like_title = re.fullmatch(r"[A-Z][a-z]+(?: [a-z]{2,})+", text)
            doubt = (
                f"The names of the columns are from the comment in line {number}. "
                "If that is a title, give --no-header."
            )
            found.append(Header(names, [], notes=(doubt,) if like_title else ()))
    sure = [header for header in found if {"x", "y"} <= {name.lower() for name in header.names}]
    return (sure or found)[-1] if found else None


def _is_sentence(text: str, body: Body) -> bool:
    """For a line that only single spaces would cut into names."""
    parted = body.separator == UNSPLIT or re.search(r'[,;|"(\[\t]|\s\s', text.strip())
    return not parted and body.span.stop > 1 and bool(_SENTENCE.search(text))


def _as_header(row: Row, body: Body) -> Header | None:
    width, count, line = body.span.stop, len(row.cells), body.lines[row.line]
    spaced = body.separator == SPACES
    fits = width <= count and not (spaced and count > max(len(data.cells) for data in body.rows))
    if _is_sentence(line, body):
        return None
    named = sum(bool(row.cells[i]) or i == 0 for i in body.numeric) if fits else 0
    if 2 * named > len(body.numeric) and not row.values & body.numeric:
        return Header([cell.rstrip(",") if spaced else cell for cell in row.cells], [row])
    # The header may be parted in another way than the data.
    names = _names_in(line.lstrip("%! "), body) if spaced or count == 1 else None
    if names and (spaced or _names_an_axis(names)):
        return Header(names, [row])
    if count == width - 1 and all(row.cells) and not row.values and _has_row_names(row.cells, body):
        note = "The header is one name short, so each row's first field is taken as its name."
        notes = () if body.starts_quoted else (note,)
        return Header(["", *row.cells], [row], row_names=True, notes=notes)
    return None


def _names_in(text: str, body: Body) -> list[str] | None:
    """One name a column, whichever way they are parted. `time (s)` is one name."""
    ways = [re.findall(r'"[^"]*"|[^\s,;]+(?: ?[(\[][^)\]]*[)\]])?', text)]
    if ways[0] and ways[0][0].endswith(":"):
        ways = [ways[0][1:]] if re.search(r":\s\s", text) else []
    if body.separator != UNSPLIT:
        ways += [re.split(r"\s{2,}|\t", text.strip()), text.split(",")]
    if body.separator not in (SPACES, UNSPLIT):
        ways.insert(0, text.rstrip(body.separator).split(body.separator))
    for way in ways:
        names = [name.strip().strip('"') for name in way]
        if len(names) == body.span.stop and all(kind_of(name) is not Kind.NUMBER for name in names):
            return names
    return None


def _has_row_names(names: list[str], body: Body) -> bool:
    """Whether the field with no name is the first, as in R's files, and not the last."""
    first = [row.cells[0] for row in body.rows]
    if len(set(first)) < len(first):
        return False
    if not _counts_up(body):
        own_name = _LABEL_NAME.fullmatch(names[0]) and 1 in body.numeric
        return (body.starts_quoted or 0 not in body.numeric) and not own_name
    if body.starts_quoted or 1 not in body.numeric:
        return True
    # Whole numbers may be x. Not so if the next column is a grid, or the error bars come last.
    try:
        values = np.array([row.cells[1 : len(names) + 1] for row in body.rows], float)
    except ValueError:
        return False
    steps, last = np.diff(values[:, 0]), values[:, -1]
    grid = len(steps) > 1 and steps[0] != 0 and np.allclose(steps, steps[0], atol=0)
    if len(names) > 1 and names_errors(names[-1]) and (last > 0).all():
        return bool(grid or np.median(last) < np.median(np.abs(values[:, -2])))
    return bool(grid)


def _counts_up(body: Body) -> bool:
    first = [row.cells[0] for row in body.rows]
    return all(map(str.isdecimal, first)) and all(a < b for a, b in pairwise(map(int, first)))


def _holds_units(lower: list[str], upper: list[str]) -> bool:
    if _names_an_axis(lower) or len(lower) > len(upper) or not all(upper[1:]):
        return False
    if any(kind_of(cell) in (Kind.NUMBER, Kind.SPOILT) for cell in lower):
        return False
    if units_in_row(lower):
        return True
    repeats = len(set(lower)) < len(lower) and len(set(upper)) == len(upper)
    return len(upper) > 1 and len(lower) == len(upper) and (repeats or _names_an_axis(upper))


def _names_an_axis(names: list[str]) -> bool:
    return any(name.lower() in ("x", "y") for name in names)
