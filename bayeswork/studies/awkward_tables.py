"""Simulated lines whose noise is not what a plain fit assumes, at varied sizes and strengths."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array


class SimulatedTable(NamedTuple):
    """`bad` marks real outliers. `covariance` is that of the good rows' noise, where there is one.

    With skewed noise, `slope` is that of the median of y, and `mean_slope` that of its mean.
    """

    x: Array
    y: Array
    slope: float
    bad: Array
    covariance: Array | None
    mean_slope: float | None = None


type Maker = Callable[[np.random.Generator], SimulatedTable]


def clean(rng: np.random.Generator) -> SimulatedTable:
    x = _places(rng, 12, 120)
    return _line(rng, x, np.eye(len(x)))


def scattered_outliers(rng: np.random.Generator) -> SimulatedTable:
    return _spoilt(rng, clean(rng))


def outliers_in_a_run(rng: np.random.Generator) -> SimulatedTable:
    """A sensor jumps for a while, or sticks."""
    x = _places(rng, 25, 120)
    table = _line(rng, x, np.eye(len(x)))
    length = max(2, int(rng.uniform(0.05, 0.2) * len(x)))
    bad = np.isin(np.arange(len(x)), rng.integers(len(x) - length + 1) + np.arange(length))
    shift = rng.choice([-1, 1]) * rng.uniform(6, 30)
    stuck = np.max(table.y[bad] * np.sign(shift)) * np.sign(shift) + shift
    y = np.where(bad, stuck if rng.random() < 0.5 else table.y + shift, table.y)
    return table._replace(y=y, bad=bad)


def fan(rng: np.random.Generator) -> SimulatedTable:
    x, ratio = _places(rng, 25, 120), np.exp(rng.uniform(np.log(2), np.log(100)))
    sd = 1 + (ratio - 1) * (x / 10 if rng.random() < 0.8 else 1 - x / 10) ** rng.uniform(0.7, 1.5)
    return _line(rng, x, np.diag((sd / sd.mean()) ** 2))


def fan_with_outliers(rng: np.random.Generator) -> SimulatedTable:
    return _spoilt(rng, fan(rng))


def correlated(rng: np.random.Generator) -> SimulatedTable:
    """From a weak memory to a random walk, with or without white noise on top."""
    x = _places(rng, 30, 150)
    steps = x * len(x) / 10
    shared = rng.uniform(0.25, 0.95) ** np.abs(steps[:, None] - steps)
    if rng.random() < 0.2:
        shared = 0.1 * (1 + np.minimum(steps[:, None], steps))
    return _line(rng, x, shared + np.eye(len(x)) * rng.choice([1e-6, 0.3]))


def batches(rng: np.random.Generator) -> SimulatedTable:
    x = np.repeat(np.linspace(0, 10, rng.integers(5, 13)), rng.integers(3, 13))
    offsets = np.exp(rng.uniform(np.log(0.3), np.log(5))) ** 2 * (x[:, None] == x)
    return _line(rng, x, np.eye(len(x)) + offsets)


def skewed(rng: np.random.Generator) -> SimulatedTable:
    x, sd, slope = 0.5 + _places(rng, 25, 120), rng.uniform(0.2, 1), rng.uniform(0.5, 3)
    median = slope * (x + rng.choice([0, 3]))
    y, covariance = median * rng.lognormal(0, sd, len(x)), np.diag((sd * median) ** 2)
    return SimulatedTable(x, y, slope, x < 0, covariance, slope * np.exp(sd**2 / 2))


def gamma(rng: np.random.Generator) -> SimulatedTable:
    x, shape, slope = _places(rng, 25, 120), np.exp(rng.uniform(0, 3)), rng.uniform(0.5, 3)
    mean = slope * (x + rng.choice([0.5, 3]))
    return SimulatedTable(x, rng.gamma(shape, mean / shape), slope, x < 0, np.diag(mean**2 / shape))


def counts(rng: np.random.Generator) -> SimulatedTable:
    x, slope = _places(rng, 25, 120), np.exp(rng.uniform(np.log(0.15), np.log(4)))
    mean, shape = rng.uniform(0.1, 2) + slope * x, rng.choice([3, 1e6])
    y = rng.poisson(mean * rng.gamma(shape, 1 / shape, len(x))).astype(float)
    return SimulatedTable(x, y, slope, x < 0, np.diag(mean + mean**2 / shape))


def curved(rng: np.random.Generator) -> SimulatedTable:
    """The bend is 1.5 to 20 times the noise, by root mean square."""
    x = _places(rng, 15, 120) if rng.random() < 0.8 else np.repeat([0, 0.2, 0.5, 1, 2, 5, 10], 3)
    shapes = (
        (x - rng.uniform(0, 10)) ** 2,
        np.minimum(x, rng.uniform(3, 7)),
        x / (x + rng.uniform(1, 10)),
        np.exp(x / rng.uniform(2, 6)),
        np.sin(x * rng.uniform(0.4, 1.2)),
    )
    shape = shapes[rng.integers(len(shapes))]
    bend = np.std(shape - np.polyval(np.polyfit(x, shape, 1), x))
    y = shape / bend * np.exp(rng.uniform(np.log(1.5), np.log(20))) + rng.normal(size=len(x))
    return SimulatedTable(x, y, np.nan, x < 0, None)


def smooth_step(rng: np.random.Generator) -> SimulatedTable:
    """Shared noise could follow it too."""
    table = _line(rng, x := _places(rng, 30, 120), np.eye(len(x)))
    step = rng.uniform(4, 15) * np.tanh((x - rng.uniform(3, 7)) / rng.uniform(0.4, 1.2))
    return SimulatedTable(x, table.y + step, np.nan, x < 0, None)


def two_populations(rng: np.random.Generator) -> SimulatedTable:
    """Parallel, parting or crossing lines, 6 to 30 times the noise apart."""
    table = _line(rng, x := _places(rng, 40, 120), np.eye(len(x)))
    gap = (np.ones(len(x)), x, x - 5)[rng.integers(3)]
    second = rng.permutation(len(x)) < rng.uniform(0.4, 0.6) * len(x)
    y = table.y + second * gap / np.sqrt(np.mean(gap**2)) * rng.uniform(6, 30)
    return SimulatedTable(x, y, np.nan, x < 0, None)


KINDS: dict[str, Maker] = {
    maker.__name__: maker
    for maker in (
        *(clean, scattered_outliers, outliers_in_a_run),
        *(fan, fan_with_outliers, correlated, batches, skewed, gamma, counts),
        *(curved, smooth_step, two_populations),
    )
}


def _places(rng: np.random.Generator, least: int, most: int) -> Array:
    count = int(np.exp(rng.uniform(np.log(least), np.log(most))))
    return np.linspace(0, 10, count) if rng.random() < 0.5 else np.sort(rng.uniform(0, 10, count))


def _line(rng: np.random.Generator, x: Array, covariance: Array) -> SimulatedTable:
    slope = float(rng.choice([0, 0.3, 2, -10]))
    noise = np.linalg.cholesky(covariance) @ rng.standard_normal(len(x))
    return SimulatedTable(x, rng.uniform(-20, 50) + slope * x + noise, slope, x < 0, covariance)


def _spoilt(rng: np.random.Generator, table: SimulatedTable) -> SimulatedTable:
    """Up to a sixth of the rows are moved by 5 to 50 times the largest noise."""
    assert table.covariance is not None
    count = len(table.x)
    bad = rng.permutation(count) < max(1, rng.uniform(0.03, 0.17) * count)
    sizes = rng.uniform(5, rng.uniform(8, 50), count) * np.sqrt(table.covariance.max())
    signs = rng.choice([1, rng.choice([-1, 1])], count)
    return table._replace(y=table.y + bad * sizes * signs, bad=bad)
