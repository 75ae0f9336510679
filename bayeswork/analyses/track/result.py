"""What `track` returns, and the layout of its tables."""

import numpy as np
import pandas as pd

from bayeswork.analyses.track.records import TrackRecord
from bayeswork.arrays import Array
from bayeswork.baselines.running import Estimates
from bayeswork.result import Result
from bayeswork.tables import Selection

TRACE_ROWS, TRACE_COLUMNS = 2000, 6


class TrackResult(Result[TrackRecord]):
    """Vectors are in the order of `columns`. Per-row arrays are NaN where a row was dropped."""

    @property
    def columns(self) -> list[str]:
        return list(self.record.columns)

    @property
    def count(self) -> int:
        return self.record.count

    @property
    def forgetting(self) -> float:
        return self.record.forgetting

    @property
    def mean(self) -> Array:
        return np.array(self.record.mean, float)

    @property
    def sd(self) -> Array:
        return np.array(self.record.sd, float)

    @property
    def tracked(self) -> Array:
        return np.array(self.record.tracked, float)

    @property
    def running_mean(self) -> Array:
        return self._per_row("mean")

    @property
    def running_tracked(self) -> Array:
        return self._per_row("tracked")

    @property
    def running_forgetting(self) -> Array:
        return self.tables["estimates"]["forgetting"].to_numpy(float)

    def _per_row(self, kind: str) -> Array:
        return self.tables["estimates"][_headers(self.columns, kind)].to_numpy(float)


def _headers(names: list[str], kind: str) -> list[str]:
    return [f"{name}_{kind}" for name in names]


def estimates_table(block: Selection, estimates: Estimates) -> pd.DataFrame:
    """One row for each input row. The table shares the estimates' memory."""
    names = list(block.names.values())
    parts = [
        (np.arange(block.first_row, block.first_row + block.total), ["row"]),
        (estimates.mean, _headers(names, "mean")),
        (estimates.tracked, _headers(names, "tracked")),
        (estimates.forgetting, ["forgetting"]),
    ]
    return pd.concat([pd.DataFrame(v, columns=h, copy=False) for v, h in parts], axis=1)


class ThinnedRows:
    """Evenly spaced rows and the last one, for the figures. Its size is bounded."""

    def __init__(self) -> None:
        self.table = pd.DataFrame()
        self.stride = 1
        self._seen = 0

    def add(self, block: Selection, estimates: Estimates) -> None:
        if not len(block):
            return
        first, self._seen = self._seen, self._seen + len(block)
        while self._seen > TRACE_ROWS * self.stride:
            self.stride *= 2
        picked = np.union1d(range(-first % self.stride, len(block), self.stride), len(block) - 1)
        picked = picked.astype(int)
        at = picked if block.kept is None else block.kept[picked]
        columns = {"row": block.first_row + at, "forgetting": estimates.forgetting[at]}
        for place, (role, name) in enumerate(list(block.names.items())[:TRACE_COLUMNS]):
            columns[f"{name}_value"] = block.values[role][picked]
            columns[f"{name}_mean"] = estimates.mean[at, place]
            columns[f"{name}_tracked"] = estimates.tracked[at, place]
        earlier = [self.table[self.table.index % self.stride == 0]] if first else []
        self.table = pd.concat([*earlier, pd.DataFrame(columns, index=first + picked)])
