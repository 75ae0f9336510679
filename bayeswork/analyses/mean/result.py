"""What `mean` returns, and its result.json."""

from dataclasses import field
from math import nan
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayeswork.analyses.fit.records import Check
from bayeswork.draws import groups_in, tree_of
from bayeswork.global_state import keeping_warning_filters
from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.models.specification import Specification
from bayeswork.records import Input, Number, Option, Record, RunRecord, fields_of
from bayeswork.result import Result, frame_of

if TYPE_CHECKING:
    from xarray import DataTree


class Value(Record):
    value: float
    se: float


class Best(Value):
    """The answer. `data_share` is the data's share of the weight in an MMSE estimate."""

    estimator: str
    data_share: Number = nan


class GroupMean(Value):
    count: int
    noise_sd: float
    weight: float


class Excess(Record):
    """The sd by which the rows or the groups differ beyond their errors."""

    among: str
    scatter: float


class Heterogeneity(Record):
    """The sd between studies, its share of their variance, and a new study's true value."""

    scatter: float
    I2: float
    prediction: Estimate


class NoiseRecord(Record):
    """`sd` is null unless all rows have the same."""

    fitted: bool
    sd: float | None


class PriorRecord(Record):
    mean: float
    sd: float
    given: bool


class RowModel(Record):
    """How single rows enter the model. `common_error` replaces error bars that follow y."""

    specification: Specification | None = None
    settings: dict[str, dict[str, Option]] = field(default_factory=dict)  # Before format 3.
    common_error: float | None = None


class MeanRecord(PosteriorRecord, RunRecord):
    """`model` names the posterior's model. It is null in format 1, where `best` could differ."""

    command: str = "mean"
    input: Input
    count: int
    best: Best
    model: str | None = None
    row_model: RowModel | None = None  # Null if the model sees only the means of groups.
    checks: list[Check] = field(default_factory=list)
    excess_scatter: Excess | None
    heterogeneity: Heterogeneity | None = None
    prior_conflict: float | None
    outliers: list[int]
    row_names: dict[str, str] = field(default_factory=dict)  # The outliers' labels, by row.
    estimators: dict[str, Value]
    groups: dict[str, GroupMean]
    noise: NoiseRecord
    prior: PriorRecord
    closed_form: Estimate

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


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
