"""Which new rows lie beyond the data that were fitted."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design.variables import Variables

_REMOTE = 1.5  # Times as far from the centre as any fitted row.


def beyond_data(fitted: Variables, new: Variables) -> Array:
    """A predictor is outside its range, or several are far from how they go together."""
    beyond = np.zeros(len(new), bool)
    for name, own in fitted.numbers.items():
        beyond |= (new.numbers[name] < own.min()) | (new.numbers[name] > own.max())
    varied = [name for name, own in fitted.numbers.items() if np.ptp(own)]
    if len(varied) < 2:
        return beyond
    own, other = (np.column_stack([rows.numbers[n] for n in varied]) for rows in (fitted, new))
    centre, unit = own.mean(axis=0), own.std(axis=0)
    own, other = (own - centre) / unit, (other - centre) / unit
    variances, directions = np.linalg.eigh(own.T @ own / len(own))
    whitening = directions / np.sqrt(np.maximum(variances, 1e-12))
    reach = np.linalg.norm(own @ whitening, axis=1).max()
    return beyond | (np.linalg.norm(other @ whitening, axis=1) > _REMOTE * reach)
