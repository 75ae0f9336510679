"""Quantiles by one sort, which is several times as fast as `np.quantile`, with the same values."""

import numpy as np
from numpy.typing import ArrayLike

from bayeswork.arrays import Array


def quantile(values: Array, shares: ArrayLike) -> Array:
    """Along the last axis. The axis of the shares comes first, and a NaN spoils them all."""
    ranked = values.astype(float, order="C")
    ranked.sort()
    places = np.multiply(shares, ranked.shape[-1] - 1)
    below, above = (ranked[..., rounded(places).astype(int)] for rounded in (np.floor, np.ceil))
    with np.errstate(all="ignore"):  # The values may be vast.
        found = below + (above - below) * (places % 1)
    found = np.moveaxis(found, -1, 0) if places.ndim else found
    return np.where(np.isnan(ranked[..., -1]), np.nan, found)
