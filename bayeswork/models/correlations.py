"""A covariance from sds and partial correlations, each of which is free to be from -1 to 1."""

from collections.abc import Callable, Sequence

from bayeswork.models.symbolic import Tensor


def triangular_root(
    sds: Sequence[Tensor], partial: Callable[[int, int], Tensor]
) -> list[list[Tensor]]:
    """The rows of its Cholesky factor, up to the diagonal. It takes tensors or arrays."""
    rows = []
    for row, left in enumerate(sds):
        own = []
        for column in range(row):
            share = partial(column, row)
            own.append(left * share)
            left = left * (1 - share**2) ** 0.5
        rows.append([*own, left])
    return rows
