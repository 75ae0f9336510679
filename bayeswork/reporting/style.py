"""The look that all figures share."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.figure import Figure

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


def literal(text: object) -> str:
    """Users' text for a label: matplotlib would read `$` as maths, and hide a leading `_`."""
    shown = "".join(c if c.isprintable() else " " for c in str(text)).replace("$", r"\$")
    return "\u200b" + shown if shown.startswith("_") else shown


def thinned(count: int, most: int = MOST_POINTS) -> Array:
    """Indices of at most `most` of `count` points, in order and the same on every run."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
