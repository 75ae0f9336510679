"""Random curve-fitting problems with known answers, and a judge of the fits."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from bayeswork.baselines.curves import explore
from bayeswork.baselines.curves.exploring import pose
from bayeswork.design import Variables
from bayeswork.formulas import Curve, Prior
from bayeswork.models.predictors.curve.layout import Layout

GAUSSIAN = "a*exp(-(x-m)^2/(2*s^2)) + c"


def kinds(rng, n):
    """For each kind: the formula, x, and the true values in order of first use."""
    u = rng.uniform
    t = np.linspace(0, 1, n) if rng.random() < 0.5 else np.sort(u(0, 1, n))
    a, c, k = u(1, 5) * rng.choice([-1, 1]), u(-5, 5), 10 ** u(-1, 2)
    m, s, phase = u(2, 8), u(0.4, 1.2), u(-3, 3)
    barrier = u(3e4, 9e4)
    return {
        "decay": ("a*exp(-x/tau) + c", 10 * t, [a, u(0.8, 4), c]),
        "growth": ("a*exp(b*x)", 10 * t, [a, u(0.1, 0.4)]),
        "two decays": (
            "a*exp(-b*x) + c*exp(-d*x)",
            10 * t**2,
            [u(2, 5), u(0.1, 0.3), u(2, 5), u(2, 5)],
        ),
        "gaussian": (GAUSSIAN, 10 * t, [a, m, s, c]),
        "narrow": (GAUSSIAN, 10 * t, [a, m, 25 / n, c]),
        "julian": (GAUSSIAN, 2_460_000 + 10 * t, [a, 2_460_000 + m, s / 2, c]),
        "lorentzian": ("a/(1 + ((x-m)/g)^2) + c + d*x", 10 * t, [a, m, s / 2, c, u(-0.1, 0.1)]),
        "two peaks": (
            "a*exp(-((x-m)/s)^2) + b*exp(-((x-n)/w)^2) + c",
            10 * t,
            [u(2, 5), u(2, 4), s, u(2, 5), u(6, 8), u(0.5, 1), c],
        ),
        "power": ("a*x^b", 10 ** (2 * t), [a, u(0.3, 2.5) * rng.choice([-1, 1])]),
        "michaelis": ("v*x/(k + x)", k * 8 * t, [a, k]),
        "hill": ("v*x^n/(k^n + x^n)", k * 10 ** (2 * t - 1), [a, u(1, 4), k * u(0.5, 2)]),
        "logistic": ("a/(1 + exp(-k*(x-m))) + c", 1990 + 10 * t, [a, u(1, 3), 1990 + u(3, 7), c]),
        "saturation": ("a*(1 - exp(-b*x))", 80 + 700 * t, [50 * a, u(1e-3, 8e-3)]),
        "arrhenius": ("A*exp(-E/(8.314*x))", 300 + 80 * t, [np.exp(barrier / 2800), barrier]),
        "sine": ("a*sin(w*x + p) + c", 10 * t, [abs(a), 0.628 * u(2, 8), phase, c]),
        "period": ("a*cos(2*pi*(x-t0)/P) + c", 2_460_000 + 10 * t, [a, 2_460_005, 10 / m, c]),
        "damped": ("a*exp(-x/tau)*cos(w*x + p)", 10 * t, [abs(a), u(3, 9), u(2, 5), phase]),
        "no linear": ("x/(a + b*x)", 10 * t + 0.1, [u(1, 3), u(0.5, 2)]),
    }


KINDS = list(kinds(np.random.default_rng(0), 10))


@dataclass
class Case:
    formula: Curve
    x: np.ndarray
    y: np.ndarray
    sigma: np.ndarray
    good: np.ndarray
    truth: np.ndarray
    has_bars: bool
    x_unit: float
    y_unit: float

    def explore(self):
        yerr = self.sigma * self.y_unit if self.has_bars else None
        return fit(self.formula.text, self.x * self.x_unit, self.y * self.y_unit, yerr)

    def heights(self, point, x):
        return heights(self.formula.text, point, x)

    def excess(self, point):
        """Chi-squared on the good rows, above that of SciPy started at the truth on those alone."""
        x, y, sigma = self.x[self.good], self.y[self.good], self.sigma[self.good]
        with np.errstate(all="ignore"):
            peer = least_squares(
                lambda change: (y - self.heights(self.truth + change, x)) / sigma,
                np.zeros(len(point)),
                x_scale="jac",
            )
            heights = self.heights(point, x * self.x_unit) / self.y_unit
        return np.sum(((y - heights) / sigma) ** 2) - 2 * peer.cost

    def is_solved_by(self, point):
        # The truth itself is about 1 a parameter above the optimum; a wrong basin, hundreds.
        return self.excess(point) < 10 + 3 * len(point)


def heights(text, point, x):
    formula = Curve.parse(text)
    return formula.evaluate(dict(zip(formula.parameters, point, strict=True)) | {"x": x})


def evaluator(text, x):
    return Layout(Curve.parse(text), {}).on(Variables(np.arange(len(x)), {"x": x}))


def fit(text, x, y, yerr=None, **priors):
    curve = evaluator(text, x)
    errors = np.full(len(y), 1e-9 * (np.median(np.abs(y - np.median(y))) or 1))
    given = {curve.names.index(name): Prior.parse(prior) for name, prior in priors.items()}
    return explore(pose(curve, y, errors if yerr is None else yerr)[0], given)


def make(kind, seed, *, outliers, n=None):
    """A share `outliers` of the rows is thrown off, to one side or both, and one is wild."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    n = n or int(rng.choice([40, 60, 100]))
    text, x, truth = kinds(rng, n)[kind]
    formula = Curve.parse(text)
    y = heights(text, truth, x)
    size, has_bars = np.ptp(y), rng.random() < 0.5
    sigma = np.full(n, size * rng.uniform(0.005, 0.04))
    if has_bars:
        relative = kind in ("power", "arrhenius")
        sigma = (0.05 * np.abs(y) if relative else sigma) * rng.uniform(0.6, 1.4, n)
    y = y + sigma * rng.normal(size=n)
    bad = rng.permutation(n)[: int(outliers * n)]
    signs = rng.choice([-1, 1], len(bad) if rng.random() < 0.7 else 1)
    y[bad] += signs * size * rng.uniform(0.3, 2, len(bad))
    y[bad[:1]] = 9.99e6
    x_unit, y_unit = rng.choice([1, 1, 1e-17, 1e9], 2)
    good = ~np.isin(np.arange(n), bad)
    return Case(formula, x, y, sigma, good, np.array(truth, float), has_bars, x_unit, y_unit)
