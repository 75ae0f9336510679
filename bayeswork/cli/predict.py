from typing import Any

import click

import bayeswork
from bayeswork.cli.common import reading_options, run, saving_options


@click.command("predict")
@click.argument("folder", metavar="RUN")
@click.argument("table")
@click.option("--level", type=float, help="The share in each interval. [default: the fit's]")
@click.option("--curve", metavar="FILE.py:NAME", help="The Python function that was fitted.")
@reading_options
@saving_options
def command(folder: str, table: str, **options: Any) -> None:
    """Predict each row of a new table from a saved fit."""
    run(bayeswork.predict, folder, table, **options)
