"""The classical fit of a pooled formula. It is the baseline, and it guides the samplers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from math import nan
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import Baseline, Classical
from bayeswork.arrays import Array
from bayeswork.baselines.elimination import Elimination
from bayeswork.baselines.mixed import MixedFit, Working, laplace_fit, restricted_fit
from bayeswork.models.additions import Scatter
from bayeswork.models.additions.pooling import groupings
from bayeswork.models.model import Model

_FALSE_ALARMS = 0.1  # The chance that a clean table has a suspect.
_SIZEABLE = 0.15  # A scatter matters if it adds this share to the variance of a typical row.
_MOST_ROUNDS = 5
_MOST_LINK = 30


@dataclass(frozen=True)
class Pilot:
    """A fit to the `kept` rows. `location` includes the effects, and `target` the offset."""

    fit: MixedFit
    location: Array
    target: Array
    kept: Array


def pilot(model: Model, kept: Array | None = None) -> Pilot:
    """Limits count as measurements here, unless they are left out."""
    design, predictor = model.design, model.predictor
    kept = np.ones(len(design), bool) if kept is None else kept
    system = Elimination([grouping.block(design.variables) for grouping in groupings(model)])
    matrix = predictor.jacobian(design, predictor.first_fit)
    offset = predictor.at(design, 0 * predictor.first_fit[None])[0]
    with np.errstate(all="ignore"):
        if model.family.has_width:
            y, errors = model.observed.values - offset, model.observed.errors.mean
            errors = errors if design.has_error_bars else 0 * errors + 1e-9 * model.scales.spread
            fit = restricted_fit(system, matrix, y, errors, kept, scatter=has_scatter(model))
        else:

            def kept_rows(linear: Array, dispersion: Array) -> Working:
                rows = working(model, linear + offset, dispersion)
                return Working(*(np.where(kept, part, 0) for part in rows))

            fit = laplace_fit(system, matrix, predictor.least_squares(design[kept]), kept_rows)
    return Pilot(fit, offset + matrix @ fit.coefficients + fit.shift, fit.target + offset, kept)


def robust_pilot(model: Model) -> Pilot:
    """Without the rows that stand out. A wild row drags its group, so each loses one at a time."""
    found, finest = pilot(model), model.design.groupings[-1].codes
    for _ in range(_MOST_ROUNDS):
        excess = _excess(model, found)
        worst = pd.Series(excess * found.kept).groupby(finest).transform("max").to_numpy()
        kept = (excess <= 1) | (found.kept & (excess < worst))
        if np.array_equal(kept, found.kept) or kept.mean() < 0.6:
            break
        found = pilot(model, kept)
    return found


def has_suspects(model: Model) -> bool:
    return bool(_excess(model, pilot(model)).max() > 1)


def needs_scatter(model: Model) -> bool:
    """Whether the good rows of a group scatter more than their error bars allow."""
    design, finest = model.design, model.design.groupings[-1]
    freedom = len(design) - len(finest.levels) * len(finest.terms)
    if not model.family.has_width or has_scatter(model) or design.x_errors or freedom < 3:
        return False
    added = robust_pilot(model.adding(Scatter())).fit.extra / model.scales.error
    return added**2 > max(_SIZEABLE, 1.645 * (2 / freedom) ** 0.5)


def mixed_baseline(model: Model, conditions: str) -> tuple[Baseline, Array]:
    """The record, and the predictor's coordinates."""
    fit, family = pilot(model, model.design.measured).fit, model.family
    weights = model.predictor.to_parameters()
    values, errors = weights @ fit.coefficients, np.vecdot(weights @ fit.covariance, weights) ** 0.5
    estimates = {
        name: Classical(value=value, se=se)
        for name, value, se in zip(model.predictor.names, values, errors, strict=True)
    } | {name: Classical(value=value, se=nan) for name, value in _population(model, fit)}
    method = "REML" if family.has_width else "maximum likelihood, by Laplace's approximation"
    method += " of the log" * (family.has_width and family.link.name == "log")
    record = Baseline(method=method + conditions, estimates=estimates)
    if has_scatter(model):
        record = replace(record, scatter=fit.extra)
    if any(parameter.name == "shape" for parameter in model.parameters):
        record = replace(record, shape=float(_shape(fit.extra)))
    return record, fit.coefficients


def working(model: Model, location: Array, dispersion: Array | float) -> Working:
    """For a family of counts."""
    family, rows, own = model.family, model.design, {"shape": _shape(dispersion)}
    location = np.clip(location, -_MOST_LINK, _MOST_LINK)
    expected, slope = family.link.inverse(location), family.link.slope(location)
    return Working(
        (rows.y / rows.trials - expected) / slope,
        slope**2 / family.variance(expected, rows, own),
        family.log_chance(expected, rows, own),
    )


def has_scatter(model: Model) -> bool:
    return any(addition.adds_scatter for addition in model.additions)


def _shape(dispersion: Array | float) -> Array:
    return 1 / (np.square(dispersion) + 1e-6)


def _excess(model: Model, found: Pilot) -> Array:
    """Each row's residual within its group, over the largest that is usual in so many rows."""
    rows, family = model.design, model.family
    if family.has_width:
        variance = model.observed.errors.mean**2 * rows.has_error_bars + found.fit.extra**2
        misses = model.observed.values - found.location
        pulls = np.where(rows.side * misses > 0, 0, np.abs(misses)) / np.sqrt(variance + 1e-300)
        if has_scatter(model):  # Outliers widen it, and so hide each other.
            pulls /= np.clip(np.quantile(pulls[found.kept], 0.75) / 1.15, 0.5, 1)
    else:
        best = family.log_chance(rows.y / rows.trials, rows, {"shape": _shape(found.fit.extra)})
        here = working(model, found.location, found.fit.extra).log_likelihood
        pulls = np.sqrt(2 * np.abs(best - here))
    return pulls / -NormalDist().inv_cdf(_FALSE_ALARMS / 2 / len(rows))


def _population(model: Model, fit: MixedFit) -> Iterator[tuple[str, float]]:
    for grouping, root in zip(groupings(model), fit.roots, strict=True):
        own = grouping.matrix.to_coefficients @ root
        sds = np.linalg.norm(own, axis=1).tolist()
        yield from ((grouping.sd_name(term), sd) for term, sd in enumerate(sds))
        for a, b in combinations(range(len(sds)), 2):
            yield grouping.correlation_name(a, b), own[a] @ own[b] / (sds[a] * sds[b] or nan)
