"""What frames the figures of a fit: panels, scales and labels."""

import re
from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from bayeswork.design import spans_decades
from bayeswork.reporting.style import WIDTH, literal
from bayeswork.tables.dates import Calendar

_LETTERS = 66  # So many fit along an axis as wide as the page.
_POWERS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BASES = {"log": np.e, "ln": np.e, "log2": 2, "log10": 10}


def choose_scales(axes: Axes, rows: pd.DataFrame, names: str = "xy") -> None:
    """Logarithmic where the good points span decades. Zero then stands apart, at the end."""
    good = rows[rows["outlier"] == 0]
    for name in names:
        values, set_scale = good[name].to_numpy(), getattr(axes, f"set_{name}scale")
        if not spans_decades(values):
            continue
        if values.min() > 0:
            set_scale("log")
        else:
            least = 10 ** np.floor(np.log10(values[values > 0].min()))
            set_scale("symlog", linthresh=least, linscale=0.6)


def label_x(axes: Axes, label: str) -> None:
    """Days since a date are shown as dates. The axis must have its limits by now."""
    calendar = Calendar.in_label(label)
    if calendar is None or calendar.clock_only:
        axes.set_xlabel(literal(label))
        return
    origin, limits = date2num(calendar.origin), axes.get_xlim()
    locator = AutoDateLocator(minticks=3, maxticks=7)
    ticks = np.asarray(locator.tick_values(*num2date(origin + np.array(limits))))
    formatter = ConciseDateFormatter(locator)
    axes.set_xticks(ticks - origin, formatter.format_ticks(ticks))
    name, period = label.rpartition(" (days since")[0], formatter.get_offset()
    axes.set(xlim=limits, xlabel=literal(f"{name} ({period})" if period else name))


def panel_grid(count: int, wide: int = 0) -> tuple[Figure, list[Axes]]:
    """As many axes, in rows of at most three, and then some `wide` ones that have a row each."""
    columns = count if count <= 3 else 2 if count == 4 else 3
    upper = ceil(count / columns)
    rows = upper + wide
    height = 0.5 + 2.9 * rows if rows > 1 else 4.8 if count == 1 else 3.8
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    places = [grid[index] for index in range(count)] + [grid[row, :] for row in range(upper, rows)]
    return figure, [figure.add_subplot(place) for place in places]


def label_y(panels: Sequence[Axes], label: str) -> None:
    """The log of a column is shown as that column, on a logarithmic axis."""
    logged = re.fullmatch(r"(log|ln|log2|log10)\(([\w.]+)\)", label)
    if logged and all(_is_plain_range(axes) for axes in panels):
        label = logged[2]
        for axes in panels:
            _tick_powers(axes, _BASES[logged[1]])
    for axes in panels:
        if (place := axes.get_subplotspec()) and place.is_first_col():
            axes.set_ylabel(literal(label))


def _is_plain_range(axes: Axes) -> bool:
    return axes.get_yscale() == "linear" and np.abs(axes.get_ylim()).max() < 100


def _tick_powers(axes: Axes, base: float) -> None:
    limits = axes.get_ylim()
    low, high = base ** np.array(limits)
    locator = LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=9)
    ticks = np.asarray((MaxNLocator(6) if high < 8 * low else locator).tick_values(low, high))
    ticks = ticks[(ticks >= low) & (ticks <= high)]
    axes.set_yticks(np.log(ticks) / np.log(base), [_number(tick) for tick in ticks])
    axes.set_ylim(limits)


def _number(value: float) -> str:
    digits, _, power = f"{value:g}".partition("e")
    if not power:
        return digits
    return ("" if digits == "1" else f"{digits}×") + "10" + str(int(power)).translate(_POWERS)


def name_levels(axes: Axes, names: Sequence[str]) -> None:
    """At 0, 1 and so on. Names that would overlap are turned."""
    place = axes.get_subplotspec()
    room = _LETTERS * (len(place.colspan) / place.get_gridspec().ncols if place else 1)
    names = [literal(name if len(name) <= 16 else name[:15] + "…") for name in names]
    if (needed := len(names) * (1 + max(map(len, names)))) > 1.2 * room:
        angle = 45 if 3 * len(names) <= room else 90
        axes.set_xticks(
            range(len(names)),
            names,
            rotation=angle,
            ha="right",
            va="center",
            rotation_mode="anchor",
            fontsize=9,
        )
    else:
        axes.set_xticks(range(len(names)), names, fontsize=8.5 if needed > room else None)
    axes.set_xlim(-0.6, len(names) - 0.4)


def share_heights(grid: list[Axes]) -> None:
    """So that the sizes of effects can be compared, unless a wild point sits on a frame."""
    on_frame = any(not own.get_clip_on() for axes in grid for own in axes.collections)
    if len({axes.get_yscale() for axes in grid}) == 1 and not on_frame:
        lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
        for axes in grid:
            axes.set_ylim(min(lows), max(highs))
