"""Each command's options, and the one call that it makes."""

import sys
from pathlib import Path
from typing import Any

import click

import bayeswork
from bayeswork.cli.common import (
    CommaList,
    Commands,
    json_option,
    output_options,
    reading_options,
    run,
    run_options,
    saving_options,
    scheduler_option,
    xy_options,
)
from bayeswork.cli.encoding import json_for
from bayeswork.cli.output import destination, finish, show
from bayeswork.errors import check_seed
from bayeswork.interrupts import INTERRUPTED


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(bayeswork.__version__, prog_name="bayeswork")
def main() -> None:
    """From a table with error bars and bad points to a checked fit and a report.

    \b
    Start with:  bayeswork fit example:hogg
    Exit status: 0 done, 2 bad input, 3 written but not trusted.
    """


@main.command()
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
def fit(table: str, **options: Any) -> None:
    """Fit a line, a formula or a curve, with each point's odds of being an outlier."""
    run(bayeswork.fit, table, **options)


@main.command()
@click.argument("folder", metavar="RUN")
@click.argument("table")
@click.option("--level", type=float, help="The share in each interval. [default: the fit's]")
@click.option("--curve", metavar="FILE.py:NAME", help="The Python function that was fitted.")
@reading_options
@saving_options
def predict(folder: str, table: str, **options: Any) -> None:
    """Predict each row of a new table from a saved fit."""
    run(bayeswork.predict, folder, table, **options)


@main.command()
@click.argument("folder", metavar="RUN")
@click.argument("column", metavar="COL")
@click.option("--within", metavar="COL", multiple=True, help="Give them at each level of this.")
@click.option("--pairs", is_flag=True, help="Compare every pair, however many levels there are.")
@click.option("--level", type=float, help="The share in each interval. [default: the fit's]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, not tables.")
def effects(folder: str, column: str, within: tuple[str, ...], as_json: bool, **more: Any) -> None:
    """Print a category's means and contrasts from a saved fit."""
    from bayeswork.analyses.saved import one_fit
    from bayeswork.reporting.fit.effect_tables import printed
    from bayeswork.result import safe_json

    result = one_fit(folder, "effects")
    found = result.effects(column, within, **more)
    if as_json:
        click.echo(json_for(sys.stdout.encoding, safe_json(found)), nl=False)
    else:
        click.echo(printed(result.record, found), sys.stdout)
    finish(result)


@main.command()
@click.argument("folders", metavar="RUN RUN...", nargs=-1, required=True)
@click.option(
    "--curve",
    metavar="FILE.py:NAME",
    multiple=True,
    help="Once for each run that fitted a Python function, in their order.",
)
@saving_options
def compare(folders: tuple[str, ...], curve: tuple[str, ...], **options: Any) -> None:
    """Rank saved fits of the same rows by leave-one-out."""
    from bayeswork.analyses.compare import comparison

    run(lambda *runs: comparison(runs, curve), *folders, **options)


@main.command()
@click.argument("model", metavar="MODEL.py")
@click.argument("table", required=False)
@reading_options
@output_options
def sample(model: str, table: str | None, **options: Any) -> None:
    """Sample and check your own PyMC model.

    MODEL.py defines build(table), which returns a pm.Model.
    """
    run(bayeswork.sample, model, table, **options)


@main.command()
@click.argument("table")
@click.option(
    "--columns",
    type=CommaList(),
    metavar="COL[,COL]",
    help="1 to 10 columns, by name or by position from 1. [default: all numeric]",
)
@click.option("--k", metavar="K|auto", help="The number of components. [default: auto]")
@click.option(
    "--split",
    metavar="COL[=VALUE]",
    help="The hard boundary. [default: between the modes of the first column that has two]",
)
@click.option(
    "--bandwidth",
    type=float,
    help="The density kernel's width, as a share of the table's spread. [default: Scott's rule]",
)
@click.option("--keep-wild", is_flag=True, help="Cluster values such as -999 like any other.")
@reading_options
@output_options
def cluster(table: str, **options: Any) -> None:
    """Find clusters, from density peaks to a Bayesian Gaussian mixture."""
    run(bayeswork.cluster, table, **options)


