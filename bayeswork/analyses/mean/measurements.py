"""The rows of a mean, each with its group and its noise, given or fitted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables import Selection

MOST_GROUPS = 50_000
LEAST_ROWS_FOR_NOISE = 3


class Prior(NamedTuple):
    mean: float
    sd: float


@dataclass(frozen=True)
class Measurements:
    """The arrays have an entry a row. Groups and pools count from 0.

    A pool is the rows that share one fitted noise: as a rule, a group. Known noise has no pools.
    """

    values: Array
    noise_sd: Array
    groups: Array
    labels: list[str]
    pools: Array | None = None
    freedom: Array | None = None  # The degrees of freedom behind a fitted `noise_sd`.

    def freedom_by(self, sets: Array) -> Array:
        """The degrees of freedom of each group or pool; infinite if the noise is known."""
        by_set = np.empty(sets.max() + 1)
        by_set[sets] = np.inf if self.freedom is None else self.freedom
        return by_set

    @property
    def pooled_labels(self) -> list[str]:
        """The groups whose noise was not fitted from their own rows alone."""
        if self.pools is None or not self.labels:
            return []
        shared = np.bincount(self.pools)[self.pools] > np.bincount(self.groups)[self.groups]
        return [self.labels[group] for group in np.unique(self.groups[shared])]


def measurements(selection: Selection, noise_sd: float | None) -> Measurements:
    values = selection.values["y"]
    groups, labels = _groups(selection)
    if (known := selection.values.get("yerr", noise_sd)) is not None:
        return Measurements(values, np.broadcast_to(known, values.shape), groups, labels)
    pools = _pools(values, groups)
    sd = _scatter(values, pools)
    if not sd.all():
        raise InputError(
            f"Column {selection.names['y']!r} is constant, so its noise cannot be fitted. "
            "Give --noise-sd or --yerr."
        )
    return Measurements(values, sd[pools], groups, labels, pools, np.bincount(pools)[pools] - 1.0)


def _groups(selection: Selection) -> tuple[Array, list[str]]:
    if "group" not in selection.values:
        return np.zeros(len(selection), int), []
    codes, found = pd.factorize(selection.values["group"])
    if len(found) > MOST_GROUPS:
        raise InputError(f"A mean takes at most {MOST_GROUPS:,} groups, not {len(found):,}.")
    labels = sorted(
        found, key=lambda label: (label.zfill(20) if label.isdecimal() else label, label)
    )
    return pd.Index(labels).get_indexer(found)[codes], labels


def _pools(values: Array, groups: Array) -> Array:
    """Groups that are too small or all ties would take the whole weight, so they share a noise.

    If that is still too little to go on, they join the noisiest of the other groups.
    """
    sd = _scatter(values, groups)
    lacking = sd[groups] == 0
    if lacking.any():
        together = _scatter(values[lacking], np.zeros(lacking.sum(), int))[0]
        groups = np.where(lacking, -1 if together else sd.argmax(), groups)
    return np.unique(groups, return_inverse=True)[1]


def _scatter(values: Array, sets: Array) -> Array:
    """Each set's sd, or 0 where it has too few rows or differs by rounding errors only."""
    firsts = values[np.unique(sets, return_index=True)[1]]
    by_set = pd.Series(values - firsts[sets]).groupby(sets)
    sd, counts = by_set.std().to_numpy(), by_set.size().to_numpy()
    return np.where((counts >= LEAST_ROWS_FOR_NOISE) & (sd > 2 * np.spacing(np.abs(firsts))), sd, 0)
