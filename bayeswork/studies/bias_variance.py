"""Polynomials of a noisy cubic: too stiff a model is biased, and too supple a one is noisy."""

from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.polynomial import polyval

from bayeswork.arrays import Array
from bayeswork.baselines.polynomial import fit_polynomial
from bayeswork.studies import Study, Sweep
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.story import DATA, TRUTH, Chart, Panel, Series, Story, histogram, said

cubic = partial(polyval, c=[-0.7, 2.2, 0.5, 1.0])
GRID = np.linspace(-0.99, 0.99, 100)
DEGREES = range(1, 9)
Y_RANGE = (-5, 5)


def points(rng: np.random.Generator, noise_sd: float, *shape: int) -> tuple[Array, Array]:
    x = rng.uniform(-1, 1, shape)
    return x, cubic(x) + rng.normal(0, noise_sd, shape)


# Data are the training x and y and the x to predict at; the truth is what is wanted there.


def evenly_spaced(rng: np.random.Generator, replicates: int, n: int, noise_sd: float) -> Any:
    x = np.linspace(-1, 1, n)
    y = cubic(x) + rng.normal(0, noise_sd, (replicates, n))
    return (x, y, GRID), np.tile(cubic(GRID), (replicates, 1))


def training(rng: np.random.Generator, replicates: int, n: int, noise_sd: float) -> Any:
    x, y = points(rng, noise_sd, replicates, n)
    return (x, y, x), y


def testing(rng: np.random.Generator, replicates: int, n: int, test_n: int, noise_sd: float) -> Any:
    at, wanted = points(rng, noise_sd, replicates, test_n)
    return (*points(rng, noise_sd, replicates, n), at), wanted


def predict(data: tuple[Array, Array, Array], degree: int) -> Array:
    x, y, at = data
    return fit_polynomial(x, y, degree=min(degree, x.shape[-1] - 1))(at)


def trained(data: tuple[Array, ...], trained_n: int, trained_seed: int, noise_sd: float) -> Array:
    """One cubic, the same for all replicates."""
    x, y = points(np.random.default_rng(trained_seed), noise_sd, trained_n)
    return predict((x, y, data[2]), 3)


def trained_risk(trained_n: int, trained_seed: int, noise_sd: float) -> float:
    x, weights = np.polynomial.legendre.leggauss(4)
    misfit = trained((x, x, x), trained_n, trained_seed, noise_sd) - cubic(x)
    return noise_sd**2 + weights / 2 @ misfit**2


def exact_parts(n: int, degree: int, noise_sd: float) -> tuple[float, float]:
    """Bias² and variance on evenly spaced x, from the matrix that takes y to the fit."""
    vander = partial(np.polynomial.legendre.legvander, deg=min(degree, n - 1))
    x = np.linspace(-1, 1, n)
    hat = vander(GRID) @ np.linalg.pinv(vander(x))
    return np.mean((hat @ cubic(x) - cubic(GRID)) ** 2), noise_sd**2 * np.sum(hat**2) / len(GRID)


def training_risk(n: int, degree: int, noise_sd: float) -> float | None:
    return noise_sd**2 * (1 - (degree + 1) / n) if 3 <= degree < n - 1 else None


def measured(swept: Swept, label: str, figure: str, kind: Any = "joined") -> Series:
    return Series(
        label, kind, swept.values, swept.column("fit", figure), swept.errors("fit", figure)
    )


def trade_off_chart(outcome: Outcome) -> Chart:
    train, test, split = outcome["train"], outcome["test"], outcome["degree"]
    n, noise_sd = outcome.settings["n"], outcome.settings["noise_sd"]
    noise = Series("noise", "dashed", split.values, noise_sd**2)
    means = [measured(swept, swept.name, "mse") for swept in (train, test)]
    means += [Series("train", "line", train.values, train.column("fit", "theory")), noise]
    medians = [*(measured(swept, swept.name, "median") for swept in (train, test)), noise]
    bias, variance = np.array([exact_parts(n, int(d), noise_sd) for d in split.values]).T
    total = split.column("fit") + noise_sd**2
    parts = [
        measured(split, "bias²", "bias_squared", "points"),
        measured(split, "variance", "variance", "points"),
        noise,
        Series("sum", "points", split.values, total, split.errors("fit")),
    ]
    exact = {"bias²": bias, "variance": variance, "sum": bias + variance + noise_sd**2}
    parts += [Series(label, "line", split.values, values) for label, values in exact.items()]
    caption = (
        f"The mean and the median risk on the {n} training points and on "
        f"{outcome.settings['test_n']:,} new ones; the highest medians are off the scale. Right: "
        "the test risk in parts, for evenly spaced training points, where all are finite. Solid "
        "lines are theory."
    )
    near = (noise_sd**2 / 40, 40 * max(noise_sd**2, test.column("fit", "median").min()))
    panels = [
        Panel("Random x: mean", "Degree", "Risk", means, "y"),
        Panel("Random x: median", "Degree", "Risk", medians, "y", y_range=near),
        Panel("Evenly spaced x", "Degree", "Risk", parts),
    ]
    return Chart("trade-off", caption, panels, columns=3)


