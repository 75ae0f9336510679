import sys
from pathlib import Path
from typing import Any

import click

from bayeswork.cli.common import CommaList, output_options, reading_options
from bayeswork.cli.output import destination, show
from bayeswork.errors import check_seed
from bayeswork.interrupts import INTERRUPTED


def _factor(text: str) -> float | str:
    """Anything but a number is left for the analysis, whose message gives the range."""
    try:
        return float(text)
    except ValueError:
        return text


@click.command("track")
@click.argument("table")
@click.option("--columns", type=CommaList(), metavar="A[,B]", help="[default: all numeric]")
@click.option(
    "--forgetting",
    type=_factor,
    metavar="F|auto",
    help="A row's weight shrinks by this factor with each later row. [default: auto]",
)
@click.option(
    "--state", type=Path, metavar="FILE", help="Go on from this file if it exists, and write it."
)
@click.option("--keep-wild", is_flag=True, help="Count values such as -999 like any other.")
@reading_options
@output_options
def command(
    table: str,
    out: Path | None,
    as_json: bool,
    report: bool,
    check: bool,
    seed: int,
    reading: dict[str, Any],
    **options: Any,
) -> None:
    """Follow the mean of a file or a pipe, with and without forgetting."""
    from bayeswork.analyses.track import tracking_into

    check_seed(seed)
    place = destination(out, "track", [table], reading, report=report)
    with tracking_into(place, table, report=report, **options, **reading) as result:
        show(result, place.folder, as_json=as_json, report=report)
    sys.exit(INTERRUPTED if result.record.interrupted else 0)
