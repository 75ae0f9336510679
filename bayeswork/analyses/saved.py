"""Saved runs: open one, or draw its page again."""

from __future__ import annotations

from importlib import import_module
from os import PathLike
from pathlib import Path
from types import get_original_bases
from typing import TYPE_CHECKING, get_args

from msgspec import ValidationError

from bayeswork import storage
from bayeswork.errors import InputError, check_choice
from bayeswork.records import typed
from bayeswork.result import Result

if TYPE_CHECKING:
    from bayeswork.analyses.fit import FitResult
    from bayeswork.functions import CurveOption

COMMANDS = (
    "cluster",
    "compare",
    "demo",
    "fit",
    "mean",
    "predict",
    "sample",
    "smooth",
    "study",
    "track",
)


def load(folder: str | PathLike[str], *, curve: CurveOption | None = None) -> Result:
    """The result that was saved in `folder`. If it fitted a Python function, `curve` gives that."""
    result = _opened(Path(folder), streamed=True)
    return result if curve is None else one_fit(result, "curve=").with_curve(curve)


def one_fit(run: Result | str | PathLike[str], purpose: str) -> FitResult:
    """A result or a saved run that has the draws of one regression."""
    from bayeswork.analyses.fit import CatalogueResult, FitResult
    from bayeswork.analyses.fit.result import WITHOUT_DRAWS

    result = load(run) if isinstance(run, str | PathLike) else run
    if isinstance(result, FitResult):
        return result
    if isinstance(result, CatalogueResult):
        raise InputError(WITHOUT_DRAWS)
    kind = f"a run of {result.command}" if isinstance(result, Result) else type(result).__name__
    raise InputError(f"{purpose} takes a run of fit, and not {kind}.")


def _opened(folder: Path, *, streamed: bool) -> Result:
    record, tables, draws, notes = storage.read_run(folder, streamed=streamed)
    command = record.get("command", "")
    check_choice("command in the saved run:", command, COMMANDS)
    name = "Catalogue" if command == "fit" and "groups" in record else command.title()
    kind = getattr(import_module(f"bayeswork.analyses.{command}"), f"{name}Result")
    (record_type,) = get_args(get_original_bases(kind)[0])  # The R of its `Result[R]`.
    try:
        own = typed(record, record_type)
    except ValidationError as error:
        raise InputError(f"{folder / storage.RECORD} is damaged: {error}") from error
    # Only a run with draws is an input to others, and the record of --by may be vast.
    saved_as = storage.fingerprint(record) if draws else None
    return kind(own, tables, draws, saved_as=saved_as, folder_notes=notes)


def report(folder: str | PathLike[str]) -> Result:
    """Write the report of a saved run again, with no sampling and without the original table."""
    result = _opened(Path(folder), streamed=False)
    storage.replace_report(Path(folder), result.html)
    return result
