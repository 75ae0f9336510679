"""The running means as an object, to update a row or a block at a time."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from bayeswork import storage
from bayeswork.analyses.track import state_file
from bayeswork.analyses.track.history import History
from bayeswork.arrays import Array
from bayeswork.baselines import running
from bayeswork.errors import InputError, is_number
from bayeswork.tables import Selection, stream_blocks


def check_forgetting(forgetting: object) -> running.Forgetting:
    if isinstance(forgetting, str) and forgetting == "auto":
        return "auto"
    if is_number(forgetting) and 0 < float(forgetting) <= 1:
        return float(forgetting)
    raise InputError(
        "The forgetting factor must be 'auto' or a number above 0 and at most 1, "
        f"not {forgetting!r}."
    )


class Tracker:
    """The mean, sd and tracked mean of all the rows so far, in constant memory.

    `columns` names them; by default the first update does. `forgetting` is as for `track`.

    >>> tracker = Tracker(forgetting=0.5)
    >>> _ = tracker.update([1, 10])
    >>> tracker.update([4, 40]).tracked
    array([ 3., 30.])
    """

    def __init__(
        self, columns: Sequence[str] | None = None, *, forgetting: running.Forgetting = "auto"
    ) -> None:
        names = [columns] if isinstance(columns, str) else columns
        self.columns = [] if names is None else [str(name) for name in names]
        if len(set(self.columns)) < len(self.columns):
            raise InputError(f"A column is named twice in: {', '.join(self.columns)}.")
        self.state = running.start(len(self.columns), check_forgetting(forgetting))
        self.history = History()  # The tables that `track` has fed it.

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Go on from a file that `save` or `bayeswork track --state` wrote."""
        tracker = cls()
        tracker.columns, tracker.state, tracker.history = state_file.read(Path(path))
        return tracker

    def save(self, path: str | PathLike[str]) -> None:
        if not self.count:
            raise InputError("The tracker has seen no rows, so there is no state to save.")
        if Path(path).is_file() and Path(path).stat().st_size:
            state_file.read(Path(path))  # Only a state is replaced.
        storage.write_whole(Path(path).resolve(), self.encoded())

    def encoded(self) -> bytes:
        """The content of the state's file."""
        return state_file.encode(self.columns, self.state, self.history)

    @property
    def count(self) -> int:
        return self.state.count

    @property
    def forgetting(self) -> float:
        """The factor in use."""
        return self.state.factors[self.state.choice]

    @property
    def mean(self) -> Array:
        return self.state.mean if self.count else np.full(len(self.columns), np.nan)

    @property
    def sd(self) -> Array:
        return self.state.sd

    @property
    def tracked(self) -> Array:
        return self.state.tracked if self.count else np.full(len(self.columns), np.nan)

    def update(self, rows: Any) -> running.Estimates:
        """Take in a row or a block, and return `mean`, `tracked` and `forgetting` after each row.

        A row is a number, a sequence or a mapping of numbers. A block is a 2-D array, a DataFrame
        or a mapping of arrays; once the tracker is known to have one column, a sequence is too.
        A row with a missing value is skipped, and gets NaN. After an error nothing has changed.
        """
        if isinstance(rows, pd.Series) and rows.index.inferred_type == "string":
            rows = rows.to_dict()
        if isinstance(rows, Mapping | pd.DataFrame):
            one_row = not any(np.ndim(rows[name]) for name in rows)
            estimates = self._take_table({n: [rows[n]] for n in rows} if one_row else rows)
        else:
            block, one_row = self._as_block(rows)
            names = self.columns or [str(place + 1) for place in range(block.shape[1])]
            # Plain finite numbers need no checks, which would take longer than a row's update.
            if type(block) is np.ndarray and block.dtype.kind in "fiu" and np.isfinite(block).all():
                estimates = self._advance(names, block)
            else:
                estimates = self._take_table(dict(zip(names, block.T, strict=True)))
        return running.Estimates(*(part[0] for part in estimates)) if one_row else estimates

    def take(self, block: Selection) -> running.Estimates:
        """Take in rows that `tables` has checked. The estimates have a row an input row."""
        columns = list(block.values.values())
        values = columns[0][:, None] if len(columns) == 1 else np.stack(columns).T
        estimates = self._advance(list(block.names.values()), values)
        return running.Estimates(*map(block.per_row, estimates))

    def _as_block(self, rows: Any) -> tuple[Array, bool]:
        try:
            values = np.asanyarray(rows)
        except ValueError:
            raise InputError("The rows are not all of one length.") from None
        if values.ndim == 1 and len(self.columns) == 1 and len(values) != 1:
            values = values[:, None]
        block = np.atleast_2d(values)
        width = len(self.columns) or block.shape[-1] or 1
        if block.shape[1:] != (width,):
            raise InputError(f"Expected rows of {width} values, not the shape {values.shape}.")
        return block, values.ndim < 2

    def _take_table(self, source: Any) -> running.Estimates:
        if not any(np.size(source[name]) for name in source):  # A stream may have no news.
            return running.advance(self.state, np.empty((0, len(self.columns))))[1]
        (block,) = stream_blocks(source, self.columns or None)
        return self.take(block)

    def _advance(self, names: list[str], values: Array) -> running.Estimates:
        if self.columns and names != self.columns:
            raise InputError(
                f"The state so far is of the columns {', '.join(self.columns)}, but these rows "
                f"have {', '.join(names)}. Name the same columns, or start a new state."
            )
        before = self.state if self.columns else running.start(len(names), self.state.forgetting)
        after, estimates = running.advance(before, values)
        if not np.isfinite(after.errors).all():
            name = names[np.isfinite(after.errors).all(axis=1).argmin()]
            raise InputError(f"Column {name!r} has values too large to square. Change its units.")
        self.columns, self.state = names, after
        return estimates

    def __repr__(self) -> str:
        return f"<Tracker of {self.columns}: {self.count:,} rows, forgetting {self.forgetting}>"
