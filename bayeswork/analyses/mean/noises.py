"""The noise of each group, where its mean is to stand for its rows."""

from typing import NamedTuple, Self

import numpy as np

from bayeswork.analyses.mean.measurements import Measurements
from bayeswork.arrays import Array

_BY_CHANCE = 0.001  # So seldom does any group of a table seem far more precise than the others.
_MOST_RATIO = 30  # Between noises that one Gaussian population of their logs can hold.


class Noises(NamedTuple):
    """`errors` are those of the groups' means. The log of a typical noise has a centre and sd."""

    errors: Array
    are_alike: bool = False
    log_typical: tuple[float, float] | None = None

    @classmethod
    def of(cls, data: Measurements) -> Self:
        """Each variance is drawn towards a fitted population, so none is small by chance."""
        from scipy.special import digamma, fdtr, ndtri, polygamma, stdtrit

        counts, _, errors, squares = data.by_group
        if data.known is not None or not (shown := squares > 0).any():
            return cls(errors)
        freedom = (counts - 1.0) * shown
        variances, half = squares[shown] / freedom[shown], freedom[shown] / 2
        logs, chance = np.log(variances / np.exp(digamma(half)) * half), polygamma(1, half).mean()
        excess = max(logs.var(ddof=min(len(logs) - 1, 1)) - chance, 1e-9)
        # The population counts as this many more rows in each group.
        borrowed = min(1 + 2 / excess, freedom.sum())
        typical = np.exp(logs.mean() + digamma(borrowed / 2)) / (borrowed / 2)
        precise = np.zeros(len(counts), bool)
        precise[shown] = fdtr(2 * half, borrowed, variances / typical) < _BY_CHANCE / len(logs)
        added = borrowed * ~precise
        sds = np.sqrt((squares + added * typical) / (freedom + added))
        # An error that is an estimate is widened to give the 90% interval of Student's t.
        errors = sds / np.sqrt(counts) * stdtrit(freedom + added, 0.95) / ndtri(0.95)
        are_alike = not precise.any() and sds.max() < _MOST_RATIO * sds.min()
        return cls(errors, are_alike, (logs.mean() / 2, np.sqrt((excess + chance) / len(logs)) / 2))
