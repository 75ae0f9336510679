"""A mean that moves: how much of the past should the estimate forget?"""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.running import forgetting_mean, running_mean
from bayeswork.studies import Study
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.story import DATA, TRUTH, Chart, Panel, Series, Story, mse_panel, said

START, END = np.array([0.0, 1.0, -1.0]), np.array([1.0, -1.0, 0.0])


def level(ticks: int) -> Array:
    return np.linspace(START, END, ticks)


def generate(
    rng: np.random.Generator, replicates: int, ticks: int, noise_sd: float
) -> tuple[Array, Array]:
    truth = np.broadcast_to(level(ticks), (replicates, ticks, 3))
    return truth + noise_sd * rng.standard_normal(truth.shape), truth


def exact_mse(ticks: int, noise_sd: float, forgetting: float) -> Array:
    """By tick and axis: the squared lag behind a steady drift, and the noise that is left."""
    age = np.arange(ticks)[:, None]
    weights = forgetting**age
    total = weights.cumsum(axis=0)
    lag = (age * weights).cumsum(axis=0) / total * (END - START) / (ticks - 1)
    return lag**2 + noise_sd**2 * (weights**2).cumsum(axis=0) / total**2


def over_time(swept: Swept, label: str, position: int, estimator: str) -> list[Series]:
    profile = swept.tallies[position][estimator].profile()
    mse, error = profile["mse"].reshape(-1, 3), profile["mcse"].reshape(-1, 3)
    tick = np.arange(1, len(mse) + 1)
    band = Series(label, "band", tick, mse.mean(axis=1), np.linalg.norm(error, axis=1) / 3)
    if (theory := swept.cases[position].theory.get(estimator)) is None:
        return [band]
    return [band, Series(label, "dashed", tick, theory.mean(axis=1))]


def story(outcome: Outcome) -> Story:
    swept, ticks = outcome["forgetting"], outcome.settings["ticks"]
    best, last = int(swept.column("fixed").argmin()), len(swept.cases) - 1
    shown = {f"f = {swept.values[i]:g}": i for i in sorted({min(1, last), best, last})}
    data = generate(outcome.rng, 1, ticks, outcome.settings["noise_sd"])[0][0]
    tracks = {"no_forgetting": running_mean(data), "auto": forgetting_mean(data, "auto")}
    tracks |= {label: forgetting_mean(data, swept.values[i]) for label, i in shown.items()}
    tick = np.arange(1, ticks + 1)
    panels = []
    for axis, name in enumerate("xyz"):
        lines = [Series(label, "line", tick, track[:, axis]) for label, track in tracks.items()]
        readings = Series(DATA, "dots", tick, data[:, axis])
        truth = Series(TRUTH, "dashed", tick, level(ticks)[:, axis])
        panels.append(Panel("", "Tick", name, [readings, *lines, truth]))
    errors = [s for name in ("no_forgetting", "auto") for s in over_time(swept, name, best, name)]
    errors += [s for label, i in shown.items() for s in over_time(swept, label, i, "fixed")]
    findings = [
        f"Over {ticks} ticks the mean without forgetting has an MSE of "
        f"{said(swept.at(best, 'no_forgetting'))}. The best of the fixed factors, "
        f"f = {swept.values[best]:g}, has {said(swept.at(best, 'fixed'))}, and auto, which is told "
        f"neither the drift nor the noise, has {said(swept.at(best, 'auto'))}.",
        f"A short memory is noisy and a long one lags. At f = {swept.values[0]:g} the variance is "
        f"{said(swept.at(0, 'fixed', 'variance'))} of an MSE of {said(swept.at(0, 'fixed'))}; at "
        f"f = {swept.values[-1]:g} it is {said(swept.at(-1, 'fixed', 'variance'))} of "
        f"{said(swept.at(-1, 'fixed'))}.",
    ]
    charts = [
        Chart(
            "tracks",
            "One run on each axis, and the MSE at each tick over all replicates. There the bands "
            "are one Monte Carlo error, and the dashed lines theory.",
            [*panels, Panel("", "Tick", "MSE", errors, "y")],
        ),
        Chart(
            "factor",
            "The MSE over all ticks against the fixed factor, over theory's lines. The other two "
            "estimators take no factor, and see the same data.",
            [mse_panel(swept, "Forgetting factor f", log="y")],
            columns=1,
        ),
    ]
    return Story(findings, charts)


study = Study(
    title="Tracking a mean that drifts",
    about="The mean moves steadily from (0, 1, -1) to (1, -1, 0), and each tick brings one "
    "reading with normal noise. A reading that is j ticks old has the weight fʲ. The MSE is the "
    "mean over the three axes and all ticks.",
    generate=generate,
    vectorised=True,
    estimators={
        "no_forgetting": running_mean,
        "auto": lambda data: forgetting_mean(data, "auto"),
        "fixed": forgetting_mean,
    },
    theory={
        "no_forgetting": lambda ticks, noise_sd: exact_mse(ticks, noise_sd, 1.0),
        "fixed": exact_mse,
    },
    sweep={"forgetting": (0.7, 0.8, 0.85, 0.9, 0.93, 0.95, 0.97, 0.98, 0.99)},
    settings={"ticks": 500, "noise_sd": 0.3},
    limits={"ticks": range(2, 5001), "noise_sd": (1e-6, 1e20), "forgetting": (1e-6, 1)},
    replicates=400,
    story=story,
)
