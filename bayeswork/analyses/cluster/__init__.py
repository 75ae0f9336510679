"""`cluster`: from density peaks to a Bayesian Gaussian mixture, checked by a second sampler."""

from collections.abc import Sequence

from bayeswork.analyses.cluster import options
from bayeswork.analyses.cluster.clustering import clustered
from bayeswork.analyses.cluster.inputs import prepare
from bayeswork.analyses.cluster.result import ClusterResult
from bayeswork.errors import check_seed, flag
from bayeswork.records import Option
from bayeswork.tables import Source, choose_columns, read_table
from bayeswork.tables.table import Column

__all__ = ["ClusterResult", "cluster"]


def cluster(
    table: Source,
    *,
    columns: Column | Sequence[Column] | None = None,
    k: int | str = "auto",
    split: Column | None = None,
    bandwidth: float | None = None,
    keep_wild: bool = False,
    check: bool = True,
    seed: int = 0,
) -> ClusterResult:
    """Find the clusters in 1 to 10 numeric columns, and each row's chance of being in each.

    `columns` are named by header or by position from 1, and default to all the numeric ones. `k`
    is the number of Gaussian components, or "auto" to choose it. `split` is "COL" or "COL=VALUE",
    for the hard boundary. `bandwidth` is the width of the density's kernel as a share of the
    table's own spread, and defaults to Scott's rule. Rows with a code such as -999 are dropped,
    unless `keep_wild`. `check=False` skips emcee.
    """
    check_seed(seed)
    count, factor = options.component_count(k), options.kernel_factor(bandwidth)
    cells = read_table(table)
    names = choose_columns(cells, columns)
    inputs = prepare(cells, names, count, keep_wild=flag("keep_wild", keep_wild))
    cut = options.asked_cut(cells, inputs, split)
    used: dict[str, Option] = {
        "columns": inputs.names,
        "k": count or "auto",
        "split": cut.typed(inputs.names) if cut else None,
        "bandwidth": factor,
        "keep_wild": bool(keep_wild),
        "check": bool(check),
        "seed": int(seed),
    }
    return clustered(inputs, count, cut, factor, used, check=bool(check), seed=int(seed))
