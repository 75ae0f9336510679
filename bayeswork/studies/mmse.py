"""A prior and noisy data: the MMSE estimate against each of them alone."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.means import average, mmse
from bayeswork.studies import Study
from bayeswork.studies.case import bind
from bayeswork.studies.outcome import Outcome
from bayeswork.studies.story import TRUTH, Chart, Panel, Series, Story, mse_panel, said

RATIOS = np.logspace(-3, 3, 13)
REGIMES = {"≪": 0.02, "≈": 1, "≫": 50}
SIZES = (1, 2, 3, 5, 10, 20, 50, 100, 200)


def generate(
    rng: np.random.Generator,
    replicates: int,
    n: int,
    prior_mean: float,
    prior_variance: float,
    noise_variance: float,
) -> tuple[Array, Array]:
    truth = rng.normal(prior_mean, prior_variance**0.5, replicates)
    values = rng.standard_normal((n, replicates))
    values *= noise_variance**0.5
    values += truth
    return values.T, truth


def shrunk(x: Array, prior_mean: float, prior_variance: float, noise_variance: float) -> Array:
    return mmse(x, noise_variance**0.5, prior_mean=prior_mean, prior_sd=prior_variance**0.5).value


def regime_panel(outcome: Outcome, sign: str) -> Panel:
    settings = dict(outcome.settings)
    settings["prior_variance"] = REGIMES[sign] * settings["noise_variance"] / settings["n"]
    data, truth = bind(generate, settings | {"replicates": 120}, after=1)(outcome.rng)
    series = [
        Series(name, "dots", truth, bind(estimator, settings, after=1)(data))
        for name, estimator in study.estimators.items()
    ]
    ends = [truth.min(), truth.max()]
    title = f"σy² {sign} σw²/N\nratio {REGIMES[sign]:g}"
    return Panel(title, "True Y", "Estimate", [*series, Series(TRUTH, "dashed", ends, ends)])


def story(outcome: Outcome) -> Story:
    prior, noise, size = outcome["prior_variance"], outcome["noise_variance"], outcome["n"]
    prior_variance, noise_variance, n = (outcome.settings[s.name] for s in (prior, noise, size))
    even = int(np.abs(np.log(prior.values * n / noise_variance)).argmin())
    slope, late = size.slope("sample_mean"), size.slope("mmse", beyond=size.values[-1] / 5)
    findings = [
        f"At σy² = {prior.values[even]:.3g} and σw²/N = {noise_variance / n:.3g}, the MMSE "
        f"estimate has an MSE of {said(prior.at(even, 'mmse'))}, against "
        f"{said(prior.at(even, 'sample_mean'))} for the sample mean and "
        f"{said(prior.at(even, 'prior_mean'))} for the prior mean.",
        f"With a narrow prior (σy² = {prior.values[0]:.3g}) its MSE is "
        f"{said(prior.at(0, 'mmse'))}, beside the limit σy². With a wide one "
        f"(σy² = {prior.values[-1]:.3g}) it is {said(prior.at(-1, 'mmse'))}, beside the limit "
        f"σw²/N = {noise_variance / n:.3g}. With σw² = {noise.values[-1]:g} the data say little, "
        f"and it is {said(noise.at(-1, 'mmse'))}, beside σy² = {prior_variance:.3g}.",
        f"Against N, the sample mean's MSE has a log-log slope of {said(slope)} (theory: -1). "
        f"The MMSE estimate's tends to -1 as the prior fades: above N = {size.values[-1] / 5:g} "
        f"it is {said(late)}.",
    ]
    equal = "σy² = σw²/N"
    panels = [
        mse_panel(prior, "σy²", "Prior variance", marks={equal: noise_variance / n}),
        mse_panel(noise, "σw²", "Noise variance", marks={equal: prior_variance * n}),
        mse_panel(size, "N", f"Number of points\nslope {said(slope)}"),
    ]
    charts = [
        Chart(
            "mse",
            "Simulated MSEs over theory's lines. The MMSE estimate follows the better of the "
            "other two, and halves the error where they are equal. The slope is the sample mean's.",
            panels,
            columns=3,
        ),
        Chart(
            "regimes",
            "Estimates against the truth in the three regimes. The MMSE estimate stays with the "
            "prior mean on the left, and with the sample mean on the right.",
            [regime_panel(outcome, sign) for sign in REGIMES],
            columns=3,
        ),
    ]
    slopes = {"slope of sample_mean against n": slope, "slope of mmse at large n": late}
    return Story(findings, charts, slopes)


study = Study(
    title="The MMSE estimate beside the sample mean and the prior mean",
    about="Each replicate draws a true Y from N(μ, σy²), and N measurements of it with normal "
    "noise of variance σw².",
    generate=generate,
    vectorised=True,
    estimators={
        "mmse": shrunk,
        "sample_mean": lambda x, noise_variance: average(x, noise_variance**0.5).value,
        "prior_mean": lambda x, prior_mean: np.full(len(x), prior_mean),
    },
    theory={
        "mmse": lambda n, prior_variance, noise_variance: (
            prior_variance * noise_variance / (noise_variance + n * prior_variance)
        ),
        "sample_mean": lambda n, noise_variance: noise_variance / n,
        "prior_mean": lambda prior_variance: prior_variance,
    },
    sweep=lambda n, prior_variance, noise_variance: {
        "prior_variance": RATIOS * noise_variance / n,
        "noise_variance": RATIOS * prior_variance * n,
        "n": SIZES,
    },
    settings={"prior_variance": 1.0, "noise_variance": 2.0, "n": 10, "prior_mean": 0.0},
    limits={
        "n": range(1, 1_000_001),
        "prior_variance": (1e-50, 1e50),
        "noise_variance": (1e-50, 1e50),
    },
    replicates=50_000,
    story=story,
)
