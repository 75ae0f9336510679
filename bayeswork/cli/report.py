from pathlib import Path

import click

import bayeswork
from bayeswork.cli.common import show


@click.command("report")
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--json", "as_json", is_flag=True, help="Print result.json, not a summary.")
def command(folder: Path, as_json: bool) -> None:
    """Draw the report of a saved run again."""
    show(bayeswork.report(folder), folder, as_json=as_json, report=True)
