"""The sequential mean of vectors, with and without forgetting.

Each row moves an estimate by `1/Σ fʲ` of its error, so a factor f of 1 is the plain running mean.
To choose f from the data, a fixed bank of factors runs side by side, and each row takes the one
that has so far predicted the next row best. No row looks ahead, so blocks can be cut anywhere.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.jit import jit

type Forgetting = float | Literal["auto"]

# Each memory, 1/(1 - f), is about 1.5 times the next. Ties go to the first, which is the longest.
_RATES = [digit * 10.0**power for power in range(-6, 0) for digit in (1, 1.5, 2, 3, 5, 7)]
BANK = (1.0, *(round(1 - rate, 7) for rate in _RATES), 0.1)


@dataclass(frozen=True)
class State:
    """All that the rows so far leave behind. The first factor is 1, for the running mean."""

    count: int
    choice: int  # The place in `factors` of the one in use.
    factors: Array
    weights: Array  # By factor: Σ fʲ.
    last: Array  # By column: the latest row.
    squares: Array  # By column: the sum of squares about the mean.
    rises: Array  # By column: how many rows were above the one before,
    falls: Array  # and how many below.
    gaps: Array  # By column and factor: `last` less the estimate, which an offset cannot blur.
    errors: Array  # By column and factor: the sum of squared one-step-ahead errors.

    @property
    def mean(self) -> Array:
        return self.last - self.gaps[:, 0]

    @property
    def tracked(self) -> Array:
        return self.last - self.gaps[:, self.choice]

    @property
    def sd(self) -> Array:
        return np.sqrt(self.squares / (self.count - 1 if self.count > 1 else np.nan))

    @property
    def rms(self) -> Array:
        """By column and factor: the root mean square of the one-step-ahead errors."""
        return np.sqrt(self.errors / (self.count - 1 if self.count > 1 else np.nan))

    @property
    def voters(self) -> Array:
        """The columns that choose the factor. A clock would always ask for the shortest memory."""
        wanders = (self.rises > 0) & (self.falls > 0)
        return wanders if wanders.any() else self.squares > 0


class Estimates(NamedTuple):
    """After each row: both means, by column, and the factor in use."""

    mean: Array
    tracked: Array
    forgetting: Array


def start(columns: int, forgetting: Forgetting) -> State:
    factors = np.array(BANK if forgetting == "auto" else (1.0, forgetting))
    return State(
        count=0,
        choice=0 if forgetting == "auto" else 1,
        factors=factors,
        weights=np.zeros(len(factors)),
        **{name: np.zeros(columns) for name in ("last", "squares", "rises", "falls")},
        **{name: np.zeros((columns, len(factors))) for name in ("gaps", "errors")},
    )


def advance(state: State, rows: Array) -> tuple[State, Estimates]:
    """The state after `rows`, of shape (rows, columns). The state given is left as it was."""
    rows = np.ascontiguousarray(rows, dtype=float)
    sums = {name: value.copy() for name, value in vars(state).items() if np.ndim(value)}
    if state.count == 0 and len(rows):
        sums["last"][:] = rows[0]
    choosing = len(state.factors) > 2
    mean, tracked = np.empty_like(rows), np.empty_like(rows)
    used = np.empty(len(rows) if choosing else 0)
    choice = _advance(rows, mean, tracked, used, state.choice, **sums)
    if not choosing:
        used = np.broadcast_to(state.factors[choice], len(rows))
    after = replace(state, count=state.count + len(rows), choice=choice, **sums)
    return after, Estimates(mean, tracked, used)


def running_mean(values: Array) -> Array:
    """The mean so far at each row of `values`, of shape (..., rows, columns)."""
    return forgetting_mean(values, 1.0)


def forgetting_mean(values: Array, forgetting: Forgetting) -> Array:
    """The tracked mean at each row of `values`, of shape (..., rows, columns).

    Leading axes are replicates, and with "auto" each makes its own choice.
    """
    if forgetting == "auto":
        fresh = start(values.shape[-1], forgetting)
        tables = values.reshape(-1, *values.shape[-2:])
        return np.reshape([advance(fresh, table)[1].tracked for table in tables], values.shape)
    # With a given factor the columns never meet, so all replicates go through as one wide table.
    by_row = np.moveaxis(values, -2, 0)
    wide = by_row.reshape(len(by_row), -1)
    tracked = advance(start(wide.shape[1], forgetting), wide)[1].tracked
    return np.moveaxis(tracked.reshape(by_row.shape), 0, -2)


@jit
def _advance(
    rows: Array,
    mean: Array,
    tracked: Array,
    used: Array,
    choice: int,
    factors: Array,
    weights: Array,
    last: Array,
    squares: Array,
    rises: Array,
    falls: Array,
    gaps: Array,
    errors: Array,
) -> int:
    """Fill `mean` and `tracked`, and update the sums in place. If `used` has room, choose."""
    columns, bank = gaps.shape
    steps, scores = np.empty(bank), np.empty(bank)
    for row in range(len(rows)):
        for f in range(bank):
            weights[f] = weights[f] * factors[f] + 1
            steps[f] = 1 / weights[f]
        any_wanders = False
        for c in range(columns):
            change = rows[row, c] - last[c]
            last[c] = rows[row, c]
            rises[c] += change > 0
            falls[c] += change < 0
            any_wanders |= min(rises[c], falls[c]) > 0
            surprise = change + gaps[c, 0]
            for f in range(bank):
                error = change + gaps[c, f]
                errors[c, f] += error * error
                gaps[c, f] = error - error * steps[f]
            squares[c] += surprise * gaps[c, 0]  # Welford's update.
        if len(used):
            # The product over columns is free of their units; dividing keeps it near 1.
            scores[:] = 1
            for c in range(columns):
                if errors[c, choice] > 0 and (min(rises[c], falls[c]) > 0 or not any_wanders):
                    unit = 1 / errors[c, choice]
                    for f in range(bank):
                        scores[f] *= errors[c, f] * unit
            choice = int(scores.argmin())
            used[row] = factors[choice]
        for c in range(columns):
            mean[row, c] = last[c] - gaps[c, 0]
            tracked[row, c] = last[c] - gaps[c, choice]
    return choice
