"""The result.json of `track`. Vectors are in the order of `columns`."""

from dataclasses import field

from bayeswork.records import Input, Number, Numbers, Record, RunRecord


class StreamInput(Input):
    """`dropped` may be cut short. The first `repeated` rows were in the state already."""

    dropped_count: int
    repeated: int = 0


class OneStepErrors(Record):
    mean: Numbers
    tracked: Numbers


class FactorChoice(Record):
    """The factors that `auto` tried, their errors, and the columns that chose."""

    values: Numbers
    relative_rms: Numbers
    columns: list[str]


class TrackRecord(RunRecord):
    command: str = "track"
    input: StreamInput
    interrupted: bool = False
    earlier: int
    outliers: dict[str, list[int]]
    missing_codes: dict[str, list[int]] = field(default_factory=dict)
    trace_stride: int
    columns: list[str]
    count: int
    forgetting: Number
    mean: Numbers
    sd: Numbers
    tracked: Numbers
    mean_se: Numbers
    tracked_se: Numbers
    drifts: list[bool]
    one_step_rms: OneStepErrors
    selection: FactorChoice | None
