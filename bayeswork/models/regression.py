"""Lines, polynomials and curves through points of which some may be outliers.

Everything is in the user's units; the default priors take their scale from the data. Names with a
dot are internal, so that none can clash with a parameter of the user's curve.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayeswork.models.spec import LEAST_INFLATION, PRIOR_WIDTHS, Spec, unscaled
from bayeswork.models.transforms import Arcsinh, SinhLog, Tensor
from bayeswork.runtime import ROW


def declare(spec: Spec, *, weights: bool = False) -> pm.Model:
    """The model. `per-point` is sampled with its `weights` integrated out.

    A point's likelihood is linear in its uniform weight, so that is the same as a weight of a half.
    """
    with pm.Model(check_bounds=False) as model:
        x, y, yerr = _columns("x", "y", "yerr")
        model.add_coord(ROW, length=x.shape[0])
        (typical_yerr,) = _numbers("typical_yerr")
        curve = _formula(spec) if spec.formula else _polynomial(spec)
        pm.Deterministic("row.curve", curve(*_columns("grid")), dims=ROW)

        mean, variance, typical_variance = curve(x), yerr**2, typical_yerr**2
        pm.Deterministic("row.fitted", mean, dims=ROW)
        if spec.x_errors:
            mean, variance, typical_variance = _given_measured_x(spec, curve, typical_variance)
        width, typical_width = yerr, typical_yerr
        if spec.scatter or spec.x_errors:
            scatter = _parameter(spec, "scatter", _scatter) if spec.scatter else 0
            width = pt.sqrt(variance + scatter**2)
            typical_width = pt.sqrt(typical_variance + scatter**2)
        residual = y - mean
        pm.Deterministic("row.pull", residual / width, dims=ROW)

        term = partial(_log_term, _columns("side")[0] if spec.limits else None)
        if spec.model == "blind":
            log_likelihood = term(pm.Normal.dist(0, width), residual)
        elif spec.model == "student":
            nu = _parameter(spec, "nu", pm.Gamma, 2, 0.1)
            log_likelihood = term(pm.StudentT.dist(nu=nu, sigma=width), residual)
            pm.Deterministic("row.log_odds", _inflation_odds(spec, nu, residual / width), dims=ROW)
        else:
            if spec.model == "per-point":
                share = (
                    pm.Uniform("weights", shape=x.shape, dims=ROW) if weights else np.float64(0.5)
                )
            else:
                share = _parameter(
                    spec, "inlier_fraction", pm.Uniform, spec.least_inlier_fraction, 1
                )
            scale = _outlier_scale(spec, typical_width)
            family = pm.Cauchy if spec.model == "cauchy" else pm.Normal
            stray = _from_background(spec, scale) if spec.model == "background" else residual
            good = pt.log(share) + term(pm.Normal.dist(0, width), residual)
            bad = pt.log1p(-share) + term(family.dist(0, pt.maximum(scale, width)), stray)
            log_likelihood = pt.logaddexp(good, bad)
            pm.Deterministic("row.log_odds", bad - good, dims=ROW)
        pm.Potential("log_likelihood", log_likelihood, dims=ROW)
    return model


def _polynomial(spec: Spec) -> Callable[[Tensor], Tensor]:
    """The default priors are on the terms in (x - cx)/sx, which x's origin does not change."""
    cx, sx, cy, sy = _numbers("cx", "sx", "cy", "sy")
    terms: dict[int, Tensor] = {}
    for power, name in reversed(list(enumerate(spec.coefficients))):
        if (coefficient := _given_prior(spec, name)) is not None:
            terms[power] = (coefficient - unscaled(power, terms, cx, sx)) * sx**power
        else:
            prior = 0 if power else cy, PRIOR_WIDTHS * sy
            # Far from x = 0, this and a given coefficient lie on a thin ridge: keep it straight.
            straight = dict(spec.priors).keys() & spec.coefficients[:power]
            terms[power] = pm.Cauchy(
                f"term.{power}", *prior, default_transform=None if straight else Arcsinh(*prior)
            )
            pm.Deterministic(name, unscaled(power, terms, cx, sx))
    pm.Deterministic("height", terms[0])

    def curve(x: Tensor) -> Tensor:
        rises = [term * ((x - cx) / sx) ** power for power, term in terms.items() if power]
        return terms[0] + sum(rises or [pt.zeros_like(x)])

    return curve


def _formula(spec: Spec) -> Callable[[Tensor], Tensor]:
    assert spec.formula
    values = {
        name: _parameter(spec, name, _around_first_fit, spec) for name in spec.formula.parameters
    }
    return partial(spec.formula.evaluate, values=values, functions=pt)


def _around_first_fit(name: str, spec: Spec) -> Tensor:
    centre, unit, units_wide = _numbers(f"centre.{name}", f"unit.{name}", "units_wide")
    width = units_wide * unit
    if name in spec.phases:
        return pm.Uniform(name, centre - width, centre + width)
    if name in spec.positive:
        return pm.Truncated(name, pm.Cauchy.dist(centre, width), lower=0)
    # Parameters that trade off as a product lie on a ridge, which is straight in their logs.
    return pm.Cauchy(name, centre, width, transform=Arcsinh(0, unit))


