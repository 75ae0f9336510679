"""Lines of text cut into fields, without the comments, rules and empty rows."""

import csv
import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables.cells import CLOCK, DAY, ERROR, TEXT

SPACES = " "
# The separator of a table with one column: a control character that text does not hold.
UNSPLIT = "\x1f"

RULE = r"^(?:[-=+|:_ \t,;]*(?:---|===|___)[-=+|:_ \t,;]*|```\w*|\x1a)$"


class OpenQuoteError(InputError):
    """The text ends inside a quoted field, which more text may close."""


@dataclass(frozen=True)
class Lines:
    """Lines, or their lists of fields, with their numbers in the file."""

    items: pa.Array
    numbers: Array

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice) -> "Lines":
        return Lines(self.items[part], self.numbers[part])

    def joined(self, other: "Lines") -> "Lines":
        """Both, in the order of the file."""
        if not len(other):
            return self
        numbers = np.concatenate([self.numbers, other.numbers])
        order = np.argsort(numbers)
        return Lines(pa.concat_arrays([self.items, other.items]).take(order), numbers[order])

    def matching(self, pattern: str) -> "Lines":
        return self.without(~_found(self.items, pattern))

    def by_number(self) -> dict[int, str]:
        return dict(zip(self.numbers.tolist(), self.items.to_pylist(), strict=True))

    def without(self, unwanted: Array) -> "Lines":
        if not unwanted.any():
            return self
        return Lines(self.items.filter(~unwanted), self.numbers[~unwanted])


def split_lines(text: str, first: int) -> tuple[Lines, Lines]:
    """The lines that may hold cells, and the comments."""
    items = pc.split_pattern(pa.array([text.removesuffix("\n")], TEXT), "\n").flatten()
    lines = Lines(items, first + np.arange(len(items)))
    # Few lines start with one of these, and only they need a closer look.
    firsts = _first_bytes(pc.ascii_ltrim_whitespace(items))
    suspects = np.flatnonzero(np.isin(firsts, list(b"#=+|:_`\x1a-\0")))
    suspects = suspects[_found(items.take(suspects), r"^\s*(?:[#=+|:_`\x1a]|--|$)")]
    bare = pc.utf8_trim_whitespace(items.take(suspects))
    # A spreadsheet's #N/A or #DIV/0! is a cell, not the start of a comment.
    comment = _found(bare, "^#") & ~_found(bare, rf"^(?:{ERROR})(?:\W|$)")
    unwanted = np.zeros(len(items), bool)
    unwanted[suspects] = comment | _found(bare, f"^$|{RULE}")
    return lines.without(unwanted), Lines(items.take(suspects), first + suspects).without(~comment)


def split_fields(
    lines: Lines, separator: str, *, join_times: bool = False, strict: bool = True
) -> Lines:
    """`join_times` keeps a date and its time of day as one field in spite of the space."""
    items = lines.items
    if separator == SPACES:
        items = pc.ascii_trim_whitespace(items)
    if _holds(items, "#"):
        space = r"\s" if separator == SPACES else " "
        items = pc.replace_substring_regex(items, f"{space}(?:{ERROR})", " NA")
        items = pc.replace_substring_regex(items, _trailing_comment(separator), r"\1")
    if join_times:
        items = pc.replace_substring_regex(items, f"({DAY}) +({CLOCK})", r"\1T\2")
    if _holds(items, '"'):
        # Quotes that only wrap a word, as R's do, need no parser.
        word = f'"[^"{re.escape(separator)}{r"\s" if separator == SPACES else ""}]+"'
        gap = r"\s+" if separator == SPACES else re.escape(separator)
        field = f'(?:{word}|[^"{re.escape(separator)}]*)'
        if not _found(items, f"^{field}(?:{gap}{field})*$").all():
            return _split_quoted(Lines(items, lines.numbers), separator, strict)
        items = pc.replace_substring(items, '"', "")
    if separator == SPACES:
        return Lines(pc.ascii_split_whitespace(items), lines.numbers)
    return Lines(pc.split_pattern(items, separator), lines.numbers)


def trimmed(items: pa.Array) -> pa.Array:
    """Without spaces at either end. Most files have none, and are spared the copy."""
    return pc.utf8_trim_whitespace(items) if (_bytes(items) <= ord(" ")).any() else items


def _trailing_comment(separator: str) -> str:
    if separator == SPACES:
        return r'^((?:[^"]|"[^"]*")*?)\s+#.*$'
    # Only after a number, since `Sample #3` is a label.
    return rf"((?:^|{re.escape(separator)}) *[-+]?[0-9.][-+0-9.,eEdD]*)(?: +#|\t# ).*$"


def _split_quoted(lines: Lines, separator: str, strict: bool) -> Lines:
    if separator == SPACES:
        items = pc.replace_substring(lines.items, "\t", " ")
    else:
        items = pc.replace_substring_regex(lines.items, f'" +({re.escape(separator)}|$)', r'"\1')
    text = (f"{line}\n" for line in items.to_pylist())
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=strict)
    records, starts = [], [0]
    try:
        for record in reader:
            records.append(record)
            starts.append(reader.line_num)
    except csv.Error as error:
        kind = OpenQuoteError if "end of data" in str(error) else InputError
        raise kind(
            f"Line {lines.numbers[starts[-1]]} has a quotation mark that is not closed at the "
            "end of its field."
        ) from None
    return Lines(pa.array(records, pa.list_(TEXT)), lines.numbers[starts[:-1]])


def _found(items: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(items, pattern).to_numpy(zero_copy_only=False)


def _first_bytes(items: pa.Array) -> Array:
    """The first byte of each line, or 0 for an empty one."""
    starts = np.frombuffer(items.buffers()[1], np.int64, len(items) + 1, 8 * items.offset)
    padded = np.append(_bytes(items), np.int8(0))
    return np.where(np.diff(starts) > 0, padded[starts[:-1]], 0)


def _holds(items: pa.Array, character: str) -> bool:
    """Whether any line may hold the character. One look at the bytes is far the fastest way."""
    return bool((_bytes(items) == ord(character)).any())


def _bytes(items: pa.Array) -> Array:
    """Signed, so that all but ASCII are negative."""
    return np.frombuffer(items.buffers()[2] or b"", np.int8)
