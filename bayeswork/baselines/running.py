"""The sequential mean of vectors, with and without forgetting.

Each row moves an estimate by `1/Σ fʲ` of its error, so a factor f of 1 is the plain running mean.
To choose f from the data, a fixed bank of factors runs side by side, and each row takes the one
that has so far predicted the next row best. No row looks ahead, so blocks can be cut anywhere.
"""

from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.jit import jit

type Forgetting = float | Literal["auto"]

# Each memory, 1/(1 - f), is about 1.5 times the next. Ties go to the first, which is the longest.
_RATES = [digit * 10.0**power for power in range(-6, 0) for digit in (1, 1.5, 2, 3, 5, 7)]
BANK = (1.0, *(round(1 - rate, 7) for rate in _RATES), 0.1)
DRIFT_CHI2 = 10  # Twice the log likelihood ratio at which a drift counts as seen.


@dataclass(frozen=True)
class State:
    """All that the rows so far leave behind. The first factor is 1, for the running mean."""

    count: int
    choice: int  # The place in `factors` of the one in use.
    factors: tuple[float, ...]
    weights: Array  # By factor: Σ fʲ.
    last: Array  # By column: the latest row.
    squares: Array  # By column: the sum of squares about the mean.
    gaps: Array  # By column and factor: `last` less the estimate, which an offset cannot blur.
    errors: Array  # By column and factor: the sum of squared one-step-ahead errors.
    swings: Array  # By column: the largest rise and fall between two rows.

    @property
    def sums(self) -> Arrays:
        """The arrays that each row changes, in the order above."""
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    @property
    def chooses(self) -> bool:
        return len(self.factors) > 2

    @property
    def forgetting(self) -> Forgetting:
        """What was asked for."""
        return "auto" if self.chooses else self.factors[1]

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
    def tracked_se(self) -> Array:
        """The error that noise alone gives the tracked mean. Lag behind a drift adds to it."""
        factor, weight = self.factors[self.choice], self.weights[self.choice]
        share = (1 + factor**self.count) / ((1 + factor) * weight)  # Σ f²ʲ / (Σ fʲ)².
        # A one-step error holds the new row's noise as well as the estimate's.
        return self.rms[:, self.choice] * np.sqrt(share / (1 + share))

    @property
    def drifts(self) -> Array:
        """By column: whether forgetting predicts better than the running mean, beyond chance."""
        return self.errors[:, self.choice] < self.errors[:, 0] * np.exp(-DRIFT_CHI2 / self.count)

    @property
    def relative_rms(self) -> Array:
        """By factor: the score that `auto` minimises, as a share of the running mean's error."""
        rms = self.rms[self.voters]
        return np.exp(np.log(rms / rms[:, :1]).mean(axis=0)) if len(rms) else np.ones(rms.shape[1])

    @property
    def voters(self) -> Array:
        """The columns that choose the factor. A clock would always ask for the shortest memory."""
        wanders = (self.swings > 0).all(axis=1)
        return wanders if wanders.any() else self.squares > 0


class Estimates(NamedTuple):
    """After each row: both means, by column, and the factor in use."""

    mean: Array
    tracked: Array
    forgetting: Array


def start(columns: int, forgetting: Forgetting) -> State:
    factors = BANK if forgetting == "auto" else (1.0, float(forgetting))
    return State(
        count=0,
        choice=0 if forgetting == "auto" else 1,
        factors=factors,
        weights=np.zeros(len(factors)),
        last=np.zeros(columns),
        squares=np.zeros(columns),
        gaps=np.zeros((columns, len(factors))),
        errors=np.zeros((columns, len(factors))),
        swings=np.zeros((columns, 2)),
    )


