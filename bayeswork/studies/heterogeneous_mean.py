"""Two groups measure one mean with different noise. When is the plain average a mistake?"""

from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.means import average, maximum_likelihood
from bayeswork.studies import Study, Sweep
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.story import Chart, Panel, Story, mse_panel, said, simulated

RATIOS = (0, 0.01, 0.1, 1 / 3, 0.6, 1, 1.5, 2, 3, 4, 5, 10, 100, 1000, 10_000)
SIZES = (2, 4, 10, 20, 50, 100, 200)
EFFORTS = {"": 1, "_x10": 10}


def noise(n: int, variance_1: float, variance_2: float) -> Array:
    return np.sqrt([variance_1, variance_2]).repeat(n // 2)


def generate(
    rng: np.random.Generator, replicates: int, n: int, variance_1: float, variance_2: float
) -> tuple[Array, float]:
    # Replicates run along memory, so that NumPy's loops are long however small n is.
    values = rng.standard_normal((n, replicates)).T
    values *= noise(n, variance_1, variance_2)
    return values, 0.0


def sweeps(variance_1: float, ratio_below: float, ratio_above: float) -> list[Sweep]:
    once = [
        Sweep("variance_2", [ratio * variance_1 for ratio in RATIOS], "variance_2"),
        Sweep("n", SIZES, "n_below", {"variance_2": ratio_below * variance_1}),
        Sweep("n", SIZES, "n_above", {"variance_2": ratio_above * variance_1}),
    ]
    return [replace(s, name=s.name + tag, effort=k) for tag, k in EFFORTS.items() for s in once]


def variance_panels(swept: Swept, variance_1: float) -> list[Panel]:
    low, high = swept.crossing("group_2", "average"), swept.crossing("group_1", "average")
    regions = {"group_2": (-np.inf, low.value), "average": (low.value, high.value)}
    regions["group_1"] = (high.value, np.inf)
    marks = {"σ₁²/3": variance_1 / 3, "3σ₁²": 3 * variance_1}
    title = f"{swept.cases[0].replicates:,} replicates"
    near: Panel = Panel(title, "σ₂²", "MSE", [], marks=marks, regions=regions)
    return [
        replace(near, series=simulated(swept, where=swept.values <= 5 * variance_1)),
        replace(near, series=simulated(swept, where=swept.values > 0), log="xy"),
    ]


def size_panel(swept: Swept) -> Panel:
    case = swept.cases[0]
    title = (
        f"σ₂² = {case.settings['variance_2']:g}, {case.replicates:,} replicates\n"
        f"slope of ml: {said(swept.slope('ml'))}"
    )
    return mse_panel(swept, "N", title)


def story(outcome: Outcome) -> Story:
    variance_1, fine = outcome.settings["variance_1"], outcome["variance_2_x10"]
    low, high = fine.crossing("group_2", "average"), fine.crossing("group_1", "average")
    sizes = [outcome[f"n_{side}{tag}"] for tag in EFFORTS for side in ("below", "above")]
    slopes = {f"slope of {e} in {s.name}": s.slope(e) for s in sizes for e in s.estimators}
    shrunk = np.median(sizes[0].errors("ml") / sizes[2].errors("ml"))
    findings = [
        f"Group 1 alone beats the plain average once σ₂² passes {said(high)} (theory: 3σ₁² = "
        f"{3 * variance_1:g}), and group 2 alone beats it below {said(low)} (theory: σ₁²/3 = "
        f"{variance_1 / 3:.3g}).",
        f"At σ₂² = {fine.values[-1]:g} the average has an MSE of {said(fine.at(-1, 'average'))}, "
        f"and the maximum-likelihood mean (ml), which weighs each point by its precision, "
        f"{said(fine.at(-1, 'ml'))}.",
        f"Against N, the log-log slope of ml's MSE is {said(sizes[2].slope('ml'))} below the "
        f"crossing and {said(sizes[3].slope('ml'))} above it (theory: -1). Ten times the "
        f"replicates make the Monte Carlo errors {shrunk:.1f} times smaller (theory: 3.2).",
    ]
    by_variance = [outcome[f"variance_2{tag}"] for tag in EFFORTS]
    charts = [
        Chart(
            "variance",
            "MSE against group 2's variance, near the crossings (left) and over the whole range "
            "(right). Lines are theory. The shading has the colour of the best of the three "
            "simple estimators, by the simulated crossings.",
            [panel for swept in by_variance for panel in variance_panels(swept, variance_1)],
        ),
        Chart(
            "size",
            "MSE against the number of points, below the crossing at 3σ₁² (left) and above it "
            "(right). More data does not change the order of the estimators.",
            [size_panel(swept) for swept in sizes],
            shared=True,
        ),
    ]
    crossings = {"crossing of group_1 and average": high, "crossing of group_2 and average": low}
    return Story(findings, charts, crossings | slopes)


study = Study(
    title="The mean of two groups with different noise",
    about="Each replicate has N/2 normal values of variance σ₁² and N/2 of variance σ₂², all "
    "around a mean of 0. The variances are known.",
    generate=generate,
    vectorised=True,
    estimators={
        "group_1": lambda x, n, variance_1: average(x[:, : n // 2], variance_1**0.5).value,
        "group_2": lambda x, n, variance_2: average(x[:, n // 2 :], variance_2**0.5).value,
        "average": lambda x, n, variance_1, variance_2: (
            average(x, noise(n, variance_1, variance_2)).value
        ),
        "ml": lambda x, n, variance_1, variance_2: (
            maximum_likelihood(x, noise(n, variance_1, variance_2)).value
        ),
    },
    theory={
        "group_1": lambda n, variance_1: 2 * variance_1 / n,
        "group_2": lambda n, variance_2: 2 * variance_2 / n,
        "average": lambda n, variance_1, variance_2: (variance_1 + variance_2) / (2 * n),
        "ml": lambda n, variance_1, variance_2: (
            2 * variance_1 * variance_2 / (n * (variance_1 + variance_2))
        ),
    },
    sweep=sweeps,
    settings={"n": 20, "variance_1": 1.0, "ratio_below": 2.0, "ratio_above": 10.0},
    limits={
        "n": range(2, 1_000_001, 2),
        "variance_1": (1e-40, 1e40),
        "variance_2": (0, 1e50),
        "ratio_below": (1e-6, 3),
        "ratio_above": (3, 1e6),
    },
    replicates=10_000,
    story=story,
)
