"""One smoother's curve, with its standard errors and its fit at every row."""

from dataclasses import asdict, dataclass, replace

import numpy as np

from bayeswork.analyses.smooth.band import errors_from
from bayeswork.analyses.smooth.options import SmoothOptions
from bayeswork.analyses.smooth.result import Curve
from bayeswork.analyses.smooth.rows import FittedRows
from bayeswork.analyses.smooth.sizes import smoother_of
from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.smoothing import Local, OnePolynomial, Sample, Smoother
from bayeswork.baselines.smoothing.correlation import CorrelatedNoise
from bayeswork.baselines.smoothing.gaps import find_spikes
from bayeswork.baselines.smoothing.noise import residual_noise
from bayeswork.baselines.smoothing.one_polynomial import independent
from bayeswork.baselines.smoothing.robust import pseudo_values, robust_weights
from bayeswork.parallel import run_tasks

SEARCHES_PER_TASK = 50
# At the size that predicts best, a local smoother's squared bias is a quarter of its variance.
ROOM_FOR_BIAS = 1.25**0.5


@dataclass(frozen=True)
class Fitted:
    """`per_row` is in the order of the table. `spikes` counts the values withheld in gaps."""

    curve: Curve
    per_row: Arrays
    spikes: int


def fit_curve(
    plan: SmoothOptions,
    rows: FittedRows,
    size: float,
    at: Array | None,
    correlated: CorrelatedNoise | None,
) -> Fitted:
    """At the rows if `at` is None."""
    data, sample, bar = rows.data, rows.sample, rows.typical_bar
    smoother = smoother_of(plan, len(sample.x), size)
    fit = plain = smoother.at_rows(sample)
    weighted, compared, robust = sample, (sample.y, plain.value), {}
    if plan.robust:
        weights = robust_weights(sample, smoother)
        weighted = sample.reweighted(weights)
        fit = smoother.at_rows(weighted)
        pseudo = sample.with_y(pseudo_values(sample, fit.value, weights))
        compared = pseudo.y, smoother.at_rows(pseudo, variance=False).value
        robust["weight"] = rows.with_aside(sample.unsorted(weights), 0)
    noise = residual_noise(sample, smoother, plain, *compared)
    errors = errors_from(noise, bar, correlated, plain.variance)
    fitted, variance = fit.value, fit.variance
    del compared, fit, plain  # The next arrays take their memory, which beats fresh pages.

    def evaluated(x: Array) -> tuple[Array, Array, int]:
        value, variance, spikes = _at_places(weighted, smoother, x)
        return value, errors.at(x, variance), spikes

    fitted = sample.unsorted(fitted)
    se = sample.unsorted(errors.at(sample.x, variance))
    if len(rows.aside):
        own = evaluated(data.values["x"][rows.aside])
        fitted, se = rows.with_aside(fitted, own[0]), rows.with_aside(se, own[1])
    per_row = {"fit": fitted, "se": se, **robust}
    x = data.values["x"] if at is None else at
    y, se, spikes = (fitted, se, 0) if at is None else evaluated(at)

    local, distance = smoother if isinstance(smoother, Local) else None, None
    if local and plan.solver == "nelder-mead":
        found = _searched(weighted, local, x)
        distance = float(np.fmax.reduce(np.abs(found - y), initial=0))
        y = np.where(np.isnan(found + y), y, found)
    if at is None:
        x, y, se = map(data.per_row, (x, y, se))
    chosen = not plan.sizes
    curve = Curve(
        label=f"{plan.size} = {size:{'.3g' if chosen and plan.size == 'bandwidth' else ''}}",
        k=local.k if local else None,
        bandwidth=local.bandwidth if local else None,
        degree=smoother.degree,
        **asdict(noise),
        noise=errors.source,
        scatter_ratio=noise.residual_scale / bar if bar else None,
        band_width=errors.band_width * (ROOM_FOR_BIAS if local and chosen else 1),
        outliers=data.rows[robust["weight"] == 0].tolist() if robust else rows.wild,
        x=x,
        y=y,
        se=se,
        solver_distance=distance,
    )
    if isinstance(smoother, OnePolynomial):
        # The sd that independent rows would need, to give the curve its errors in the middle.
        middle = np.median(sample.x, keepdims=True)
        variance = smoother.estimate(weighted, middle).variance
        sd = errors.at(middle, variance.copy()) / np.sqrt(variance)
        curve = _with_coefficients(curve, weighted, smoother, sd.item())
    return Fitted(curve, per_row, spikes)


def _at_places(sample: Sample, smoother: Smoother, at: Array) -> tuple[Array, Array, int]:
    order = np.argsort(at)
    value, _, variance = smoother.estimate(sample, at[order])
    spikes = np.zeros(len(at), bool)
    if isinstance(smoother, Local):
        spikes = find_spikes(sample, smoother, at[order], value, variance)
    missing, back = spikes | np.isnan(value), np.argsort(order)
    value, variance = (np.where(missing, np.nan, values)[back] for values in (value, variance))
    return value, variance, int(spikes.sum())


def _with_coefficients(curve: Curve, sample: Sample, smoother: OnePolynomial, sd: float) -> Curve:
    """In powers of x, and again about the middle of the data, where an offset costs no digits."""
    fit, pivot = smoother.fit(sample), float(sample.x[len(sample.x) // 2])

    def about(origin: float) -> tuple[Array, Array]:
        powers = fit.powers(origin)
        errors = sd * np.hypot.reduce(independent(sample, fit, powers), initial=0)
        unused = (0, smoother.degree + 1 - len(powers))
        return np.pad(fit.amounts @ powers, unused), np.pad(errors, unused, constant_values=np.nan)

    # High powers of extreme units can pass the range of a float, and are then missing.
    with np.errstate(over="ignore", invalid="ignore"):
        plain, centred = about(0), about(pivot)
    return replace(
        curve,
        coefficients=plain[0],
        coefficient_se=plain[1],
        pivot=pivot,
        pivot_coefficients=centred[0],
        pivot_coefficient_se=centred[1],
    )


def _searched(sample: Sample, smoother: Local, at: Array) -> Array:
    from bayeswork.baselines.smoothing.simplex import simplex_values

    places, back = np.unique(at, return_inverse=True)
    batches = np.array_split(places, 1 + len(places) // SEARCHES_PER_TASK)
    found = run_tasks(lambda at: simplex_values(sample, smoother, at), batches, label="Nelder-Mead")
    return np.concatenate(list(found))[back]
