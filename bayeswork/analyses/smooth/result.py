"""What `smooth` returns."""

from dataclasses import dataclass

import numpy as np
from pandas import DataFrame

from bayeswork.arrays import Array
from bayeswork.result import Result


@dataclass(frozen=True, eq=False)
class Curve:
    """Missing values are NaN. Only a polynomial has `coefficients`, constant first."""

    k: int | None
    bandwidth: float | None
    degree: int
    x: Array
    y: Array
    se: Array
    coefficients: Array | None


class SmoothResult(Result):
    @property
    def curves(self) -> list[Curve]:
        return [
            Curve(
                curve["k"],
                curve["bandwidth"],
                curve["degree"],
                np.asarray(curve["x"], float),
                np.asarray(curve["y"], float),
                np.asarray(curve["se"], float),
                np.asarray(curve["coefficients"], float) if "coefficients" in curve else None,
            )
            for curve in self.record["curves"]
        ]

    @property
    def points(self) -> DataFrame:
        """A row an input row, with each curve's fit and residual there."""
        return self.tables["points"]

    @property
    def selection(self) -> DataFrame | None:
        """The training and leave-one-out errors of each size tried, if the size was chosen."""
        return self.tables.get("selection")
