"""Points, bands and intervals on one pair of axes, as all figures draw them."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.reporting.style import (
    BLUE,
    DARK_COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    TIPS,
    Axes,
    literal,
    thinned,
)

MOST_LABELS = 15
MOST_BARS = 500
REACH = "range of new points"
LEAST_IN_BAND = 5  # Fewer predictions are drawn one by one.
LEVEL_COLOURS = (BLUE, ORANGE, GREEN, PINK, SKY, GREY, *DARK_COLOURS[:3])

type Span = tuple[float, float]


def drawable(points: pd.DataFrame) -> pd.DataFrame:
    """The fitted rows, with the response as `y`, its errors as `low` and `high`, and its `side`."""
    rows = points.dropna(subset="pull")
    none = pd.Series(0.0, rows.index)

    def first(*names: str) -> pd.Series:
        return next((rows[name] for name in names if name in rows), none)

    limits = first("upper_limit") - first("lower_limit")
    trials = rows.get("trials", 1)
    return rows.assign(
        y=first("response", "y") / trials,
        fitted=rows["fitted"] / trials,
        low=first("response_low", "yerr:low", "yerr"),
        high=first("response_high", "yerr:high", "yerr"),
        side=rows.get("response_side", limits),
        xerr=first("xerr"),
    )


def as_points(rows: pd.DataFrame, x: str, y: str, errors: Any, outliers: list[int]) -> pd.DataFrame:
    """The same for a command that has no model of its points. Its outliers count as the wildest."""
    flagged = rows["row"].isin(outliers)
    points = rows.assign(x=rows[x], y=rows[y], low=errors, high=errors, xerr=0.0, side=0)
    return points.assign(outlier=flagged, pull=flagged * (rows[y] - rows[y].mean()))


def ends_in(quantiles: pd.DataFrame) -> tuple[str, str]:
    """The columns of the interval that the user chose."""
    return ("low", "high") if "low" in quantiles else ("q05", "q95")


def draw_intervals(
    axes: Axes, places: Any, middles: Any, *ends: Any, upright: bool = False, **style: Any
) -> None:
    """A mark at each middle. `ends` are the lows and highs of a thin line, and of a thick one."""
    draw = axes.vlines if upright else axes.hlines
    for (low, high), width in zip(ends, (1.2, 3.5), strict=False):
        draw(places, low, high, style["color"], linewidth=width)
    x, y = (places, middles) if upright else (middles, places)
    axes.plot(x, y, style.pop("marker", "o"), markersize=5, **style)


def draw_posteriors(axes: Axes, rows: pd.DataFrame, **style: Any) -> None:
    """Medians with their 50% and stated intervals, on the lines of a forest that the index has."""
    ends = rows[list(ends_in(rows))].to_numpy().T, (rows["q25"], rows["q75"])
    draw_intervals(axes, rows.index - 0.15, rows["median"], *ends, **style)


def draw_classical(axes: Axes, values: Any, errors: Any, level: float, label: str) -> None:
    """Estimates with their intervals of this level, each under its posterior."""
    reach, places = NormalDist().inv_cdf((1 + level) / 2) * errors, np.arange(len(values)) + 0.2
    ends = values - reach, values + reach
    draw_intervals(axes, places, values, ends, color=GREY, marker="x", label=label)


def draw_band(
    axes: Axes, curve: pd.DataFrame, label: str | None = None, colour: str = BLUE
) -> None:
    for low, high, alpha in ((*ends_in(curve), 0.15), ("q25", "q75", 0.25)):
        axes.fill_between(curve["x"], curve[low], curve[high], color=colour, alpha=alpha, lw=0)
    axes.plot(curve["x"], curve["median"], color=colour, label=label)
    if has_reach(curve):
        axes.plot(curve["x"], curve["new_low"], ":", color=colour, lw=1.2, label=REACH)
        axes.plot(curve["x"], curve["new_high"], ":", color=colour, lw=1.2)


def has_reach(curve: pd.DataFrame) -> bool:
    """Whether it has the interval of a new point, as it does where the scatter has a formula."""
    return "new_low" in curve and bool(curve["new_low"].notna().any())


def draw_points(
    axes: Axes,
    points: pd.DataFrame,
    *,
    faint: bool = False,
    clipped: bool = True,
    light: bool = False,
    size: float = 4.5,
) -> None:
    """Error bars, arrows on limits, and wild outliers as triangles on the frame.

    Good points are black, or have their own `colour`. `light` ones stay behind the fit.
    """
    shown = some(points)
    spans = {name: _view(axes, points, name) if clipped else (-np.inf, np.inf) for name in "xy"}
    inside = shown["x"].between(*spans["x"]) & shown["y"].between(*spans["y"])
    flagged, crowded = shown["outlier"] > 0, len(shown) > MOST_BARS
    colours = shown.get("colour", pd.Series(INK, shown.index)).where(~flagged, RED)
    for (is_flagged, colour), rows in shown[inside].groupby([flagged, colours]):
        label = "outlier" if is_flagged else "data" if colour == INK else None
        style: dict[str, Any] = {"color": GREY} if faint else {"color": colour, "label": label}
        style["markersize"] = 2 if crowded else size
        if light and not is_flagged:
            style |= {"alpha": 0.35, "markeredgewidth": 0, "zorder": 1}
        _draw_rows(axes, rows, crowded=crowded, marker="D" if is_flagged else "o", **style)
    axes.autoscale_view()
    if not faint and flagged.sum() <= MOST_LABELS:
        for _, row in shown[flagged & inside].iterrows():
            _tag(axes, _name(row), (row["x"], row["y"]))
    axes.set_autoscale_on(False)  # Nothing that is drawn later may stretch the view.
    if not inside.all():
        _mark_on_frame(axes, shown[~inside], spans, tagged=not faint)
    if "tip" in shown:
        told = shown.dropna(subset="tip")
        x, y = told["x"].clip(*axes.get_xlim()), told["y"].clip(*axes.get_ylim())
        TIPS[axes] = list(zip(x, y, told["tip"], strict=True))


def draw_shares(axes: Axes, shares: pd.DataFrame) -> None:
    """Rows of shares.csv, each in its `colour`."""
    sizes = 8 + 32 * shares["rows"] / shares["rows"].max()
    for colour, own in shares.groupby("colour"):
        axes.scatter(own["x"], own["observed"], sizes[own.index], colour, lw=0, zorder=3)
        axes.plot(own["x"], own["fitted"], "x", color=colour, ms=4, mew=0.8)
    axes.plot([], [], "o", color=INK, ms=5, label="observed share")
    axes.plot([], [], "x", color=INK, ms=4, mew=0.8, label="fit for the same rows")
    axes.autoscale_view()
    # A rare outcome would be lost in the whole range.
    top = 1.03 if axes.get_ylim()[1] > 0.4 else axes.get_ylim()[1]
    axes.set_ylim(-0.03 * top, top)


def in_view(axes: Axes, points: pd.DataFrame) -> pd.Series:
    x, y = (points[name].between(*_view(axes, points, name)) for name in "xy")
    return x & y


def some(points: pd.DataFrame) -> pd.DataFrame:
    """A random few of a large table, and its wildest points."""
    return points.iloc[np.union1d(thinned(len(points)), wildest(points, MOST_LABELS))]


def wildest(points: pd.DataFrame, count: int) -> Array:
    return np.argsort(-points["pull"].abs().to_numpy())[:count]


def _name(point: pd.Series) -> str:
    name = point.get("label")
    return literal(name, 30) if isinstance(name, str) else f"{point['row']:.0f}"


def _mark_on_frame(
    axes: Axes, rows: pd.DataFrame, spans: Mapping[str, Span], *, tagged: bool
) -> None:
    for name, end, marker in (("y", 1, "^"), ("y", 0, "v"), ("x", 1, ">"), ("x", 0, "<")):
        beyond = rows[name] > spans[name][1] if end else rows[name] < spans[name][0]
        these, rows = rows[beyond], rows[~beyond]
        x, y = these["x"].clip(*axes.get_xlim()), these["y"].clip(*axes.get_ylim())
        if len(these):
            colours = np.where(these["outlier"] > 0, RED, INK)
            axes.scatter(x, y, c=colours, marker=marker, clip_on=False)
        for index in these.index if tagged and len(these) <= 3 else ():
            text = f"{_name(these.loc[index])}: {these[name][index]:.4g}"
            _tag(axes, text, (x[index], y[index]), rise=-10 if marker == "^" else 5)


def _draw_rows(axes: Axes, rows: pd.DataFrame, *, crowded: bool, **style: Any) -> None:
    def bars(these: pd.DataFrame, *names: str) -> Any:
        values = these[list(names)].to_numpy().T
        return None if crowded or not values.any() else values

    measured, limits = rows[rows["side"] == 0], rows[rows["side"] != 0]
    errors = bars(measured, "low", "high"), bars(measured, "xerr", "xerr")
    axes.errorbar(measured["x"], measured["y"], *errors, linestyle="", elinewidth=0.8, **style)
    if len(limits):
        x, y, colour = limits["x"], limits["y"], style["color"]
        scale, width = (12, 0.005) if crowded else (5, 0.012)
        arrows: dict[str, Any] = {"units": "inches", "scale": scale, "width": width, "headwidth": 5}
        shade: dict[str, Any] = {"color": colour, "alpha": style.get("alpha")}
        axes.quiver(x, y, 0, -limits["side"], **shade, **arrows)
        label, xerr = "limit" if colour == INK else None, bars(limits, "xerr", "xerr")
        axes.errorbar(x, y, xerr=xerr, fmt="_", elinewidth=0.8, label=label, **shade)
        axes.margins(y=0.08)


def _view(axes: Axes, points: pd.DataFrame, name: str) -> Span:
    """The range of x or y beyond which a point would make the good measurements illegible."""
    if not getattr(axes, f"get_autoscale{name}_on")():
        return getattr(axes, f"get_{name}lim")()
    good = points[(points["outlier"] == 0) & (points["side"] == 0)]
    good = good if len(good) > 1 else points
    low, high = good[name].min(), good[name].max()
    if getattr(axes, f"get_{name}scale")() == "log":
        return low / 1000, high * 1000
    room = 3 * (high - low + good["xerr" if name == "x" else "high"].median())
    return low - room, high + room


def _tag(axes: Axes, text: str, at: tuple[float, float], rise: float = 5) -> None:
    style: dict[str, Any] = {"color": RED, "fontsize": 9, "annotation_clip": False}
    across = (axes.transScale + axes.transLimits).transform(at)[0]
    side, shift = ("right", -5) if across > 0.85 and len(text) > 4 else ("left", 5)
    axes.annotate(text, at, (shift, rise), textcoords="offset points", ha=side, **style)
