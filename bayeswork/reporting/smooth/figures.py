"""The curves over the data, the choice of size, and the residuals."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter
from pandas import DataFrame

from bayeswork.analyses.smooth.result import Curve, SmoothRecord, SmoothResult
from bayeswork.arrays import Array
from bayeswork.reporting import style
from bayeswork.reporting.smooth.text import resists

MOST_VERTICES = 1000
MOST_BARS = 300
MOST_NUMBERED = 12


def curves(result: SmoothResult) -> Figure:
    record, line = result.record, _drawn(result.tables["curves"])
    figure, axes = style.new_figure()
    outliers = sorted({row for curve in record.curves for row in curve.outliers})
    points, flagged = _split(result.tables["points"], outliers)
    _scatter(axes, points, "y", label="data")
    for curve, suffix, colour in _each(record):
        alone = line[f"y{suffix}"].notna()
        alone &= ~alone.shift(1, fill_value=False) & ~alone.shift(-1, fill_value=False)
        axes.plot(line["x"], line[f"y{suffix}"], color=colour, lw=1.8, label=curve.label)
        axes.plot(line["x"][alone], line[f"y{suffix}"][alone], "_", color=colour)
        axes.fill_between(
            line["x"],
            line[f"low{suffix}"],
            line[f"high{suffix}"],
            color=colour,
            alpha=0.13 if suffix else 0.22,
            lw=0,
            label=None if suffix else f"{record.level:.0%} band",
        )
    heights = _mark(axes, flagged, "y", clip=resists(record))
    if len(flagged) <= MOST_NUMBERED:
        for row, x, y in zip(flagged["row"], flagged["x"], heights, strict=True):
            place = {"xytext": (5, -3), "textcoords": "offset points"}
            axes.annotate(str(row), (x, y), color=style.RED, fontsize="x-small", **place)
    labels = record.input.labels
    axes.set(xlabel=style.literal(labels["x"]), ylabel=style.literal(labels["y"]))
    figure.legend(loc="outside upper center", ncols=5)
    return figure


def selection(result: SmoothResult) -> Figure:
    choice, table = result.record.selection, result.tables["selection"]
    assert choice is not None
    size, sizes = choice.size, table[choice.size]
    figure, axes = style.new_figure(height=3.6)
    correlated = choice.corrected_rms is not None
    for errors, best, name, colour in [
        (choice.train_rms, choice.best_train, "training", style.ORANGE),
        (choice.loo_rms, None if correlated else choice.best, "leave-one-out", style.BLUE),
        (choice.corrected_rms, choice.best, "corrected", style.INK),
    ]:
        if errors is None:
            continue
        axes.plot(sizes, errors, ".-", color=colour, ms=4, lw=1.2, label=name)
        if best is not None:
            label = f"least at {size} = {best:{'.3g' if size == 'bandwidth' else ''}}"
            least = errors[choice.values.index(best)]
            axes.plot(best, least, "o", ms=11, mfc="none", mew=1.8, color=colour, label=label)
    if size != "degree" and sizes.max() > 20 * sizes.min():
        axes.set_xscale("log")
    elif size != "bandwidth":
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if table["loo_rms"].max() > 8 * table["loo_rms"].min() > 0:
        _log_errors(axes, table["loo_rms"].min(), table["loo_rms"].max())
    label = style.literal(result.record.input.labels["y"])
    axes.set(xlabel=size, ylabel=f"rms error in {label}")
    figure.legend(loc="outside upper center", ncols=3 if correlated else 4)
    return figure


def _log_errors(axes: Any, least: float, most: float) -> None:
    """A few very bad sizes would otherwise flatten the minimum."""
    axes.set_yscale("log")
    if axes.get_ylim()[0] < least / 1000:  # A training error of 0, but for rounding.
        axes.set_ylim(least / 10, most * 1.5)
    if most < 100 * least:
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())


def residuals(result: SmoothResult) -> Figure:
    record = result.record
    count, labels = len(record.curves), record.input.labels
    figure, panels = style.new_figure(count, height=1.3 + 1.7 * count, sharex=True, squeeze=False)
    for axes, (curve, suffix, colour) in zip(panels[:, 0], _each(record), strict=True):
        points, flagged = _split(result.tables["points"], curve.outliers)
        axes.axhline(0, color=colour, lw=1.2, zorder=3)
        _scatter(axes, points, f"residual{suffix}")
        _mark(axes, flagged, f"residual{suffix}", clip=resists(record))
        axes.set(ylabel="residual", title=curve.label if suffix else "")
    panels[-1, 0].set_xlabel(style.literal(labels["x"]))
    return figure


def _each(record: SmoothRecord) -> list[tuple[Curve, str, str]]:
    """Each curve with the suffix of its columns and its colour."""
    several = len(record.curves) > 1
    return [
        (curve, f"_{index + 1}" * several, style.COLOURS[index])
        for index, curve in enumerate(record.curves)
    ]


def _drawn(table: DataFrame) -> DataFrame:
    """In order of x, and no finer than the page can show."""
    x: Array = table["x"].to_numpy(float)
    order = np.argsort(x)[: np.isfinite(x).sum()]
    if len(order) > MOST_VERTICES:
        even = np.linspace(x[order[0]], x[order[-1]], MOST_VERTICES)
        order = order[np.unique(x[order].searchsorted(even))]
    return table.iloc[order].astype(float)


def _split(table: DataFrame, outliers: list[int]) -> tuple[DataFrame, DataFrame]:
    """The ordinary rows and the outliers, each thinned to what a figure can show."""
    flagged = table["row"].isin(outliers)
    ordinary, odd = table[table["x"].notna() & ~flagged], table[flagged]
    # Outliers are thinned alike, or they would look more common than they are.
    most = max(MOST_BARS, len(odd) * style.MOST_POINTS // len(table))
    return ordinary.iloc[style.thinned(len(ordinary))], odd.iloc[style.thinned(len(odd), most)]


def _scatter(axes: Any, points: DataFrame, column: str, label: str | None = None) -> None:
    few = len(points) <= MOST_BARS
    if few and "yerr" in points:
        axes.errorbar(points["x"], points[column], points["yerr"], fmt="none", c=style.GREY, lw=0.8)
    size, alpha = (4, 0.75) if few else (2, 0.3)
    look = {"ms": size, "alpha": alpha, "mew": 0, "color": style.INK}
    axes.plot(points["x"], points[column], "o", label=label, **look)


def _mark(axes: Any, flagged: DataFrame, column: str, *, clip: bool) -> Array:
    """Gives the heights drawn. With `clip`, far outliers wait at the edge, to spare the scale."""
    values = shown = flagged[column].to_numpy(float)
    if clip:
        low, high = axes.get_ylim()
        shown = np.clip(values, low - (high - low) / 4, high + (high - low) / 4)
    for marker, which, label in [
        ("x", shown == values, "outlier"),
        ("^", shown < values, "outlier, above the scale"),
        ("v", shown > values, "outlier, below the scale"),
    ]:
        if which.any():
            axes.plot(flagged["x"][which], shown[which], marker, color=style.RED, ms=6, label=label)
    return shown
