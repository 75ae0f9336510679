"""What `smooth` returns, and saves as result.json."""

from dataclasses import field

from pandas import DataFrame

from bayeswork.records import Input, Number, Numbers, Record, RunRecord
from bayeswork.result import Result


class Curve(Record):
    """One smoother's values. Only a polynomial has `coefficients`, constant first."""

    label: str
    k: int | None
    bandwidth: float | None
    degree: int
    trace_hat: Number
    one_delta: Number
    two_delta: float | None
    df: Number
    residual_scale: Number
    noise: str
    scatter_ratio: float | None
    band_width: Number
    outliers: list[int]
    x: Numbers
    y: Numbers
    se: Numbers
    coefficients: Numbers | None = None
    coefficient_se: Numbers | None = None
    pivot: float | None = None
    pivot_coefficients: Numbers | None = None
    pivot_coefficient_se: Numbers | None = None
    solver_distance: float | None = None


class SizeChoice(Record):
    """The `values` that were tried for the option called `size`, and the errors of each."""

    size: str
    values: list[int | float]
    train_rms: Numbers
    loo_rms: Numbers
    corrected_rms: Numbers | None = None  # The leave-one-out error, allowing for correlated noise.
    best: int | float
    best_train: int | float


class Correlation(Record):
    """Of the noise: between `neighbours`, and the `length` in x over which it falls by e."""

    neighbours: float
    length: float
    sd: float


class SmoothRecord(RunRecord):
    input: Input
    level: float
    set_aside: list[int] = field(default_factory=list)
    correlation: Correlation | None = None
    selection: SizeChoice | None = None
    curves: list[Curve]


class SmoothResult(Result[SmoothRecord]):
    @property
    def curves(self) -> list[Curve]:
        return self.record.curves

    @property
    def points(self) -> DataFrame:
        """One row for each input row, with each curve's fit and residual there."""
        return self.tables["points"]

    @property
    def selection(self) -> DataFrame | None:
        """The training and leave-one-out errors of each size tried, if the size was chosen."""
        return self.tables.get("selection")
