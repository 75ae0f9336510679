"""A fit against each of its predictors: curves along numbers, and means at levels."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.arrays import Array
from bayeswork.inference.records import Estimate
from bayeswork.reporting import layout, marks
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.data_figures import series_time, stays_straight
from bayeswork.reporting.layout import log_axis
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.style import BLUE, GREEN, GREY, INK, PINK, Axes, Sheet, literal

_LEVEL_WIDTH = 0.7
_MOST_IN_NARROW = 10


class PanelRows(NamedTuple):
    """Its rows of curves.csv, and the points or, for a y of 0 and 1, the shares."""

    predictor: str
    curves: pd.DataFrame
    points: pd.DataFrame
    shares: pd.DataFrame | None

    @property
    def has_levels(self) -> bool:
        return bool(self.curves["tick"].iloc[0])

    @property
    def is_wide(self) -> bool:
        """Whether it has an interaction, or so many levels that it needs a row to itself."""
        is_crossed = bool(self.curves["level"].iloc[0])
        return self.has_levels and (is_crossed or self.curves["tick"].nunique() > _MOST_IN_NARROW)


def panels_of(
    curves: pd.DataFrame, points: pd.DataFrame, shares: pd.DataFrame | None
) -> Iterator[PanelRows]:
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
        yield PanelRows(str(name), own, rows.assign(xerr=errors), cells)


def by_predictor(sheet: Sheet, record: FitRecord, panels: list[PanelRows]) -> None:
    panels = sorted(panels, key=lambda panel: panel.is_wide)
    wide = sum(panel.is_wide for panel in panels[1:])
    grid = layout.panel_grid(sheet, len(panels) - wide, wide)
    every_point = pd.concat([panel.points for panel in panels])
    levels = dict.fromkeys(level for panel in panels for level in panel.curves["level"] if level)
    colours = {"": BLUE if not levels else INK}
    colours |= dict(zip(levels, cycle(marks.LEVEL_COLOURS)))
    for axes, panel in zip(grid, panels, strict=True):
        if not stays_straight(record, every_point):
            layout.choose_scales(axes, every_point, "y")
            layout.choose_scales(axes, panel.points, "" if panel.has_levels else "x")
        if panel.has_levels:
            _means(axes, record, panel, colours)
        else:
            _curves(axes, record, panel, colours)
        layout.label_x(axes, text.label_of(record, panel.predictor))
    layout.share_heights(grid)
    name = text.response(record)
    share = f"share with {name} = {record.curve.success or 1}"
    layout.label_y(grid, name if panels[0].shares is None else share)


def _split(table: pd.DataFrame) -> pd.Series:
    return table["level"].str.partition(" = ")[0]


def _fits(record: FitRecord, panel: PanelRows) -> dict[str, pd.DataFrame]:
    own = panel.curves[panel.curves["model"] == record.best]
    return {str(level): rows for level, rows in own.groupby("level", sort=False)}


def _draw_data(
    axes: Axes, panel: PanelRows, colours: dict[str, str], shifts: dict[str, float] | None = None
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


def _curves(axes: Axes, record: FitRecord, panel: PanelRows, colours: dict[str, str]) -> None:
    points, low, high = panel.points, panel.curves["x"].min(), panel.curves["x"].max()
    if text.is_logged(record, panel.predictor) and high > 2 * low > 0:
        log_axis(axes, "x", low, high)
    for level, band in _fits(record, panel).items():
        marks.draw_band(axes, band, literal(level or "fit"), colours[level])
    if panel.predictor == series_time(record):
        ordered = points[points["outlier"] == 0].sort_values("x")
        axes.plot(ordered["x"], ordered["y"], color=GREY, linewidth=0.7)
    _draw_predictions(axes, record)
    _draw_data(axes, panel, colours)
    for _, own in panel.curves[panel.curves["model"] == "baseline"].groupby("level", sort=False):
        axes.plot(own["x"], own["median"], "--", color=GREY, label=text.baseline(record))


def _means(axes: Axes, record: FitRecord, panel: PanelRows, colours: dict[str, str]) -> None:
    """The levels of a second factor stand side by side, and lines join each one's means."""
    fits = _fits(record, panel)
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
        if marks.has_reach(fit):
            for end in ("new_low", "new_high"):
                axes.hlines(fit[end], x - step / 2, x + step / 2, colour, ":", label=marks.REACH)
    _draw_data(axes, panel, colours, shifts)
    layout.name_levels(axes, fit["tick"].tolist())


def _draw_predictions(axes: Axes, record: FitRecord) -> None:
    """And the inverted values."""
    if "trials" in record.input.labels:
        return
    style: dict[str, Any] = {"capsize": 3, "zorder": 3}
    if new := [prediction.new_point for prediction in record.predictions]:
        at, label = [p.x for p in record.predictions], f"new point, {percent(record.level)}"
        middle = [each.median for each in new]
        if len(at) >= marks.LEAST_IN_BAND and (np.diff(at) > 0).all():
            low, high = np.transpose([each.interval[1:] for each in new])
            axes.fill_between(at, low, high, color=GREEN, alpha=0.25, linewidth=0)
            axes.plot(at, middle, color=GREEN, label=label)
        else:
            axes.errorbar(at, middle, _bars(new), fmt="s", color=GREEN, label=label, **style)
    among_data = (each for each in record.inversions if not each.extrapolated)
    pairs = [(x, each.response) for each in among_data for x in each.solutions]
    if pairs := [(x, y) for x, y in pairs if np.isfinite(x.high - x.low)]:
        (found, y), label = zip(*pairs, strict=True), f"inverted, {percent(record.level)}"
        middle = [each.median for each in found]
        axes.errorbar(middle, y, xerr=_bars(found), fmt="s", ms=4, color=PINK, label=label, **style)


def _bars(estimates: Sequence[Estimate]) -> Array:
    return np.abs([np.subtract(each.interval[1:], each.median) for each in estimates]).T
