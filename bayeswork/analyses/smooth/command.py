"""From a table and options to the result. Numba loads only once both are checked."""

from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np

from bayeswork.analyses.sentinels import drop_sentinels
from bayeswork.analyses.smooth.options import check_places, check_searches, check_sizes, make_plan
from bayeswork.analyses.smooth.result import SmoothResult
from bayeswork.design.computed import with_errors
from bayeswork.errors import check_seed
from bayeswork.records import Option
from bayeswork.tables import Source, choose_xy, read_table, select


def smooth(
    table: Source,
    *,
    x: str | int | None = None,
    y: str | int | None = None,
    yerr: str | int | None = None,
    method: str = "loess",
    kernel: str | None = None,
    degree: int | Sequence[int] | None = None,
    k: int | Sequence[int] | None = None,
    span: float | Sequence[float] | None = None,
    bandwidth: float | Sequence[float] | None = None,
    solver: str | None = None,
    keep_ends: bool = False,
    robust: bool = False,
    keep_wild: bool = False,
    independent: bool = False,
    grid: int | None = None,
    at: str | Sequence[float] | None = None,
    check: bool = True,
    seed: int = 0,
) -> SmoothResult:
    """Smooth y against x, by `method` "loess", "kernel", "knn" or "polynomial".

    The size is one of `k`, `span` and `bandwidth`, or a polynomial's `degree`. A list gives a curve
    for each value; with none, the size with the least leave-one-out error is used, and `keep_ends`
    never leaves out the least and greatest x. LOESS has `degree` 0, 1 (the default) or 2, and the
    `solver` "least-squares" or "nelder-mead". `kernel` is "tricube" (the default), "box" or
    "gaussian". `robust` takes the weight from outliers. Codes such as -999 are left out, and in a
    plain fit so is a lone value far beyond all the others, unless `keep_wild`. If the noise of
    neighbouring rows is correlated, the size and the band allow for that, unless `independent`.

    Curves are given on a `grid` of 1000 points, or `at` some values of x, or with `at="data"` at
    each row, in the table's order. Nothing is sampled, so `check` and `seed` change nothing.
    """
    check_seed(seed)
    plan = make_plan(
        method,
        kernel,
        degree,
        solver,
        {"k": k, "span": span, "bandwidth": bandwidth},
        keep_ends=keep_ends,
        robust=robust,
        keep_wild=keep_wild,
        independent=independent,
    )
    grid, places = check_places(grid, at)
    read = with_errors(read_table(table), yerr)
    data = select(read, choose_xy(read, x, y, yerr), min_rows=plan.least_rows)
    data = drop_sentinels(data, ["x"], keep_wild=plan.keep_wild, min_rows=plan.least_rows)
    data.require_spread("x")
    xs = data.values["x"]
    check_sizes(plan, xs)
    queries = None
    if grid:
        queries = np.linspace(xs.min(), xs.max(), grid)
    elif places != "data":
        queries = np.array(places)
    check_searches(plan, len(xs if queries is None else queries))
    options: dict[str, Option] = {
        "x": data.names["x"],
        "y": data.names["y"],
        "yerr": data.names.get("yerr", None if yerr is None else "none"),
        **plan.options(),
        "grid": grid,
        "at": places,
        "check": bool(check),
        "seed": int(seed),
    }

    from bayeswork.analyses.smooth.smoothing import smoothed
    from bayeswork.parallel import one_thread

    # A polynomial's long sums go to BLAS, whose threads would round by the number of cores.
    with one_thread() if plan.method == "polynomial" else nullcontext():
        return smoothed(plan, data, queries, options)
