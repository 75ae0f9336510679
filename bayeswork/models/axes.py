"""The directions along which noise may change or be shared, and the curve may bend."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design
from bayeswork.formulas import Factor
from bayeswork.models.context import Context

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


def places(context: Context, rows: Design, axis: str | Factor) -> Array:
    if isinstance(axis, Factor) and axis.tree != ROW:
        return rows.variables.evaluate(axis)
    if axis == FIT:
        return context.predictor.at(rows, context.predictor.first_fit[None])[0]
    is_column = isinstance(axis, str) and axis != ROW
    return rows.variables.numbers[str(axis)] if is_column else rows.rows.astype(float)


def replicates(rows: Design) -> Array:
    """A number for each row, which rows with the same predictors share."""
    columns = [*rows.variables.numbers.values(), *rows.variables.labels.values()]
    codes = np.zeros(len(rows), int)
    for column in columns:
        own = np.unique(column, return_inverse=True)[1]
        codes = np.unique(codes * len(rows) + own, return_inverse=True)[1]
    return codes
