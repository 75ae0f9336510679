"""Where a table may start, below a preamble that could not be told from it."""

import numpy as np
import pyarrow.compute as pc
from numpy.lib.stride_tricks import sliding_window_view

from bayeswork.tables.layout.lines import split_lines

_NUMBER = r"[0-9]+(?:\.[0-9]*)?(?:[eEdD][-+]?[0-9]+)?"
_RUN = 5


def likely_skips(text: str) -> list[int]:
    """Counts of lines that end above the first even run of numbers, with its header and without."""
    lines = split_lines(text, 1)[0]
    counts = pc.count_substring_regex(lines.items, _NUMBER).to_numpy()
    if len(counts) <= _RUN:
        return []
    windows = sliding_window_view(counts, _RUN)
    runs = np.where(np.ptp(windows, axis=1) == 0, windows[:, 0], 0)
    if not runs.any():
        return []
    # The last run is surely in the table, though the preamble may be the longer.
    usual = runs[runs > 0][-1]
    start = int(np.argmax(runs == usual))
    if start < _RUN or (counts[:start] == usual).mean() > 0.5:
        return []
    return [int(lines.numbers[index]) - 1 for index in (start - 2, start - 1, start)]
