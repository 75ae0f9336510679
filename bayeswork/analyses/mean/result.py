"""What `mean` returns."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeswork.analyses.mean.records import MeanRecord
from bayeswork.draws import groups_in, tree_of
from bayeswork.global_state import keeping_warning_filters
from bayeswork.records import fields_of
from bayeswork.result import Result, frame_of

if TYPE_CHECKING:
    from xarray import DataTree


class MeanResult(Result[MeanRecord]):
    @property
    def best(self) -> dict[str, Any]:
        """The estimate to use: its `estimator`, `value` and `se`."""
        return fields_of(self.record.best)

    @property
    def outliers(self) -> list[int]:
        """The rows, from 1, that are more likely outliers than not."""
        return list(self.record.outliers)

    @property
    def estimators(self) -> pd.DataFrame:
        """One row for each estimator, with its value and standard error."""
        return frame_of(self.record.estimators)

    @property
    def groups(self) -> pd.DataFrame:
        """One row for each group. It is empty without `group`."""
        return frame_of(self.record.groups)

    @property
    def parameters(self) -> pd.DataFrame:
        """The posterior's summaries."""
        return frame_of(self.record.parameters)

    @property
    def points(self) -> pd.DataFrame:
        """One row for each input row: its value, noise, weight and outlier odds."""
        return self.tables["points"]

    @keeping_warning_filters()
    def to_arviz(self) -> "DataTree":
        """The draws with the log prior, the log likelihood, the data and their replicates."""
        from bayeswork.analyses.mean.pointwise import groups_for_arviz

        return tree_of(groups_for_arviz(self.record, self.points, groups_in(self.draws, "mean")))
