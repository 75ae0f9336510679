"""The rows of a mean, each with its group and its noise, given or fitted."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.errors import InputError
from bayeswork.tables import Selection
from bayeswork.wording import quoted

MOST_GROUPS = 50_000
LEAST_ROWS_FOR_NOISE = 3


class NormalPrior(NamedTuple):
    mean: float
    sd: float


class GroupMeans(NamedTuple):
    """For each group that has rows. `squares` sums its squared residuals, or pulls if known."""

    counts: Array
    values: Array
    errors: Array
    squares: Array


@dataclass(frozen=True)
class Measurements:
    """The arrays have one entry for each row. `groups` count from 0, and `known` is a noise sd."""

    values: Array
    known: Array | None
    groups: Array
    labels: list[str]

    @classmethod
    def of(cls, selection: Selection, noise_sd: float | None) -> Self:
        values, known = selection.values["y"], selection.values.get("yerr", noise_sd)
        if known is None and np.ptp(values) <= 2 * np.spacing(abs(values[0])):
            raise InputError(
                f"Column {quoted(selection.names['y'])} is constant, so its noise cannot be "
                "fitted. Give --noise-sd or --yerr."
            )
        known = None if known is None else np.broadcast_to(known, values.shape)
        return cls(values, known, *_groups(selection))

    def __len__(self) -> int:
        return len(self.values)

    def take(self, kept: Array) -> Self:
        """Some rows. Groups that lose all theirs are forgotten."""
        if kept.all():
            return self
        present = np.bincount(self.groups[kept]) > 0
        labels = [label for label, there in zip(self.labels, present, strict=False) if there]
        known = None if self.known is None else self.known[kept]
        return type(self)(self.values[kept], known, present.cumsum()[self.groups[kept]] - 1, labels)

    def regrouped(self, groups: Array) -> Self:
        return replace(self, groups=groups, labels=[])

    @cached_property
    def by_group(self) -> GroupMeans:
        weights = np.ones(len(self)) if self.known is None else self.known**-2.0
        counts, totals = np.bincount(self.groups), np.bincount(self.groups, weights)
        # Sums about a value of each group keep their digits under a large offset.
        origins = np.empty(len(counts))
        origins[self.groups] = self.values
        offsets = self.values - origins[self.groups]
        means = np.bincount(self.groups, weights * offsets) / totals
        squares = np.bincount(self.groups, weights * (offsets - means[self.groups]) ** 2)
        if self.known is not None:
            return GroupMeans(counts, origins + means, totals**-0.5, squares)
        squares[squares <= counts * (2 * np.spacing(origins)) ** 2] = 0
        own = (counts >= LEAST_ROWS_FOR_NOISE) & (squares > 0)
        shared = squares.sum() / (counts - 1).sum() if squares.any() else self.values.var(ddof=1)
        variances = np.where(own, squares / np.maximum(counts - 1, 1), shared)
        return GroupMeans(counts, origins + means, np.sqrt(variances / counts), squares)

    @property
    def noise_sd(self) -> Array:
        """Each row's. A group that cannot show its own has that of all the groups together."""
        if self.known is not None:
            return self.known
        return (self.by_group.errors * np.sqrt(self.by_group.counts))[self.groups]

    @property
    def freedom(self) -> Array:
        """The degrees of freedom behind each group's error."""
        counts = self.by_group.counts
        if self.known is not None:
            return np.full(len(counts), np.inf)
        return np.where(self.lacks_noise, max((counts - 1).sum(), 2), counts - 1.0)

    @property
    def lacks_noise(self) -> Array:
        """The groups whose rows are too few or too alike to show a noise."""
        counts, _, _, squares = self.by_group
        return ((counts < LEAST_ROWS_FOR_NOISE) | (squares == 0)) & (self.known is None)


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
