"""A fit as result.json holds it."""

from dataclasses import field
from math import nan
from typing import Any

from bayeswork.design.relation import Kind
from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import Input, Number, Numbers, Record, RunRecord
from bayeswork.wording import listed


class Prediction(Record):
    """The curve at x, and a new good point there that has the typical error bar."""

    x: float
    curve: Estimate
    new_point: Estimate


class ModelRecord(PosteriorRecord):
    """The lists by row are None for a model that gives no odds."""

    p_outlier: Numbers | None = None
    odds: Numbers | None = None
    mean_odds: Numbers | None = None
    weight: Numbers | None = None
    outliers: list[int] = field(default_factory=list)
    textbook_outliers: list[int] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)


class Classical(Record):
    value: Number
    se: Number


class Baseline(Record):
    """The classical fit, with no outlier term. `scatter` and `shape` are null where it has none."""

    method: str
    estimates: dict[str, Classical]
    scatter: Number = nan
    shape: Number = nan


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
    family: str = "normal"
    link: str = "identity"  # The function of the curve that the parameters give.
    response: str | None = None  # The left side of a formula.


class Findings(Record):
    """What the models say of one table. The `relevant` ones bear on the verdict."""

    best: str
    trusted: bool
    doubts: list[str] = field(default_factory=list)
    relevant: list[str]
    pivot: Number = nan
    predictions: list[Prediction]
    models: dict[str, ModelRecord]
    priors: dict[str, str]
    baseline: Baseline | None = None

    @property
    def headline(self) -> ModelRecord:
        return self.models[self.best]


class FitRun(RunRecord):
    command: str = "fit"
    input: Input
    curve: CurveRecord
    trusted: bool


class FitRecord(Findings, FitRun):
    groupings: list[GroupingRecord] = field(default_factory=list)


class GroupRecord(Findings):
    """One group of a catalogue. Its lists by row follow its own `rows`."""

    rows: list[int]
    warnings: list[str]


class CatalogueRecord(FitRun):
    """Each of the `groups` is the JSON of a `GroupRecord`, or of `{"error": message}`."""

    groups: dict[str, Any]


def sampling_doubts(models: dict[str, ModelRecord], relevant: list[str]) -> list[str]:
    return [f"in {m}, {listed(models[m].doubts)}" for m in relevant if not models[m].trusted]
