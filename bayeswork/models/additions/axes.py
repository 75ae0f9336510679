"""The directions along which noise may change or be shared, and the curve may bend."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design

if TYPE_CHECKING:
    from bayeswork.models.model import Model

FIT, ROW = "the fit", "the rows"  # Any other axis is a numeric predictor.


def along_which(design: Design) -> list[str]:
    """Without any predictor, the order of the rows is the only axis that there is."""
    variables = design.variables
    return list(variables.numbers) or [ROW] * (not (variables.labels or is_sorted(design.y)))


def is_sorted(y: Array) -> bool:
    """Such an order is not time. A sorted table may have a slip or two."""
    steps = np.diff(y)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(min(rises, falls) <= 0.03 * (rises + falls))


def places(model: Model, rows: Design, axis: str) -> Array:
    if axis == FIT:
        return model.predictor.at(rows, model.predictor.first_fit[None])[0]
    return rows.rows.astype(float) if axis == ROW else rows.variables.numbers[axis]


def shares(model: Model, rows: Design, axis: str, margin: int = 0) -> Array:
    """The places as shares of the table's own range, with `margin` rows beyond each end of it."""
    whole = np.sort(places(model, model.open_rows, axis))
    margin *= bool(whole[margin] < whole[-1 - margin])
    return (places(model, rows, axis) - whole[margin]) / (whole[-1 - margin] - whole[margin] or 1)


def in_order(along: Array, y: Array) -> Array:
    """Among tied rows the most typical comes first, so that an outlier does not lead the rest."""
    order = np.lexsort((y, along))
    _, first, counts = np.unique(along[order], return_index=True, return_counts=True)
    from_middle = np.abs(np.arange(len(y)) - np.repeat(first + (counts - 1) / 2, counts))
    return order[np.lexsort((from_middle, along[order]))]


def replicates(rows: Design) -> Array:
    """A number for each row, which rows with the same predictors share."""
    columns = [*rows.variables.numbers.values(), *rows.variables.labels.values()]
    codes = np.zeros(len(rows), int)
    for column in columns:
        own = np.unique(column, return_inverse=True)[1]
        codes = np.unique(codes * len(rows) + own, return_inverse=True)[1]
    return codes
