"""Draw a chart that a study declared, from its layout and the table of series."""

from math import ceil, isfinite
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.reporting.layout import log_axis
from bayeswork.reporting.style import COLOURS, GREY, INK, MARKERS, Sheet, literal
from bayeswork.studies.records import Chart, Panel

_NEUTRAL = dict.fromkeys(("truth", "theory", "stated level"), INK)
_NEUTRAL |= dict.fromkeys(("noise", "data", "one run"), GREY)
_ROW_HEIGHTS = {1: 3.3, 2: 2.9, 3: 2.5, 4: 1.55}
_LINES: dict[str, dict[str, Any]] = {
    "line": {"linewidth": 1.3},
    "band": {"linewidth": 1.1},
    "dashed": {"linewidth": 1.1, "linestyle": "--", "zorder": 4},
    "faint": {"linewidth": 0.7, "alpha": 0.35, "zorder": 1},
    "steps": {"linewidth": 1.3, "drawstyle": "steps-post"},
    "dots": {"ls": "none", "marker": ".", "markersize": 5, "alpha": 0.65, "mew": 0, "zorder": 1},
}
_KINDS = ("joined", "points", *_LINES)  # In the order in which they stand for their label.

type Look = tuple[str, str]  # A colour and a marker.


def draw_chart(sheet: Sheet, chart: Chart, table: pd.DataFrame) -> None:
    panels = chart.panels
    columns = min(chart.columns, len(panels))
    rows = ceil(len(panels) / columns)
    (figure := sheet.figure).set_figheight(rows * _ROW_HEIGHTS[min(columns, 4)] + 0.7)
    labels = dict.fromkeys(series.label for panel in panels for series in panel.series)
    looks = {label: (colour, "o") for label, colour in _NEUTRAL.items()}
    for i, label in enumerate(label for label in labels if label not in _NEUTRAL):
        looks[label] = COLOURS[i % len(COLOURS)], MARKERS[(i + i // len(COLOURS)) % len(MARKERS)]
    numbers = dict(list(table.groupby("series")))
    handles: dict[str, dict[str, Any]] = {label: {} for label in labels}
    for place, panel in enumerate(panels, 1):
        first = figure.axes[0] if chart.shared and figure.axes else None
        projection = "3d" if panel.z_label else None
        axes = figure.add_subplot(
            rows, columns, place, projection=projection, sharex=first, sharey=first
        )
        for series in reversed(panel.series):  # The first lies on top.
            points = numbers.get(series.series, table[:0])
            handle = _draw(axes, series.kind, points, looks[series.label], panel)
            handles[series.label].setdefault(series.kind, handle)
    for axes, panel in zip(figure.axes, panels, strict=True):
        _dress(axes, panel, looks, small=columns > 2)
        if chart.shared:
            axes.label_outer()
    for label, kinds in handles.items():
        sheet.keys[literal(label)] = kinds[min(kinds, key=_KINDS.index)]


def _draw(axes: Any, kind: str, points: pd.DataFrame, look: Look, panel: Panel) -> Any:
    x, y, error, z = (points[name].to_numpy(float) for name in ("x", "y", "error", "z"))
    colour, marker = look
    if panel.z_label:
        return axes.plot(x, y, z, color=colour, **_LINES.get(kind, {"marker": marker, "ls": ""}))[0]
    below = error
    if "y" in panel.log:
        y = np.where(y > 0, y, np.nan)
        below = np.minimum(error, 0.9 * y)  # A bar that reaches zero would stretch the axis.
    if kind in ("points", "joined"):
        axes.vlines(x, y - below, y + error, color=colour, linewidth=1)
        style = {"marker": marker, "ms": 4, "ls": ":" if kind == "joined" else "none", "lw": 1}
        return axes.plot(x, y, color=colour, zorder=3, **style)[0]
    if kind == "band":
        axes.fill_between(x, y - below, y + error, color=colour, alpha=0.3, linewidth=0)
    few = {"markersize": 8, "alpha": 0.9, "zorder": 5} if kind == "dots" and len(x) <= 20 else {}
    return axes.plot(x, y, color=colour, **_LINES[kind] | few)[0]


def _dress(axes: Any, panel: Panel, looks: dict[str, Look], *, small: bool) -> None:
    axes.set(xlabel=literal(panel.x_label), ylabel=literal(panel.y_label))
    title = "\n".join(map(literal, panel.title.splitlines()))
    axes.set_title(title, fontsize="small" if small else "medium", pad=16 if panel.marks else 6)
    if panel.z_label:
        axes.set_zlabel(literal(panel.z_label))
        axes.set_box_aspect((4, 4, 3), zoom=0.92)
        return
    for name in panel.log:
        low, high = getattr(axes.dataLim, f"interval{name}")
        if 0 < low <= high:  # Or else nothing was drawn.
            log_axis(axes, name, low, high)
    if panel.ticks:
        axes.set_xticks(range(len(panel.ticks)), map(literal, panel.ticks), rotation=20, ha="right")
    elif "x" not in panel.log:
        axes.locator_params("x", nbins=4 if small else 8, steps=[1, 2, 5, 10])
    if panel.y_range:
        axes.set_ylim([end if isfinite(end) else None for end in np.array(panel.y_range, float)])
    if panel.marks or panel.regions:
        _mark(axes, panel, looks)


def _mark(axes: Any, panel: Panel, looks: dict[str, Look]) -> None:
    left, right = axes.get_xlim()
    for label, ends in panel.regions.items():
        low, high = np.array(ends, float)
        if isfinite(low) or isfinite(high):
            low, high = low if isfinite(low) else left, high if isfinite(high) else right
            axes.axvspan(
                *np.clip([low, high], left, right), color=looks[label][0], alpha=0.08, lw=0
            )
    for label, x in panel.marks.items():
        if left <= x <= right:
            axes.axvline(x, color=GREY, linewidth=0.8, linestyle="--")
            where = axes.get_xaxis_transform()
            axes.text(
                x, 1.01, literal(label), transform=where, ha="center", va="bottom", size="x-small"
            )
    axes.set_xlim(left, right)
