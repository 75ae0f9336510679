"""A corner plot of one or two samplers' draws, with the corner package's contours."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import floor, log10
from typing import Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.draws import Groups, arrays_in, scalar_draws
from bayeswork.reporting.page import Plot, plot
from bayeswork.reporting.posterior.scalars import Labels, blank, first, labelled, varying
from bayeswork.reporting.style import BLUE, GREY, RED, WIDTH, Axes, Sheet, literal
from bayeswork.wording import rounded

MOST_IN_CORNER = 7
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


def corner_plot(
    name: str, groups: Groups, parameters: Sequence[str], labels: Labels = None
) -> Plot:
    """Both samplers' draws of the first few `parameters` that are not constant."""
    if "emcee" in groups:  # It has no draws of a pooled parameter's levels.
        lacking = arrays_in(groups, "posterior").keys() - arrays_in(groups, "emcee").keys()
        parameters = [name for name in parameters if name not in lacking]
    candidates = varying(groups, parameters)
    draws = first(candidates, MOST_IN_CORNER)
    second = scalar_draws(groups, "emcee", draws) if "emcee" in groups else {}
    caption = "The posterior" + (" from both samplers." if second else ".")
    caption += " Dotted lines are the median and quartiles"
    caption += "; contours hold 50% and 90% of the draws." if len(draws) > 1 else "."
    if len(candidates) > len(draws):
        caption += f" These are the first {len(draws)} of {len(candidates)} parameters."
    samplers = [labelled(part, labels) for part in (draws, second) if part]
    return plot(name, caption, _draw, samplers) if draws else Plot(name, caption, blank)


def _draw(sheet: Sheet, samplers: list[Arrays]) -> None:
    """Panel by panel, since `corner.corner` would also set up the blank axes and every tick."""
    labels, samples = zip(
        *(
            _readable(name, [draws[name].ravel().astype(float) for draws in samplers])
            for name in samplers[0]
        ),
        strict=True,
    )
    count, ranges, figure = len(labels), list(map(_range, samples)), sheet.figure
    side = min(WIDTH, max(3.6, 1.4 + 1.35 * count))
    margin, inches = _MARGIN / side, (side - _MARGIN) / count
    figure.set(size_inches=(side, side), layout_engine=None)
    grid = figure.add_gridspec(
        count, count, left=margin, bottom=margin, right=0.98, top=0.98, wspace=0.06, hspace=0.06
    )
    for column, row in combinations_with_replacement(range(count), 2):
        axes = figure.add_subplot(grid[row, column], xlim=ranges[column])
        if row == column:
            _histograms(axes, samples[row], ranges[row])
        else:
            _contours(axes, samples[column], samples[row], [ranges[column], ranges[row]])
        axes.spines[:].set_visible(True)
        for axis, index, is_outer, place in (
            (axes.xaxis, column, row == count - 1, (0.5, -0.6 / inches)),
            (axes.yaxis, row, column == 0 < row, (-0.6 / inches, 0.5)),
        ):
            axis.set_visible(is_outer)
            if is_outer:
                _name(axis, labels[index], ranges[index], inches)
                axis.set_label_coords(*place)
    for name, colour, dashes in _SAMPLERS[: len(samplers)]:
        sheet.key(name, colour, linestyle=dashes)
    figure.legend(sheet.keys.values(), sheet.keys, loc="upper right", bbox_to_anchor=(0.98, 0.98))


def _histograms(axes: Axes, samples: list[Array], ends: tuple[float, float]) -> None:
    counted = [np.histogram(values, _BINS, ends, density=True) for values in samples]
    axes.set_ylim(0, top := 1.1 * max(heights.max() for heights, _ in counted))
    for (heights, edges), (_, colour, dashes) in zip(counted, _SAMPLERS, strict=False):
        axes.plot(edges.repeat(2)[1:-1], heights.repeat(2), color=colour, ls=dashes, lw=1.2)
    axes.vlines(np.quantile(samples[0], [0.25, 0.5, 0.75]), 0, top, GREY, "dotted", linewidth=1)


def _contours(axes: Axes, xs: list[Array], ys: list[Array], ends: list[Any]) -> None:
    from corner import hist2d

    for x, y, (_, colour, dashes) in zip(xs, ys, _SAMPLERS, strict=False):
        lines = {"linewidths": 1.2, "linestyles": dashes}
        hist2d(x, y, ax=axes, range=ends, color=colour, contour_kwargs=lines, **_CONTOURS)
    axes.set(xlim=ends[0], ylim=ends[1])


def _name(axis: Any, label: str, ends: tuple[float, float], inches: float) -> None:
    """A label that fits the panel, and round ticks that keep clear of the next one."""
    size = min(10, max(6.5, 125 * inches / max(map(len, label.splitlines()))))
    axis.set_label_text(label, fontsize=size)
    (low, high), locator = ends, axis.get_major_locator()
    locator.set_params(nbins=4, steps=None)
    ticks = [t for t in locator.tick_values(low, high) if 0.06 < (t - low) / (high - low) < 0.94]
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
        label += f"{', in' if '\n' in label else '\nin'} 1e{power}"
        samples = [s / 10.0**power for s in samples]
    return label, samples


def _range(samples: list[Array]) -> tuple[float, float]:
    ends = np.array([np.quantile(s, [0.002, 0.998]) for s in samples])
    low, high = ends.min(), ends.max()
    pad = 0.08 * (high - low or np.ptp(samples[0]))
    return low - pad, high + pad
