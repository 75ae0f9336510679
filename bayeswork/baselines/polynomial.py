"""Polynomial least squares, through polynomials that are orthonormal on the data.

The normal equations lose every digit at high degree. This is Arnoldi's process instead (Brubeck,
Nakatsukasa & Trefethen 2021), and its first terms are also the fits of every lower degree.
"""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array


@dataclass(frozen=True)
class Polynomial:
    """One fit, or one for each entry of the data's leading axes. Call it for values at new x."""

    centre: Array
    recurrence: Array  # Row j makes term j from x - centre and the terms before it.
    terms: Array  # The orthonormal polynomials at the data: (..., degree + 1, rows).
    amounts: Array  # How much of each term the fit holds.

    def __call__(self, at: Array) -> Array:
        return np.vecmat(self.amounts, self.terms_at(at))

    def terms_at(self, at: Array) -> Array:
        """The sum of their squares is the fit's variance, if the weights are inverse variances."""
        offset = np.asarray(at) - self.centre
        terms = np.ones((*offset.shape[:-1], self.amounts.shape[-1], offset.shape[-1]))
        for j in range(terms.shape[-2]):
            self._finish(terms, j, offset * terms[..., j - 1, :] if j else terms[..., 0, :])
        return terms

    @property
    def coefficients(self) -> Array:
        """Of the powers of x, constant first."""
        return np.vecmat(self.amounts, self.powers())

    def powers(self, pivot: float = 0.0) -> Array:
        """Row j holds term j's coefficients, in powers of x - pivot."""
        powers = np.zeros_like(self.recurrence)
        powers[..., 0, 0] = 1
        for j in range(powers.shape[-1]):
            last = powers[..., max(j - 1, 0), :]
            raised = np.roll(last, 1, axis=-1) + (pivot - self.centre) * last if j else last
            self._finish(powers, j, raised)
        return powers

    def _finish(self, terms: Array, j: int, raised: Array) -> None:
        overlap = np.vecmat(self.recurrence[..., j, :j], terms[..., :j, :])
        terms[..., j, :] = (raised - overlap) / self.recurrence[..., j, j, None]


def fit_polynomial(x: Array, y: Array, *, degree: int, weights: Array | None = None) -> Polynomial:
    """Fit along the last axis, which must hold more than `degree` distinct x."""
    x, y = np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float))
    weight = 1.0 if weights is None else weights
    centre = x.mean(axis=-1, keepdims=True)
    offset = x - centre
    terms = np.empty((*x.shape[:-1], degree + 1, x.shape[-1]))
    recurrence = np.zeros((*x.shape[:-1], degree + 1, degree + 1))

    def without(values: Array, basis: Array) -> tuple[Array, Array]:
        """What is left of `values` outside `basis`, and how much of each term was in them."""
        amounts = np.zeros(basis.shape[:-1])
        for _ in range(2):  # The second pass removes the rounding error of the first.
            overlap = np.matvec(basis, weight * values)
            values = values - np.vecmat(overlap, basis)
            amounts += overlap
        return values, amounts

    for j in range(degree + 1):
        raised = offset * terms[..., j - 1, :] if j else np.ones(x.shape)
        term, recurrence[..., j, :j] = without(raised, terms[..., :j, :])
        recurrence[..., j, j] = np.sqrt(np.vecdot(weight * term, term))
        terms[..., j, :] = term / recurrence[..., j, j, None]
    return Polynomial(centre, recurrence, terms, without(y, terms)[1])
