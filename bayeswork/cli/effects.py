import sys

import click

from bayeswork.cli.encoding import json_for
from bayeswork.cli.output import finish


@click.command("effects")
@click.argument("folder", metavar="RUN")
@click.argument("column", metavar="COL")
@click.option("--within", metavar="COL", multiple=True, help="Give them at each level of this.")
@click.option("--pairs", is_flag=True, help="Compare every pair, however many levels there are.")
@click.option("--level", type=float, help="The share in each interval. [default: the fit's]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
def command(
    folder: str,
    column: str,
    within: tuple[str, ...],
    pairs: bool,
    level: float | None,
    as_json: bool,
) -> None:
    """Print a category's means and contrasts from a saved fit."""
    from bayeswork.analyses.saved import one_fit
    from bayeswork.reporting.fit.effect_tables import printed
    from bayeswork.result import safe_json

    result = one_fit(folder, "effects")
    effects = result.effects(column, within, pairs=pairs, level=level)
    if as_json:
        click.echo(json_for(sys.stdout.encoding, safe_json(effects)), nl=False)
    else:
        click.echo(printed(result.record, effects), sys.stdout)
    finish(result)
