"""The curves over the data, the choice of size, and the residuals."""

import numpy as np
from pandas import DataFrame

from bayeswork.analyses.smooth.result import Curve, SmoothRecord, SmoothResult
from bayeswork.arrays import Array
from bayeswork.reporting.layout import log_axis
from bayeswork.reporting.marks import as_points, draw_points
from bayeswork.reporting.style import BLUE, COLOURS, INK, ORANGE, Axes, Sheet, literal

MOST_VERTICES = 1000


def curves(sheet: Sheet, result: SmoothResult) -> None:
    record, line = result.record, _drawn(result.tables["curves"])
    axes = sheet.axes()
    for curve, suffix, colour in _each(record):
        alone = line[f"y{suffix}"].notna()
        alone &= ~alone.shift(1, fill_value=False) & ~alone.shift(-1, fill_value=False)
        axes.plot(line["x"], line[f"y{suffix}"], color=colour, lw=1.8, label=curve.label)
        axes.plot(line["x"][alone], line[f"y{suffix}"][alone], "_", color=colour)
        low, high = line[f"low{suffix}"], line[f"high{suffix}"]
        alpha, label = (0.13, None) if suffix else (0.22, f"{record.level:.0%} band")
        axes.fill_between(line["x"], low, high, color=colour, alpha=alpha, lw=0, label=label)
    _draw_rows(axes, result, "y", [row for curve in record.curves for row in curve.outliers])
    labels = record.input.labels
    axes.set(xlabel=literal(labels["x"]), ylabel=literal(labels["y"]))


def selection(sheet: Sheet, result: SmoothResult) -> None:
    choice, table = result.record.selection, result.tables["selection"]
    assert choice is not None
    size, sizes = choice.size, table[choice.size]
    axes = sheet.axes(height=3.6)
    correlated = choice.corrected_rms is not None
    for errors, best, name, colour in [
        (choice.train_rms, choice.best_train, "training", ORANGE),
        (choice.loo_rms, None if correlated else choice.best, "leave-one-out", BLUE),
        (choice.corrected_rms, choice.best, "corrected", INK),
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
        axes.locator_params(axis="x", integer=True)
    low, high = table["loo_rms"].min(), table["loo_rms"].max()
    if high > 8 * low > 0:  # A few very bad sizes would otherwise flatten the minimum.
        log_axis(axes, "y", low, high)
        if axes.get_ylim()[0] < low / 1000:  # A training error of 0, but for rounding.
            axes.set_ylim(low / 10, high * 1.5)
    label = literal(result.record.input.labels["y"])
    axes.set(xlabel=size, ylabel=f"rms error in {label}")


def residuals(sheet: Sheet, result: SmoothResult) -> None:
    record = result.record
    count, labels = len(record.curves), record.input.labels
    panels = sheet.axes(count, height=1.3 + 1.7 * count, sharex=True, squeeze=False)
    for axes, (curve, suffix, colour) in zip(panels[:, 0], _each(record), strict=True):
        axes.axhline(0, color=colour, lw=1.2, zorder=3)
        _draw_rows(axes, result, f"residual{suffix}", curve.outliers)
        axes.set(ylabel="residual", title=curve.label if suffix else "")
    panels[-1, 0].set_xlabel(literal(labels["x"]))


def resists(record: SmoothRecord) -> bool:
    """Whether the curves ignore their farthest rows, which then need not set a figure's scale."""
    return bool(record.options["robust"] or record.set_aside)


def _each(record: SmoothRecord) -> list[tuple[Curve, str, str]]:
    """Each curve with the suffix of its columns and its colour."""
    several = len(record.curves) > 1
    return [
        (curve, f"_{index + 1}" if several else "", COLOURS[index])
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


def _draw_rows(axes: Axes, result: SmoothResult, column: str, outliers: list[int]) -> None:
    rows = result.tables["points"].dropna(subset=["x", column])
    points = as_points(rows, "x", column, rows.get("yerr", 0.0), outliers)
    if clipped := resists(result.record) and bool(outliers):  # They must not flatten the curve.
        axes.update_datalim(points.loc[~points["outlier"], ["x", "y"]].to_numpy())
        axes.margins(y=0.25)
        axes.set_ylim(axes.get_ylim())
    draw_points(axes, points, clipped=clipped, light=len(points) > 150, size=4)
