"""Local smoothers on plain arrays. All are exact, and take time about linear in the rows.

`kernel_mean`, `knn_mean` and `loess` take rows and query points in any order, and give NaN where
a window is empty. They do not check their arguments.
"""

from bayeswork.baselines.smoothing.local import Local, kernel_mean, knn_mean, loess
from bayeswork.baselines.smoothing.one_polynomial import OnePolynomial, Smoother
from bayeswork.baselines.smoothing.sample import Sample, Smoothed

__all__ = [
    "Local",
    "OnePolynomial",
    "Sample",
    "Smoothed",
    "Smoother",
    "kernel_mean",
    "knn_mean",
    "loess",
]
