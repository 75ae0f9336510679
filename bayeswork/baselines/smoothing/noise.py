"""The noise of the rows, judged from a smoother's residuals."""

from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.local import Local
from bayeswork.baselines.smoothing.loops import in_pieces
from bayeswork.baselines.smoothing.one_polynomial import Smoother
from bayeswork.baselines.smoothing.sample import Sample, Smoothed

MOST_FOR_EXACT_DF = 200
NO_FREEDOM = 1e-6


@dataclass(frozen=True)
class ResidualNoise:
    """With the smoother's matrix L and B = (I - L)(I - L)ᵀ, the traces of L, B and B².

    `residual_scale` is the sd of a row of weight 1, and NaN if the curve goes through every row.
    """

    trace_hat: float
    one_delta: float
    two_delta: float | None
    df: float
    residual_scale: float


def residual_noise(
    sample: Sample, smoother: Smoother, fit: Smoothed, y: Array, fitted: Array
) -> ResidualNoise:
    """`fit` is of the sample's own y, which a robust fit replaces with `y` to judge the noise."""

    def sums(piece: slice) -> list[float]:
        terms = fit.influence[piece], fit.variance[piece], np.square(y[piece] - fitted[piece])
        # BLAS would round by the number of cores.
        return [np.einsum("i,i", sample.weights[piece], term) for term in terms]

    trace, spread, squares = np.sum(in_pieces(sums, len(y)), axis=0).tolist()
    one_delta = len(y) - 2 * trace + spread
    if one_delta < NO_FREEDOM:
        return ResidualNoise(trace, 0.0, 0.0, np.nan, np.nan)
    scale = (squares / one_delta) ** 0.5
    if not isinstance(smoother, Local):  # B is a projection.
        return ResidualNoise(trace, one_delta, one_delta, one_delta, scale)
    if len(y) > MOST_FOR_EXACT_DF:  # Student's t then barely depends on the difference.
        return ResidualNoise(trace, one_delta, None, one_delta, scale)
    two_delta = _two_delta(sample, smoother)
    return ResidualNoise(trace, one_delta, two_delta, one_delta**2 / two_delta, scale)


def student_width(level: float, df: float) -> float:
    """The half-width of Student's central interval, to five digits.

    With t = √df tan θ the density is cos^(df - 1) θ. Importing SciPy's function would take longer
    than all the rest of a small run's arithmetic.
    """
    df = max(df, 1)
    edges = np.linspace(0, min(np.pi / 2, 9 / np.sqrt(df)), 20_001)
    mass = np.cumsum(np.cos((edges[:-1] + edges[1:]) / 2) ** (df - 1))
    return float(np.sqrt(df) * np.tan(np.interp(level * mass[-1], mass, edges[1:])))


def _two_delta(sample: Sample, smoother: Local) -> float:
    identity, root = np.eye(len(sample.x)), np.sqrt(sample.weights)
    columns = [smoother.at_rows(sample.with_y(unit), variance=False).value for unit in identity]
    rest = root[:, None] * (identity - np.transpose(columns)) / root
    return float(np.sum(np.einsum("ik,jk->ij", rest, rest) ** 2))