def _given_measured_x(
    spec: Spec, line: Callable[[Tensor], Tensor], typical_variance: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The mean and variance of y, with the true x integrated over a Gaussian population.

    A flat prior on the true x would bias the slope towards zero (Kelly 2007).
    """
    x, yerr, xerr, rho = _columns("x", "yerr", "xerr", "rho")
    cx, sx, typical_xerr = _numbers("cx", "sx", "typical_xerr")
    centre = _parameter(spec, "x_mean", pm.Cauchy, cx, PRIOR_WIDTHS * sx)
    spread = _parameter(spec, "x_sd", pm.HalfCauchy, sx)
    slope = pm.modelcontext(None)[spec.coefficients[1]]
    total = spread**2 + xerr**2
    pm.Potential("x.likelihood", pm.logp(pm.Normal.dist(centre, pt.sqrt(total)), x))
    lever = slope * xerr - rho * yerr
    mean = line(x) - lever * xerr * (x - centre) / total
    variance = yerr**2 * (1 - rho**2) + lever**2 * spread**2 / total
    return mean, variance, typical_variance + (slope * typical_xerr) ** 2


def _scatter(name: str) -> Tensor:
    """HalfCauchy(sy). The data cannot tell any scatter below `faintest` from none."""
    faintest, sy_over_faintest = _numbers("faintest", "sy_over_faintest")
    return pm.HalfCauchy(name, faintest * sy_over_faintest, default_transform=SinhLog(faintest))


def _outlier_scale(spec: Spec, typical_width: Tensor) -> Tensor:
    if (scale := _given_prior(spec, "outlier_scale")) is not None:
        return scale
    excess = pm.LogNormal("outlier.excess", np.log(10), 2)
    return pm.Deterministic("outlier_scale", typical_width * (LEAST_INFLATION + excess))


def _from_background(spec: Spec, outlier_scale: Tensor) -> Tensor:
    """y less the background's level, whose default prior is Cauchy(cy, sy).

    A lone outlier pins the level to within `outlier_scale` of itself, which makes a funnel. So the
    level is sampled as its distance from that `anchor`, in that unit. Otherwise the anchor is cy.
    """
    (y,), (cy, sy, anchor) = _columns("y"), _numbers("cy", "sy", "anchor")
    if (level := _given_prior(spec, "background_level")) is not None:
        return y - level
    reach = sy + pt.abs(anchor - cy)  # Past this, the prior holds the level and not the outlier.
    unit = pt.where(pt.eq(anchor, cy), sy, 1 / (1 / outlier_scale + 1 / reach))
    distance = pm.Flat("background.distance")
    offset = unit * pt.sinh(distance)
    level = pm.Deterministic("background_level", anchor + offset)
    jacobian = pt.log(unit * pt.cosh(distance))
    pm.Potential("background.prior", pm.logp(pm.Cauchy.dist(cy, sy), level) + jacobian)
    return _columns("y_less_anchor")[0] - offset  # Exact even for a fill value such as 1e30.


def _inflation_odds(spec: Spec, nu: Tensor, pull: Tensor) -> Tensor:
    """A Student-t widens each point's Gaussian by its own factor; an outlier's factor is large."""
    if spec.limits:  # A limit that the curve respects is no evidence against the point.
        pull = pt.where(_columns("side")[0] * pull > 0, 0, pull)
    shape, edge = (nu + 1) / 2, (nu + pull**2) / (2 * LEAST_INFLATION**2)
    return pt.log(pt.gammainc(shape, edge)) - pt.log(pt.gammaincc(shape, edge))


def _log_term(side: Tensor | None, noise: Tensor, residual: Tensor) -> Tensor:
    """`side` is 1 for an upper limit, -1 for a lower one and 0 for a measurement."""
    measured = pm.logp(noise, residual)
    if side is None:
        return measured
    return pt.where(pt.eq(side, 0), measured, pm.logcdf(noise, side * residual))


def _parameter(spec: Spec, name: str, family: Callable[..., Tensor], *default: Tensor) -> Tensor:
    given = _given_prior(spec, name)
    return family(name, *default) if given is None else given


def _given_prior(spec: Spec, name: str) -> Tensor | None:
    if (prior := dict(spec.priors).get(name)) is None:
        return None
    if prior.family == "LogUniform":
        low, high = prior.support
        value = pm.Uniform(name, low, high)
        pm.Potential(f"prior.{name}", pt.log((high - low) / np.log(high / low) / value))
        return value
    return getattr(pm, prior.family)(name, **prior.arguments)


def _columns(*names: str) -> list[Tensor]:
    return [_data(name, np.ones(2)) for name in names]


def _numbers(*names: str) -> list[Tensor]:
    return [_data(name, np.float64(1)) for name in names]


def _data(name: str, placeholder: Any) -> Tensor:
    model, key = pm.modelcontext(None), f"data.{name}"
    return model[key] if key in model.named_vars else pm.Data(key, placeholder)
