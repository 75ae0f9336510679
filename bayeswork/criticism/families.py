"""Whether y is another kind of quantity than a Gaussian measurement with honest error bars."""

from collections.abc import Iterator

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.rounding import rounding_step
from bayeswork.criticism.departure import Departure
from bayeswork.criticism.residuals import Residuals, beyond
from bayeswork.criticism.tails import normal_tail
from bayeswork.models.specification import Change
from bayeswork.quantiles import quantile

_LEAST_ROWS = 10
_SMALL_COUNT = 8  # In a table of counts, a tenth of the rows are below this.
_MOVES = 0.4  # A bias of this many standard errors matters.


def family_departures(residuals: Residuals) -> Iterator[Departure]:
    design, model = residuals.design, residuals.model
    y = design.y
    if model.family.name != "normal" or not design.is_plain or model.specification.bars:
        return
    is_whole = bool(y.min() >= 0 and (y == np.round(y)).all())
    is_exact = bool(design.measured.all()) and not design.x_errors
    is_fixed = not (design.relation.noise_formulas or design.relation.terms.serial)
    if design.has_error_bars:
        yield from _bars_follow_y(residuals, may_be_counts=is_whole and is_exact and is_fixed)
    elif is_whole and y.max() == 1 and len(model.predictor.names) > 1:
        yield Departure(
            "family",
            0,
            sizeable=True,
            seen="y is 0 or 1, which no Gaussian noise describes. It needs --family binomial.",
            fine="",
            certain=True,
            retry={"family": "binomial", "model": None},
        )
    elif len(y) >= _LEAST_ROWS and is_fixed and not residuals.is_faint:
        if is_whole and is_exact and rounding_step(y) == 1:
            yield from _counts(residuals)
        if y.min() > 0 and not design.x_errors:
            yield from _skewed(residuals)


def _counts(residuals: Residuals) -> Iterator[Departure]:
    """Whole numbers are not counts, and large counts are Gaussian enough."""
    y, good = residuals.design.y, ~residuals.flagged
    expected = np.maximum(residuals.location, 0.3)
    dispersion = float(np.mean(((y - expected) ** 2 / expected)[good]))
    remedies: list[Change] = [Change("family", "poisson")] * (0.3 < dispersion < 2.5)
    remedies += [Change("family", "negative-binomial")] * (dispersion > 1.2 or not good.all())
    yield Departure(
        "counts",
        float(not remedies),
        bool(quantile(y, 0.1) < _SMALL_COUNT),
        seen="y is a count, whose noise is not Gaussian.",
        fine="y is whole numbers, and Gaussian noise describes them as well as that of counts.",
        remedies=tuple(remedies),
        retry={"family": "negative-binomial" if dispersion > 1.2 else "poisson", "model": None},
    )


def _skewed(residuals: Residuals) -> Iterator[Departure]:
    """By how much the log of y is more nearly Gaussian about the fit than y, with one scatter."""
    design, location = residuals.design, residuals.location
    y, slopes = design.y, residuals.slopes * residuals.unit[:, None]
    curve = np.maximum(location, quantile(y, 0.05))
    for _ in range(3):
        logs = beyond(slopes / curve[:, None], np.log(y / curve))
        curve = np.maximum(curve * (1 + np.log(y / curve) - logs), y.min() / 3)
    # Either may have real outliers, so each is judged by its own nearer rows.
    sizes = [np.sort(np.abs(misses)) for misses in (y - location, logs)]
    gains = [
        len(y) * (np.log(_rms(sizes[0][:kept]) / _rms(sizes[1][:kept])) - np.log(y).mean())
        for kept in (len(y), int(0.85 * len(y)))
    ]
    # A coarse y, such as a rating, would have its rounding taken for noise that multiplies it.
    least = 1.5 * float(np.median(design.errors.mean / y))
    if curve.max() < 2 * curve.min():  # Then only its skew sets such noise apart.
        least = max(least, 0.05)
    yield Departure(
        "skew",
        normal_tail(np.sqrt(2 * max(*gains, 0))),
        sizeable=bool(_rms(sizes[1][: int(0.85 * len(y))]) > least),
        seen="The noise multiplies y, and is skewed.",
        fine="Noise that multiplies y would not fit clearly better.",
        remedies=(Change("family", "gamma"),),
        retry={"model": None, "family": "gamma", "link": "identity"},
    )


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2))) + 1e-300


def _bars_follow_y(residuals: Residuals, *, may_be_counts: bool) -> Iterator[Departure]:
    """Bars that are a power of y follow its noise too, where honest bars follow only its trend."""
    design, good = residuals.design, (residuals.design.y > 0) & residuals.design.measured
    if design.y.min() < 0 or design.errors.unequal or good.sum() < 5:
        return
    y, errors, trend = design.y[good], design.errors.mean[good], residuals.location[good]
    common = np.column_stack([np.ones(len(y)), np.log(np.maximum(trend, y.min()))])
    noise, bars = (beyond(common, np.log(values)) for values in (y, errors))
    power = noise @ bars / (noise @ noise + 1e-300)
    follows = 0.25 < power < 1.5 and _rms(bars - power * noise) < 0.25 * _rms(bars)
    are_counts = may_be_counts and np.allclose(errors**2, y, rtol=0.05, atol=1)
    yield Departure(
        "bars",
        float(not (follows or are_counts)),
        sizeable=bool(2 * max(power, 0.5) * np.linalg.norm(errors / y) > _MOVES),
        seen="The error bars follow y itself, so points that fall low by chance count too much.",
        fine="The error bars do not follow the noise in y by enough to bias the fit.",
        remedies=(
            Change("family", "poisson") if are_counts else Change("bars", round(float(power), 2)),
        ),
        certain=True,
        retry={"model": None, "family": None},
    )
