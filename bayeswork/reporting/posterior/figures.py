"""Corner and rank plots of any posterior."""

import logging
from collections.abc import Sequence
from math import ceil, floor, log10

import corner
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from xarray import DataTree

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.trees import scalar_draws
from bayeswork.reporting.numbers import rounded
from bayeswork.reporting.page import Plot
from bayeswork.reporting.style import BLUE, GREY, RED, WIDTH, literal, new_figure

MOST_IN_CORNER = 7
MOST_RANKED = 12
_RANK_BINS = 15


def corner_plot(name: str, tree: DataTree, parameters: Sequence[str]) -> Plot:
    """Both samplers' draws of the first few `parameters` that are not constant."""
    varying = _varying(tree, parameters)
    draws = dict(list(varying.items())[:MOST_IN_CORNER])
    second = scalar_draws(tree, "emcee", draws) if "emcee" in tree.children else {}
    caption = "The posterior" + (" from both samplers." if second else ".")
    caption += " Dashed lines are the median and quartiles"
    caption += "; contours hold 50% and 90% of the draws." if len(draws) > 1 else "."
    if len(varying) > len(draws):
        caption += f" These are the first {len(draws)} of {len(varying)} parameters."
    return Plot(name, caption, lambda: _corner(draws, second) if draws else _blank())


def rank_plot(name: str, tree: DataTree, parameters: Sequence[str]) -> Plot:
    draws = dict(list(_varying(tree, parameters).items())[:MOST_RANKED])
    caption = (
        "Rank plots: where each chain's draws fall among all the draws. "
        "Chains that mix give flat lines that cross each other."
    )
    return Plot(name, caption, lambda: _ranks(draws) if draws else _blank())


def _varying(tree: DataTree, parameters: Sequence[str]) -> Arrays:
    draws = scalar_draws(tree, "posterior", parameters)
    return {
        name: values
        for name, values in draws.items()
        if np.ptp(values.astype(float)) > 1e-15 * np.abs(values).max()
    }


def _blank() -> Figure:
    figure = Figure(figsize=(WIDTH, 0.5))
    figure.text(0.5, 0.5, "The draws do not vary, so there is nothing to draw.", ha="center")
    return figure


def _corner(draws: Arrays, second: Arrays) -> Figure:
    pairs = [
        [group[name].ravel().astype(float) for group in (draws, second) if group] for name in draws
    ]
    labels, shown = zip(*map(_readable, draws, pairs), strict=True)
    ranges = [_range(samples) for samples in shown]
    side = min(WIDTH, 1.4 + 1.35 * len(draws)) if len(draws) > 1 else 3.6
    figure = Figure(figsize=(side, side))
    logging.disable(logging.WARNING)  # corner tells the root logger of sparse contours.
    try:
        for index, (colour, dashes) in enumerate(
            [(BLUE, "solid"), (RED, "dashed")][: len(pairs[0])]
        ):
            corner.corner(
                np.column_stack([samples[index] for samples in shown]),
                fig=figure,
                labels=labels,
                range=ranges,
                color=colour,
                bins=24,
                smooth=1.0,
                levels=(0.5, 0.9),
                max_n_ticks=3,
                quantiles=None if index else (0.25, 0.5, 0.75),
                hist_kwargs={"density": True, "linewidth": 1.2},
                contour_kwargs={"linestyles": dashes, "linewidths": 1.2},
                plot_datapoints=False,
                plot_density=False,
                no_fill_contours=True,
            )
    finally:
        logging.disable(logging.NOTSET)
    _tidy(figure, len(draws), side)
    names = [("main sampler", BLUE), ("emcee", RED)][: len(pairs[0])]
    figure.legend(handles=[Line2D([], [], color=c, label=n) for n, c in names], loc="upper right")
    return figure


def _tidy(figure: Figure, count: int, side: float) -> None:
    """corner's margins and label offsets suit only its own figure size."""
    margin = 0.85 / side
    figure.subplots_adjust(left=margin, bottom=margin, right=0.98, top=0.98)
    panel = (side - 0.85) / count
    for (row, column), axes in np.ndenumerate(np.reshape(figure.axes, (count, count))):
        if column > row:
            axes.remove()
            continue
        axes.tick_params(labelsize=8.5)
        axes.xaxis.set_label_coords(0.5, -0.55 / panel)
        axes.yaxis.set_label_coords(-0.55 / panel, 0.5)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set_fontsize(min(10, 150 * panel / max(1, len(label.get_text())) / 1.2))


def _readable(name: str, samples: list[Array]) -> tuple[str, list[Array]]:
    """A label and values with short ticks: logs of a long tail, and no large offset or exponent."""
    low, middle, high = np.quantile(samples[0], [0.005, 0.5, 0.995])
    label = literal(name)
    if all(s.min() > 0 for s in samples) and high - middle > 5 * (middle - low) and high > 6 * low:
        return f"log₁₀ {label}", [np.log10(s) for s in samples]
    width = high - low or np.ptp(samples[0])
    if abs(middle) > 100 * width:
        origin = rounded(abs(middle), 100 * width)
        label = f"{label} {'−' if middle > 0 else '+'} {origin}"
        samples = [s - np.sign(middle) * float(origin) for s in samples]
    if not -2 <= (power := floor(log10(width))) <= 3:
        return f"({label}) / 1e{power}", [s / 10.0**power for s in samples]
    return label, samples


def _range(samples: list[Array]) -> tuple[float, float]:
    ends = np.array([np.quantile(s, [0.002, 0.998]) for s in samples])
    low, high = ends.min(), ends.max()
    pad = 0.08 * (high - low or np.ptp(samples[0]))
    return low - pad, high + pad


def _ranks(draws: Arrays) -> Figure:
    columns = min(len(draws), 3 if len(draws) != 4 else 4)
    rows = ceil(len(draws) / columns)
    figure, grid = new_figure(rows, columns, height=0.4 + 1.3 * rows, squeeze=False)
    edges, rng = np.linspace(0, 1, _RANK_BINS + 1), np.random.default_rng(0)
    for axes, (name, values) in zip(grid.flat, draws.items(), strict=False):
        ranks = np.lexsort((rng.random(values.size), values.ravel())).argsort() / values.size
        for chain in ranks.reshape(values.shape)[:8]:
            axes.stairs(np.histogram(chain, edges, density=True)[0], edges, baseline=None)
        axes.axhline(1, color=GREY, linewidth=0.6)
        axes.set(title=literal(name), xticks=[], yticks=[0, 1, 2], ylim=(0, 2), xlabel="rank")
    for axes in grid.flat[len(draws) :]:
        axes.remove()
    return figure
