"""Local means of a noisy sine: a fixed window against a fixed number of neighbours."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaln, xlog1py, xlogy

from bayeswork.arrays import Array
from bayeswork.baselines.smoothing import Local, Sample
from bayeswork.studies import Study, Sweep
from bayeswork.studies.case import Function, Settings, bind
from bayeswork.studies.moments import Measured
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.story import (
    DATA,
    THEORY,
    TRUTH,
    Chart,
    Panel,
    Series,
    Story,
    mse_panel,
    said,
    simulated,
)

GRID = (np.arange(200) + 0.5) / 200
TURN = 2 * np.pi
SINE = np.sin(TURN * GRID)
PAIRS = {1.0: 1, 0.5: 5, 0.1: 10, 0.01: 100}
SIZES = (100, 300, 1000, 3000, 10_000, 30_000, 100_000)
# The classical rates for a curve with two derivatives.
TUNED = {"h": lambda n: 0.01 * (n / 1e5) ** -0.2, "k": lambda n: round(4000 * (n / 1e5) ** 0.8)}


def generate(rng: np.random.Generator, n: int, noise_sd: float) -> tuple[Sample, Array]:
    x = np.sort(rng.random(n))
    return Sample.of(x, np.sin(TURN * x) + noise_sd * rng.standard_normal(n)), SINE


def smoother(size: str, kernel: str, degree: int = 0) -> Function:
    def estimate(sample: Sample, h: float, k: int) -> Array:
        reach: Any = {"bandwidth": h} if size == "h" else {"k": min(k, len(sample.x))}
        local = Local(kernel=kernel, degree=degree, **reach)
        return local.estimate(sample, GRID, variance=False).value

    return estimate


SIMPLE = {"box": smoother("h", "box"), "knn": smoother("k", "box")}
ALL = SIMPLE | {
    "tricube": smoother("h", "tricube"),
    "adaptive": smoother("k", "tricube"),
    "local_linear": smoother("k", "tricube", degree=1),
}


def window_mse(low: Array, width: Array, inverse_count: Array | float, noise_sd: float) -> Array:
    """The MSE at GRID of a mean over points that lie uniformly in a window."""
    middle = TURN * (low + width / 2)
    mean = np.sin(middle) * np.sinc(width)
    square = (1 - np.cos(2 * middle) * np.sinc(2 * width)) / 2
    return (mean - SINE) ** 2 + (square - mean**2 + noise_sd**2) * inverse_count


def box_window(h: float) -> tuple[Array, Array]:
    low = np.maximum(GRID - h, 0)
    return low, np.minimum(GRID + h, 1) - low


def box_mse(n: int, h: float, noise_sd: float) -> Array | None:
    """The count in a window is binomial. Where windows can be empty, no exact value is given."""
    low, width = box_window(h)
    if (1 - width.min()) ** n > 1e-4:
        return None
    count = np.arange(1, n + 1)
    ways = gammaln(n + 1) - gammaln(count + 1) - gammaln(n - count + 1)
    widths, which = np.unique(width.round(12), return_inverse=True)
    inverse = [
        np.exp(ways + xlogy(count, p) + xlog1py(n - count, -p)) @ (1 / count) for p in widths
    ]
    return window_mse(low, width, np.array(inverse)[which], noise_sd)


def knn_mse(n: int, k: int, noise_sd: float) -> Array:
    """The k nearest lie uniformly within reach of the next, in a window whose width is Beta."""
    nodes, weights = np.polynomial.legendre.leggauss(64)
    width = betaincinv(k + 1, n - k, (nodes[:, None] + 1) / 2) if k < n else np.ones((64, 1))
    low = np.clip(GRID - width / 2, 0, 1 - width)
    return weights / 2 @ window_mse(low, width, 1 / min(k, n), noise_sd)


def example(rng: np.random.Generator, settings: Settings, estimators: dict[str, Function]) -> Panel:
    sample, _ = bind(generate, settings, after=1)(rng)
    some = slice(None, None, -(-len(sample.x) // 300))
    series = [Series(DATA, "dots", sample.x[some], sample.y[some])]
    series += [
        Series(name, "line", GRID, bind(f, settings, after=1)(sample))
        for name, f in estimators.items()
    ]
    title = f"N = {settings['n']:,}\nh = {settings['h']:.2g}, K = {settings['k']}"
    return Panel(title, "x", "y", [*series, Series(TRUTH, "dashed", GRID, SINE)])


def edge_panel(swept: Swept) -> Panel:
    profiles = {name: tally.profile() for name, tally in swept.tallies[0].items()}
    series = [Series(name, "band", GRID, p["bias"], p["bias_mcse"]) for name, p in profiles.items()]
    return Panel("Bias over all replicates", "x", "Bias", series)


def empty_panel(swept: Swept) -> Panel:
    h = np.geomspace(swept.values[0], swept.values[-1], 60)
    chance = [np.mean((1 - box_window(one)[1]) ** swept.cases[0].settings["n"]) for one in h]
    points = replace(simulated(swept, "missing", only=["box"])[0], kind="points")
    return Panel(
        "", "h", "Share of empty windows", [Series(THEORY, "line", h, chance), points], "x"
    )


def story(outcome: Outcome) -> Story:
    fixed, tuned, edges, widths = (outcome[name] for name in ("n_fixed", "n_tuned", "edges", "h"))
    slopes = {f"slope of {name}, tuned": tuned.slope(name) for name in ALL}
    edge = {name: t.profile() for name, t in edges.tallies[0].items()}
    bias = {name: said(Measured(p["bias"][0], p["bias_mcse"][0])) for name, p in edge.items()}
    best = tuned.ranking(-1)[0]
    findings = [
        f"More data helps only if h and K move with it. At N = {fixed.values[-1]:,.0f} the box "
        f"kernel has an MSE of {said(fixed.at(-1, 'box'))} with h fixed and "
        f"{said(tuned.at(-1, 'box'))} with h tuned; kNN has {said(fixed.at(-1, 'knn'))} and "
        f"{said(tuned.at(-1, 'knn'))}.",
        f"Tuned, the log-log slopes are {said(tuned.slope('box'))} for the box and "
        f"{said(tuned.slope('knn'))} for kNN (theory: -0.8, or -0.6 where edge bias rules). The "
        f"least MSE at the largest N is {best}'s, {said(tuned.at(-1, best))}.",
        f"At the left edge, where all neighbours lie on one side, the bias is {bias['box']} for "
        f"the box, {bias['knn']} for kNN and {bias['local_linear']} for the local linear fit.",
        f"With h = {widths.values[0]:g} and N = {outcome.settings['n']}, the share of the box's "
        f"windows that are empty, and so give no value, is {said(widths.at(0, 'box', 'missing'))}.",
    ]
    pairs = [{**outcome.settings, "h": h, "k": k} for h, k in PAIRS.items()]
    growing = [s.cases[i].settings for s in (fixed, tuned) for i in (0, len(s.cases) // 2, -1)]
    title = f"Tuned: box slope {said(tuned.slope('box'))}"
    charts = [
        Chart(
            "size",
            "MSE against N. With h fixed the bias stays, and with K fixed the variance. Tuned, h "
            "goes as N to the power -1/5, and K as the power 4/5. Solid lines are exact theory.",
            [mse_panel(fixed, "N", "h and K fixed"), mse_panel(tuned, "N", title)],
            shared=True,
        ),
        Chart(
            "curves",
            "The box kernel and kNN on one sample. A gap in the box's curve is an empty window.",
            [example(deepcopy(outcome.rng), pair, SIMPLE) for pair in pairs],
            shared=True,
        ),
        Chart(
            "growing",
            "More data, with h and K fixed (top) and tuned (bottom). At most 300 points are drawn.",
            [example(outcome.rng, settings, SIMPLE) for settings in growing],
            columns=3,
            shared=True,
        ),
        Chart(
            "edges",
            "All five smoothers on the same data, and their bias with its Monte Carlo error. The "
            "tricube has the width h; adaptive and local_linear are LOESS of degree 0 and 1 on K.",
            [example(outcome.rng, edges.cases[0].settings, ALL), edge_panel(edges)],
        ),
        Chart(
            "windows",
            "Against the width: the box's MSE where it has a value, and how often it has none. "
            "The MSE has an exact theory only where empty windows are rare.",
            [mse_panel(widths, "h"), empty_panel(widths)],
        ),
    ]
    return Story(findings, charts, slopes)


study = Study(
    title="Kernel means and nearest neighbours",
    about="Each replicate has N points of sin(2πx) plus normal noise, with x uniform in (0, 1). "
    "The MSE is the mean over 200 evenly spaced x. The box takes the points within h, and kNN "
    "the K nearest, or all if there are fewer.",
    generate=generate,
    estimators=ALL,
    theory={"box": box_mse, "knn": knn_mse},
    sweep=[
        Sweep("n", SIZES, "n_fixed", estimators=SIMPLE),
        Sweep("n", SIZES, "n_tuned", TUNED),
        Sweep(
            "h",
            (0.003, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0),
            estimators={"box": SIMPLE["box"]},
        ),
        # As many neighbours as a window of the box holds.
        Sweep(
            "edge_n",
            (500,),
            "edges",
            {"n": lambda edge_n: edge_n, "k": lambda n, h: max(round(n * min(2 * h, 1)), 4)},
            effort=5,
        ),
    ],
    settings={"n": 100, "h": 0.1, "k": 10, "noise_sd": 0.3},
    limits={
        "n": range(10, 1_000_001),
        "edge_n": range(10, 1_000_001),
        "k": range(1, 1_000_001),
        "h": (1e-3, 1),
        "noise_sd": (0, 1e6),
    },
    replicates=60,
    story=story,
)
