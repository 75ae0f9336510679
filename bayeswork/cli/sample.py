from typing import Any

import click

import bayeswork
from bayeswork.cli.common import output_options, reading_options, run


@click.command("sample")
@click.argument("model", metavar="MODEL.py")
@click.argument("table", required=False)
@reading_options
@output_options
def command(model: str, table: str | None, **options: Any) -> None:
    """Sample and check your own PyMC model.

    MODEL.py defines build(table), which returns a pm.Model.
    """
    run(bayeswork.sample, model, table, **options)
