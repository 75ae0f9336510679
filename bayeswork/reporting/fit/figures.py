"""The pictures of a fit: data and curves, residuals, odds and evidence."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayeswork.arrays import Array
from bayeswork.reporting.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PINK,
    RED,
    SKY,
    literal,
    new_figure,
    thinned,
)
from bayeswork.result import Record

MOST_LABELS = 15
MOST_BARS = 500
type Span = tuple[float, float]
_DASHES = ("-", "--", "-.", ":")
_MARKERS = "osD^v<>P"
_LEGEND = {"loc": "outside upper center", "ncols": 5, "columnspacing": 1.2}


def headline(record: Record, points: pd.DataFrame, curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = new_figure(height=4.8)
    draw_band(axes, curves[record["best"]], f"{record['best']} fit")
    if predictions := record["predictions"]:
        low, middle, high = (
            np.array([p["new_point"][q] for p in predictions]) for q in ("q05", "median", "q95")
        )
        at = [p["x"] for p in predictions]
        axes.errorbar(
            at,
            middle,
            [middle - low, high - middle],
            fmt="s",
            color=GREEN,
            capsize=3,
            label="new point, 90%",
        )
    draw_points(axes, points)
    if "blind" in curves and record["best"] != "blind":
        blind = curves["blind"]
        axes.plot(blind["x"], blind["median"], color=GREY, linestyle="--", label="blind fit")
    _finish(figure, axes, record)
    return figure


def all_fits(record: Record, points: pd.DataFrame, curves: Mapping[str, pd.DataFrame]) -> Figure:
    figure, axes = new_figure()
    draw_points(axes, points, faint=True)
    for index, (label, curve) in enumerate(curves.items()):
        style = {"color": _colour(index), "linestyle": _DASHES[index % len(_DASHES)]}
        axes.plot(curve["x"], curve["median"], label=label, **style)
    _finish(figure, axes, record)
    return figure


def draw_band(axes: Axes, curve: pd.DataFrame, label: str | None = None) -> None:
    for low, high, alpha in (("q05", "q95", 0.15), ("q25", "q75", 0.25)):
        axes.fill_between(curve["x"], curve[low], curve[high], color=BLUE, alpha=alpha, linewidth=0)
    axes.plot(curve["x"], curve["median"], color=BLUE, label=label)


def draw_points(axes: Axes, points: pd.DataFrame, *, faint: bool = False) -> None:
    """Error bars, arrows on limits, and wild outliers as triangles on the frame."""
    shown = _shown(points)
    spans = {name: _view(points, name) for name in "xy"}
    inside = shown["x"].between(*spans["x"]) & shown["y"].between(*spans["y"])
    flagged = shown["outlier"] > 0
    for rows, colour, marker, label in (
        (shown[~flagged & inside], INK, "o", "data"),
        (shown[flagged & inside], RED, "D", "outlier"),
    ):
        if len(rows):
            style = {"color": GREY if faint else colour, "label": None if faint else label}
            _draw_rows(axes, rows, crowded=len(shown) > MOST_BARS, marker=marker, **style)
    if not faint and flagged.sum() <= MOST_LABELS:
        for row in shown[flagged & inside].itertuples():
            _tag(axes, str(row.row), (row.x, row.y))
    axes.autoscale_view()
    axes.set_autoscale_on(False)  # Nothing that is drawn later may stretch the view.
    _mark_on_frame(axes, shown[~inside], spans, tagged=not faint)


def _mark_on_frame(
    axes: Axes, rows: pd.DataFrame, spans: Mapping[str, Span], *, tagged: bool
) -> None:
    for name, end, marker in (("y", 1, "^"), ("y", 0, "v"), ("x", 1, ">"), ("x", 0, "<")):
        beyond = rows[name] > spans[name][1] if end else rows[name] < spans[name][0]
        these, rows = rows[beyond], rows[~beyond]
        x, y = these["x"].clip(*axes.get_xlim()), these["y"].clip(*axes.get_ylim())
        if len(these):
            axes.scatter(
                x, y, c=np.where(these["outlier"] > 0, RED, INK), marker=marker, clip_on=False
            )
        for index in these.index if tagged and len(these) <= 3 else ():
            text = f"{these['row'][index]}: {these[name][index]:.4g}"
            _tag(axes, text, (x[index], y[index]), rise=-10 if marker == "^" else 5)


def _draw_rows(axes: Axes, rows: pd.DataFrame, *, crowded: bool, **style: Any) -> None:
    upper, lower = (_column(rows, name) > 0 for name in ("upper_limit", "lower_limit"))
    limits = upper | lower
    measured = rows[~limits]
    bars = {} if crowded else {name: measured.get(name) for name in ("yerr", "xerr")}
    size = 1.5 if crowded else 4.5
    axes.errorbar(
        measured["x"], measured["y"], linestyle="", markersize=size, elinewidth=0.8, **bars, **style
    )
    if limits.any():
        x, y = rows["x"][limits], rows["y"][limits]
        arrows: dict[str, Any] = {
            "units": "inches",
            "scale": 12 if crowded else 5,
            "width": 0.005 if crowded else 0.012,
            "headwidth": 5,
        }
        axes.quiver(x, y, 0, np.where(upper, -1, 1)[limits], color=style["color"], **arrows)
        axes.errorbar(
            x,
            y,
            xerr=None if crowded else rows[limits].get("xerr"),
            fmt="_",
            color=style["color"],
            elinewidth=0.8,
            label="limit" if style["color"] == INK else None,
        )
        axes.margins(y=0.08)


def _column(points: pd.DataFrame, name: str) -> Array:
    return points[name].to_numpy(float) if name in points else np.zeros(len(points))


def _shown(points: pd.DataFrame) -> pd.DataFrame:
    """A random few of a large table, and its wildest points."""
    wildest = np.argsort(-points["pull"].abs().to_numpy())[:MOST_LABELS]
    return points.iloc[np.union1d(thinned(len(points)), wildest)]


def _view(points: pd.DataFrame, name: str) -> Span:
    """The range of x or y beyond which a point would make the good measurements illegible."""
    limits = _column(points, "upper_limit") + _column(points, "lower_limit")
    good = points[(points["outlier"] == 0) & (limits == 0)]
    good = good if len(good) > 1 else points
    low, high = good[name].min(), good[name].max()
    room = 3 * (high - low + np.median(_column(good, f"{name}err")))
    return low - room, high + room


def _tag(axes: Axes, text: str, at: tuple[float, float], rise: float = 5) -> None:
    style: dict[str, Any] = {"color": RED, "fontsize": 9, "annotation_clip": False}
    axes.annotate(text, at, (5, rise), textcoords="offset points", **style)


def _finish(figure: Figure, axes: Axes, record: Record) -> None:
    labels = record["input"]["labels"]
    axes.set(xlabel=literal(labels["x"]), ylabel=literal(labels["y"]))
    figure.legend(**_LEGEND)


def _colour(index: int) -> str:
    return (GREY, ORANGE, GREEN, PINK, BLUE, SKY, *COLOURS[1:])[index]


def residuals(record: Record, points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=3)
    pulls = points[
        points.columns.intersection(["row", "x", "pull", "outlier", "upper_limit", "lower_limit"])
    ]
    axes.axhspan(-2, 2, color=BLUE, alpha=0.1, linewidth=0)
    axes.axhline(0, color=BLUE, linewidth=1)
    draw_points(axes, pulls.assign(y=points["pull"]))
    axes.set(xlabel=literal(record["input"]["labels"]["x"]), ylabel="residual / width")
    return figure


def odds_by_point(record: Record, points: pd.DataFrame) -> Figure:
    figure, (upper, lower) = new_figure(2, height=5, sharex=True)
    shown = _shown(points)
    for index, label in enumerate(record["models"]):
        if f"odds_{label}" not in shown:
            continue
        size = 1.5 if len(shown) > MOST_BARS else 5
        style = {
            "color": _colour(index),
            "marker": _MARKERS[index],
            "markersize": size,
            "linestyle": "",
        }
        upper.plot(
            shown["row"], shown[f"p_outlier_{label}"], label=label, fillstyle="none", **style
        )
        lower.plot(
            shown["row"],
            np.log10(shown[f"odds_{label}"].clip(1e-6, 1e6)),
            fillstyle="none",
            **style,
        )
    textbook = shown[_column(shown, f"mean_odds_{record['best']}") > 0.5]
    if len(textbook):
        upper.plot(
            textbook["row"],
            np.full(len(textbook), 1.1),
            "x",
            color=INK,
            markersize=4,
            label="mean odds > 0.5",
        )
    upper.axhline(0.5, color=GREY, linewidth=0.8)
    upper.set(ylabel="outlier probability", ylim=(-0.05, 1.17))
    lower.axhline(0, color=GREY, linewidth=0.8)
    lower.set(xlabel="row", ylabel="log₁₀ odds (cut at ±6)")
    lower.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(**_LEGEND)
    return figure


def evidence(record: Record) -> Figure:
    values = {label: model["log_evidence"] for label, model in record["models"].items()}
    gaps = np.array(list(values.values()), float)
    gaps = np.nan_to_num(np.nanmax(gaps, initial=-np.inf) - gaps, nan=np.inf)
    figure, axes = new_figure(height=0.9 + 0.3 * len(values))
    colours = [BLUE if label == record["best"] else GREY for label in values]
    reach = float(np.clip(gaps.max(), 6, 20))
    bars = axes.barh(list(values), np.minimum(gaps, reach), color=colours, height=0.6)
    texts = [
        f"{gap:.3g}" + (" (cut short)" if gap > reach else "") if gap else "best" for gap in gaps
    ]
    axes.bar_label(bars, texts, padding=3, fontsize=9)
    axes.set(xlabel="log evidence below the best (shorter is better)", xlim=(0, 1.25 * reach))
    axes.invert_yaxis()
    return figure


def weights(points: pd.DataFrame) -> Figure:
    figure, axes = new_figure(height=2.8)
    shown = points.iloc[thinned(len(points), MOST_BARS)]
    axes.axhspan(1 / 3, 2 / 3, color=GREY, alpha=0.15, linewidth=0)
    quartiles = (shown[f"weight_{name}_per-point"] for name in ("q25", "q75"))
    axes.vlines(shown["row"], *quartiles, color=BLUE, linewidth=0.8)
    axes.plot(shown["row"], shown["weight_per-point"], "o", color=BLUE, markersize=4)
    axes.set(xlabel="row", ylabel="weight of the good term", ylim=(0, 1))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
