"""The options, output and exit statuses that all commands share."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import bayeswork
from bayeswork.cli.output import BAD_INPUT, SYSTEM_ERROR, destination, finish, show, showing_time
from bayeswork.errors import InputError
from bayeswork.wording import printable

if TYPE_CHECKING:
    from bayeswork.result import Result


class Commands(click.Group):
    """Turns the failures that are not our faults into one line and an exit status."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        """Click would keep the last value of an option that is given twice, in silence."""
        name, command, rest = super().resolve_command(ctx, args)
        if command is not None:
            parser = command.make_parser(click.Context(command, ctx, resilient_parsing=True))
            given = parser.parse_args(list(rest))[2]
            for option in given:
                if given.count(option) > 1 and not option.multiple:
                    raise InputError(f"{option.opts[0]} is given twice. Give it once.")
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        _tune_process()
        try:
            return super().invoke(ctx)
        except InputError as error:
            message, status = f"Error: {error}", BAD_INPUT
        except click.UsageError as error:
            error.message = printable(error.message)  # type: ignore[misc]
            raise
        except BrokenPipeError:
            raise
        except OSError as error:
            message, status = f"Error: {error}", SYSTEM_ERROR
        click.echo(printable(message), sys.stderr)
        sys.exit(status)


def _tune_process() -> None:
    """Settings for a process of our own, which together save a fifth of a short run."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin; we use processes.
    gc.set_threshold(1_000_000)  # Imports make about that many objects, and all of them last.
    atexit.register(gc.freeze)


def _import_for_report(command: str, *, catalogue: bool) -> None:
    """Matplotlib, ArviZ and corner load while the workers sample."""
    from bayeswork.parallel import import_while_waiting

    if command in ("fit", "mean", "cluster", "sample") and not catalogue:
        # arviz_base inspects every loaded module for each frame of the stack, so it comes first.
        import_while_waiting("xarray", "arviz_base", "arviz", "corner")
    import_while_waiting("bayeswork.reporting.render", "matplotlib.backends.backend_svg")


class CommaList(click.ParamType):
    """`a,b,c` as a list of `item`."""

    name = "a[,b]"

    def __init__(self, item: click.ParamType = click.STRING) -> None:
        self.item = item

    def convert(self, value: Any, param: Any, ctx: Any) -> list[Any]:
        return [self.item.convert(part.strip(), param, ctx) for part in value.split(",")]


def _together(*options: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            function = option(function)
        return function

    return decorate


json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print result.json, not a summary."
)
_report_option = click.option(
    "--no-report", "report", flag_value=False, default=True, help="Skip the page."
)
_out_option = click.option(
    "--out", type=Path, metavar="DIR", help="[default: reports/<table>-<command>]"
)
saving_options = _together(_out_option, json_option, _report_option)
run_options = _together(
    json_option,
    _report_option,
    click.option(
        "--no-check", "check", flag_value=False, default=True, help="Skip the second sampler."
    ),
    click.option("--seed", type=int, default=0, show_default=True, help="Fixes the numbers."),
)
output_options = _together(_out_option, run_options)
xy_options = _together(
    click.option("--x", metavar="COL", help="The x column, by name or by position from 1."),
    click.option("--y", metavar="COL", help="The y column."),
    click.option(
        "--yerr", metavar="COL", help="The error bars of y: COL, LOW,HIGH, sqrt(COL) or none."
    ),
)


def _note_reading(context: click.Context, option: click.Parameter, value: Any) -> None:
    reading = context.params.setdefault("reading", {})
    if value is not None:
        reading[option.name] = value


_reading = partial(click.option, default=None, expose_value=False, callback=_note_reading)
# These reach the command together, as the mapping `reading`.
reading_options = _together(
    _reading("--separator", help="The table's separator, where it is in doubt."),
    _reading("--decimal", help="Its decimal mark, '.' or ','."),
    _reading("--header/--no-header", help="Whether its first row names the columns."),
    _reading("--skip", type=int, help="Lines to skip at its top."),
    _reading("--day-first/--month-first", help="How it writes dates such as 01/02/2024."),
    _reading("--sheet", help="The sheet of a workbook, or one of a file's tables."),
    _reading("--encoding", help="Its text encoding, if not UTF-8, UTF-16 or cp1252."),
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster.")


def run(
    analysis: Callable[..., Result],
    *arguments: str | None,
    out: Path | None,
    as_json: bool,
    report: bool,
    reading: dict[str, Any] | None = None,
    **options: Any,
) -> None:
    """Call `analysis` with the options that the user gave, then save and show its result."""
    command = str(click.get_current_context().command.name)
    given = {name: value for name, value in options.items() if value not in (None, ())}
    sources = [argument for argument in arguments if argument is not None]
    place = destination(out, command, sources, given | (reading or {}), report=report)
    if place.origin.groups:
        given["checkpoint"] = place.folder / ".bayeswork-checkpoint"
    if report:
        _import_for_report(command, catalogue=bool(place.origin.groups))
    inputs: list[Any] = list(arguments)
    # What a user's own code prints must not spoil the JSON.
    with showing_time(command), redirect_stdout(sys.stderr):
        if reading and inputs[-1] is not None:  # The table is the last argument.
            inputs[-1] = bayeswork.read_table(inputs[-1], **reading)
        result = analysis(*inputs, **given)
        with place.replacing() as stage:
            result.write(stage, report=report)
    if "checkpoint" in given:
        given["checkpoint"].unlink(missing_ok=True)
    show(result, place.folder, as_json=as_json, report=report)
    finish(result)
