from typing import Any

import click

import bayeswork
from bayeswork.cli.common import output_options, reading_options, run


@click.command("mean")
@click.argument("table")
@click.option("--y", metavar="COL", help="The measurements, by name or by position from 1.")
@click.option("--yerr", metavar="COL", help="Their error bars, or 'none'.")
@click.option("--noise-sd", type=float, metavar="S", help="One noise sd. [default: fitted]")
@click.option("--group", metavar="COL", help="Labels of groups, each with a noise of its own.")
@click.option("--label", metavar="COL", help="Names for the rows, such as studies.")
@click.option("--prior-mean", type=float, metavar="M", help="The centre of a normal prior.")
@click.option("--prior-sd", type=float, metavar="S", help="The width of that prior.")
@click.option("--keep-wild", is_flag=True, help="Do not drop codes for missing, such as -999.")
@reading_options
@output_options
def command(table: str, **options: Any) -> None:
    """Estimate one mean from measurements of unequal quality, with or without a prior."""
    run(bayeswork.mean, table, **options)
