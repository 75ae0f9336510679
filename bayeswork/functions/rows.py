"""The rows on which a function is called, where its heights are wanted on others.

It may count from the first x that it is given, or sum over them all. So the table's own x define
the curve, and it is always given as many of those as it needs. They come sorted and without
repeats, as ODE solvers demand.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array


class Allowed(NamedTuple):
    """Where another x may be added without changing the heights at the table's."""

    below: bool = False
    between: bool = False
    above: bool = False


@dataclass(frozen=True)
class CalledRows:
    """Each wanted row lies a `share` of the way from one of the `called` rows to the next.

    The share is zero for a row that is called itself, and NaN for one that is out of reach.
    """

    called: Array
    places: Array
    shares: Array

    @classmethod
    def of(cls, wanted: Array, table: Array, needs_all: bool, allowed: Allowed) -> "CalledRows":
        """All are (row, variable). The `table` is sorted."""
        x, low, high = wanted[:, 0], table[0, 0], table[-1, 0]
        is_called = np.select([x < low, x > high], [allowed.below, allowed.above], allowed.between)
        is_called = is_called.astype(bool) & np.isfinite(wanted).all(axis=1)
        is_called |= places_in(table, wanted) >= 0
        kept = table if needs_all or not is_called.all() else table[[0, -1]]
        called = distinct(np.vstack([kept, wanted[is_called]]))
        between = np.interp(x, called[:, 0], np.arange(len(called)), np.nan, np.nan)
        exact = np.where(is_called, places_in(called, wanted), between)
        exact[~is_called & ((x < low) | (x > high) | (wanted.shape[1] > 1))] = np.nan
        return cls(called, np.nan_to_num(exact).astype(int), exact % 1)

    def spread(self, heights: Array) -> Array:
        """From the called rows, on the last axis, to the wanted ones."""
        here = heights[..., self.places]
        if not self.shares.any():
            return here
        rise = heights[..., np.minimum(self.places + 1, len(self.called) - 1)] - here
        return np.where(self.shares == 0, here, here + self.shares * rise)


def distinct(rows: Array) -> Array:
    return np.unique(rows)[:, None] if rows.shape[1] == 1 else np.unique(rows, axis=0)


def places_in(table: Array, rows: Array) -> Array:
    """Those of the rows in a sorted table, and -1 for any that it lacks."""
    fields = [("", float)] * table.shape[1] if table.shape[1] > 1 else float
    known, sought = (np.ascontiguousarray(own).view(fields)[:, 0] for own in (table, rows))
    places = np.searchsorted(known, sought).clip(max=len(table) - 1)
    return np.where((table[places] == rows).all(axis=1), places, -1)
