"""Pictures of clusters. A view of several columns is of those that tell the most."""

import numpy as np
import pandas as pd

from bayeswork.analyses.cluster.result import ClusterRecord, Split
from bayeswork.reporting.cluster import marks, text
from bayeswork.reporting.cluster.marks import Scene
from bayeswork.reporting.style import COLOURS, GREY, INK, MARKERS, Sheet

MOST_PAIRED = 5


def membership(sheet: Sheet, scene: Scene) -> None:
    columns = sorted(scene.record.view.columns[:MOST_PAIRED])
    side = len(columns) - 1
    grid = sheet.axes(side, side, height=4.6 if side == 1 else 7, squeeze=False)
    for (row, column), axes in np.ndenumerate(grid):
        if column > row:
            axes.remove()
            continue
        pair = [columns[column], columns[row + 1]]
        marks.members(axes, scene, pair, side)
        parts, width = scene.record.components, 1.5 if side == 1 else 1
        marks.outlines(axes, scene, parts, scene.colours, pair, linewidth=width)
        scene.label_axes(axes, pair, labelled=(row == side - 1, column == 0))
        if side > 1:
            axes.locator_params(nbins=3)
            axes.ticklabel_format(scilimits=(-2, 4))
            axes.tick_params(labelbottom=row == side - 1, labelleft=column == 0, labelsize=8.5)
            axes.xaxis.offsetText.set(visible=row == side - 1, size=8.5)
            axes.yaxis.offsetText.set(visible=column == 0, size=8.5)
    marks.component_keys(sheet, scene, markers=True)


def membership_1d(sheet: Sheet, scene: Scene) -> None:
    (top, bottom) = sheet.axes(2, height=5, sharex=True, height_ratios=[2.4, 1])
    marks.histogram(top, scene, 0)
    grid = marks.places(scene, 0)
    curves = marks.curves(scene.record.components, grid, 0)
    top.plot(
        grid, curves.sum(axis=0), color=INK, linewidth=1, linestyle="dashed", zorder=3, label="sum"
    )
    rows = scene.drawn
    for index, curve in enumerate(curves):
        top.plot(grid, curve, color=scene.colours[index])
        style = {"color": scene.colours[index], "marker": MARKERS[index], "linewidths": 0}
        bottom.scatter(rows["x1"], rows[f"p{index + 1}"], s=14, **style)
    top.set(ylabel="density")
    bottom.set(ylabel="membership", ylim=(-0.08, 1.08))
    scene.label_axes(bottom, [0])
    marks.component_keys(sheet, scene, markers=True)


def contours(sheet: Sheet, scene: Scene, grid: pd.DataFrame) -> None:
    axes = sheet.axes(height=4.6)
    side = round(len(grid) ** 0.5)
    x, y, heights = (grid[c].to_numpy(float).reshape(side, side) for c in ("x", "y", "density"))
    levels = np.linspace(0.1, 1, 10) * (heights.max() or 1)
    filled = axes.contourf(x, y, heights, levels=[levels[0] / 4, *levels], cmap="Blues", alpha=0.75)
    sheet.figure.colorbar(filled, label="density", format="%.2g")
    marks.backdrop(axes, scene, INK, size=5)
    maxima = scene.record.kde.maxima
    marks.number_peaks(axes, np.array([np.take(peak.location, scene.pair) for peak in maxima]))


def marginals(sheet: Sheet, scene: Scene, densities: pd.DataFrame) -> None:
    """Each column's histogram, density estimate and mixture."""
    record, count = scene.record, len(text.names(scene.record))
    across = min(count, 2 if count == 4 else 3)
    grid = sheet.panels(count, across, 2.9 if count == across else 2)
    for column, axes in enumerate(grid):
        curve, fine = densities[densities["column"] == column + 1], marks.places(scene, column)
        marks.histogram(axes, scene, column)
        axes.plot(curve["x"], curve["density"], color=COLOURS[0], label="kernel estimate")
        mixture = marks.curves(record.components, fine, column).sum(axis=0)
        axes.plot(fine, mixture, "--", color=COLOURS[1], linewidth=1.2, label="Bayesian mixture")
        if record.split and record.split.column == text.names(record)[column]:
            axes.axvline(record.split.value, color=INK, linestyle="dotted", label="boundary")
        scene.label_axes(axes, [column])
        if count > 1:
            axes.locator_params(axis="x", nbins=4)
            axes.ticklabel_format(scilimits=(-2, 4))
            axes.set(yticks=[])
    if count == 1:
        tops = [(*peak.location, peak.density) for peak in record.kde.maxima]
        marks.number_peaks(grid[0], np.array(tops))
    for axes in grid[::across]:
        axes.set_ylabel("density")


def split(sheet: Sheet, scene: Scene, found: Split) -> None:
    axes = sheet.axes(height=4.4)
    pair = scene.pair
    column = text.names(scene.record).index(found.column)
    above = scene.drawn_values(column) > found.value
    marks.backdrop(axes, scene, np.array(COLOURS)[above.astype(int)], size=12)
    marks.outlines(axes, scene, found.clusters, COLOURS, pair)
    if len(pair) == 2:
        marks.outlines(axes, scene, found.clusters, COLOURS, pair, sds=1, linewidth=0.9)
        centres = np.array([side.mean for side in found.clusters])[:, pair]
        axes.plot(*centres.T, "X", color=INK, markeredgecolor="white", markersize=10)
    line = axes.axvline if column == pair[0] else axes.axhline
    label = f"boundary at {text.split_value(scene.record, found)}"
    line(found.value, color=INK, linestyle="dotted", label=label)
    sheet.key("1: below", COLOURS[0])
    sheet.key("2: above", COLOURS[1])


def uncertainty(sheet: Sheet, scene: Scene) -> None:
    axes, pair, best = sheet.axes(height=4.4), scene.pair, scene.record.ml.components
    marks.backdrop(axes, scene, GREY, size=6)
    for parts in scene.draws:
        marks.outlines(axes, scene, parts, scene.colours, pair, alpha=0.25, linewidth=0.7)
    marks.outlines(axes, scene, best, [INK] * len(best), pair, linestyle="dashed", linewidth=1.1)
    marks.component_keys(sheet, scene)
    sheet.key("maximum likelihood", INK, linestyle="dashed")


def choice(sheet: Sheet, record: ClusterRecord) -> None:
    axes = sheet.axes(height=2.8)
    assert record.selection
    counts, scores = np.array([(c.k, c.bic) for c in record.selection.candidates]).T
    axes.plot(counts, scores - scores.min(), "o-")
    axes.plot(record.k, 0, "o", color=COLOURS[1], markersize=13, fillstyle="none", clip_on=False)
    axes.set_yscale("symlog", linthresh=10, linscale=0.5)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xticks=counts, xlabel="components", ylabel="BIC above the best")
    axes.set_ylim(-2, 10 + 2 * np.ptp(scores))
