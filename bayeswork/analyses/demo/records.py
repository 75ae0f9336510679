"""The result.json of `demo`."""

from bayeswork.records import Record, RunRecord


class DemoRun(Record):
    title: str
    command: str
    trusted: bool


class DemoRecord(RunRecord):
    command: str = "demo"
    trusted: bool
    runs: dict[str, DemoRun]
