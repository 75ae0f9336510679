"""Each PyMC density against the same statistics written slowly with SciPy."""

import numpy as np
import pytest
from scipy import integrate, stats
from simulated import line

from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.problem import problem
from bayeswork.design import Relation
from bayeswork.formulas import parse_priors
from bayeswork.models.model import per_row
from bayeswork.models.outliers import OUTLIER_TERMS
from bayeswork.models.specification import Change
from bayeswork.tables import read_table, select

TABLE = line(1, rows=8, outliers=0)
X, Y, YERR = TABLE.values()
CX, CY, TYPICAL = np.median(X), np.median(Y), np.median(YERR)
SX, SY = np.abs(X - CX).mean(), np.abs(Y - CY).mean()
SIDE = np.array([0, 1, 0, -1, 0, 1, 0, 0.0])
LIMITS = {"upper_limit": SIDE > 0, "lower_limit": SIDE < 0}
XERR, RHO = np.linspace(2, 4, 8), np.linspace(-0.6, 0.6, 8)
HEIGHT, SLOPE, SCATTER, SHARE, EXCESS, LEVEL, NU = 41.0, 0.45, 0.8, 0.8, 7.0, 60.0, 3.0
CURVE = HEIGHT + SLOPE * (X - CX)
VALUES = {
    "terms.free": [HEIGHT, SLOPE * SX],
    "scatter": SCATTER,
    "inlier_fraction": SHARE,
    "inlier_fraction.lead": 2 * SHARE - 1,
    "outlier.excess": EXCESS,
    "background.distance": np.arcsinh((LEVEL - CY) / SY),
    "nu": NU,
}


def model_of(columns, name, **plan):
    selection = select(read_table(columns), {role: role for role in columns}, min_rows=3)
    return Plan(named_models=(name,), **plan).models(selection)[0]


def density_of(columns, name, **plan):
    return model_of(columns, name, **plan).density()


def point(density, more=None):
    return density.pack({name: np.array([v]) for name, v in (VALUES | (more or {})).items()})


def log_likelihood(density, more=None):
    return next(density.per_row("log_likelihood", point(density, more)))[0]


def plain_likelihood(model, scatter, side=0 * SIDE, y=Y):
    width = np.hypot(YERR, scatter)
    wide = np.maximum(np.hypot(TYPICAL, scatter) * (3 + EXCESS), width)

    def term(noise):
        return np.select([side > 0, side < 0], [noise.cdf(y), noise.sf(y)], noise.pdf(y))

    good = term(stats.norm(CURVE, width))
    return {
        "blind": good,
        "student": term(stats.t(NU, CURVE, width)),
        "per-point": (good + term(stats.norm(CURVE, wide))) / 2,
        "global": SHARE * good + (1 - SHARE) * term(stats.norm(CURVE, wide)),
        "cauchy": SHARE * good + (1 - SHARE) * term(stats.cauchy(CURVE, wide)),
        "background": SHARE * good + (1 - SHARE) * term(stats.norm(LEVEL, wide)),
    }[model]


def plain_prior(model, scatter, sy=SY, cy=CY):
    """The prior's density in the unconstrained coordinates, so with each Jacobian."""
    density = stats.cauchy(cy, 10 * sy).pdf(HEIGHT) * stats.cauchy(0, 10 * sy).pdf(SLOPE * SX)
    density *= np.hypot(10 * sy, HEIGHT - cy) * np.hypot(10 * sy, SLOPE * SX)
    if scatter:
        stretch = SCATTER * np.hypot(1, np.log(SCATTER / (1.5 * TYPICAL / 8**0.25)))
        density *= stats.halfcauchy(0, sy).pdf(SCATTER) * stretch
    if model == "student":
        density *= stats.gamma(2, scale=10).pdf(NU) * NU
    if model not in ("blind", "student"):
        density *= stats.lognorm(2, scale=10).pdf(EXCESS) * EXCESS
    if model in ("global", "cauchy", "background"):
        lead = 2 * SHARE - 1
        stretch = lead * (1 - lead) * np.hypot(1, np.log(0.4 * lead / (1 - lead)))
        density *= stats.beta(1.5, 0.6).pdf(lead) * stretch
    if model == "background":
        density *= stats.cauchy(cy, sy).pdf(LEVEL) * np.hypot(sy, LEVEL - cy)
    return density


@pytest.mark.parametrize("scatter", [False, True])
@pytest.mark.parametrize("model", OUTLIER_TERMS)
def test_posterior_density(model, scatter):
    density = density_of(TABLE, model, scatter=scatter)
    expected = np.log(plain_likelihood(model, SCATTER * scatter)).sum()
    expected += np.log(plain_prior(model, scatter))
    assert density.logp(point(density))[0] == pytest.approx(expected)


