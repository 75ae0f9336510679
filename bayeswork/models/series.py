"""Rows in order along a time, within series, and a process of unit variance that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Variables
from bayeswork.errors import InputError
from bayeswork.formulas import Factor, Prior
from bayeswork.models import axes
from bayeswork.models.context import Context
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Parameter
from bayeswork.models.symbolic import Tensor
from bayeswork.wording import listed, plain

NEVER = 1e30
LENGTH = "correlation_length"
_NEIGHBOURS = 10, 300  # The least and most fitted rows on each side that inform a new one.


@dataclass(frozen=True)
class Series:
    """There is one for each level of the columns `by`. With no time, replicates make a series."""

    along: str | Factor | None
    by: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        along = self.along.name if isinstance(self.along, Factor) else str(self.along)
        return f"{along} within {listed(self.by)}" if self.by else along

    @property
    def can_forecast(self) -> bool:
        """New rows have no place in the order of the table's own."""
        return self.along not in (None, axes.ROW)

    def places(self, context: Context, rows: Design) -> tuple[Array, Array]:
        """Each row's series, as a number, and its time."""
        if self.along is None:
            return axes.replicates(rows), np.zeros(len(rows))
        codes = [pd.factorize(rows.variables.labels[name], sort=True)[0] for name in self.by]
        series = reduce(lambda a, b: a * (b.max() + 1) + b, codes, np.zeros(len(rows), int))
        return series, axes.places(context, rows, self.along)

    def sequence(self, context: Context, rows: Design) -> tuple[Array, Array]:
        """The rows in order, and each one's distance from the one before.

        Among tied rows the most typical comes first, so that an outlier does not lead the rest.
        """
        series, times = self.places(context, rows)
        order = np.lexsort((rows.y, times, series))
        gaps = np.diff(times[order], prepend=0.0)
        gaps[np.diff(series[order], prepend=-1) != 0] = NEVER * (np.ptp(times) or 1)
        first, tie = np.flatnonzero(gaps), np.cumsum(gaps != 0) - 1
        middles = first + (np.diff(first, append=len(gaps)) - 1) / 2
        return order[np.lexsort((np.abs(np.arange(len(gaps)) - middles[tie]), tie))], gaps

    def step(self, context: Context) -> float:
        """The usual one, between two times."""
        return 1.0 if self.along is None else float(np.median(self._steps(context)[0]))

    def length(self, context: Context) -> Parameter:
        """It is mostly from half a step between rows to half the range of the time.

        A far longer one would only stand in for the intercept, or for a group's effect.
        """
        steps, span = self._steps(context)
        low, high = np.log(ends := (float(np.median(steps)) / 2, span / 2))
        prior = Prior.of("LogNormal", (low + high) / 2, max((high - low) / 4, 1))
        return Parameter(LENGTH, prior, POSITIVE, starts=ends)

    def finding(self, medians: Mapping[str, float]) -> str:
        return (
            f"The noise is correlated along {self.name}, over a distance of about "
            f"{plain(medians[LENGTH], 2)}, and the intervals allow for that."
        )

    def data(self, context: Context) -> Arrays:
        series = self.places(context, context.design)[0]
        rows = len(series) / len(np.unique(series))
        return {"series.step": np.array(self.step(context)), "series.rows": np.array(rows)}

    def inflation(self, graph: Graph) -> Tensor:
        """About how many rows in a series share one value of the process."""
        rows = graph.number("series.rows")
        if self.along is None:
            return rows
        reach = 2 * graph.parameter(LENGTH) / graph.number("series.step")
        return ((1 + reach**2) ** -1 + rows**-2) ** -0.5

    def simulate(
        self, context: Context, rows: Design, lengths: Array, rng: np.random.Generator
    ) -> Array:
        """A fresh process at these rows, for each of a column of lengths."""
        from bayeswork.baselines.kalman import carried

        order, gaps = self.sequence(context, rows)
        decay = np.exp(-gaps / lengths)
        fresh = rng.standard_normal(decay.shape) * np.sqrt(1 - decay**2)
        return carried(decay, fresh)[:, np.argsort(order)]

    def neighbours(self, context: Context, new: Design) -> Design:
        """The fitted rows that lie near enough to say something of the new ones."""
        fitted = context.design
        order = self.sequence(context, _joined(fitted, new))[0]
        is_fitted, reach = order < len(fitted), int(np.clip(20_000 / len(new), *_NEIGHBOURS))
        ranks, marks = np.cumsum(is_fitted)[~is_fitted], np.zeros(len(fitted) + 1)
        np.add.at(marks, np.maximum(ranks - reach, 0), 1)
        np.add.at(marks, np.minimum(ranks + reach, len(fitted)), -1)
        return fitted[order[is_fitted][np.cumsum(marks)[:-1] > 0]]

    def forecast(
        self, context: Context, fitted: Design, new: Design, seen: Arrays, lengths: Array
    ) -> tuple[Array, Array]:
        """The process's mean and variance at each new row, given the `fitted` rows on both sides.

        `seen` holds their `miss`, `white` variance, `loading` and `reach`, as the filter has them.
        """
        from bayeswork.baselines.kalman import smoothed

        order, gaps = self.sequence(context, _joined(fitted, new))
        unseen = {"miss": 0.0, "white": 1.0, "loading": 1.0, "reach": 1 / NEVER}
        columns = [
            np.pad(np.atleast_2d(seen[name]), [(0, 0), (0, len(new))], constant_values=value)
            for name, value in unseen.items()
        ]
        miss, white, loading, reach = (column[:, order] for column in columns)
        mean, variance = smoothed(miss, white, loading, np.exp(-gaps / lengths), reach)
        places = np.argsort(order)[len(fitted) :]
        return mean[:, places], variance[:, places]

    def _steps(self, context: Context) -> tuple[Array, float]:
        gaps = self.sequence(context, context.open_rows)[1]
        span = float(np.ptp(self.places(context, context.open_rows)[1]))
        if not len(steps := gaps[(gaps > 0) & (gaps <= span)]):
            raise InputError(
                f"The noise cannot be correlated along {self.name}, as no series has two times."
            )
        return steps, span


def _joined(fitted: Design, new: Design) -> Design:
    variables = Variables.joined([fitted.variables, new.variables])
    return fitted.at(replace(variables, strict=False))
