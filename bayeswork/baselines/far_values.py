"""Values so far from all the others that they may be mistakes.

They must lie beyond a wide gap, for a long tail has none and is part of the data.
"""

import numpy as np

from bayeswork.arrays import Array

MAD_TO_SD = 1.4826
WIDE = 20  # The narrowest gap that counts, in sds or in distances from the median.
_LONGEST_TAIL = 100  # In sds.
_LEAST_SOUND_ROWS, _LEAST_SOUND_SHARE = 5, 0.9
_ENOUGH = 2000


def outer_gaps(distance: Array, centre: float) -> tuple[Array, Array]:
    """The near and far sides of each gap among the largest distances from `centre`."""
    sound = max(int(_LEAST_SOUND_SHARE * len(distance)), _LEAST_SOUND_ROWS)
    outer = np.sort(distance)[sound - 1 :]
    # Among ties the first value that differs is always beyond a gap, and is not wild for that.
    untied = outer[:-1] > 100 * np.spacing(abs(centre))
    return outer[:-1][untied], outer[1:][untied]


def centre_and_sd(values: Array) -> tuple[float, float]:
    """The median and a robust sd, from an even sample. Ties at the median leave the sd above 0."""
    some = values[:: 1 + len(values) // _ENOUGH]
    centre = np.sort(some)[len(some) // 2]
    distance = np.sort(np.abs(some[some != centre] - centre))
    return centre, MAD_TO_SD * distance[(len(distance) - 1) // 2] if len(distance) else np.inf


def far_values(values: Array) -> Array:
    """The places of the values that are at least WIDE robust sds beyond all the others.

    The longer the others' tail, the wider the gap must be.
    """
    centre, sd = centre_and_sd(values)
    distance = np.abs(values - centre)
    if distance.max() > WIDE * sd:
        near, far = outer_gaps(distance, centre)
        wide = far - near > np.maximum(WIDE * sd, near * np.minimum(near / sd, _LONGEST_TAIL))
        if wide.any():
            return np.flatnonzero(distance > near[wide][0])
    return np.zeros(0, int)
