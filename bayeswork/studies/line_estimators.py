"""The slope of a line with its 90% interval: by our models, and by frequentist baselines."""

import warnings
from functools import lru_cache

import numpy as np
from scipy import stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor, RANSACRegressor

from bayeswork.analyses.fit.contest import Contest
from bayeswork.analyses.fit.plan import Plan
from bayeswork.arrays import Array
from bayeswork.baselines.polynomial import fit_polynomial
from bayeswork.global_state import one_at_a_time
from bayeswork.models.outliers import OUTLIER_TERMS
from bayeswork.studies.case import Function, Interval
from bayeswork.tables import read_table, select

type Points = tuple[Array, Array]

LEVEL = 0.9
HUBER_BEND, RANSAC_REACH = 1.345, 2.5


def our_model(name: str) -> Function:
    def estimate(points: Points, noise_sd: float | None = None) -> Interval:
        return _default_fit(tuple(points[0]), tuple(points[1]), noise_sd)[name]

    return estimate


@lru_cache(maxsize=64)
def _default_fit(x: tuple[float], y: tuple[float], noise_sd: float | None) -> dict[str, Interval]:
    """One default `fit`, without emcee, answers for all our models and for the headline."""
    columns = {"x": np.array(x), "y": np.array(y)}
    columns |= {"yerr": np.full(len(x), noise_sd)} if noise_sd else {}
    selection = select(read_table(columns), {role: role for role in columns}, min_rows=3)
    plan = Plan(check=False)
    comparison = Contest(plan, plan.models(selection), brief=True)
    slopes = {m: fit.posterior.record.parameters["slope"] for m, fit in comparison.fits.items()}
    slopes["headline"] = slopes[comparison.best]
    return {m: Interval(s.median, s.q05, s.q95) for m, s in slopes.items()}


def least_squares(points: Points) -> Interval:
    x, y = points
    line = fit_polynomial(x, y, degree=1)
    return _interval(line.coefficients[1], x, y - line(x))


def huber(points: Points) -> Interval:
    """The interval is Huber's asymptotic one, from the clipped residuals."""
    x, y = points
    with one_at_a_time():
        warnings.simplefilter("error", ConvergenceWarning)
        line = HuberRegressor(epsilon=HUBER_BEND, alpha=0, max_iter=1000).fit(x[:, None], y)
    bend = HUBER_BEND * line.scale_
    clipped = np.clip(y - line.predict(x[:, None]), -bend, bend)
    inside = 1 - line.outliers_.mean()
    correction = 1 + 2 * (1 - inside) / (inside * len(x))
    return _interval(line.coef_[0], x, clipped * correction / inside)


def theil_sen(points: Points) -> Interval:
    line = stats.theilslopes(points[1], points[0], alpha=LEVEL)
    return Interval(line.slope, line.low_slope, line.high_slope)


def ransac(points: Points, noise_sd: float, rng: np.random.Generator) -> Interval:
    """Least squares on the points that RANSAC keeps. The interval ignores that they were chosen."""
    x, y = points
    search = RANSACRegressor(
        residual_threshold=RANSAC_REACH * noise_sd, random_state=rng.integers(2**32)
    )
    kept = search.fit(x[:, None], y).inlier_mask_
    return least_squares((x[kept], y[kept]))


def _interval(slope: float, x: Array, residuals: Array) -> Interval:
    freedom = len(x) - 2
    error = np.sqrt(residuals @ residuals / freedom / (len(x) * x.var()))
    reach = stats.t.ppf((1 + LEVEL) / 2, freedom) * error
    return Interval(slope, slope - reach, slope + reach)


OURS = {
    name: our_model(name)
    for name in ("headline", *(n for n, term in OUTLIER_TERMS.items() if term.by_default))
}
BASELINES: dict[str, Function] = {
    "least_squares": least_squares,
    "huber": huber,
    "theil_sen": theil_sen,
    "ransac": ransac,
}