@pytest.mark.parametrize("model", ["blind", "cauchy", "background", "student"])
def test_limits_count_by_their_probability(model):
    density = density_of(TABLE | LIMITS, model, scatter=True)
    assert log_likelihood(density) == pytest.approx(np.log(plain_likelihood(model, SCATTER, SIDE)))


def test_a_limit_with_no_error_bar_gets_the_median_one():
    blank = np.where(SIDE > 0, np.nan, YERR)
    errors = model_of(TABLE | LIMITS | {"yerr": blank}, "blind").design.errors.mean
    assert errors == pytest.approx(np.where(SIDE > 0, np.nanmedian(blank), YERR))


def test_anchoring_the_background_leaves_its_density_alone():
    y = np.where(np.arange(8) == 0, 200, Y)
    cy, sy = np.median(y), np.abs(y - np.median(y)).mean()
    density = density_of(TABLE | {"y": y}, "background")
    unit = 1 / (1 / (TYPICAL * (3 + EXCESS)) + 1 / (sy + 200 - cy))
    at = point(density, {"background.distance": np.arcsinh((LEVEL - 200) / unit)})
    jacobians = np.hypot(unit, LEVEL - 200) / np.hypot(sy, LEVEL - cy)
    expected = np.log(plain_likelihood("background", 0, y=y)).sum()
    expected += np.log(plain_prior("background", 0, sy, cy) * jacobians)
    assert density.logp(at)[0] == pytest.approx(expected)


def test_unequal_errors_are_two_half_gaussians():
    density = density_of({"x": X, "y": Y, "yerr:low": YERR, "yerr:high": 3 * YERR}, "blind")
    width = np.where(Y < CURVE, 3 * YERR, YERR)
    expected = stats.norm.logpdf((Y - CURVE) / width) - np.log(2 * YERR)
    assert log_likelihood(density) == pytest.approx(expected)


def test_true_x_is_integrated_out():
    def row_likelihood(x, y, yerr, xerr, rho):
        covariance = [[xerr**2, rho * xerr * yerr], [rho * xerr * yerr, yerr**2 + SCATTER**2]]
        errors, true = stats.multivariate_normal(cov=covariance), np.linspace(x - 80, x + 80, 4001)
        misses = np.column_stack([x - true, y - HEIGHT - SLOPE * (true - CX)])
        return integrate.trapezoid(errors.pdf(misses) * stats.norm(50, 28).pdf(true), true)

    density = density_of(TABLE | {"xerr": XERR, "rho": RHO}, "blind", scatter=True)
    joint = np.log([row_likelihood(*row) for row in zip(X, Y, YERR, XERR, RHO, strict=True)])
    population = stats.cauchy(CX, 10 * SX).pdf(50) * stats.halfcauchy(0, SX).pdf(28) * 28
    expected = joint.sum() + np.log(plain_prior("blind", True) * population)
    at = point(density, {"x.mean.0": 50, "x.sd.0": 28})
    assert density.logp(at)[0] == pytest.approx(expected)


def test_two_measured_predictors_and_y_are_jointly_gaussian():
    other, slopes = np.cos(X), np.array([SLOPE, -2.0])
    columns = {"y": Y, "yerr": YERR, "x:a": X, "x:b": other, "xerr:a": XERR, "xerr:b": XERR / 10}
    relation = Relation.of(formula="y ~ a + b", curve=None, degree=None)
    model = model_of(columns, "blind", relation=relation)
    mean, sd = np.array([50, 0.1]), np.array([28, 0.7])
    population = np.outer(sd, sd) * [[1, 0.4], [0.4, 1]]
    values = {f"x.{name}.{k}": v[k] for name, v in (("mean", mean), ("sd", sd)) for k in (0, 1)}
    values["terms.free"] = np.linalg.solve(model.predictor.to_parameters(), [20, *slopes])
    mixing, expected = np.vstack([np.eye(2), slopes]), []
    for x, y, errors in zip(np.c_[X, other], Y, np.c_[XERR, XERR / 10, YERR], strict=True):
        covariance = mixing @ population @ mixing.T + np.diag(errors**2)
        joint = stats.multivariate_normal([*mean, 20 + slopes @ mean], covariance).logpdf([*x, y])
        expected.append(joint - stats.multivariate_normal(mean, covariance[:2, :2]).logpdf(x))
    found = log_likelihood(model.density(), values | {"x.correlation.0.1": 0.4})
    assert found == pytest.approx(expected)


