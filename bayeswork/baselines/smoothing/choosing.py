"""The size of a smoother, by exact leave-one-out error, corrected if the noise is correlated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.one_polynomial import Smoother
from bayeswork.baselines.smoothing.sample import Sample
from bayeswork.parallel import progress

EVERY_K = 500  # Up to this many rows, no k is skipped.
MANY_ROWS = 30_000
# The ratio between neighbouring sizes at first, and beside the best one in the end.
FINE, COARSE = (1.15, 1.005), (2.5, 1.06)
EQUAL = 1e-9


@dataclass(frozen=True)
class Choice:
    values: Array
    train_rms: Array
    loo_rms: Array
    corrected_rms: Array | None
    best: float
    best_train: float


def k_ladder(least: int, rows: int) -> Array:
    if rows <= EVERY_K:
        return np.arange(least, rows)
    return np.unique(np.rint(_ladder(least, rows - 1, rows)).astype(int))


def bandwidth_ladder(sample: Sample, kernel: str) -> Array:
    """From where nine in ten distinct x have a neighbour, to beyond the range of x."""
    gaps = np.diff(sample.distinct)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    least = float(np.quantile(nearest, 0.9)) * (0.3 if kernel == "gaussian" else 1.1)
    return _ladder(least, 2 * (sample.x[-1] - sample.x[0]), len(sample.x))


def _steps(rows: int) -> tuple[float, float]:
    return COARSE if rows > MANY_ROWS else FINE


def _ladder(least: float, most: float, rows: int) -> Array:
    return np.geomspace(least, most, 2 + int(np.log(most / least) / np.log(_steps(rows)[0])))


def choose(
    sample: Sample,
    smoother: Callable[[float], Smoother],
    sizes: Array,
    *,
    keep_ends: bool = False,
    noise: CorrelatedNoise | None = None,
    smoothest: Callable[[Array], float] = np.max,
) -> Choice:
    """Try `sizes`, then close in on the best. Of sizes with equal errors, the smoothest wins."""
    inner = (sample.x > sample.x[0]) & (sample.x < sample.x[-1])
    shares = [sample.weights, sample.weights * inner if keep_ends else sample.weights]
    shares = [weights / weights.sum() for weights in shares]
    scores: dict[float, list[float]] = {}
    with progress(desc="Choosing a size", total=len(sizes)) as bar:
        while len(sizes):
            bar.total = len(scores) + len(sizes)
            for size in sizes.tolist():
                errors = smoother(size).errors(sample)
                train, left_out = (_rms(*pair) for pair in zip(errors, shares, strict=True))
                missed = _optimism(sample, smoother(size), noise) if noise else 0
                scores[size] = [train, left_out, np.hypot(left_out, np.sqrt(missed))]
                bar.update()
            values = np.array(sorted(scores))
            trained, predicted, corrected = np.array([scores[size] for size in values]).T
            best = smoothest(values[_least(corrected, sample)])
            sizes = _beside(values, best, _steps(len(sample.x))[1])
    best_train = smoothest(values[_least(trained, sample)])
    bests = np.array([best, best_train]).tolist()
    return Choice(values, trained, predicted, corrected if noise else None, *bests)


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
