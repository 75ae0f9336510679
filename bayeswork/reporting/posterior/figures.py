"""Corner and rank plots of any posterior."""

import logging
from collections.abc import Sequence
from math import ceil, floor, log10
from typing import Any

import corner
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, NullLocator
from xarray import DataTree

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.trees import scalar_draws
from bayeswork.reporting.numbers import rounded
from bayeswork.reporting.page import Plot
from bayeswork.reporting.style import BLUE, GREY, RED, WIDTH, literal, new_figure

MOST_IN_CORNER = 7
MOST_RANKED = 12
_BINS, _RANK_BINS = 26, 15
_SAMPLERS: Any = (("main sampler", BLUE, "solid"), ("emcee", RED, "dashed"))


def corner_plot(name: str, tree: DataTree, parameters: Sequence[str]) -> Plot:
    """Both samplers' draws of the first few `parameters` that are not constant."""
    varying = _varying(tree, parameters)
    draws = dict(list(varying.items())[:MOST_IN_CORNER])
    second = scalar_draws(tree, "emcee", draws) if "emcee" in tree.children else {}
    caption = "The posterior" + (" from both samplers." if second else ".")
    caption += " Dotted lines are the median and quartiles"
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
    """Only the lower triangle gets axes, since making them is most of a corner plot's time."""
    groups = [group for group in (draws, second) if group]
    panels = [_readable(name, [g[name].ravel().astype(float) for g in groups]) for name in draws]
    ranges, count = [_range(samples) for _, samples in panels], len(panels)
    side = min(WIDTH, 1.4 + 1.35 * count) if count > 1 else 3.6
    figure, margin = Figure(figsize=(side, side)), 0.9 / side
    grid = figure.add_gridspec(
        count, count, left=margin, bottom=margin, right=0.98, top=0.98, hspace=0.06, wspace=0.06
    )
    for row, column in np.transpose(np.tril_indices(count)).tolist():
        axes = figure.add_subplot(grid[row, column])
        (across, xs), (up, ys) = panels[column], panels[row]
        if row == column:
            _histograms(axes, xs, ranges[column])
        else:
            _contours(axes, xs, ys, [ranges[column], ranges[row]])
        inches = (side - 0.9) / count
        _mark(axes.xaxis, across if row == count - 1 else None, inches)
        _mark(axes.yaxis, up if row and not column else None, inches)
    handles = [
        Line2D([], [], color=c, linestyle=d, label=n) for n, c, d in _SAMPLERS[: len(groups)]
    ]
    figure.legend(handles=handles, loc="upper right")
    return figure


def _histograms(axes: Axes, samples: list[Array], span: tuple[float, float]) -> None:
    for values, (_, colour, dashes) in zip(samples, _SAMPLERS, strict=False):
        counts, edges = np.histogram(values, _BINS, span)
        axes.stairs(counts / len(values), edges, color=colour, linestyle=dashes, linewidth=1.2)
    quartiles = np.quantile(samples[0], [0.25, 0.5, 0.75])
    axes.vlines(quartiles, 0, 1, GREY, "dotted", transform=axes.get_xaxis_transform(), linewidth=1)
    axes.set_xlim(span)


def _contours(
    axes: Axes, xs: list[Array], ys: list[Array], spans: list[tuple[float, float]]
) -> None:
    logging.disable(logging.WARNING)  # corner tells the root logger of sparse contours.
    try:
        for x, y, (_, colour, dashes) in zip(xs, ys, _SAMPLERS, strict=False):
            corner.hist2d(
                x,
                y,
                ax=axes,
                range=spans,
                bins=_BINS,
                smooth=0.8,
                levels=(0.5, 0.9),
                color=colour,
                contour_kwargs={"linestyles": dashes, "linewidths": 1.2},
                plot_datapoints=False,
                plot_density=False,
                no_fill_contours=True,
            )
    finally:
        logging.disable(logging.NOTSET)
    axes.set(xlim=spans[0], ylim=spans[1])


def _mark(axis: Axis, label: str | None, inches: float) -> None:
    """Ticks and a label on the outer edge, in a size that fits the panel, and nothing inside."""
    if label is None:
        axis.set_major_locator(NullLocator())
        return
    axis.set_major_locator(MaxNLocator(4, prune="both"))
    axis.set_tick_params(labelsize=8.5, labelrotation=45)
    axis.set_label_text(label, fontsize=min(10, max(6.5, 125 * inches / len(label))))
    axis.set_label_coords(
        *((0.5, -0.55 / inches) if isinstance(axis, XAxis) else (-0.6 / inches, 0.5))
    )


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
