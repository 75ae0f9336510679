"""The pictures that set the data beside the fit."""

from itertools import cycle

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.formulas import Formula
from bayeswork.reporting.fit import text
from bayeswork.reporting.layout import choose_scales, label_x
from bayeswork.reporting.marks import draw_points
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
    Sheet,
    literal,
)

_DASHES = ("-", "--", "-.", ":")
MODEL_COLOURS = (GREY, ORANGE, GREEN, PINK, BLUE, SKY, RED, *DARK_COLOURS)


def all_fits(sheet: Sheet, record: FitRecord, points: pd.DataFrame, curves: pd.DataFrame) -> None:
    axes = sheet.axes()
    if not stays_straight(record, points):
        choose_scales(axes, points)
    draw_points(axes, points, faint=True)
    for label, colour, dashes in zip(record.models, cycle(MODEL_COLOURS), cycle(_DASHES)):
        curve = curves[curves["model"] == label]
        axes.plot(curve["x"], curve["median"], dashes, color=colour, label=label)
    label_x(axes, record.input.labels["x"])
    axes.set_ylabel(literal(text.response(record)))


def observed_against_fitted(sheet: Sheet, record: FitRecord, points: pd.DataFrame) -> None:
    axes = sheet.axes(height=4)
    points = points.assign(x=points["fitted"], xerr=0.0)
    choose_scales(axes, points)
    draw_points(axes, points)
    line = np.interp(
        np.linspace(0, len(points) - 1, 100), np.arange(len(points)), np.sort(points["x"])
    )
    axes.plot(line, line, color=BLUE, linewidth=1)
    axes.set(xlabel="fitted", ylabel=literal(text.response(record)))


def real_and_simulated(
    sheet: Sheet, record: FitRecord, points: pd.DataFrame, simulated: pd.DataFrame
) -> None:
    grid = sheet.axes(1, 4, height=2.4, sharex=True, sharey=True)
    along, rows = _along(record, points), simulated.merge(points, on="row")
    choose_scales(grid[0], rows.assign(x=rows[along]), "x")
    good = rows[rows["outlier"] == 0]
    real = "real, less outliers" if len(good) < len(rows) else "real"
    for axes, name in zip(grid, ["y", *simulated.columns.drop("row")], strict=True):
        shown, is_real = (good if name == "y" else rows), name == "y"
        axes.plot(shown[along], shown[name], ".", color=INK if is_real else BLUE, markersize=3)
        axes.set_title(real if is_real else "simulated")
    grid[0].set_ylabel(literal(text.response(record)))
    sheet.figure.supxlabel(literal(record.input.labels.get(along, along)))


def series_time(record: FitRecord) -> str:
    """The column along which all rows are one series, if there is one."""
    curve = record.curve
    serial = Formula.parse(str(curve.formula)).terms.serial if curve.kind == "formula" else None
    return serial.along.columns[0] if serial and not serial.by else ""


def _along(record: FitRecord, points: pd.DataFrame) -> str:
    """The column against which all rows can be drawn."""
    roles = [role for role in record.input.labels if role.startswith(("x:", "group:"))]
    only = roles if len(roles) == 1 and roles[0].startswith("x:") else []
    for role in ("x", f"x:{series_time(record)}", *only):
        if role in points:
            return role
    return "fitted" if points["fitted"].nunique() > 1 else "row"


def residuals(sheet: Sheet, record: FitRecord, points: pd.DataFrame) -> None:
    axes = sheet.axes(height=3)
    along = _along(record, points)
    pulls = points.assign(x=points[along], y=points["pull"], low=0.0, high=0.0, xerr=0.0)
    choose_scales(axes, pulls.assign(outlier=0), "x")  # A log axis would lose an outlier at zero.
    if pulls["y"].abs().max() > 12:  # Every point stays in view, however wild.
        axes.set_yscale("symlog", linthresh=3, linscale=1.5)
        axes.yaxis.set_major_formatter("{x:g}")
    axes.axhspan(-2, 2, color=BLUE, alpha=0.1, linewidth=0)
    axes.axhline(0, color=BLUE, linewidth=1)
    draw_points(axes, pulls, clipped=False)
    label_x(axes, record.input.labels.get(along, along))
    axes.set_ylabel("residual / width")


def stays_straight(record: FitRecord, points: pd.DataFrame) -> bool:
    """A line keeps linear axes, unless those would hide many decades."""
    positive = points["x"][points["x"] > 0]
    return record.curve.kind == "line" and not positive.max() > 300 * positive.min()
