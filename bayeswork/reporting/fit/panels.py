"""A formula's fit against each of its predictors: curves along numbers, and means at levels."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.fit import marks, text
from bayeswork.reporting.fit.data_figures import draw_baseline, draw_predictions, vertical
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.style import BLUE, GREY, INK, literal

_LEVEL_WIDTH = 0.7


class Panel(NamedTuple):
    """Its rows of curves.csv, and the points or, for a y of 0 and 1, the shares."""

    predictor: str
    curves: pd.DataFrame
    points: pd.DataFrame
    shares: pd.DataFrame | None

    @property
    def has_levels(self) -> bool:
        return bool(self.curves["tick"].iloc[0])


def panels_of(
    curves: pd.DataFrame, points: pd.DataFrame, shares: pd.DataFrame | None
) -> Iterator[Panel]:
    """A factor that interacts has two: its own, and one with a line for each level of the other."""
    for (name, split), own in curves.groupby(["predictor", _split(curves)], sort=False):
        rows, cells = (
            table
            if table is None
            else table[(table["predictor"] == name) & (_split(table) == split)]
            for table in (points, shares)
        )
        assert rows is not None
        errors = rows.get("xerr" if name == "x" and "x as given" in rows else f"xerr:{name}", 0.0)
        yield Panel(str(name), own, rows.assign(xerr=errors), cells)


def by_predictor(record: FitRecord, panels: list[Panel], *, joined: str = "") -> Figure:
    """The points along the predictor `joined` are one series in time."""
    crossed = sum(panel.has_levels and bool(panel.curves["level"].iloc[0]) for panel in panels)
    figure, grid = marks.panel_grid(len(panels) - crossed, wide=crossed)
    levels = dict.fromkeys(level for panel in panels for level in panel.curves["level"] if level)
    colours = {"": BLUE if not levels else INK}
    colours |= dict(zip(levels, cycle(marks.LEVEL_COLOURS)))
    for axes, panel in zip(grid, panels, strict=True):
        if panel.has_levels:
            _means(axes, record, panel, colours)
        else:
            _curves(axes, record, panel, colours, is_series=panel.predictor == joined)
        marks.label_x(axes, text.label_of(record, panel.predictor))
    _share_heights(grid)
    marks.label_y(grid, vertical(record, panels[0].shares))
    marks.legend_above(figure)
    return figure


def _split(table: pd.DataFrame) -> pd.Series:
    return table["level"].str.partition(" = ")[0]


def _fits(record: FitRecord, panel: Panel) -> dict[str, pd.DataFrame]:
    own = panel.curves[panel.curves["model"] == record.best]
    return {str(level): rows for level, rows in own.groupby("level", sort=False)}


def _draw_data(
    axes: Axes, panel: Panel, colours: dict[str, str], shifts: dict[str, float] | None = None
) -> None:
    """Levels have their `shifts` along the axis."""
    rows = panel.points if panel.shares is None else panel.shares
    rows = rows.assign(colour=rows["level"].map(colours | {"": INK}))
    if shifts:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(rows))
        beside = _LEVEL_WIDTH / len(shifts) * (jitter if panel.shares is None else -0.3)
        rows = rows.assign(x=rows["x"] + rows["level"].map(shifts) + beside)
    if panel.shares is None:
        marks.draw_points(axes, rows, light=bool(shifts) or len(rows) > 150, size=4)
    else:
        marks.draw_shares(axes, rows)


def _curves(
    axes: Axes, record: FitRecord, panel: Panel, colours: dict[str, str], *, is_series: bool
) -> None:
    points = panel.points
    marks.choose_scales(axes, points)
    if text.is_logged(record, panel.predictor):
        _log_x(axes, panel.curves["x"].min(), panel.curves["x"].max())
    for level, band in _fits(record, panel).items():
        marks.draw_band(axes, band, literal(level or "fit"), colours[level])
        if "new_low" in band and band["new_low"].notna().any():
            style = {"color": colours[level], "linestyle": ":", "linewidth": 1.2}
            axes.plot(band["x"], band["new_low"], label=_new_points(record), **style)  # type: ignore[arg-type]
            axes.plot(band["x"], band["new_high"], **style)  # type: ignore[arg-type]
    if is_series:
        ordered = points[points["outlier"] == 0].sort_values("x")
        axes.plot(ordered["x"], ordered["y"], color=GREY, linewidth=0.7)
    draw_predictions(axes, record)
    _draw_data(axes, panel, colours)
    for _, own in panel.curves.groupby("level", sort=False):
        draw_baseline(axes, record, own)


def _means(axes: Axes, record: FitRecord, panel: Panel, colours: dict[str, str]) -> None:
    """The levels of a second factor stand side by side, and lines join each one's means."""
    fits, points = _fits(record, panel), panel.points
    marks.choose_scales(axes, points, "y")
    step = _LEVEL_WIDTH / len(fits)
    shifts = dict(zip(fits, step * (np.arange(len(fits)) - (len(fits) - 1) / 2), strict=True))
    for level, fit in fits.items():
        x, colour = fit["x"] + shifts[level], colours[level]
        low, high = marks.ends_in(fit)
        bars = fit[[low, high]].sub(fit["median"], axis=0).abs().to_numpy().T
        axes.errorbar(x, fit["median"], bars, fmt="none", color=colour, capsize=4, zorder=3)
        axes.vlines(x, fit["q25"], fit["q75"], colour, linewidth=4, zorder=3)
        style = {"color": colour, "ms": 5, "mfc": "white", "mew": 1.3, "lw": 1, "zorder": 4}
        label = literal(level or ("marginal mean" if "averaged" in fit else "fit"))
        axes.plot(x, fit["median"], "o-" if level else "o", label=label, **style)  # type: ignore[arg-type]
        if "new_low" in fit and fit["new_low"].notna().any():
            ends = fit[["new_low", "new_high"]].to_numpy().ravel()
            axes.hlines(
                ends,
                *np.add.outer([-step / 2, step / 2], x.to_numpy().repeat(2)),
                colour,
                ":",
                label=_new_points(record),
            )
    _draw_data(axes, panel, colours, shifts)
    marks.name_levels(axes, fit["tick"].tolist())


def _new_points(record: FitRecord) -> str:
    return f"{percent(record.level)} of new points"


def _log_x(axes: Axes, low: float, high: float) -> None:
    if high > 2 * low > 0:
        axes.set_xscale("log")
        if high < 30 * low:  # Powers of ten would be too few.
            ticks = (1, 2, 5) if high > 7 * low else (1, 1.5, 2, 3, 5, 7)
            axes.xaxis.set(major_locator=LogLocator(subs=ticks), major_formatter="{x:g}")
            axes.xaxis.set_minor_formatter(NullFormatter())


def _share_heights(grid: list[Axes]) -> None:
    """So that the sizes of effects can be compared, unless a wild point sits on a frame."""
    on_frame = any(not own.get_clip_on() for axes in grid for own in axes.collections)
    if len({axes.get_yscale() for axes in grid}) == 1 and not on_frame:
        lows, highs = zip(*(axes.get_ylim() for axes in grid), strict=True)
        for axes in grid:
            axes.set_ylim(min(lows), max(highs))
