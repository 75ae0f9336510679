"""The result.json of a study."""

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


class SeriesLayout(Record):
    """`series` is its number in series.csv."""

    label: str
    kind: str
    series: int


class PanelLayout(Record):
    """A `story.Panel` without its numbers. An open end of a range is not finite."""

    title: str
    x_label: str
    y_label: str
    series: list[SeriesLayout]
    log: str
    z_label: str
    y_range: tuple[Number, Number] | None
    ticks: list[Any]
    marks: dict[str, Number]
    regions: dict[str, tuple[Number, Number]]


class ChartLayout(Record):
    name: str
    caption: str
    panels: list[PanelLayout]
    columns: int
    shared: bool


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
    charts: list[ChartLayout]
