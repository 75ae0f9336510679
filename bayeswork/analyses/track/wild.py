"""Rows that look like mistakes or codes such as -999. They are named, but still count."""

from collections.abc import Iterator

import numpy as np

from bayeswork.baselines.far_values import WIDE, centre_and_sd, far_values
from bayeswork.baselines.running import State
from bayeswork.tables import Selection
from bayeswork.wording import named_rows, quoted

MOST_ROWS, MOST_COLUMNS = 10_000, 5
LONGEST_RUN = 3  # More rows together are a change of level.


class WildRows:
    """By column, the first rows that lie far from the others of their block."""

    def __init__(self) -> None:
        self.found: dict[str, list[int]] = {}

    def add(self, block: Selection, state: State) -> None:
        """`state` has taken the block. Its largest step spares most columns a second pass."""
        if not len(block):
            return
        steps = state.swings.max(axis=1)
        for (role, values), step in zip(block.values.items(), steps, strict=True):
            if step < WIDE * centre_and_sd(values)[1]:
                continue
            places = far_values(values)
            if len(places) and np.all(places[LONGEST_RUN:] - places[:-LONGEST_RUN] > LONGEST_RUN):
                rows = self.found.setdefault(block.names[role], [])
                rows += block.rows[places[: MOST_ROWS - len(rows)]].tolist()

    def notes(self) -> Iterator[str]:
        for name, rows in list(self.found.items())[:MOST_COLUMNS]:
            yield (
                f"{quoted(name)} is far outside its other values in {named_rows(rows)}. Both means "
                "count every row, so blank any that is a mistake or a code such as -999."
            )
