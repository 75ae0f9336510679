"""The result.json of `mean`."""

from dataclasses import field
from math import nan

from bayeswork.analyses.fit.records import Check
from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.models.specification import Specification
from bayeswork.records import Input, Number, Option, Record, RunRecord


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
