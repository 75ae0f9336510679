"""From the options to smoothers, with the size chosen where none was given.

The choice is by exact leave-one-out error, corrected if the noise is correlated.
"""

import numpy as np

from bayeswork.analyses.smooth.options import SmoothOptions, k_of_span
from bayeswork.analyses.smooth.result import SizeChoice
from bayeswork.arrays import Array
from bayeswork.baselines.smoothing import Local, OnePolynomial, Sample, Smoother
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.robust import unpredictable_rows
from bayeswork.baselines.smoothing.wild import wild_rows
from bayeswork.parallel import progress

MOST_CHOSEN_DEGREE = 10
EVERY_K = 500  # Up to this many rows, no k is skipped.
MANY_ROWS = 30_000
# The ratio between neighbouring sizes at first, and beside the best one in the end.
FINE, COARSE = (1.15, 1.005), (2.5, 1.06)
EQUAL = 1e-9


def smoother_of(plan: SmoothOptions, rows: int, size: float) -> Smoother:
    if plan.kernel is None:
        return OnePolynomial(degree=int(size))
    if plan.size == "bandwidth":
        return Local(kernel=plan.kernel, degree=plan.degree, bandwidth=float(size))
    k = k_of_span(size, rows) if plan.size == "span" else int(size)
    # A size that was checked against the whole table may not suit one with rows set aside.
    return Local(kernel=plan.kernel, degree=plan.degree, k=min(max(k, plan.least_k), rows))


def choose_size(plan: SmoothOptions, sample: Sample, noise: CorrelatedNoise | None) -> SizeChoice:
    if plan.robust:
        # Outliers would decide the error, so those of a first robust fit are set aside.
        first = _choose(plan, _without(plan, sample, wild_rows(sample)), noise)
        outliers = unpredictable_rows(sample, smoother_of(plan, len(sample.x), first.best))
        sample = _without(plan, sample, outliers)
    return _choose(plan, sample, noise)


def _without(plan: SmoothOptions, sample: Sample, rows: Array) -> Sample:
    """All the rows stay if too few would be left to choose by."""
    return sample.without(rows) if plan.can_spare(sample.x, rows) else sample


def _choose(plan: SmoothOptions, sample: Sample, noise: CorrelatedNoise | None) -> SizeChoice:
    """Try a ladder of sizes, then close in on the best. Of equal errors, the smoothest wins."""
    first_step, last_step = COARSE if len(sample.x) > MANY_ROWS else FINE
    sizes, smoothest = _ladder(plan, sample, first_step), np.max if plan.kernel else np.min
    inner = (sample.x > sample.x[0]) & (sample.x < sample.x[-1])
    shares = [sample.weights, sample.weights * inner if plan.keep_ends else sample.weights]
    shares = [weights / weights.sum() for weights in shares]
    scores: dict[float, list[float]] = {}
    with progress(desc="Choosing a size", total=len(sizes)) as bar:
        while len(sizes):
            bar.total = len(scores) + len(sizes)
            for size in sizes.tolist():
                smoother = smoother_of(plan, len(sample.x), size)
                train, left_out = map(_rms, smoother.errors(sample), shares)
                missed = _optimism(sample, smoother, noise) if noise else 0
                scores[size] = [train, left_out, np.hypot(left_out, np.sqrt(missed))]
                bar.update()
            values = np.array(sorted(scores))
            trained, predicted, corrected = np.array([scores[size] for size in values]).T
            best = smoothest(values[_least(corrected, sample)]).item()
            sizes = _beside(values, best, last_step)
    return SizeChoice(
        size=plan.size,
        values=values.tolist(),
        train_rms=trained,
        loo_rms=predicted,
        corrected_rms=corrected if noise else None,
        best=best,
        best_train=smoothest(values[_least(trained, sample)]).item(),
    )


def _ladder(plan: SmoothOptions, sample: Sample, step: float) -> Array:
    def between(least: float, most: float) -> Array:
        return np.geomspace(least, most, 2 + int(np.log(most / least) / np.log(step)))

    rows = len(sample.x)
    if plan.kernel is None:
        return np.arange(1 + min(MOST_CHOSEN_DEGREE, max(len(sample.distinct) - 2, 1), rows - 2))
    if plan.size == "bandwidth":
        # From where nine in ten distinct x have a neighbour, to beyond the range of x.
        gaps = np.diff(sample.distinct, prepend=-np.inf, append=np.inf)
        nearest = float(np.quantile(np.minimum(gaps[:-1], gaps[1:]), 0.9))
        return between(nearest * (0.3 if plan.kernel == "gaussian" else 1.1), 2 * np.ptp(sample.x))
    least = plan.least_k + (plan.kernel == "tricube")  # Or the tricube goes through every row.
    if rows <= EVERY_K:
        return np.arange(least, rows)
    return np.unique(np.rint(between(least, rows - 1)).astype(int))


def _optimism(sample: Sample, smoother: Smoother, noise: CorrelatedNoise) -> float:
    """A row that is left out is still predicted too well, by neighbours that share its noise."""
    leverage = sample.weights * smoother.at_rows(sample, variance=False).influence
    return noise.optimism(float(leverage.mean())) / float(sample.weights.mean())


def _rms(errors: Array, shares: Array) -> float:
    return float(np.sqrt(np.einsum("i,i,i", shares, errors, errors)))


def _least(errors: Array, sample: Sample) -> Array:
    """Where the errors are at their minimum, but for rounding."""
    floor, sources = errors.min(), sample.sources
    rounding = EQUAL * (floor + sources.unit) + np.spacing(abs(sources.level))
    return errors <= floor + rounding


def _beside(values: Array, best: float, closest: float) -> Array:
    """Untried sizes halfway from `best` to each of its neighbours."""
    place = int(values.searchsorted(best))
    around = values[max(place - 1, 0) : place + 2]
    middles = np.sqrt(around[:-1]) * np.sqrt(around[1:])
    middles = middles[around[1:] > closest * around[:-1]]
    if values.dtype.kind == "i":
        middles = np.rint(middles).astype(int)
    return np.setdiff1d(middles, values)
