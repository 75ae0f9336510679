"""A corner plot of one or two samplers' draws.

All panels share one pair of axes, on which panel (row, column) is a unit square: making and
drawing axes would otherwise be most of a report's time. The corner package is not used, since it
imports ArviZ, which takes longer than a small fit.
"""

from math import floor, log10
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from bayeswork.arrays import Array, Arrays
from bayeswork.reporting.style import BLUE, GREY, INK, RED, WIDTH, literal
from bayeswork.wording import rounded

_BINS = 26
_SMOOTHING = 0.8  # In bins.
_PITCH = 1.06  # From one panel to the next.
_MARGIN = 1.0  # Inches.
_SAMPLERS: Any = (("main sampler", BLUE, "solid"), ("emcee", RED, "dashed"))


def draw_corner(*samplers: Arrays) -> Figure:
    names = list(samplers[0])
    count, side = len(names), min(WIDTH, max(3.6, 1.4 + 1.35 * len(names)))
    figure, margin = Figure(figsize=(side, side)), _MARGIN / side
    axes = figure.add_axes((margin, margin, 0.98 - margin, 0.98 - margin), frameon=False)
    lefts = _PITCH * np.arange(count)
    bottoms, shares = lefts[::-1], []
    across: dict[float, str] = {}
    up: dict[float, str] = {}
    for row, name in enumerate(names):
        label, samples = _readable(name, [draws[name].ravel().astype(float) for draws in samplers])
        low, high = _range(samples)
        shares.append([(values - low) / (high - low) for values in samples])
        _histograms(axes, shares[row], lefts[row], bottoms[row])
        for column in range(row):
            _contours(axes, shares[column], shares[row], lefts[column], bottoms[row])

        inches = (side - _MARGIN) / count
        words: dict[str, Any] = {
            "fontsize": min(10, max(6.5, 125 * inches / max(map(len, label.splitlines())))),
            "ha": "center",
            "va": "center",
        }
        across |= {lefts[row] + at: text for at, text in _ticks(low, high).items()}
        axes.text(lefts[row] + 0.5, -0.75 / inches, label, **words)
        if row:
            up |= {bottoms[row] + at: text for at, text in _ticks(low, high).items()}
            axes.text(-0.78 / inches, bottoms[row] + 0.5, label, rotation=90, **words)
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
    corners = [(lefts[column], bottoms[row]) for row in range(count) for column in range(row + 1)]
    frames = LineCollection(
        [square + at for at in corners], colors=INK, linewidths=0.7, clip_on=False
    )
    axes.add_collection(frames)
    axes.set_xticks(list(across), across.values())
    axes.set_yticks(list(up), up.values())
    axes.set(xlim=(0, lefts[-1] + 1), ylim=(0, lefts[-1] + 1))
    axes.tick_params(labelsize=8.5, labelrotation=45)
    handles = [
        Line2D([], [], color=c, linestyle=d, label=n) for n, c, d in _SAMPLERS[: len(samplers)]
    ]
    axes.legend(handles=handles, loc="upper right")
    return figure


def _ticks(low: float, high: float) -> dict[float, str]:
    """Round values, by their place across a panel."""
    values = MaxNLocator(4).tick_values(low, high)
    marks = {(value - low) / (high - low): f"{round(value, 9) + 0:g}" for value in values}
    return {at: text for at, text in marks.items() if 0.06 < at < 0.94}


def _histograms(axes: Axes, samples: list[Array], left: float, bottom: float) -> None:
    counts = np.array([np.histogram(s, _BINS, (0, 1))[0] / len(s) for s in samples])
    edges = left + np.linspace(0, 1, _BINS + 1).repeat(2)[1:-1]
    for heights, (_, colour, dashes) in zip(0.92 * counts / counts.max(), _SAMPLERS, strict=False):
        axes.plot(edges, bottom + heights.repeat(2), color=colour, linestyle=dashes, linewidth=1.2)
    quartiles = left + np.quantile(samples[0], [0.25, 0.5, 0.75])
    axes.vlines(quartiles, bottom, bottom + 1, GREY, "dotted", linewidth=1)


def _contours(axes: Axes, xs: list[Array], ys: list[Array], left: float, bottom: float) -> None:
    """Of a smoothed histogram, around the densest 50% and 90% of the draws."""
    edges, places = np.linspace(0, 1, _BINS + 1), np.arange(_BINS)
    kernel = np.exp(-(((places[:, None] - places) / _SMOOTHING) ** 2) / 2)
    middles = (edges[1:] + edges[:-1]) / 2
    for x, y, (_, colour, dashes) in zip(xs, ys, _SAMPLERS, strict=False):
        heights = kernel @ np.histogram2d(y, x, [edges, edges])[0] @ kernel
        ordered = np.sort(heights, axis=None)
        levels = ordered[ordered.cumsum().searchsorted(np.array([0.1, 0.5]) * ordered.sum())]
        contours = contour_generator(left + middles, bottom + middles, heights)
        lines: Any = [line for level in levels for line in contours.lines(level)]
        style: Any = {"colors": colour, "linestyles": dashes, "linewidths": 1.2}
        axes.add_collection(LineCollection(lines, **style), autolim=False)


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
