from typing import Any

import click

import bayeswork
from bayeswork.cli.common import (
    CommaList,
    output_options,
    reading_options,
    run,
    scheduler_option,
    xy_options,
)


@click.command("fit")
@click.argument("table")
@xy_options
@click.option(
    "--covariance", metavar="FILE", help="The covariance matrix of y, in place of --yerr."
)
@click.option(
    "--formula",
    metavar="FORMULA",
    multiple=True,
    callback=lambda _context, _option, given: given[0] if len(given) == 1 else given,
    help='Such as "log(y) ~ s(a) + b * kind + (1 | g)". Repeat it for the noise or for a '
    'parameter of a curve: "scatter ~ kind", "top ~ (1 | g)".',
)
@click.option(
    "--family",
    metavar="NAME",
    help="normal, lognormal, gamma, weibull, beta, poisson, negative-binomial, binomial, "
    "beta-binomial or ordinal. [default: normal]",
)
@click.option("--link", metavar="NAME", help="identity makes the formula the mean itself.")
@click.option("--order", metavar="LABEL,LABEL", help="For ordinal: y's labels, from the lowest.")
@click.option("--truncated", is_flag=True, help="For a count that cannot be zero.")
@click.option("--trials", metavar="COL", help="For binomial: each row's number of trials.")
@click.option(
    "--model",
    type=CommaList(),
    metavar="NAME[,NAME]",
    help="blind, per-point, global, cauchy, background or student. [default: the first five]",
)
@click.option("--scatter", is_flag=True, help="Fit a scatter beyond the error bars.")
@click.option("--spread", is_flag=True, help="Fit a scatter that changes along the fit.")
@click.option("--correlated", is_flag=True, help="Fit noise that is correlated along x.")
@click.option(
    "--bars-follow",
    type=float,
    metavar="POWER",
    help="The error bars were worked out from this power of y: 1 for a percentage.",
)
@click.option(
    "--xerr",
    metavar="[X=]COL",
    multiple=True,
    help="The error bars of x. With a formula, once for each predictor that has them.",
)
@click.option("--rho", metavar="COL", help="The correlation of each point's x and y errors.")
@click.option("--upper-limit", metavar="COL", help="True where y is an upper limit.")
@click.option("--lower-limit", metavar="COL", help="True where y is a lower limit.")
@click.option("--degree", type=int, help="Fit a polynomial of this degree.")
@click.option(
    "--curve", metavar="FORMULA", help='Such as "a*(1-exp(-b*x))", or a function: models.py:f.'
)
@click.option(
    "--vary", metavar="NAME=COL", multiple=True, help="A curve's parameter, free for each level."
)
@click.option(
    "--pool", metavar="NAME=COL", multiple=True, help="The same, but partially pooled over levels."
)
@click.option("--prior", multiple=True, help='Such as "slope=Normal(2, 0.5)". May be repeated.')
@click.option("--predict", type=CommaList(), metavar="X[,X]", help="Predict y at these x.")
@click.option(
    "--invert",
    type=CommaList(),
    metavar="Y[,Y]",
    help="The x that gives a measured y, or a binomial chance.",
)
@click.option("--derive", multiple=True, help='Such as "half_life=log(2)*tau". May be repeated.')
@click.option("--pivot", metavar="X", help="Where the line's height is given. [default: median x]")
@click.option("--level", type=float, help="The share in each printed interval. [default: 0.9]")
@click.option("--label", metavar="COL", help="Names for the rows.")
@click.option("--figures", metavar="FORMAT", help="Also save each figure, as pdf, svg or png.")
@click.option("--by", metavar="COL", help="Fit each group of rows on its own.")
@click.option("--only", metavar="LABEL", help="With --by: the full report of this one group.")
@scheduler_option
@reading_options
@output_options
def command(table: str, **options: Any) -> None:
    """Fit a line, a formula or a curve, with each point's odds of being an outlier."""
    run(bayeswork.fit, table, **options)
