"""One polynomial through all the rows, with the same methods as a local smoother."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.polynomial import Polynomial, fit_polynomial
from bayeswork.baselines.smoothing.local import NEARLY_ALL, Local
from bayeswork.baselines.smoothing.sample import Sample, Smoothed


@dataclass(frozen=True, kw_only=True)
class OnePolynomial:
    degree: int

    def fit(self, sample: Sample) -> Polynomial:
        """Of a lower degree, if too few distinct x have any weight."""
        degree = min(self.degree, len(sample.sources.x) - 1)
        return fit_polynomial(sample.x, sample.y, degree=degree, weights=sample.weights)

    def estimate(self, sample: Sample, at: Array, *, variance: bool = True) -> Smoothed:
        fit = self.fit(sample)
        return _estimate(sample, fit, fit.terms_at(at))

    def at_rows(self, sample: Sample, *, variance: bool = True) -> Smoothed:
        fit = self.fit(sample)
        return _estimate(sample, fit, fit.terms)

    def errors(self, sample: Sample) -> tuple[Array, Array]:
        """Each row's residual, and its residual from the polynomial of all the other rows."""
        fit = self.at_rows(sample)
        residuals, leverage = sample.y - fit.value, sample.weights * fit.influence
        left_out = residuals / (1 - np.minimum(leverage, NEARLY_ALL))
        for row in np.flatnonzero(leverage > NEARLY_ALL)[:, None]:  # At most degree + 1 rows.
            others = sample.without(row)
            left_out[row] = sample.y[row] - self.estimate(others, sample.x[row]).value
        return residuals, left_out


type Smoother = Local | OnePolynomial


def independent(sample: Sample, fit: Polynomial, terms: Array) -> Array:
    """Rows whose squares sum to the variance of `fit.amounts @ terms`."""
    if sample.factors is None:
        return terms
    root = np.linalg.qr((fit.terms * np.sqrt(sample.weights * sample.factors)).T, mode="r")
    return root @ terms


def _estimate(sample: Sample, fit: Polynomial, terms: Array) -> Smoothed:
    influence, variance = (
        np.einsum("ji,ji->i", rows, rows) for rows in (terms, independent(sample, fit, terms))
    )
    return Smoothed(fit.amounts @ terms, influence, variance)
