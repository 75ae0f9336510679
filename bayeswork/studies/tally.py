"""What one estimator's errors leave behind in one case, and the figures that follow from it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.studies.moments import Measured, Moments, jackknife, known_mean

KEPT = 10_000  # Medians and histograms come from this many replicates, so that memory is bounded.
WILD = 0.4  # A Monte Carlo error of this share of the MSE means that a few replicates make it.
ENOUGH = 30  # With fewer replicates the Monte Carlo errors are too rough to judge by.


@dataclass(frozen=True)
class Tally:
    """A replicate's loss is its squared error, averaged over the elements that have a value."""

    replicates: int
    errors: Moments  # By group and element of the truth.
    loss: Moments
    missing: Moments | None  # The share of elements with no value, if there are several.
    covered: Moments | None
    first_losses: Array
    fault: str | None

    @classmethod
    def of(cls, errors: Array, covered: Array | None, fault: str | None, *, start: int) -> Self:
        """`errors` and `covered` have a row a replicate, from `start`, and a column an element."""
        elements = errors.shape[1]
        groups = min(max(20_000 // elements, 20), 200)

        def moments(values: Array) -> Moments:
            return Moments.of(values, start=start, groups=groups)

        loss = known_mean(errors**2) if elements > 1 else errors[:, 0] ** 2
        return cls(
            len(errors),
            moments(errors),
            moments(loss),
            moments((~np.isfinite(errors)).mean(axis=1)) if elements > 1 else None,
            None if covered is None else moments(known_mean(covered)),
            loss[: max(KEPT - start, 0)].copy(),
            fault,
        )

    def __add__(self, later: "Tally") -> "Tally":
        return Tally(
            self.replicates + later.replicates,
            self.errors + later.errors,
            self.loss + later.loss,
            _sum(self.missing, later.missing),
            _sum(self.covered, later.covered),
            np.concatenate([self.first_losses, later.first_losses]),
            self.fault or later.fault,
        )

    def figures(self) -> dict[str, Any]:
        """The keywords of an `ErrorRow`."""
        whole, left_out = self.errors.pooled(), self.errors.without_each()
        loss = self.loss.pooled()
        failed = self.replicates - int(loss.count)
        parts = {
            name: Measured(
                float(known_mean(part(whole))), float(jackknife(known_mean(part(left_out))))
            )
            for name, part in _PARTS.items()
        }
        # Near zero the jackknife understates the error of a square, which is at least this.
        least = float(np.sqrt(2 * known_mean(whole.error**4) / whole.count.size))
        square = parts["bias_squared"]
        parts["bias_squared"] = Measured(square.value, max(square.error, least))
        parts["median"] = _median(self.first_losses)
        parts["coverage"] = _coverage(self.covered) if self.covered else Measured(np.nan, np.nan)
        parts["missing"] = _mean(self.missing) if self.missing else _share(failed, self.replicates)
        figures = {"mse": float(loss.average), "mcse": float(loss.error)}
        for name, (value, error) in parts.items():
            figures |= {name: value, f"{name}_mcse": error}
        counts = {"replicates": self.replicates, "failed": failed, "elements": whole.count.size}
        wild = bool(loss.count >= ENOUGH and loss.error > WILD * loss.average)
        return figures | counts | {"wild": wild}

    def profile(self) -> Arrays:
        """Bias and MSE for each element of the truth."""
        whole = self.errors.pooled()
        return {
            "bias": whole.average,
            "bias_mcse": whole.error,
            "mse": whole.mean_square,
            "mcse": jackknife(self.errors.without_each().mean_square),
        }

    def excess(self, other: "Tally") -> Measured:
        """This MSE less another's. They share their data, so much of their error cancels."""
        value = float(self.loss.pooled().average - other.loss.pooled().average)
        if not np.array_equal(self.loss.count, other.loss.count):
            return Measured(value, float(np.hypot(_mean(self.loss).error, _mean(other.loss).error)))
        left_out = self.loss.without_each().average - other.loss.without_each().average
        return Measured(value, float(jackknife(left_out)))


# The square of a simulated mean is too large by that mean's own variance.
_PARTS = {
    "bias": lambda errors: errors.average,
    "bias_squared": lambda errors: errors.average**2 - errors.error**2,
    "variance": lambda errors: errors.variance,
}


def _sum(first: Moments | None, second: Moments | None) -> Moments | None:
    return first + second if first and second else first or second


def _mean(moments: Moments) -> Measured:
    whole = moments.pooled()
    return Measured(float(whole.average), float(whole.error))


def _share(count: int, total: int) -> Measured:
    return Measured(count / total, (count * (total - count) / total**3) ** 0.5)


def _coverage(covered: Moments) -> Measured:
    """Intervals that all cover leave no scatter, yet the rate is only known to about 1/count."""
    value, error = _mean(covered)
    return Measured(value, max(error, 1 / (int(covered.count.sum()) + 1)))


def _median(losses: Array) -> Measured:
    """Its error is half the width between the order statistics one binomial sd to either side."""
    ordered = np.sort(losses[np.isfinite(losses)])
    if not (count := len(ordered)):
        return Measured(np.nan, np.nan)
    ranks = (count - 1) / 2 + np.array([-0.5, 0, 0.5]) * count**0.5
    low, middle, high = np.interp(ranks, np.arange(count), ordered)
    return Measured(float(middle), float(high - low) / 2)