def fits_panel(x: Array, y: Array, degree: int) -> Panel:
    """A row of x and y for each fit. The points shown are the first fit's."""
    curves, n = predict((x, y, GRID), degree), x.shape[1]
    series = [Series(DATA, "dots", x[0, :200], y[0, :200])]
    series += [Series("fit", "line", GRID, curves[0]), Series(TRUTH, "dashed", GRID, cubic(GRID))]
    series += [Series("other samples", "faint", GRID, curve) for curve in curves[1:]]
    title = f"N = {n}, degree {degree}" + ("*" if degree >= n else "")
    return Panel(title, "x", "y", series, y_range=Y_RANGE)


def risk_panel(swept: Swept) -> Panel:
    losses = {name: tally.first_losses for name, tally in swept.tallies[0].items()}
    edges = np.linspace(0, np.quantile(losses["trained"], 0.999), 50)
    series = [histogram(name, risks, edges) for name, risks in losses.items()]
    marks = {"noise": swept.cases[0].settings["noise_sd"] ** 2}
    return Panel("", "Risk", "Density", series, marks=marks)


def story(outcome: Outcome) -> Story:
    train, test, split, risk = (outcome[name] for name in ("train", "test", "degree", "risk"))
    noise_sd, rng = outcome.settings["noise_sd"], outcome.rng
    best, least = int(test.column("fit", "median").argmin()), int(split.column("fit").argmin())
    findings = [
        f"The median test risk is least at degree {test.values[best]:g}, with "
        f"{said(test.at(best, 'fit', 'median'))} against a noise of {noise_sd**2:.3g}. At degree "
        f"{test.values[-1]:g} it is {said(test.at(-1, 'fit', 'median'))}, while the training risk "
        f"is only {said(train.at(-1, 'fit'))}.",
        f"The mean test risk at degree {test.values[-1]:g} is {said(test.at(-1, 'fit'))}. At high "
        "degree that mean is of no use, as a few samples with gaps in x make nearly all of it.",
        f"On evenly spaced x, degree {split.values[0]:g} has a bias² of "
        f"{said(split.at(0, 'fit', 'bias_squared'))} and a variance of "
        f"{said(split.at(0, 'fit', 'variance'))}; degree {split.values[-1]:g} has a variance of "
        f"{said(split.at(-1, 'fit', 'variance'))}. Their sum is least at degree "
        f"{split.values[least]:g}.",
        f"A cubic trained on {outcome.settings['trained_n']} points has a risk of "
        f"{said(risk.at(0, 'trained'))}, which is {said(risk.excess(0, 'trained', 'true'))} above "
        "that of the true coefficients.",
    ]
    few = points(rng, noise_sd, 25, 5)
    samples = [points(rng, noise_sd, 1, n) for n in (5, 10, 100, 200, 1000)]
    charts = [
        trade_off_chart(outcome),
        Chart(
            "repeated",
            "Fits to 25 samples of 5 points. The lines agree and are all wrong; the quartics pass "
            "through every point and disagree.",
            [fits_panel(*few, degree) for degree in (1, 4)],
            shared=True,
        ),
        Chart(
            "risk",
            f"The risk over {len(risk.tallies[0]['true'].first_losses):,} samples of "
            f"{risk.values[0]:g} points, for trained coefficients and the true ones.",
            [risk_panel(risk)],
            columns=1,
        ),
        Chart(
            "fits",
            "One sample a row, and one degree a column. *The points cannot fix so many "
            "coefficients, so this is the polynomial of least degree through them all.",
            [fits_panel(*sample, degree) for sample in samples for degree in (1, 2, 5, 10)],
            columns=4,
            shared=True,
        ),
    ]
    return Story(findings, charts)


study = Study(
    title="Bias and variance of polynomial fits",
    about="The data are -0.7 + 2.2x + 0.5x² + x³ plus normal noise, with x in (-1, 1). Risk is "
    "the mean squared error in predicting y. The sweep `degree` measures the distance from the "
    "cubic itself, which is the risk less the noise.",
    generate=evenly_spaced,
    vectorised=True,
    estimators={"fit": predict},
    theory={"fit": lambda n, degree, noise_sd: sum(exact_parts(n, degree, noise_sd))},
    sweep=[
        Sweep("degree", DEGREES),
        Sweep("degree", DEGREES, "train", generate=training, theory={"fit": training_risk}),
        Sweep("degree", DEGREES, "test", generate=testing, theory={}),
        Sweep(
            "risk_n",
            [10],
            "risk",
            {"n": lambda risk_n: risk_n},
            effort=10,
            generate=training,
            estimators={"trained": trained, "true": lambda data: cubic(data[2])},
            theory={"trained": trained_risk, "true": lambda noise_sd: noise_sd**2},
        ),
    ],
    settings={"n": 10, "test_n": 1000, "noise_sd": 0.2, "trained_n": 100, "trained_seed": 0},
    limits={
        "n": range(2, 10_001),
        "test_n": range(1, 10_001),
        "risk_n": range(1, 10_001),
        "trained_n": range(4, 100_001),
        "trained_seed": range(2**32),
        "degree": range(16),
        "noise_sd": (1e-6, 1e6),
    },
    replicates=1000,
    story=story,
)
