from pathlib import Path
from typing import Any

import click

import bayeswork
from bayeswork.cli.common import run_options, scheduler_option
from bayeswork.cli.output import finish, show


@click.command("demo")
@click.option("--out", type=Path, default="reports/demo", metavar="DIR", show_default=True)
@click.option("--replicates", type=int, metavar="N", help="[default: each study's own]")
@scheduler_option
@run_options
def command(out: Path, as_json: bool, report: bool, **options: Any) -> None:
    """Run every analysis and study, and write one index page over their reports."""
    result = bayeswork.demo(out=out, report=report, **options)
    show(result, out, as_json=as_json, report=report, page="index")
    finish(result)
