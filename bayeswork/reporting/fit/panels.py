"""A formula's fit against each of its predictors: curves along numbers, and means at levels."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.reporting.fit import marks, text
from bayeswork.reporting.fit.data_figures import draw_baseline, draw_predictions
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.style import BLUE, GREY, INK, literal

_LETTERS = 66  # So many fit across the page.


class Panel(NamedTuple):
    """Its rows of curves.csv, and the points that go with them."""

    predictor: str
    curves: pd.DataFrame
    points: pd.DataFrame

    @property
    def has_levels(self) -> bool:
        return bool(self.curves["tick"].iloc[0])


def panels_of(curves: pd.DataFrame, points: pd.DataFrame) -> Iterator[Panel]:
    """A factor that interacts has two: one of its own, and one with a line for each other level."""
    curves, points = (own.assign(split=_split(own)) for own in (curves, points))
    for (name, split), own in curves.groupby(["predictor", "split"], sort=False):
        rows = points[(points["predictor"] == name) & (points["split"] == split)]
        errors = rows.get("xerr" if name == "x" and "x as given" in rows else f"xerr:{name}", 0.0)
        yield Panel(str(name), own, rows.assign(xerr=errors))


def by_predictor(record: FitRecord, panels: list[Panel], *, joined: str = "") -> Figure:
    """The points along the predictor `joined` are one series in time."""
    figure, grid = marks.panel_grid(len(panels))
    room = _LETTERS // grid[0].get_gridspec().ncols  # type: ignore[union-attr]
    levels = dict.fromkeys(level for panel in panels for level in panel.curves["level"] if level)
    colours = {"": BLUE if not levels else INK}
    colours |= {level: marks.LEVEL_COLOURS[k % 6] for k, level in enumerate(levels)}
    for axes, panel in zip(grid, panels, strict=True):
        if panel.has_levels:
            _means(axes, record, panel, colours, room)
        else:
            _curves(axes, record, panel, colours, is_series=panel.predictor == joined)
        marks.label_x(axes, text.label_of(record, panel.predictor))
    _share_heights(grid)
    marks.label_y(grid, text.response(record))
    marks.legend_above(figure)
    return figure


def _split(table: pd.DataFrame) -> pd.Series:
    return table["level"].str.partition(" = ")[0]


def _fits(record: FitRecord, panel: Panel) -> dict[str, pd.DataFrame]:
    own = panel.curves[panel.curves["model"] == record.best]
    return {str(level): rows for level, rows in own.groupby("level", sort=False)}


def _coloured(panel: Panel, colours: dict[str, str]) -> pd.DataFrame:
    return panel.points.assign(colour=panel.points["level"].map(colours | {"": INK}))


def _curves(
    axes: Axes, record: FitRecord, panel: Panel, colours: dict[str, str], *, is_series: bool
) -> None:
    points = panel.points
    marks.choose_scales(axes, points)
    if text.is_logged(record, panel.predictor):
        _log_x(axes, panel.curves["x"].min(), panel.curves["x"].max())
    for level, band in _fits(record, panel).items():
        marks.draw_band(axes, band, literal(level or f"{record.best} fit"), colours[level])
        if "new_low" in band and band["new_low"].notna().any():
            style = {"color": colours[level], "linestyle": ":", "linewidth": 1.2}
            axes.plot(band["x"], band["new_low"], label=_new_points(record), **style)  # type: ignore[arg-type]
            axes.plot(band["x"], band["new_high"], **style)  # type: ignore[arg-type]
    if is_series:
        ordered = points[points["outlier"] == 0].sort_values("x")
        axes.plot(ordered["x"], ordered["y"], color=GREY, linewidth=0.7)
    draw_predictions(axes, record)
    marks.draw_points(axes, _coloured(panel, colours), light=len(points) > 150, size=4)
    for _, own in panel.curves.groupby("level", sort=False):
        draw_baseline(axes, record, own)


def _means(axes: Axes, record: FitRecord, panel: Panel, colours: dict[str, str], room: int) -> None:
    """The levels of a second factor stand side by side, and lines join each one's means."""
    fits, points = _fits(record, panel), _coloured(panel, colours)
    marks.choose_scales(axes, points, "y")
    step = 0.66 / len(fits)
    shifts = dict(zip(fits, step * (np.arange(len(fits)) - (len(fits) - 1) / 2), strict=True))
    for level, fit in fits.items():
        x, colour = fit["x"] + shifts[level], colours[level]
        for low, high, width in ((*marks.ends_in(fit), 1.5), ("q25", "q75", 4)):
            axes.vlines(x, fit[low], fit[high], colour, linewidth=width, zorder=3)
        style = {"color": colour, "ms": 6, "mfc": "white", "mew": 1.5, "lw": 1, "zorder": 4}
        label = literal(level or "fitted mean")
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
    jitter = step * np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
    places = points["x"] + points["level"].map(shifts) + jitter
    marks.draw_points(axes, points.assign(x=places), light=True, size=4)
    marks.name_levels(axes, fit["tick"].tolist(), room)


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
