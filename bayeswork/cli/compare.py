from typing import TYPE_CHECKING, Any

import click

from bayeswork.cli.common import run, saving_options

if TYPE_CHECKING:
    from bayeswork.analyses.compare import CompareResult


@click.command("compare")
@click.argument("folders", metavar="RUN RUN...", nargs=-1, required=True)
@click.option(
    "--curve",
    metavar="FILE.py:NAME",
    multiple=True,
    help="Once for each run that fitted a Python function, in their order.",
)
@saving_options
def command(folders: tuple[str, ...], curve: tuple[str, ...], **options: Any) -> None:
    """Rank saved fits of the same rows by leave-one-out."""

    def compare(*runs: str) -> "CompareResult":
        from bayeswork.analyses.compare import comparison

        return comparison(runs, curve)

    run(compare, *folders, **options)
