"""What `cluster` returns."""

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.result import Record, Result


class ClusterResult(Result):
    @property
    def k(self) -> int:
        return self.record["k"]

    @property
    def components(self) -> list[Record]:
        """Posterior means of `weight`, `mean` and `covariance`, by increasing first coordinate."""
        parts = self.record["components"]
        return [
            part | {name: np.array(part[name], float) for name in ("mean", "covariance")}
            for part in parts
        ]

    @property
    def labels(self) -> Array:
        """Each input row's most probable component, from 1; NaN where the row was dropped."""
        return np.array(self.record["labels"], float)

    @property
    def points(self) -> pd.DataFrame:
        """A row an input row: its values, its label and its probability of each component."""
        return self.tables["points"]

    @property
    def membership(self) -> pd.DataFrame:
        """The probabilities alone, by row number."""
        return self.points.set_index("row")[[f"p{index + 1}" for index in range(self.k)]]

    @property
    def parameters(self) -> pd.DataFrame:
        """The posterior's summaries, a row a parameter."""
        return pd.DataFrame(self.record["parameters"]).T
