"""Saved runs: open one, or draw its page again."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from bayeswork import storage
from bayeswork.errors import check_choice
from bayeswork.result import Result

COMMANDS = ("cluster", "demo", "fit", "mean", "sample", "smooth", "study", "track")


def load(folder: str | PathLike[str]) -> Result:
    """The result that was saved in `folder`."""
    return _opened(Path(folder), streamed=True)


def _opened(folder: Path, *, streamed: bool) -> Result:
    record, tables, draws = storage.read_run(folder, streamed=streamed)
    command = record.get("command", "")
    check_choice("command in the saved run:", command, COMMANDS)
    kind = getattr(import_module(f"bayeswork.analyses.{command}"), f"{command.title()}Result")
    return kind(record, tables, draws)


def report(folder: str | PathLike[str]) -> Result:
    """Write the report of a saved run again, with no sampling and without the original table."""
    result = _opened(Path(folder), streamed=False)
    storage.write_whole(Path(folder, storage.REPORT), result.html().encode())
    return result
