"""The demo in words."""

from bayeswork.analyses.demo.records import DemoRecord
from bayeswork.reporting.page import Grid, Verdict
from bayeswork.result import Result
from bayeswork.wording import counted, listed


def summary(result: Result[DemoRecord]) -> list[str]:
    return [*contents(result).lines(), verdict(result).text]


def contents(result: Result[DemoRecord]) -> Grid:
    rows = [[name, run.command, run.title] for name, run in result.record.runs.items()]
    return Grid(["Folder", "Command", "What it shows"], rows)


def verdict(result: Result[DemoRecord]) -> Verdict:
    runs = result.record.runs
    if doubtful := [name for name, run in runs.items() if not run.trusted]:
        return Verdict(False, f"Not trusted: {listed(doubtful)}. Each one's report says why.")
    return Verdict(True, f"All {counted(len(runs), 'run')} are trusted.")
