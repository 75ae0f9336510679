import sys
from pathlib import Path
from typing import Any

import click

import bayeswork
from bayeswork.cli.common import NOT_TRUSTED, output_folder, scheduler_option


@click.command("demo")
@click.option("--out", type=Path, default="reports/demo", metavar="DIR", show_default=True)
@click.option("--replicates", type=int, metavar="N", help="[default: each study's own]")
@scheduler_option
@click.option("--json", "as_json", is_flag=True, help="Print result.json, not a summary.")
@click.option("--no-report", "report", flag_value=False, default=True, help="Skip the pages.")
@click.option("--no-check", "check", flag_value=False, default=True, help="Skip emcee.")
@click.option("--seed", type=int, default=0, show_default=True, help="Fixes the numbers.")
def command(out: Path, as_json: bool, report: bool, **options: Any) -> None:
    """Run every analysis and study, and write one index page over their reports."""
    result = bayeswork.demo(out=output_folder(out, "", "demo"), report=report, **options)
    if as_json:
        click.echo(result.to_json(), nl=False)
    else:
        click.echo(result)
        click.echo(f"Index: {out / 'index.html'}" if report else f"Saved in {out}")
    sys.exit(0 if result.trusted else NOT_TRUSTED)
