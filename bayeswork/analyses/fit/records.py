"""A fit as result.json holds it."""

from dataclasses import field
from math import nan
from typing import Any, Literal

from bayeswork.design.relation import Kind
from bayeswork.inference.records import Estimate, PosteriorRecord, Summary
from bayeswork.models.specification import Specification
from bayeswork.records import Input, Number, Numbers, Option, Record, RunRecord
from bayeswork.wording import listed

USUAL_LEVEL = 0.9


class Stated(Estimate):
    """An estimate with the central interval, from `low` to `high`, that holds the share `level`."""

    level: float = USUAL_LEVEL
    low: Number = nan
    high: Number = nan

    @property
    def interval(self) -> tuple[float, float, float]:
        usual = self.level == USUAL_LEVEL  # Format 1 has only that.
        return super().interval if usual else (self.level, self.low, self.high)


class ParameterSummary(Stated, Summary):
    """`undefined` is the share of the draws in which a derived parameter has no value."""

    p_positive: Number = nan
    undefined: float = 0.0


class Prediction(Record):
    """The curve at x, and a new good point there that has the typical error bar."""

    x: float
    curve: Stated
    new_point: Stated
    extrapolated: bool | None = None


class Inversion(Record):
    """The `predictor` that gives a measured y, where the others have the values `at`.

    `x` is null unless there is exactly one solution. A quantile that the data leave open is null.
    """

    y: float
    response: float  # That y on the left side of the relation.
    x: Stated | None
    solutions: list[Stated]
    predictor: str
    at: dict[str, float | str]
    extrapolated: bool
    is_chance: bool = False  # Whether y is a binomial chance, and not one measurement.


class TermTest(Record):
    """`p` is the tail probability of no effect, in a type II test."""

    name: str
    columns: list[str]
    is_interaction: bool
    df: int
    p: Number


class MarginalMean(Record):
    """The `mean` on the scale of the link, and the `response` on that of y."""

    column: str
    level: str
    within: dict[str, str]
    mean: Stated
    response: Stated


class Difference(Record):
    """A difference on the scale of the link, and the ratios that it amounts to."""

    difference: Stated
    ratio: Stated | None
    hazard_ratio: Stated | None


class Contrast(Difference):
    """The `second` level less the `first`, which is null for the mean of all levels."""

    column: str
    first: str | None
    second: str
    within: dict[str, str]


class Slope(Difference):
    """The change over a `step` or a doubling, over a stretch `span`, or under a condition."""

    column: str
    over: Literal["step", "doubling", "stretch", "condition"]
    step: float | None = None
    span: list[float] = field(default_factory=list)
    within: dict[str, str] = field(default_factory=dict)


class EffectsRecord(Record):
    """`typical` names what a response is, and `ratio` a ratio. `held` has the numbers' values."""

    typical: str
    ratio: str | None
    held: dict[str, float]
    terms: list[TermTest]
    means: list[MarginalMean]
    contrasts: list[Contrast]
    slopes: list[Slope]


class ModelRecord(PosteriorRecord):
    """The lists by row are None for a model that gives no odds.

    Runs before format 3 have no `specification` or `priors`, and keep a rival's `settings`.
    """

    specification: Specification | None = None
    options: dict[str, Option] = field(default_factory=dict)  # They give just this model.
    priors: dict[str, str] = field(default_factory=dict)
    settings: dict[str, dict[str, Option]] = field(default_factory=dict)
    p_outlier: Numbers | None = None
    odds: Numbers | None = None
    mean_odds: Numbers | None = None
    weight: Numbers | None = None
    outliers: list[int] = field(default_factory=list)
    textbook_outliers: list[int] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)
    parameters: dict[str, ParameterSummary]  # type: ignore[assignment]


class Limit(Record):
    """All that the data say of a parameter, with 95% probability."""

    side: Literal["above", "below", "in size above"]
    value: float


class Alias(Record):
    """One of a period's or a frequency's rival values, with its share of the posterior."""

    value: float
    weight: float


class Check(Record):
    """One thing that was checked of the headline against the table.

    If it failed, `retry` holds the options to change, or another `command` to run.
    """

    name: str
    passed: bool
    text: str
    retry: dict[str, Option] = field(default_factory=dict)


class Classical(Record):
    value: Number
    se: Number


class Baseline(Record):
    """The classical fit, with no outlier term. A parameter that it lacks is null."""

    method: str
    estimates: dict[str, Classical]
    scatter: Number = nan
    shape: Number = nan
    precision: Number = nan


class GroupingRecord(Record):
    """A grouping of a pooled formula. `apart` has the labels of the levels unlike the others."""

    name: str
    levels: int
    terms: list[str]
    apart: list[str]


class CurveRecord(Record):
    """The relation that was fitted. `formula` is the text of a formula or a curve."""

    kind: Kind
    formula: str | None
    parameters: list[str]
    noise_formulas: list[str] = field(default_factory=list)
    parameter_formulas: list[str] = field(default_factory=list)
    family: str = "normal"
    link: str = "identity"  # The function of the curve that the parameters give.
    response: str | None = None  # The left side of a formula.
    success: str | None = None  # The label that counts as 1, in a y of labels.
    orders: dict[str, list[str]] = field(default_factory=dict)  # Of Categoricals, by role.
    function: str | None = None  # As a command names it, if the curve is a Python function.
    anchor: list[float] = field(default_factory=list)  # The fit from which a curve's draws count.


class Findings(Record):
    """What the models say of one table. The `relevant` ones bear on the verdict."""

    best: str
    trusted: bool
    doubts: list[str] = field(default_factory=list)
    relevant: list[str]
    pivot: Number = nan
    predictions: list[Prediction]
    inversions: list[Inversion] = field(default_factory=list)
    models: dict[str, ModelRecord]
    priors: dict[str, str]
    baseline: Baseline | None = None
    limits: dict[str, Limit] = field(default_factory=dict)
    aliases: dict[str, list[Alias]] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    next: dict[str, Option] | None = None  # The options to change, if the run is not trusted.

    @property
    def headline(self) -> ModelRecord:
        return self.models[self.best]

    @property
    def is_truncated(self) -> bool:
        own = self.headline.specification
        return bool(own and own.truncated)

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]


class FitRun(RunRecord):
    command: str = "fit"
    input: Input
    curve: CurveRecord
    trusted: bool

    @property
    def level(self) -> float:
        """Of the intervals that are printed."""
        level = self.options.get("level")
        return level if isinstance(level, float) else USUAL_LEVEL

    @property
    def derived(self) -> dict[str, str]:
        """The definition of each derived parameter."""
        derived = self.options.get("derive")
        return derived if isinstance(derived, dict) else {}


class FitRecord(Findings, FitRun):
    """`row_names` has the label of each row that some model flags, by the row's number."""

    row_names: dict[str, str] = field(default_factory=dict)
    groupings: list[GroupingRecord] = field(default_factory=list)
    effects: EffectsRecord | None = None


class GroupRecord(Findings):
    """One group of a catalogue. Its lists by row follow its own `rows`."""

    rows: list[int]
    warnings: list[str]


class CatalogueRecord(FitRun):
    """Each of the `groups` is the JSON of a `GroupRecord`, or of `{"error": message}`."""

    groups: dict[str, Any]


def sampling_doubts(models: dict[str, ModelRecord], relevant: list[str]) -> list[str]:
    return [f"in {m}, {listed(models[m].doubts)}" for m in relevant if not models[m].trusted]
