"""The command line: options, one call, an exit status. Nothing heavy loads until a command runs."""

import click

from bayeswork import __version__
from bayeswork.cli import (
    cluster,
    compare,
    demo,
    effects,
    fit,
    mean,
    predict,
    report,
    sample,
    smooth,
    study,
    track,
)
from bayeswork.cli.common import Commands


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bayeswork")
def main() -> None:
    """From a table with error bars and bad points to a checked fit and a report.

    \b
    Start with:  bayeswork fit example:hogg
    Exit status: 0 done, 2 bad input, 3 written but not trusted.
    """


_AFTER_A_FIT = (predict, effects, compare)
for module in (fit, *_AFTER_A_FIT, sample, cluster, smooth, mean, track, study, report, demo):
    main.add_command(module.command)
