from typing import Any

import click

import bayeswork
from bayeswork.cli.common import output_options, run, scheduler_option


@click.command("study")
@click.argument("study", metavar="NAME|FILE.py")
@click.option("--replicates", type=int, metavar="N", help="[default: the study's own]")
@click.option(
    "--set", multiple=True, metavar="NAME=VALUE", help="Change a setting. May be repeated."
)
@scheduler_option
@output_options
def command(study: str, **options: Any) -> None:
    """Measure estimators' errors by Monte Carlo, beside theory.

    \b
    NAME is heterogeneous-mean, mmse, kernel-knn, bias-variance, sequential,
    drift, outliers or misfits. FILE.py defines study = bayeswork.Study(...).
    """
    run(bayeswork.study, study, **options)
