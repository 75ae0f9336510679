"""A curve's standard errors and band, from the error bars, the residuals or correlated noise."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.noise import ResidualNoise, student_width

LEVEL = 0.95
FAR_TOO_SMALL, BY_CHANCE = 1.5, 1e-3


@dataclass(frozen=True)
class StandardErrors:
    """`sd` is that of a row of weight 1, and `band_width` the band's half-width in errors."""

    source: str
    sd: float
    band_width: float
    correlated: CorrelatedNoise | None = None

    def at(self, x: Array, variance: Array) -> Array:
        """In the memory of `variance`, as fresh memory costs more than the arithmetic."""
        if self.correlated:
            variance *= self.correlated.effective_variance(x, variance) / self.sd**2
        return np.multiply(np.sqrt(variance, out=variance), self.sd, out=variance)


def errors_from(
    residuals: ResidualNoise,
    typical_bar: float | None,
    correlated: CorrelatedNoise | None,
    variance: Array,
) -> StandardErrors:
    """`variance` is the smoother's at each row, for independent noise of variance 1."""
    if correlated:
        width = correlated.band_width(LEVEL, variance)
        return StandardErrors("correlated", correlated.sd, width, correlated)
    if typical_bar and not _far_too_small(residuals.residual_scale / typical_bar, residuals.df):
        return StandardErrors("error bars", typical_bar, NormalDist().inv_cdf((1 + LEVEL) / 2))
    return StandardErrors("residuals", residuals.residual_scale, student_width(LEVEL, residuals.df))


def _far_too_small(ratio: float, df: float) -> bool:
    if not ratio > FAR_TOO_SMALL:
        return False
    from scipy.special import chdtrc

    return bool(chdtrc(df, df * ratio**2) < BY_CHANCE)
