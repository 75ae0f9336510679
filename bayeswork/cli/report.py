from pathlib import Path

import click

import bayeswork
from bayeswork.cli.common import json_option, show


@click.command("report")
@click.argument("folder", metavar="DIR", type=Path)
@json_option
def command(folder: Path, as_json: bool) -> None:
    """Draw the report of a saved run again."""
    show(bayeswork.report(folder), folder, as_json=as_json, report=True)
