"""A covariance matrix of y that the user gives: its checks, and what makes its rows independent."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables import Selection, Table
from bayeswork.tables.matrix import MatrixSource, read_matrix

MOST_ROWS = 5000
_NOISE, _ROUNDING = 1e-5, 0.011  # As shares of the product of two errors.
_SINGULAR = 1e-13  # A row with so little of its variance to itself has only rounding left.


class Basis(NamedTuple):
    """The matrix `turn` makes y into independent values, which have these `variances`."""

    turn: Array
    variances: Array
    log_determinant: float

    def precision(self, added: float, rows: Array | slice = slice(None)) -> Array:
        """Some rows and columns of the inverse, once this variance is added to the diagonal."""
        whitening = self.turn[:, rows] / np.sqrt(self.variances + added)[:, None]
        return whitening.T @ whitening


@dataclass(frozen=True, eq=False)
class Covariance:
    """That of some `places` in a `whole` matrix. `kept` holds what is slow to work out from it."""

    whole: Array
    places: Array | None = None
    kept: dict[tuple[str, bool], Any] = field(default_factory=dict)

    @classmethod
    def of(cls, matrix: Array | None) -> Self | None:
        """A diagonal matrix says no more than error bars do."""
        return None if matrix is None or np.count_nonzero(matrix) == len(matrix) else cls(matrix)

    def __getitem__(self, rows: Array) -> Self:
        places = np.arange(len(self.whole)) if self.places is None else self.places
        return type(self)(self.whole, places[rows])

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.whole, self.places)

    @property
    def matrix(self) -> Array:
        return self.whole if self.places is None else self.whole[np.ix_(self.places, self.places)]

    @cached_property
    def root(self) -> Array:
        return _cholesky(self.matrix)

    def basis(self, *, scatter: bool) -> Basis:
        """A `scatter` adds its variance to each eigenvalue. Without one, Cholesky is quicker."""
        if ("basis", scatter) not in self.kept:
            found = _spectral(self.matrix) if scatter else _triangular(self.root)
            self.kept["basis", scatter] = found
        return self.kept["basis", scatter]

    def whitener(self, outliers: Array, added: float = 0) -> Callable[[Array], Array]:
        """It gives each row's innovation: its miss given the good rows before it, in sds.

        The `outliers` come last, so that they spoil no other row's.
        """
        from scipy.linalg import solve_triangular

        if not (added or outliers.any()):
            return partial(solve_triangular, self.root, lower=True, check_finite=False)
        order, good = np.argsort(outliers, kind="stable"), int(np.sum(~outliers))
        matrix = self[order].matrix
        matrix[np.diag_indices_from(matrix)] += added
        root, back = _cholesky(matrix), np.argsort(order)
        root[good:, good:] = np.diag(np.linalg.norm(root[good:, good:], axis=1))
        return lambda v: solve_triangular(root, v[order], lower=True, check_finite=False)[back]


def _spectral(matrix: Array) -> Basis:
    variances, vectors = np.linalg.eigh(matrix)
    return Basis(vectors.T, np.maximum(variances, _SINGULAR * matrix.diagonal().min()), 0.0)


def _cholesky(matrix: Array) -> Array:
    """The transpose is in LAPACK's order, which spares NumPy's two slow copies."""
    from scipy.linalg import cholesky

    return cholesky(matrix.T, check_finite=False).T


def _triangular(root: Array) -> Basis:
    from scipy.linalg.lapack import dtrtri

    turn = dtrtri(root.T)[0].T
    return Basis(turn, np.ones(len(turn)), float(np.log(turn.diagonal()).sum()))


def with_covariance(selection: Selection, table: Table, source: MatrixSource) -> Selection:
    """With the checked matrix of its own rows, and the error bars on that matrix's diagonal."""
    if len(table) > MOST_ROWS:
        raise InputError(f"--covariance takes at most {MOST_ROWS:,} rows, not {len(table):,}.")
    matrix, rows = read_matrix(source, table), selection.rows
    if len(rows) < len(table):
        matrix = matrix[np.ix_(rows - 1, rows - 1)]
    for i, j in _first(~np.isfinite(matrix)):
        raise InputError(
            f"The covariance matrix has no finite number in row {rows[i]}, column {rows[j]}."
        )
    for (i,) in _first(matrix.diagonal() <= 0):
        raise _not_positive(f"the variance of row {rows[i]} is {matrix[i, i]:.6g}")
    errors = np.sqrt(matrix.diagonal())
    _check_symmetric(matrix, errors, rows)
    matrix = (matrix + matrix.T) / 2
    _check_positive(matrix / errors / errors[:, None], rows)
    return replace(
        selection,
        values=selection.values | {"yerr": errors},
        names=selection.names | {"yerr": "covariance"},
        covariance=matrix,
    )


def _first(faults: Array) -> list[tuple[Any, ...]]:
    return [np.unravel_index(faults.argmax(), faults.shape)] if faults.any() else []


def _check_symmetric(matrix: Array, errors: Array, rows: Array) -> None:
    """Twins that were rounded for print may differ by one in their last digit."""
    for i, error in enumerate(errors):
        gaps = np.abs(matrix[i] - matrix[:, i])
        shares = gaps / error / errors
        for j in np.flatnonzero(shares > _NOISE):
            digits = np.array([gaps[j], matrix[i, j]]) / 10 ** np.round(np.log10(gaps[j]))
            if shares[j] > _ROUNDING or np.abs(digits - [1, digits[1].round()]).max() > 1e-6:
                raise InputError(
                    f"The covariance matrix is not symmetric: it has {matrix[i, j]:.8g} in row "
                    f"{rows[i]}, column {rows[j]}, but {matrix[j, i]:.8g} in row {rows[j]}, "
                    f"column {rows[i]}."
                )


def _check_positive(correlations: Array, rows: Array) -> None:
    from scipy.linalg.lapack import dpotrf

    for i, j in _first(np.abs(correlations) > 1 + 1e-12):
        pair = f"rows {rows[i]} and {rows[j]}"
        raise _not_positive(f"it gives {pair} a correlation of {correlations[i, j]:.6g}")
    root, failed = dpotrf(correlations.T, overwrite_a=True)
    spent = root.diagonal() ** 2 < _SINGULAR
    spent[failed - 1] |= failed > 0
    for (i,) in _first(spent):
        raise _not_positive(
            f"the rows before row {rows[i]} leave it no variance of its own. It may have been "
            "saved with too few digits, or lack the independent errors on its diagonal"
        )


def _not_positive(cause: str) -> InputError:
    return InputError(f"The covariance matrix is not positive definite: {cause}.")
