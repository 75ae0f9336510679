"""The look that all figures share."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from bayeswork.arrays import Array
from bayeswork.global_state import one_at_a_time

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN, ORANGE, PINK, SKY = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY = "#222222", "#8A8A8A"
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, INK, GREY)
WIDTH = 7.5
MOST_POINTS = 5000
_LEGEND_LETTERS, _HANDLE = 108, 7  # In a row of the legend, and the room beside each label.

_SETTINGS: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "font.size": 10.5,
    "legend.fontsize": "small",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # Journals refuse the default, Type 3.
    "svg.fonttype": "none",  # The browser draws the text, so names in any script show.
    "svg.hashsalt": "bayeswork",
    "text.usetex": False,
}


@contextmanager
def house_style() -> Iterator[None]:
    with one_at_a_time(), matplotlib.rc_context(_SETTINGS):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def new_figure(rows: int = 1, columns: int = 1, *, height: float = 4.2, **shared: Any) -> Any:
    """A figure of the page's width and its axes, made without pyplot's global state."""
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    return figure, figure.subplots(rows, columns, **shared)


def new_panels(count: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """As many axes, in rows that each have this `height`."""
    rows = -(-count // columns)
    figure, grid = new_figure(rows, columns, height=0.5 + rows * height, squeeze=False, **shared)
    for index in range(count, grid.size):
        grid.flat[index - columns].tick_params(labelbottom=True)
        grid.flat[index].remove()
    return figure, list(grid.flat[:count])


def legend_above(figure: Figure, keys: Sequence[Artist] = ()) -> None:
    """One entry for each of the `keys`, and then for each other label in any of its axes."""
    entries = {str(key.get_label()): key for key in keys}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries.setdefault(label, handle)
    if entries:
        widths = sorted((len(label) + _HANDLE for label in entries), reverse=True)
        columns = max(int(np.searchsorted(np.cumsum(widths), _LEGEND_LETTERS, side="right")), 1)
        figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=columns, columnspacing=1.2
        )


def log_axis(axes: Axes, name: str, low: float, high: float) -> None:
    """For "x" or "y". A short range has too few powers of ten, so it gets ticks between them."""
    axes.set(**{f"{name}scale": "log"})
    if high < 50 * low:
        ticks = LogLocator(subs=(1, 2, 5) if high > 7 * low else (1, 1.5, 2, 3, 5, 7))
        axis = getattr(axes, f"{name}axis")
        axis.set(major_locator=ticks, major_formatter="{x:g}", minor_formatter="")


def literal(text: object) -> str:
    """Users' text for a label: matplotlib would read `$` as maths, and hide a leading `_`."""
    shown = "".join(c if c.isprintable() else " " for c in str(text)).replace("$", r"\$")
    return "\u200b" + shown if shown.startswith("_") else shown


def thinned(count: int, most: int = MOST_POINTS) -> Array:
    """Indices of at most `most` of `count` points, in order and the same on every run."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