def test_given_priors_are_in_the_users_units():
    priors = parse_priors({"intercept": "Normal(20, 3)", "slope": "LogUniform(0.1, 2)"})
    density, intercept = density_of(TABLE, "blind", priors=priors), HEIGHT - CX * SLOPE
    prior = stats.norm(20, 3).pdf(intercept) * stats.loguniform(0.1, 2).pdf(SLOPE)
    prior *= (SLOPE - 0.1) * (2 - SLOPE) / 1.9
    expected = np.log(plain_likelihood("blind", 0)).sum() + np.log(prior)
    at = point(density, {"given.0": intercept, "given.1": SLOPE})
    assert density.logp(at)[0] == pytest.approx(expected)


COUNTS, LINEAR = np.array([0, 3, 1, 7, 2, 12, 5, 4.0]), 1.2 + 0.5 * (X - CX) / SX
RATE, CHANCE = np.exp(LINEAR), 1 / (1 + np.exp(-LINEAR))
BROAD_COUNT = (RATE + 1) / (RATE + 1 + COUNTS) - (RATE + 1) / (RATE + 2 + COUNTS)


@pytest.mark.parametrize(
    ("family", "good", "stray"),
    [
        ("poisson", stats.poisson(RATE), BROAD_COUNT),
        ("negative-binomial", stats.nbinom(4, 4 / (4 + RATE)), BROAD_COUNT),
        ("binomial", stats.binom(12, CHANCE), 1 / 13),
    ],
)
def test_counts_and_their_outliers(family, good, stray):
    trials = {"trials": np.full(8, 12)} if family == "binomial" else {}
    density = density_of({"x": X, "y": COUNTS} | trials, "global", named_family=family)
    found = log_likelihood(density, {"terms.free": [1.2, 0.5], "shape.dispersion": 0.5})
    assert found == pytest.approx(np.log(SHARE * good.pmf(COUNTS) + (1 - SHARE) * stray))


def test_a_lognormal_density_is_that_of_y_itself():
    density = density_of(TABLE, "blind", named_family="lognormal", scatter=True)
    expected = stats.lognorm(np.hypot(YERR / Y, SCATTER), scale=RATE).logpdf(Y)
    assert log_likelihood(density, {"terms.free": [1.2, 0.5]}) == pytest.approx(expected)


TIED = np.repeat([10.0, 50, 90, 20], 2)
LOW, HIGH = np.sort(X)[[1, -2]]  # The last rows share the narrow end.
PLACE = np.maximum(X - LOW, 0) / (HIGH - LOW)


@pytest.mark.parametrize(
    ("change", "x", "correlation"),
    [
        (
            Change("correlated", "x"),
            X,
            0.7 * np.exp(-np.abs(X[:, None] - X) / 30) + 0.3 * np.eye(8),
        ),
        (Change("batches"), TIED, 0.7 * (TIED[:, None] == TIED) + 0.3 * np.eye(8)),
        (Change("spread", "x"), X, np.diag(((1 + 3 * PLACE) / 2.5) ** 2)),
    ],
)
def test_rival_noise_equals_a_dense_gaussian(change, x, correlation):
    model = model_of(TABLE | {"x": x}, "blind").with_change(change)
    values = {"shared_fraction": 0.7, "correlation_length": 30, "spread_ratio": 4}
    coefficients = np.polyfit(X, CURVE, 1)[::-1]
    values["terms.free"] = np.linalg.solve(model.predictor.to_parameters(), coefficients)
    noise = stats.multivariate_normal(cov=np.diag(YERR**2) + SCATTER**2 * correlation)
    expected = noise.logpdf(Y - coefficients[0] - coefficients[1] * x)
    assert log_likelihood(model.density(), values).sum() == pytest.approx(expected)


def test_slow_noise_does_not_take_up_an_error_in_the_level_of_the_guides():
    rng, rows = np.random.default_rng(0), 20_000
    (x, z), g = rng.normal(size=(2, rows)), rng.integers(30, size=rows)
    y = rng.normal(x + np.sin(2 * z) + rng.normal(size=30)[g])
    columns = {"y": y, "x:x": x, "x:z": z, "group:g": g, "x:t": np.arange(rows)}
    relation = Relation.of(formula="y ~ x + s(z) + (1 | g) + ar(t)", curve=None, degree=None)
    task = problem(model_of(columns, "blind", relation=relation))
    location = per_row(task.density, "location", task.starts(rng, 2)[:1])
    assert abs(np.mean(y - location)) < 4 / np.sqrt(rows)
