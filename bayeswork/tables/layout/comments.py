"""Lines below the header that start with #: remarks, rows that were commented out, or data."""

import re

import numpy as np
import pyarrow.compute as pc

from bayeswork.tables.layout.extent import TableLayout
from bayeswork.tables.layout.lines import Lines, split_fields
from bayeswork.tables.layout.rows import named_lines, rows_of


class HashLines:
    """A row that was commented out starts like the others after its #. `#3` among names is data."""

    def __init__(self, layout: TableLayout) -> None:
        self.layout = layout
        self.patterns = {_pattern(row.cells[0]) for row in layout.sample}
        self.skipped: set[int] = set()

    def data_among(self, comments: Lines) -> Lines:
        """The lines that are data. Other lines that could be are kept for the note."""
        if not len(comments) or not self.layout.shape.numeric:
            return comments[:0]
        # A remark may hold a quotation mark that is never closed.
        comments = comments.matching("[0-9]").matching('^[^"]*(?:"[^"]*"[^"]*)*$')
        shape, join_times = self.layout.shape, self.layout.join_times
        widths = range(self.layout.fewest_fields, max(shape.width, self.layout.fields.stop) + 1)
        joined = set(comments.matching(r"^\s*#[^\s#]").numbers.tolist())
        bare = Lines(pc.replace_substring_regex(comments.items, "^ *#+ *", ""), comments.numbers)
        data = []
        for row in rows_of(
            split_fields(bare, shape.separator, join_times=join_times, strict=False)
        ):
            if len(row.cells) not in widths:
                continue
            clean = row.values & shape.numeric and not row.words & shape.numeric
            label = 0 not in shape.numeric and _pattern(row.cells[0]) not in self.patterns
            if label and row.line in joined and (clean or row.cells[0].isdecimal()):
                data.append(row.line)
            elif clean:
                self.skipped.add(row.line)
        return comments.without(~np.isin(comments.numbers, data))

    def notes(self) -> tuple[str, ...]:
        if not self.skipped:
            return ()
        return (
            f"Skipped {named_lines(sorted(self.skipped))}, commented out with #. "
            "If a label starts with #, put it in double quotes.",
        )


def _pattern(label: str) -> str:
    """`ctrl12` and `s3` both give a0."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "0", label))
