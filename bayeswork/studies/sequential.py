"""The mean of a stream of vectors, updated one draw at a time."""

from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.running import running_mean
from bayeswork.studies import Study
from bayeswork.studies.outcome import Outcome
from bayeswork.studies.story import (
    DATA,
    THEORY,
    TRUTH,
    Chart,
    Panel,
    Series,
    Story,
    histogram,
    said,
    simulated,
)

CENTRE = np.array([0.0, 1.0, -1.0])
AXES = "xyz"


def draw(rng: np.random.Generator | np.random.RandomState, sd: float, *shape: int) -> Array:
    return rng.normal(CENTRE, sd, (*shape, len(CENTRE)))


def generate(rng: np.random.Generator, replicates: int, n: int, variance: float) -> Any:
    return draw(rng, variance**0.5, replicates, n), np.tile(CENTRE, (replicates, 1))


def cloud_charts(outcome: Outcome) -> list[Chart]:
    sd, count = outcome.settings["cloud_sd"], outcome.settings["cloud_draws"]
    cloud = draw(np.random.RandomState(outcome.settings["cloud_seed"]), sd, count)
    centre = Series(TRUTH, "points", CENTRE[:1], CENTRE[1:2], z=CENTRE[2:])
    dots = Series(DATA, "dots", cloud[:, 0], cloud[:, 1], z=cloud[:, 2])
    space, panels = Panel("", "x", "y", [dots, centre], z_label="z"), []
    u = np.linspace(-4, 4, 81)
    density = np.exp(-(u**2) / 2) / (sd * np.sqrt(2 * np.pi))
    for axis, values, mean in zip(AXES, cloud.T, CENTRE, strict=True):
        x = mean + sd * u
        series = [histogram(DATA, values, x[::4]), Series(TRUTH, "line", x, density)]
        panels.append(Panel("", axis, "Density", series))
    return [
        Chart("cloud", f"{count} draws of sd {sd:g} around (0, 1, -1).", [space]),
        Chart("histograms", "Each axis of those draws, beside its density.", panels, columns=3),
    ]


def story(outcome: Outcome) -> Story:
    swept, variance = outcome["n"], outcome.settings["variance"]
    last, slope = int(swept.values[-1]), swept.slope("running_mean")
    path = np.vstack([np.zeros(3), running_mean(draw(outcome.rng, variance**0.5, last))])
    n = np.unique(np.rint(np.append(0, np.geomspace(1, last, 2000)))).astype(int)
    one_run = [Series(axis, "line", n, path[n, i]) for i, axis in enumerate(AXES)]
    one_run += [Series(TRUTH, "dashed", [0, last], [mean, mean]) for mean in CENTRE]
    errors = [
        Series("one run", "line", n[1:], np.mean((path[n[1:]] - CENTRE) ** 2, axis=1)),
        Series(THEORY, "line", swept.values, swept.column("running_mean", "theory")),
        simulated(swept)[-1],
    ]
    findings = [
        f"After {last} draws of variance {variance:g}, the running mean has an MSE of "
        f"{said(swept.at(-1, 'running_mean'))} per axis (theory: σ²/n = {variance / last:.3g}), "
        f"and the log-log slope is {said(slope)} (theory: -1).",
        f"The start at (0, 0, 0) leaves no trace, as the first step goes all the way to the first "
        f"draw: the bias at n = {swept.values[0]:g} is "
        f"{said(swept.at(0, 'running_mean', 'bias'))}.",
    ]
    running = Chart(
        "running",
        "Left: one running estimate, from (0, 0, 0). Right: that run's squared error per axis in "
        "grey, and the mean over all replicates beside σ²/n.",
        [
            Panel("One run", "Draws n", "Estimate", one_run),
            Panel(f"Slope {said(slope)}", "Draws n", "Squared error", errors, "xy"),
        ],
    )
    return Story(findings, [running, *cloud_charts(outcome)], {"slope against n": slope})


study = Study(
    title="The sequential mean of vectors",
    about="Each replicate draws n vectors from a 3-D normal around (0, 1, -1), and updates the "
    "estimate by 1/n of its distance from each. The MSE is the mean over the three axes.",
    generate=generate,
    vectorised=True,
    estimators={"running_mean": lambda draws: running_mean(draws)[:, -1]},
    theory={"running_mean": lambda n, variance: variance / n},
    sweep={"n": (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)},
    settings={"variance": 4.0, "cloud_draws": 300, "cloud_sd": 1.3, "cloud_seed": 1234},
    limits={
        "n": range(1, 1_000_001),
        "variance": (1e-12, 1e40),
        "cloud_draws": range(2, 10_001),
        "cloud_sd": (1e-6, 1e20),
        "cloud_seed": range(2**32),
    },
    replicates=5000,
    story=story,
)
