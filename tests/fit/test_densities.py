"""Each PyMC density against the same statistics written slowly with SciPy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from simulated import line

from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.formulas import Prior
from bayeswork.models.regression import declare
from bayeswork.models.spec import MODELS, Spec
from bayeswork.runtime import Density
from bayeswork.runtime.compiling import compile_model

TABLE = line(1, rows=8, outliers=1)
X, Y, YERR = TABLE.values()
SCALES = {
    "rows": 16,
    "cx": 40.0,
    "sx": 25.0,
    "cy": 45.0,
    "anchor": 45.0,
    "sy": 15.0,
    "typical_yerr": 1.5,
    "typical_xerr": 3.0,
}
SIDE = np.array([0, 1, 0, -1, 0, 1, 0, 0.0])
XERR, RHO = np.linspace(2, 4, 8), np.linspace(-0.6, 0.6, 8)
INPUTS = Inputs(TABLE | {"side": SIDE, "xerr": XERR, "rho": RHO}, SCALES)
HEIGHT, SLOPE, SCATTER, SHARE, EXCESS, LEVEL, NU = 41.0, 0.45, 0.8, 0.8, 7.0, 60.0, 3.0
VALUES = {
    "term.0": HEIGHT,
    "term.1": SLOPE * 25,
    "scatter": SCATTER,
    "inlier_fraction": SHARE,
    "outlier.excess": EXCESS,
    "background.distance": np.arcsinh((LEVEL - 45) / 15),
    "nu": NU,
    "x_mean": 50.0,
    "x_sd": 28.0,
}


def point(density, **more):
    return density.pack({name: np.array([value]) for name, value in (VALUES | more).items()})


def log_likelihood(density, **more):
    return next(density.per_row("log_likelihood", point(density, **more)))[0]


def plain_likelihood(model, scatter, side=0 * SIDE, share=SHARE):
    curve, width = HEIGHT + SLOPE * (X - 40), np.hypot(YERR, scatter)
    wide = np.maximum(np.hypot(1.5, scatter) * (3 + EXCESS), width)

    def term(noise):
        return np.select([side > 0, side < 0], [noise.cdf(Y), noise.sf(Y)], noise.pdf(Y))

    good = term(stats.norm(curve, width))
    return {
        "blind": good,
        "student": term(stats.t(NU, curve, width)),
        "per-point": (good + term(stats.norm(curve, wide))) / 2,
        "global": share * good + (1 - share) * term(stats.norm(curve, wide)),
        "cauchy": share * good + (1 - share) * term(stats.cauchy(curve, wide)),
        "background": share * good + (1 - share) * term(stats.norm(LEVEL, wide)),
    }[model]


def plain_prior(model, scatter):
    """The prior's density in the unconstrained coordinates, so with each Jacobian."""
    density = stats.cauchy(45, 150).pdf(HEIGHT) * stats.cauchy(0, 150).pdf(SLOPE * 25)
    density *= np.hypot(150, HEIGHT - 45) * np.hypot(150, SLOPE * 25)
    if scatter:
        density *= (
            stats.halfcauchy(0, 15).pdf(SCATTER) * SCATTER * np.hypot(1, np.log(SCATTER / 1.125))
        )
    if model == "student":
        density *= stats.gamma(2, scale=10).pdf(NU) * NU
    if model not in ("blind", "student"):
        density *= stats.lognorm(2, scale=10).pdf(EXCESS) * EXCESS
    if model in ("global", "cauchy", "background"):
        low = 0.5 if scatter or model == "background" else 0
        density *= (SHARE - low) * (1 - SHARE) / (1 - low) ** 2
    if model == "background":
        density *= stats.cauchy(45, 15).pdf(LEVEL) * np.hypot(15, LEVEL - 45)
    return density


@pytest.mark.parametrize("scatter", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_posterior_density_and_its_gradient(model, scatter):
    density = INPUTS.density(Spec(model, scatter))
    at = point(density)
    expected = np.log(plain_likelihood(model, SCATTER * scatter)).sum()
    assert density.logp(at)[0] == pytest.approx(expected + np.log(plain_prior(model, scatter)))
    steps = 1e-6 * np.eye(density.size)
    slopes = (density.logp(at + steps) - density.logp(at - steps)) / 2e-6
    assert density.gradient(at, np.eye(density.size))[0] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("model", MODELS)
def test_limits_count_by_their_probability(model):
    density = INPUTS.density(Spec(model, scatter=True, limits=True))
    assert log_likelihood(density) == pytest.approx(np.log(plain_likelihood(model, SCATTER, SIDE)))


def test_anchoring_the_background_leaves_its_density_alone():
    density = replace(INPUTS, scales=SCALES | {"anchor": 90.0}).density(Spec("background"))
    unit = 1 / (1 / (1.5 * (3 + EXCESS)) + 1 / 60)
    at = point(density, **{"background.distance": np.arcsinh((LEVEL - 90) / unit)})
    jacobians = np.hypot(unit, LEVEL - 90) / np.hypot(15, LEVEL - 45)
    expected = plain_likelihood("background", 0).prod() * plain_prior("background", 0) * jacobians
    assert density.logp(at)[0] == pytest.approx(np.log(expected))


def test_per_point_is_declared_with_its_weights():
    model = declare(Spec("per-point"), weights=True)
    data = {f"data.{name}": value for name, value in (TABLE | SCALES).items()}
    for name in data.keys() & model.named_vars:
        model[name].set_value(data[name])
    density = Density(compile_model(model))
    weights = np.linspace(0.1, 0.9, 8)
    expected = np.log(plain_likelihood("global", 0, share=weights))
    assert log_likelihood(density, weights=weights) == pytest.approx(expected)


def test_true_x_is_integrated_out():
    def row_likelihood(x, y, yerr, xerr, rho):
        covariance = [[xerr**2, rho * xerr * yerr], [rho * xerr * yerr, yerr**2 + SCATTER**2]]
        errors, true = stats.multivariate_normal(cov=covariance), np.linspace(x - 80, x + 80, 4001)
        misses = np.column_stack([x - true, y - HEIGHT - SLOPE * (true - 40)])
        return integrate.trapezoid(errors.pdf(misses) * stats.norm(50, 28).pdf(true), true)

    density = INPUTS.density(Spec("blind", scatter=True, x_errors=True))
    joint = np.log([row_likelihood(*row) for row in zip(X, Y, YERR, XERR, RHO, strict=True)])
    population = stats.cauchy(40, 250).pdf(50) * stats.halfcauchy(0, 25).pdf(28) * 28
    expected = joint.sum() + np.log(plain_prior("blind", True) * population)
    assert density.logp(point(density))[0] == pytest.approx(expected)


def test_given_priors_are_in_the_users_units():
    priors = {"intercept": "Normal(20, 3)", "slope": "LogUniform(0.1, 2)"}
    spec = replace(Spec("blind"), priors=tuple((n, Prior.parse(p)) for n, p in priors.items()))
    density, intercept = INPUTS.density(spec), HEIGHT - 40 * SLOPE
    prior = stats.norm(20, 3).pdf(intercept) * stats.loguniform(0.1, 2).pdf(SLOPE)
    prior *= (SLOPE - 0.1) * (2 - SLOPE) / 1.9
    expected = np.log(plain_likelihood("blind", 0)).sum() + np.log(prior)
    at = point(density, intercept=intercept, slope=SLOPE)
    assert density.logp(at)[0] == pytest.approx(expected)
