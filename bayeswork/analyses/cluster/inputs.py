"""The rows to cluster: checked, in an order of their own, and free of units."""

from dataclasses import dataclass

import numpy as np

from bayeswork.analyses.sentinels import drop_sentinels
from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import Mixture
from bayeswork.baselines.clusters.ties import Ties, find_ties
from bayeswork.errors import InputError
from bayeswork.tables import Selection, Table, select
from bayeswork.wording import counted, itemised

MOST_ROWS = 1_000_000
MOST_COLUMNS = 10
MOST_COMPONENTS = 12
LEAST_ROWS = 5
# Closer than this, as a share of a column's spread or of a value's distance from its centre,
# the products of two values keep too few digits to tell them apart.
_RESOLUTION = 1e-5


@dataclass(frozen=True)
class Inputs:
    """`values` are the selection's rows, sorted by `order` so that their own cannot matter.

    `points` are the same less `centre` and over `scale`. `rounding` is in these units too: the
    variance of the interval that each value stands for. `ties` is in the user's.
    """

    selection: Selection
    order: Array
    values: Array
    centre: Array
    scale: Array
    points: Array
    rounding: Array
    ties: Ties
    most_components: int

    @property
    def names(self) -> list[str]:
        return list(self.selection.names.values())

    def in_units(self, mixture: Mixture) -> Mixture:
        means = self.centre + self.scale * mixture.means
        return Mixture(mixture.weights, means, mixture.covariances * np.outer(*[self.scale] * 2))


def prepare(table: Table, names: list[str], k: int | None, *, keep_wild: bool = False) -> Inputs:
    if len(names) > MOST_COLUMNS:
        raise InputError(
            f"Clustering takes at most {MOST_COLUMNS} columns, not {len(names)}. "
            f"Choose some with --columns, from: {itemised(names)}."
        )
    if len(table) > MOST_ROWS:
        raise InputError(f"Clustering takes at most {MOST_ROWS:,} rows, not {len(table):,}.")
    roles = {str(place): name for place, name in enumerate(names, 1)}
    least = max(LEAST_ROWS, len(names) + 2)
    selection = select(table, roles, min_rows=least)
    selection = drop_sentinels(selection, roles, keep_wild=keep_wild, min_rows=least)
    for role in roles:
        selection.require_spread(role)
    values = np.column_stack(list(selection.values.values()))
    order = np.lexsort(values.T[::-1])
    values = values[order]
    most = _most_components(values, k)

    centre = np.median(values, axis=0)
    offsets = values - centre
    scale = np.array([np.median(np.abs(column[column != 0])) for column in offsets.T])
    points = offsets / scale
    _require_independent(points, names)
    ties = find_ties(values)
    # A tied value is no vaguer than the other columns leave it, as when they sum to a constant.
    widest = np.maximum(ties.steps / scale, np.sqrt(12) * _spreads_given_the_rest(points))
    widths = np.minimum(ties.widths / scale, widest)
    rounding = np.maximum(widths, _RESOLUTION * np.abs(points)) ** 2 / 12
    return Inputs(selection, order, values, centre, scale, points, rounding, ties, most)


def _most_components(ordered: Array, k: int | None) -> int:
    distinct, each = 1 + int(np.diff(ordered, axis=0).any(axis=1).sum()), ordered.shape[1] + 1
    most = min(distinct // each, MOST_COMPONENTS)
    if (k or 1) <= most:
        return most
    if most == MOST_COMPONENTS:
        raise InputError(f"Too many components: k must be auto or from 1 to {most}, not {k}.")
    raise InputError(
        f"Too few rows for {counted(k or 1, 'component')}: in {counted(each - 1, 'column')} each "
        f"needs at least {each} different rows, and the table has {distinct:,}. "
        + (f"k can be at most {most}." if most else "Choose fewer columns.")
    )


def _spreads_given_the_rest(points: Array) -> Array:
    """The sd of each column about its regression on the others."""
    root = np.linalg.qr(points - points.mean(axis=0), mode="r") / np.sqrt(len(points))
    return 1 / np.hypot.reduce(np.linalg.inv(root), axis=1, initial=0)


def _require_independent(points: Array, names: list[str]) -> None:
    _, spreads, axes = np.linalg.svd(np.linalg.qr(points - points.mean(axis=0), mode="r"))
    if spreads[-1] < max(_RESOLUTION * np.sqrt(len(points)), 1e-13 * spreads[0]):
        involved = [name for name, part in zip(names, axes[-1], strict=True) if abs(part) > 1e-3]
        raise InputError(
            f"Columns {itemised(involved)} are collinear: one is a linear function of the rest, so "
            "the rows have no spread in one direction. Leave one out with --columns."
        )
