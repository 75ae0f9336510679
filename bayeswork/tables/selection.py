"""The checked columns that an analysis works on, and where their rows came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError


@dataclass(frozen=True, eq=False)
class Selection:
    """`values`, `names` and `labels` are by role. The arrays may be the caller's: do not write."""

    values: Arrays
    names: dict[str, str]
    labels: dict[str, str]
    source: str
    total: int
    dropped: Array
    warnings: list[str]
    faults: dict[int, str] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    first_row: int = 1
    kept: Array | None = None

    def __len__(self) -> int:
        return self.total if self.kept is None else len(self.kept)

    @property
    def rows(self) -> Array:
        return self.first_row + (np.arange(self.total) if self.kept is None else self.kept)

    def record(self) -> dict[str, Any]:
        return {
            "source": self.source,
            "rows": self.total,
            "dropped": self.dropped.tolist(),
            "columns": dict(self.names),
            "labels": dict(self.labels),
        }

    def per_row(self, values: ArrayLike) -> Array:
        values = np.asarray(values)
        if self.kept is None:
            return values
        spread = np.full((self.total, *values.shape[1:]), np.nan)
        spread[self.kept] = values
        return spread

    def require_spread(self, role: str) -> None:
        if np.ptp(self.values[role]) == 0:
            raise InputError(f"Column {self.names[role]!r} is constant.")

    def take(self, indices: ArrayLike) -> "Selection":
        indices = np.asarray(indices)
        values = {role: column[indices] for role, column in self.values.items()}
        return replace(self, values=values, kept=self.rows[indices] - self.first_row)

    def parse(self, role: str, text: str | float) -> float:
        return float(text)
