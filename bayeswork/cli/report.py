from pathlib import Path

import click

import bayeswork
from bayeswork.cli.common import json_option
from bayeswork.cli.output import finish, show


@click.command("report")
@click.argument("folder", metavar="DIR", type=Path)
@json_option
def command(folder: Path, as_json: bool) -> None:
    """Draw the report of a saved run again."""
    result = bayeswork.report(folder)
    show(result, folder, as_json=as_json, report=True)
    finish(result)
