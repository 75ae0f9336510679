"""One smoother's curve, with its standard errors and its fit at every row."""

from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from bayeswork.analyses.smooth.options import Plan
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.smoothing import Local, Sample, Smoother, Whole
from bayeswork.baselines.smoothing.gaps import find_spikes
from bayeswork.baselines.smoothing.noise import Noise, residual_noise, student_width
from bayeswork.baselines.smoothing.robust import pseudo_values, robust_weights
from bayeswork.baselines.smoothing.whole import independent
from bayeswork.parallel import run_tasks

LEVEL = 0.95
FAR_TOO_SMALL, BY_CHANCE = 1.5, 1e-3
SEARCHES_PER_TASK = 50


@dataclass(frozen=True)
class Fitted:
    """`record` is an entry of `curves`, but for x. `rows` are in the order of the table."""

    record: dict[str, Any]
    rows: Arrays
    spikes: int


class Aside(NamedTuple):
    """Rows that are not in the sample: their increasing places in the table, and their x."""

    places: Array
    x: Array

    def among(self, others: Array, own: Array) -> Array:
        """One value for each row of the table, from the other rows' values and their own."""
        return np.insert(others, self.places - np.arange(len(self.places)), own)


def fit_curve(
    plan: Plan,
    sample: Sample,
    aside: Aside,
    smoother: Smoother,
    at: Array | None,
    typical_bar: float | None,
) -> Fitted:
    """At the rows if `at` is None. A row of weight 1 has the error bar `typical_bar`."""
    fit = plain = smoother.at_rows(sample)
    weighted, residuals, rows = sample, sample.y - plain.value, {}
    if plan.robust:
        weights = robust_weights(sample, smoother)
        weighted = sample.reweighted(weights)
        fit = smoother.at_rows(weighted)
        pseudo = sample.with_y(pseudo_values(sample, fit.value, weights))
        residuals = pseudo.y - smoother.at_rows(pseudo, variance=False).value
        rows["weight"] = sample.unsorted(weights)
    noise = residual_noise(sample, smoother, plain, residuals)
    del residuals  # The next array takes their memory, which is quicker than fresh pages.
    scale, width, source = _scale(noise, typical_bar)
    rows = {
        "fit": sample.unsorted(fit.value),
        "se": _errors(sample.unsorted(fit.variance), scale),
        **rows,
    }

    if len(aside.x):
        y, variance, _ = _at_places(weighted, smoother, aside.x)
        own = {"fit": y, "se": _errors(variance, scale)}
        rows = {name: aside.among(rows[name], own[name]) for name in own}
    spikes = 0
    if at is None:
        y, se = rows["fit"], rows["se"]
    else:
        y, variance, spikes = _at_places(weighted, smoother, at)
        se = _errors(variance, scale)
    record = {
        "k": smoother.k if isinstance(smoother, Local) else None,
        "bandwidth": smoother.bandwidth if isinstance(smoother, Local) else None,
        "degree": smoother.degree,
        **asdict(noise),
        "noise": source,
        "scatter_ratio": noise.residual_scale / typical_bar if typical_bar else None,
        "band_width": width,
    }
    if isinstance(smoother, Whole):
        record |= _coefficients(weighted, smoother, scale)
    elif plan.solver == "nelder-mead":
        places = aside.among(sample.unsorted(sample.x), aside.x) if at is None else at
        found = _searched(weighted, smoother, places)
        record["solver_distance"] = float(np.fmax.reduce(np.abs(found - y), initial=0))
        y = np.where(np.isnan(found + y), y, found)
    return Fitted({**record, "y": y, "se": se}, rows, spikes)


def _errors(variance: Array, scale: float) -> Array:
    """In the memory of `variance`, as fresh memory costs more than the arithmetic."""
    return np.multiply(np.sqrt(variance, out=variance), scale, out=variance)


def _scale(noise: Noise, typical_bar: float | None) -> tuple[float, float, str]:
    """The sd of a row of weight 1, the band's half-width in standard errors, and their source."""
    if typical_bar is not None and not _far_too_small(noise.residual_scale / typical_bar, noise.df):
        return typical_bar, NormalDist().inv_cdf((1 + LEVEL) / 2), "error bars"
    return noise.residual_scale, student_width(LEVEL, noise.df), "residuals"


def _far_too_small(ratio: float, df: float) -> bool:
    if not ratio > FAR_TOO_SMALL:
        return False
    from scipy.special import chdtrc

    return chdtrc(df, df * ratio**2) < BY_CHANCE


def _at_places(sample: Sample, smoother: Smoother, at: Array) -> tuple[Array, Array, int]:
    order = np.argsort(at)
    value, _, variance = smoother.estimate(sample, at[order])
    spikes = np.zeros(len(at), bool)
    if isinstance(smoother, Local):
        spikes = find_spikes(sample, smoother, at[order], value, variance)
    missing, back = spikes | np.isnan(value), np.argsort(order)
    value, variance = (np.where(missing, np.nan, values)[back] for values in (value, variance))
    return value, variance, int(spikes.sum())


def _coefficients(sample: Sample, whole: Whole, scale: float) -> dict[str, Any]:
    """In powers of x, and again about the middle of the data, where an offset costs no digits."""
    fit, pivot = whole.fit(sample), float(sample.x[len(sample.x) // 2])

    def about(origin: float, prefix: str) -> Arrays:
        powers = fit.powers(origin)
        errors = scale * np.hypot.reduce(independent(sample, fit, powers), initial=0)
        unused = (0, whole.degree + 1 - len(powers))
        return {
            f"{prefix}coefficients": np.pad(fit.amounts @ powers, unused),
            f"{prefix}coefficient_se": np.pad(errors, unused, constant_values=np.nan),
        }

    # High powers of extreme units can pass the range of a float, and are then missing.
    with np.errstate(over="ignore", invalid="ignore"):
        return {**about(0, ""), "pivot": pivot, **about(pivot, "pivot_")}


def _searched(sample: Sample, smoother: Local, at: Array) -> Array:
    from bayeswork.baselines.smoothing.simplex import simplex_values

    places, back = np.unique(at, return_inverse=True)
    batches = np.array_split(places, 1 + len(places) // SEARCHES_PER_TASK)
    found = run_tasks(lambda at: simplex_values(sample, smoother, at), batches, label="Nelder-Mead")
    return np.concatenate(list(found))[back]
