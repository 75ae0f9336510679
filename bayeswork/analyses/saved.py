"""Saved runs: open one, or draw its page again."""

from importlib import import_module
from os import PathLike
from pathlib import Path

from msgspec import ValidationError

from bayeswork import storage
from bayeswork.errors import InputError, check_choice
from bayeswork.records import typed
from bayeswork.result import Result

COMMANDS = ("cluster", "demo", "fit", "mean", "sample", "smooth", "study", "track")


def load(folder: str | PathLike[str]) -> Result:
    """The result that was saved in `folder`."""
    return _opened(Path(folder), streamed=True)


def _opened(folder: Path, *, streamed: bool) -> Result:
    record, tables, draws = storage.read_run(folder, streamed=streamed)
    command = record.get("command", "")
    check_choice("command in the saved run:", command, COMMANDS)
    name = "Catalogue" if command == "fit" and "groups" in record else command.title()
    kind = getattr(import_module(f"bayeswork.analyses.{command}"), f"{name}Result")
    try:
        return kind(typed(record, kind.record_type) if kind.record_type else record, tables, draws)
    except ValidationError as error:
        raise InputError(f"{folder / storage.RECORD} is damaged: {error}") from error


def report(folder: str | PathLike[str]) -> Result:
    """Write the report of a saved run again, with no sampling and without the original table."""
    result = _opened(Path(folder), streamed=False)
    storage.replace_report(Path(folder), result.html)
    return result
