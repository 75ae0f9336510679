"""Flagged rows that are plainly outliers, and so must not be explained away.

Any flexible model can reach a few rows that stand alone beyond a gap, or a stuck sensor's run.
"""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.criticism.residuals import Residuals
from bayeswork.quantiles import quantile

MOST_SHARE = 0.4  # More of a table than this is never outliers.
_GAP = 0.3  # As a share of the range of the other rows.
_JUMP = 4.0  # In sds.


def remote(residuals: Residuals, along: Array) -> Array:
    """A flagged clump beyond a gap, which is a lone row or ignores the relation's whole trend."""
    found, flagged = np.zeros(len(along), bool), residuals.flagged
    for sign in (1, -1) if 0 < flagged.mean() <= MOST_SHARE else ():
        order = np.argsort(-sign * along, kind="stable")
        run, places = int(np.argmin(flagged[order])), sign * along[order]
        gaps = places[:run] - places[1 : run + 1]
        if not run or gaps.max() < _GAP * (places[(last := gaps.argmax()) + 1] - places[-1]):
            continue
        clump, edge = order[: last + 1], order[last + 1]
        trend = np.abs(residuals.location[clump] - residuals.location[edge])
        misses = np.abs(residuals.z[clump]) * residuals.width[clump]
        tight = places[0] - places[last] < gaps.max() / 2
        found[clump] = len(clump) == 1 or (tight and np.median(misses - trend) > 0)
    return found


def for_smooth_rivals(residuals: Residuals, along: Array) -> tuple[Array, tuple[int, ...]]:
    """The indices of the rows to screen, and the numbers of those that must stay outliers.

    Those are remote, or runs that begin or end with a jump, as no smooth bend does. A lone spike
    would only spoil the screen: no smooth rival can reach it.
    """
    found, spikes = remote(residuals, along), np.zeros(len(along), bool)
    if not 0 < residuals.flagged.mean() <= MOST_SHARE:
        return split(residuals, found)
    order = np.argsort(along, kind="stable")
    flagged, places, y = residuals.flagged[order], along[order], residuals.design.y[order]
    steps = np.abs(np.diff(residuals.z[order], prepend=np.nan, append=np.nan))
    ends = np.flatnonzero(np.diff(flagged, prepend=False, append=False)).reshape(-1, 2)
    lone = ends[:, 1] - ends[:, 0] == 1
    spikes[order[ends[lone, 0]]] = np.fmax(*steps[ends[lone].T]) > _JUMP / 2
    for start, end in ends[~lone].tolist():
        jump, within = np.fmax(steps[start], steps[end]), steps[start + 1 : end]
        at_end = start == 0 or end == len(order)
        if at_end and places[start] == places[end - 1]:
            continue  # The last standard of a calibration may be where it bends.
        is_stuck = np.ptp(y[start:end]) == 0 and end - start > 2 and np.ptp(y[~flagged]) > 0
        size = np.median(np.abs(residuals.z[order[start:end]]))
        if is_stuck or (min(jump, size) > _JUMP and jump > 2 * quantile(within, 0.9)):
            found[order[start:end]] = True
        else:  # Spikes that merely lie side by side jump about among themselves.
            spikes[order[start:end]] = jump > _JUMP and np.median(within) > 0.75 * size
    return np.flatnonzero(~(found | spikes)), split(residuals, found)[1]


def split(residuals: Residuals, known: Array) -> tuple[Array, tuple[int, ...]]:
    """The indices of the other rows, and the numbers of these."""
    return np.flatnonzero(~known), tuple(residuals.design.rows[known].tolist())
