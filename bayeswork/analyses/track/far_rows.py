"""Rows that look like mistakes. They may be real, so they are named and still count."""

from collections.abc import Iterator

import numpy as np

from bayeswork.analyses.track.blocks import MOST_LISTED, MOST_NOTED_COLUMNS
from bayeswork.baselines.far_values import WIDE, centre_and_sd, far_values
from bayeswork.baselines.running import State
from bayeswork.tables import Selection
from bayeswork.wording import named_rows, quoted

LONGEST_RUN = 3  # More rows together are a change of level.
_ENOUGH = 200


class FarRows:
    """By column, the first rows that lie far from the others."""

    def __init__(self) -> None:
        self.rows: dict[str, list[int]] = {}

    def add(self, block: Selection, before: State, after: State) -> None:
        """The states are those on either side of the block."""
        if not len(block):
            return
        # Values with the mean and about the sd of the earlier rows fill up a short block.
        spread = np.linspace(-2, 2, np.clip(_ENOUGH - len(block), 0, before.count))
        for column, (role, values) in enumerate(block.values.items()):
            if len(spread) > 1:
                values = np.append(values, before.mean[column] + before.sd[column] * spread)
            if after.swings[column].max() < WIDE * centre_and_sd(values)[1]:
                continue  # The largest step so far spares most columns a second pass.
            places = far_values(values)
            places = places[places < len(block)]
            if len(places) and np.all(places[LONGEST_RUN:] - places[:-LONGEST_RUN] > LONGEST_RUN):
                rows = self.rows.setdefault(block.names[role], [])
                rows += block.rows[places[: MOST_LISTED - len(rows)]].tolist()

    def notes(self) -> Iterator[str]:
        for name, rows in list(self.rows.items())[:MOST_NOTED_COLUMNS]:
            yield (
                f"{quoted(name)} is far outside its other values in {named_rows(rows)}. Both means "
                "count such a row, so blank any that is a mistake."
            )
