"""What frames a figure: panels, scales and labels."""

import re
from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.reporting.style import Axes, Sheet, literal

_LETTERS = 66  # So many fit along an axis as wide as the page.
_POWERS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_BASES = {"log": np.e, "ln": np.e, "log2": 2, "log10": 10}


def choose_scales(axes: Axes, rows: pd.DataFrame, names: str = "xy") -> None:
    """Logarithmic where the good points span decades. Zero then stands apart, at the end."""
    from bayeswork.design import spans_decades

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


def log_axis(axes: Axes, name: Any, low: float, high: float) -> None:
    """For "x" or "y". A short range has too few powers of ten, so it gets ticks between them."""
    axes.set(**{f"{name}scale": "log"})
    if high < 50 * low:
        axes.locator_params(name, subs=(1, 2, 5) if high > 7 * low else (1, 1.5, 2, 3, 5, 7))
        getattr(axes, f"{name}axis").set(major_formatter="{x:g}", minor_formatter="")


def label_rows(axes: Axes, most: int = 10) -> None:
    """The x axis counts the rows of the table."""
    axes.set_xlabel("row")
    axes.locator_params("x", nbins=most, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)


def label_x(axes: Axes, label: str) -> None:
    """Days since a date are shown as dates. The axis must have its limits by now."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num, num2date

    from bayeswork.tables.dates import Calendar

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


def panel_grid(sheet: Sheet, count: int, wide: int = 0) -> list[Axes]:
    """As many axes, in rows of at most three, and then some `wide` ones that have a row each."""
    columns = count if count <= 3 else 2 if count == 4 else 3
    upper = ceil(count / columns)
    rows = upper + wide
    sheet.figure.set_figheight(0.5 + 2.9 * rows if rows > 1 else 4.8 if count == 1 else 3.8)
    grid = sheet.figure.add_gridspec(rows, columns)
    places = [grid[index] for index in range(count)] + [grid[row, :] for row in range(upper, rows)]
    return [sheet.figure.add_subplot(place) for place in places]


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
    from matplotlib.ticker import LogLocator, MaxNLocator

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
    names = [literal(name, 20) for name in names]
    needed = len(names) * (1 + max(map(len, names)))
    style: dict[str, Any] = {"fontsize": 8.5 if needed > room else None}
    if needed > 1.2 * room:
        angle = 45 if 3 * len(names) <= room else 90
        style |= {"rotation": angle, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    axes.set_xticks(range(len(names)), names, **style)
    axes.set_xlim(-0.6, len(names) - 0.4)


def name_lines(axes: Axes, names: Sequence[str], values: Sequence[str] = ()) -> None:
    """The lines of a forest plot, at 0, 1 and so on from the top, with `values` on their right."""
    axes.set_yticks(range(len(names)), [literal(name, 40) for name in names], fontsize=9.5)
    axes.set_ylim(len(names) - 0.4, -0.6)
    if values:
        right = axes.secondary_yaxis("right")
        right.set_yticks(range(len(names)), values, fontsize=9)
        right.tick_params(length=0)
        right.spines["right"].set_visible(False)


def share_heights(grid: list[Axes]) -> None:
    """So that the sizes of effects can be compared, unless a wild point sits on a frame."""
    on_frame = any(not own.get_clip_on() for axes in grid for own in axes.collections)
    if len({axes.get_yscale() for axes in grid}) == 1 and not on_frame:
        lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
        for axes in grid:
            axes.set_ylim(min(lows), max(highs))