def _places(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    return text if text in (None, "data") else CommaList(click.FLOAT).convert(text, param, ctx)


@main.command()
@click.argument("table")
@xy_options
@click.option("--method", metavar="NAME", help="loess, kernel, knn or polynomial. [default: loess]")
@click.option("--kernel", metavar="NAME", help="tricube, box or gaussian. [default: tricube]")
@click.option(
    "--degree",
    type=CommaList(click.INT),
    metavar="D[,D]",
    help="0, 1 or 2 for loess [default: 1], or the size of a polynomial.",
)
@click.option("--k", type=CommaList(click.INT), metavar="K[,K]", help="Use the K nearest rows.")
@click.option("--span", type=CommaList(click.FLOAT), metavar="A[,A]", help="K as a share of rows.")
@click.option(
    "--bandwidth", type=CommaList(click.FLOAT), metavar="H[,H]", help="Use a fixed width in x."
)
@click.option("--solver", metavar="NAME", help="least-squares (the default) or nelder-mead.")
@click.option("--keep-ends", is_flag=True, help="Never leave out the ends when choosing a size.")
@click.option("--robust", is_flag=True, help="Take the weight from outliers.")
@click.option("--keep-wild", is_flag=True, help="Fit values such as -999 like any other.")
@click.option("--independent", is_flag=True, help="Never allow for correlated noise.")
@click.option("--grid", type=int, metavar="N", help="Give the curve at N points. [default: 1000]")
@click.option("--at", callback=_places, metavar="data|X[,X]", help="Or at each row, or at these x.")
@reading_options
@output_options
def smooth(table: str, **options: Any) -> None:
    """Draw a smooth curve through noisy points, with a band.

    With no size given, the one with the least leave-one-out error is used.
    """
    run(bayeswork.smooth, table, **options)


@main.command()
@click.argument("table")
@click.option("--y", metavar="COL", help="The measurements, by name or by position from 1.")
@click.option("--yerr", metavar="COL", help="Their error bars, or 'none'.")
@click.option("--noise-sd", type=float, metavar="S", help="One noise sd. [default: fitted]")
@click.option("--group", metavar="COL", help="Labels of groups, each with a noise of its own.")
@click.option("--label", metavar="COL", help="Names for the rows, such as studies.")
@click.option("--prior-mean", type=float, metavar="M", help="The centre of a normal prior.")
@click.option("--prior-sd", type=float, metavar="S", help="The width of that prior.")
@click.option("--keep-wild", is_flag=True, help="Do not drop codes for missing, such as -999.")
@reading_options
@output_options
def mean(table: str, **options: Any) -> None:
    """Estimate one mean from measurements of unequal quality, with or without a prior."""
    run(bayeswork.mean, table, **options)


def _factor(text: str) -> float | str:
    """Anything but a number is left for the analysis, whose message gives the range."""
    try:
        return float(text)
    except ValueError:
        return text


@main.command()
@click.argument("table")
@click.option("--columns", type=CommaList(), metavar="A[,B]", help="[default: all numeric]")
@click.option(
    "--forgetting",
    type=_factor,
    metavar="F|auto",
    help="A row's weight shrinks by this factor with each later row. [default: auto]",
)
@click.option(
    "--state", type=Path, metavar="FILE", help="Go on from this file if it exists, and write it."
)
@click.option("--keep-wild", is_flag=True, help="Count values such as -999 like any other.")
@reading_options
@output_options
def track(table: str, out: Path | None, as_json: bool, report: bool, **options: Any) -> None:
    """Follow the mean of a file or a pipe, with and without forgetting."""
    from bayeswork.analyses.track import tracking_into

    check_seed(options.pop("seed"))
    del options["check"]  # All commands take these two, and tracking has no use for them.
    reading = options.pop("reading")
    place = destination(out, "track", [table], reading, report=report)
    with tracking_into(place, table, report=report, **options, **reading) as result:
        show(result, place.folder, as_json=as_json, report=report)
    sys.exit(INTERRUPTED if result.record.interrupted else 0)


@main.command()
@click.argument("study", metavar="NAME|FILE.py")
@click.option("--replicates", type=int, metavar="N", help="[default: the study's own]")
@click.option(
    "--set", multiple=True, metavar="NAME=VALUE", help="Change a setting. May be repeated."
)
@scheduler_option
@output_options
def study(study: str, **options: Any) -> None:
    """Measure estimators' errors by Monte Carlo, beside theory.

    \b
    NAME is heterogeneous-mean, mmse, kernel-knn, bias-variance, sequential,
    drift, outliers or misfits. FILE.py defines study = bayeswork.Study(...).
    """
    run(bayeswork.study, study, **options)


@main.command()
@click.argument("folder", metavar="DIR", type=Path)
@json_option
def report(folder: Path, as_json: bool) -> None:
    """Draw the report of a saved run again."""
    result = bayeswork.report(folder)
    show(result, folder, as_json=as_json, report=True)
    finish(result)


@main.command()
@click.option("--out", type=Path, default="reports/demo", metavar="DIR", show_default=True)
@click.option("--replicates", type=int, metavar="N", help="[default: each study's own]")
@scheduler_option
@run_options
def demo(out: Path, as_json: bool, report: bool, **options: Any) -> None:
    """Run every analysis and study, and write one index page over their reports."""
    result = bayeswork.demo(out=out, report=report, **options)
    show(result, out, as_json=as_json, report=report, page="index")
    finish(result)
