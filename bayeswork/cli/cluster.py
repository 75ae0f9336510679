from typing import Any

import click

import bayeswork
from bayeswork.cli.common import CommaList, output_options, reading_options, run


@click.command("cluster")
@click.argument("table")
@click.option(
    "--columns",
    type=CommaList(),
    metavar="COL[,COL]",
    help="1 to 10 columns, by name or by position from 1. [default: all numeric]",
)
@click.option("--k", metavar="K|auto", help="The number of components. [default: auto]")
@click.option(
    "--split",
    metavar="COL[=VALUE]",
    help="The hard boundary. [default: between the modes of the first column that has two]",
)
@click.option(
    "--bandwidth",
    type=float,
    help="The density kernel's width, as a share of the table's spread. [default: Scott's rule]",
)
@click.option("--keep-wild", is_flag=True, help="Cluster values such as -999 like any other.")
@reading_options
@output_options
def command(table: str, **options: Any) -> None:
    """Find clusters, from density peaks to a Bayesian Gaussian mixture."""
    run(bayeswork.cluster, table, **options)
