"""The look that all figures share, and the sheet on which each is drawn.

Matplotlib loads with the first sheet, so a summary for the terminal never waits for it.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

import numpy as np

from bayeswork.arrays import Array
from bayeswork.global_state import one_at_a_time

if TYPE_CHECKING:
    import matplotlib.axes
    import matplotlib.figure

type Axes = matplotlib.axes.Axes
type Figure = matplotlib.figure.Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN = "#0072B2", "#D55E00", "#009E73"
ORANGE, PINK, SKY = "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#8A8A8A"
DARK_COLOURS = ("#332288", "#999933", "#882255", "#44AA99", "#661100", "#555555")
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, *DARK_COLOURS)
MARKERS = "os^DvP<X>ph*"
WIDTH = 7.5
MOST_POINTS = 5000
_LEGEND_LETTERS, _HANDLE = 108, 7  # In a row of the legend, and the room beside each label.

# The x, the y and the text of each place that shows a text when it is pointed at in the page.
TIPS = WeakKeyDictionary[Axes, list[tuple[float, float, str]]]()

_SETTINGS: Any = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.labelsize": "medium",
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
    from matplotlib import rc_context

    with one_at_a_time(), rc_context(_SETTINGS):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


class Sheet:
    """A figure of the page's width, made without pyplot's global state."""

    def __init__(self) -> None:
        from matplotlib.figure import Figure

        self.figure = Figure(figsize=(WIDTH, WIDTH), layout="constrained")
        self.keys: dict[str, Any] = {}  # The legend's first entries, by their labels.

    def axes(self, rows: int = 1, columns: int = 1, *, height: float = 4.2, **shared: Any) -> Any:
        self.figure.set_figheight(height)
        return self.figure.subplots(rows, columns, **shared)

    def panels(self, count: int, columns: int, height: float, **shared: Any) -> list[Axes]:
        """As many axes, in rows that each have this `height`."""
        rows = ceil(count / columns)
        grid = self.axes(rows, columns, height=0.5 + rows * height, squeeze=False, **shared)
        for index in range(count, grid.size):
            grid.flat[index - columns].tick_params(labelbottom=True)
            grid.flat[index].remove()
        return list(grid.flat[:count])

    def key(self, label: str, colour: str, **style: Any) -> None:
        """An entry of the legend that stands for no one mark."""
        from matplotlib.lines import Line2D

        self.keys[label] = Line2D([], [], color=colour, **style)

    def finished(self) -> Figure:
        """With a legend of the keys and of all labelled marks, unless it has its own."""
        figure, entries = self.figure, dict(self.keys)
        for axes in figure.axes:
            for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
                entries.setdefault(label, handle)
        has_own = figure.legends or any(axes.get_legend() for axes in figure.axes)
        if entries.keys() - {"data"} and not has_own:
            widths = sorted((len(label) + _HANDLE for label in entries), reverse=True)
            columns = max(int(np.searchsorted(np.cumsum(widths), _LEGEND_LETTERS, "right")), 1)
            shape: dict[str, Any] = {"ncols": columns, "columnspacing": 1.2}
            figure.legend(entries.values(), entries, loc="outside upper center", **shape)
        return figure


def literal(text: object, most: int = 200) -> str:
    """Users' text for a label: matplotlib would read `$` as maths, and hide a leading `_`."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    shown = (shown if len(shown) <= most else shown[: most - 1] + "…").replace("$", r"\$")
    return "\u200b" + shown if shown.startswith("_") else shown


def thinned(count: int, most: int = MOST_POINTS) -> Array:
    """Indices of at most `most` of `count` points, in order and the same on every run."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
