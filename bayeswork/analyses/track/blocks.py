"""A stream's blocks, joined, cut and cleared of codes for "missing"."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from bayeswork.analyses.sentinels import sentinel_note
from bayeswork.baselines.running import State
from bayeswork.baselines.sentinels import find_sentinels
from bayeswork.tables import Selection

LEAST_ROWS = 1000
MOST_LISTED, MOST_NOTED_COLUMNS = 10_000, 5


def gathered(blocks: Iterable[Selection], first: int = 0) -> Iterator[Selection]:
    """A pipe may bring one row at a time, which is too few to judge a value by.

    The first block has at least `first` complete rows, if the table has.
    """
    waiting: list[Selection] = []
    rows = 0
    for block in blocks:
        # A block's last warning names its dropped rows, which are summed up at the end instead.
        waiting.append(
            replace(block, warnings=block.warnings[:-1]) if len(block.dropped) else block
        )
        rows, first = rows + block.total, first - len(block)
        if rows >= LEAST_ROWS and first <= 0:
            yield _joined(waiting)
            waiting, rows = [], 0
    if waiting:
        yield _joined(waiting)


def _joined(blocks: list[Selection]) -> Selection:
    first = blocks[0]
    if len(blocks) == 1:
        return first
    names = [block.row_names for block in blocks if block.row_names is not None]
    return replace(
        first,
        row_names=np.concatenate(names) if names else None,
        values={role: np.concatenate([b.values[role] for b in blocks]) for role in first.values},
        total=sum(block.total for block in blocks),
        dropped=np.concatenate([block.dropped for block in blocks]),
        warnings=[warning for block in blocks for warning in block.warnings],
        kept=np.concatenate([block.rows for block in blocks]) - first.first_row,
    )


def after(block: Selection, count: int) -> Selection:
    """What follows the first `count` complete rows."""
    rows = block.rows
    start = int(rows[count - 1]) + 1
    return replace(
        block,
        values={role: values[count:] for role, values in block.values.items()},
        total=block.first_row + block.total - start,
        dropped=block.dropped[block.dropped >= start],
        first_row=start,
        kept=rows[count:] - start,
    )


class CodedRows:
    """By column, the first rows that hold a code such as -999, and the codes."""

    def __init__(self) -> None:
        self.rows: dict[str, list[int]] = {}
        self._codes: dict[str, set[float]] = {}

    def drop(self, block: Selection, state: State) -> Selection:
        """`state` stands for the earlier rows, so that even one new row can be judged."""
        known = state.count > 0 and len(state.last) == len(block.values)
        coded = []
        for column, (role, values) in enumerate(block.values.items()):
            if known:  # The last row tells where a level that moves has got to.
                earlier = state.mean[column], state.sd[column]
                places = find_sentinels(np.append(values, state.last[column]), earlier)
                places = places[places < len(values)]
            else:
                places = find_sentinels(values)
            if len(places):
                coded.append(places)
                rows = self.rows.setdefault(block.names[role], [])
                rows += block.rows[places[: MOST_LISTED - len(rows)]].tolist()
                self._codes.setdefault(block.names[role], set()).update(np.unique(values[places]))
        return block.dropping(np.concatenate(coded)) if coded else block

    def notes(self) -> Iterator[str]:
        for name, rows in list(self.rows.items())[:MOST_NOTED_COLUMNS]:
            yield sentinel_note(name, np.array(list(self._codes[name])), rows)