def advance(state: State, rows: Array) -> tuple[State, Estimates]:
    """The state after `rows`, of shape (rows, columns). The state given is left as it was."""
    values = np.ascontiguousarray(rows.T, dtype=float).view()
    values.flags.writeable = False  # As pandas' arrays are, so that one compiled loop serves all.
    sums: dict[str, Any] = {name: part.copy() for name, part in state.sums.items()}
    shared = tuple(sums.values())
    if state.count == 0 and len(rows):
        sums["last"][:] = rows[0]
    mean, tracked = np.empty_like(values), np.empty_like(values)
    if state.chooses:
        used, factors = np.empty(len(rows)), np.array(state.factors)
        choice = _choose(values, mean, tracked, used, state.choice, factors, shared)
    else:
        choice, factor = 1, state.factors[1]
        used = np.broadcast_to(factor, len(rows))
        _follow(values, mean, tracked, factor, shared)
    after = replace(state, count=state.count + len(rows), choice=choice, **sums)
    return after, Estimates(mean.T, tracked.T, used)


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
    by_column = values.swapaxes(-1, -2)
    wide = by_column.reshape(-1, values.shape[-2]).T
    tracked = advance(start(wide.shape[1], forgetting), wide)[1].tracked
    return tracked.T.reshape(by_column.shape).swapaxes(-1, -2)


@jit
def _step(gap: float, change: float, weight: float) -> tuple[float, float]:
    """An estimate's one-step error, and the gap that is left once it has moved."""
    error = change + gap
    return error, error - error * (1 / weight)  # The division need not wait for the error.


@jit
def _follow(
    values: Array, mean: Array, tracked: Array, factor: float, sums: tuple[Array, ...]
) -> None:
    """One given factor: a column at a time, so that all its sums stay in registers."""
    weights, last, squares, gaps, errors, swings = sums
    count, weight = first_count, first_weight = weights[0], weights[1]
    for c in range(len(values)):
        count, weight, before, square_sum = first_count, first_weight, last[c], squares[c]
        mean_gap, gap, mean_sum, error_sum = gaps[c, 0], gaps[c, 1], errors[c, 0], errors[c, 1]
        rise, fall = swings[c, 0], swings[c, 1]
        for row, value in enumerate(values[c]):
            rise, fall = max(rise, value - before), max(fall, before - value)
            count, weight = count + 1, weight * factor + 1
            mean_error, mean_gap = _step(mean_gap, value - before, count)
            error, gap = _step(gap, value - before, weight)
            square_sum += mean_error * mean_gap  # Welford's update.
            mean_sum, error_sum = mean_sum + mean_error**2, error_sum + error**2
            mean[c, row], tracked[c, row], before = value - mean_gap, value - gap, value
        last[c], squares[c], swings[c, 0], swings[c, 1] = before, square_sum, rise, fall
        gaps[c, 0], gaps[c, 1], errors[c, 0], errors[c, 1] = mean_gap, gap, mean_sum, error_sum
    weights[0], weights[1] = count, weight


@jit
def _choose(
    values: Array,
    mean: Array,
    tracked: Array,
    used: Array,
    choice: int,
    factors: Array,
    sums: tuple[Array, ...],
) -> int:
    """The whole bank: a row at a time, since all columns share each row's choice."""
    weights, last, squares, gaps, errors, swings = sums
    columns, bank = gaps.shape
    scores = np.empty(bank)
    for row in range(len(used)):
        for f in range(bank):
            weights[f] = weights[f] * factors[f] + 1
        any_wanders = False
        for c in range(columns):
            change, last[c] = values[c, row] - last[c], values[c, row]
            swings[c, 0], swings[c, 1] = max(swings[c, 0], change), max(swings[c, 1], -change)
            any_wanders |= min(swings[c, 0], swings[c, 1]) > 0
            mean_error, mean_gap = _step(gaps[c, 0], change, weights[0])
            squares[c] += mean_error * mean_gap
            for f in range(bank):
                error, gaps[c, f] = _step(gaps[c, f], change, weights[f])
                errors[c, f] += error**2
        # The product over columns is free of their units; dividing keeps it near 1.
        scores[:] = 1
        for c in range(columns):
            if errors[c, choice] > 0 and (min(swings[c, 0], swings[c, 1]) > 0 or not any_wanders):
                unit = 1 / errors[c, choice]
                for f in range(bank):
                    scores[f] *= errors[c, f] * unit
        # numba's argmin would import SciPy's linear algebra on every run.
        choice, least = 0, scores[0]
        for f in range(1, bank):
            if scores[f] < least:
                choice, least = f, scores[f]
        used[row] = factors[choice]
        for c in range(columns):
            mean[c, row], tracked[c, row] = last[c] - gaps[c, 0], last[c] - gaps[c, choice]
    return choice
