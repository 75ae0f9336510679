"""The result.json of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bayeswork.records import Number, Option, Record, RunRecord


class ErrorRow(Record):
    """One estimator at one value of one sweep. Each `mcse` is a Monte Carlo standard error."""

    sweep: str
    setting: str
    value: Option
    settings: dict[str, Option]
    estimator: str
    theory: Number
    mse: Number
    mcse: Number
    bias: Number
    bias_mcse: Number
    bias_squared: Number
    bias_squared_mcse: Number
    variance: Number
    variance_mcse: Number
    median: Number
    median_mcse: Number
    coverage: Number
    coverage_mcse: Number
    missing: Number
    missing_mcse: Number
    replicates: int
    failed: int
    elements: int
    wild: bool


class FittedFigure(Record):
    """A slope or a crossing that was fitted to the simulation."""

    value: Number
    mcse: Number


class TheoryCheck(Record):
    """How far the simulated MSEs are from theory. `astray` names the estimators that are far."""

    compared: int
    within_two: Number
    worst_z: Number
    agrees: bool
    astray: list[str]


class SavedSeries(Record):
    """`series` is its number in series.csv."""

    label: str
    kind: str
    series: int


@dataclass(frozen=True)
class Panel[S]:
    """`marks` are upright lines, by label; `regions` shade a stretch of x in a series' colour."""

    title: str
    x_label: str
    y_label: str
    series: Sequence[S]
    log: str = ""  # The logarithmic axes: "x", "y" or "xy".
    z_label: str = ""
    y_range: tuple[Number, Number] | None = None  # An open end is not finite.
    ticks: Sequence[Any] = ()  # Names for x = 0, 1, 2...
    marks: Mapping[str, Number] = field(default_factory=dict)
    regions: Mapping[str, tuple[Number, Number]] = field(default_factory=dict)


@dataclass(frozen=True)
class Chart[S]:
    """A story's charts hold each `Series`, and the record's only a `SavedSeries`."""

    name: str
    caption: str
    panels: Sequence[Panel[S]]
    columns: int = 2
    shared: bool = False  # Whether all panels have the same axes.


class StudyRecord(RunRecord):
    """`study` is None for one that was declared in Python. A `silent` estimator gave no value."""

    command: str = "study"
    study: str | None
    title: str
    about: str
    trusted: bool
    silent: list[str]
    findings: list[str]
    figures: dict[str, FittedFigure]
    theory_check: TheoryCheck | None
    rows: list[ErrorRow]
    charts: list[Chart[SavedSeries]]
