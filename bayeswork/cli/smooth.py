from typing import Any

import click

import bayeswork
from bayeswork.cli.common import CommaList, output_options, reading_options, run, xy_options


def _places(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
    return text if text in (None, "data") else CommaList(click.FLOAT).convert(text, param, ctx)


@click.command("smooth")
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
def command(table: str, **options: Any) -> None:
    """Draw a smooth curve through noisy points, with a band.

    With no size given, the one with the least leave-one-out error is used.
    """
    run(bayeswork.smooth, table, **options)
