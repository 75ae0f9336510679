"""A corner plot of one or two samplers' draws, by the corner package."""

from itertools import combinations_with_replacement
from math import floor, log10
from types import SimpleNamespace
from typing import Any

import corner
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayeswork.arrays import Array, Arrays
from bayeswork.reporting.style import BLUE, GREY, RED, WIDTH, literal
from bayeswork.wording import rounded

_BINS = 26
_MARGIN = 1.0  # Inches.
_CONTOURS: Any = {
    "bins": _BINS,
    "smooth": 0.8,
    "levels": (0.5, 0.9),
    "plot_datapoints": False,
    "plot_density": False,
    "no_fill_contours": True,
    "quiet": True,
}
_SAMPLERS: Any = (("main sampler", BLUE, "solid"), ("emcee", RED, "dashed"))


def draw_corner(*samplers: Arrays) -> Figure:
    labels, columns = zip(
        *(
            _readable(name, [draws[name].ravel().astype(float) for draws in samplers])
            for name in samplers[0]
        ),
        strict=True,
    )
    count, ranges = len(labels), list(map(_range, columns))
    main, *second = (np.column_stack(own) for own in zip(*columns, strict=True))
    side = min(WIDTH, max(3.6, 1.4 + 1.35 * count))
    figure, margin = Figure(figsize=(side, side)), _MARGIN / side
    grid = figure.add_gridspec(
        count, count, left=margin, bottom=margin, right=0.98, top=0.98, wspace=0.06, hspace=0.06
    )
    # Making axes is slow, so one spare stands in for all that corner leaves blank.
    spare = figure.add_subplot()
    panels = np.full((count, count), spare)
    for column, row in combinations_with_replacement(range(count), 2):
        panels[row, column] = figure.add_subplot(grid[row, column])
    corner.corner(
        main,
        fig=SimpleNamespace(axes=list(panels.flat), subplots_adjust=lambda **_: None),
        range=ranges,
        color=BLUE,
        max_n_ticks=0,  # Ticks are most of a panel's time, so only the outer panels get any.
        hist_kwargs={"density": True, "linewidth": 1.2},
        contour_kwargs={"linewidths": 1.2},
        **_CONTOURS,
    )
    spare.remove()
    for draws in second:
        _overlay(panels, draws, ranges)
    inches = (side - _MARGIN) / count
    for index, label in enumerate(labels):
        _quartiles(panels[index, index], main[:, index])
        _name(panels[-1, index].xaxis, label, ranges[index], inches, (0.5, -0.6 / inches))
        if index:
            _name(panels[index, 0].yaxis, label, ranges[index], inches, (-0.6 / inches, 0.5))
    for (row, column), axes in np.ndenumerate(panels):
        axes.spines[:].set_visible(True)
        axes.xaxis.set_visible(row == count - 1)
        axes.yaxis.set_visible(column == 0 < row)
    handles = [
        Line2D([], [], color=c, linestyle=d, label=n) for n, c, d in _SAMPLERS[: len(samplers)]
    ]
    figure.legend(handles=handles, loc="upper right", bbox_to_anchor=(0.98, 0.98))
    return figure


def _overlay(panels: Any, draws: Array, ranges: list[tuple[float, float]]) -> None:
    """Panel by panel, since a second call of `corner.corner` would set up every axis again."""
    _, colour, dashes = _SAMPLERS[1]
    for row, y in enumerate(draws.T):
        heights, edges = np.histogram(y, _BINS, ranges[row], density=True)
        axes = panels[row, row]
        line = {"color": colour, "linestyle": dashes, "linewidth": 1.2}
        axes.add_artist(Line2D(edges.repeat(2)[1:-1], heights.repeat(2), **line))
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.1 * heights.max()))
        for column, x in enumerate(draws.T[:row]):
            corner.hist2d(
                x,
                y,
                ax=panels[row, column],
                range=[ranges[column], ranges[row]],
                color=colour,
                contour_kwargs={"linewidths": 1.2, "linestyles": dashes},
                **_CONTOURS,
            )


def _quartiles(axes: Axes, values: Array) -> None:
    for place in np.quantile(values, [0.25, 0.5, 0.75]):
        line = Line2D([place] * 2, axes.get_ylim(), color=GREY, linestyle="dotted", linewidth=1)
        axes.add_artist(line)


def _name(
    axis: Axis, label: str, ends: tuple[float, float], inches: float, place: tuple[float, float]
) -> None:
    """A label that fits the panel, and round ticks that keep clear of the next one."""
    size = min(10, max(6.5, 125 * inches / max(map(len, label.splitlines()))))
    axis.set_label_text(label, fontsize=size)
    axis.set_label_coords(*place)
    low, high = ends
    ticks = [t for t in MaxNLocator(4).tick_values(*ends) if 0.06 < (t - low) / (high - low) < 0.94]
    axis.set_ticks(ticks, [f"{round(t, 9) + 0:g}" for t in ticks], fontsize=8.5, rotation=45)


def _readable(name: str, samples: list[Array]) -> tuple[str, list[Array]]:
    """A label and values with short ticks: logs of a long tail, and no large offset or exponent."""
    low, middle, high = np.quantile(samples[0], [0.005, 0.5, 0.995])
    label = literal(name)
    if all(s.min() > 0 for s in samples) and high - middle > 5 * (middle - low) and high > 6 * low:
        return f"log₁₀ {label}", [np.log10(s) for s in samples]
    width = high - low or np.ptp(samples[0])
    if abs(middle) > 100 * width:
        origin = rounded(abs(middle), 100 * width)
        label = f"{label}\n{'−' if middle > 0 else '+'} {origin}"
        samples = [s - np.sign(middle) * float(origin) for s in samples]
    if not -2 <= (power := floor(log10(width))) <= 3:
        return f"{label}{', in' if '\n' in label else '\nin'} 1e{power}", [
            s / 10.0**power for s in samples
        ]
    return label, samples


def _range(samples: list[Array]) -> tuple[float, float]:
    ends = np.array([np.quantile(s, [0.002, 0.998]) for s in samples])
    low, high = ends.min(), ends.max()
    pad = 0.08 * (high - low or np.ptp(samples[0]))
    return low - pad, high + pad
