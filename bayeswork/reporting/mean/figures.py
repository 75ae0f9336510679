"""Prior, likelihood and posterior; the estimates side by side; and the rows."""

import numpy as np
import pandas as pd

from bayeswork.analyses.mean.records import MeanRecord
from bayeswork.draws import Groups, arrays_in
from bayeswork.reporting.layout import label_rows, name_lines
from bayeswork.reporting.marks import draw_intervals
from bayeswork.reporting.mean.text import NAMES
from bayeswork.reporting.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    INK,
    MARKERS,
    ORANGE,
    RED,
    Axes,
    Sheet,
    literal,
    thinned,
)

MOST_GROUPS = 30
MOST_COLOURED_GROUPS = 6
_VISIBLE = 0.004  # Of a curve's peak.


def belief(sheet: Sheet, record: MeanRecord, curves: pd.DataFrame) -> None:
    axes = sheet.axes(height=3.6)
    x = curves["mean"]
    axes.plot(x, curves["prior"], color=GREEN, ls=":", lw=2, label="prior")
    axes.fill_between(x, curves["posterior"], color=BLUE, alpha=0.15, lw=0)
    axes.plot(x, curves["posterior"], color=BLUE, label="posterior")
    axes.plot(x, curves["likelihood"], color=ORANGE, ls="--", lw=2, label="likelihood")
    # A curve far wider than the posterior is left to run off the sides, or that would be a spike.
    spans = [_span(x, curves[name]) for name in ("posterior", "likelihood", "prior")]
    ends = [span for span in spans if np.ptp(span) <= 15 * np.ptp(spans[0])]
    pad = 0.08 * np.ptp(ends)
    axes.set(xlim=(np.min(ends) - pad, np.max(ends) + pad), ylim=(0, 1.06), ylabel="share of peak")
    _mean_axis(record, axes)


def samplers(sheet: Sheet, record: MeanRecord, curves: pd.DataFrame, groups: Groups) -> None:
    axes = sheet.axes(height=3.4)
    edges = np.linspace(*_span(curves["mean"], curves["posterior"]), 41)
    styles = {
        "posterior": {"label": "main sampler", "color": BLUE, "alpha": 0.3, "fill": True},
        "emcee": {"label": "emcee", "color": RED, "lw": 1.3},
    }
    for group, style in styles.items():
        if group in groups:
            draws = arrays_in(groups, group)["mean"]
            density = np.histogram(draws, edges)[0] / (draws.size * (edges[1] - edges[0]))
            axes.stairs(density, edges, **style)
    near = curves[curves["mean"].between(edges[0], edges[-1])]
    axes.plot(near["mean"], near["closed_form_density"], color=INK, label="closed form")
    if record.noise.fitted and len(record.parameters) == 1:
        axes.plot(near["mean"], near["posterior_density"], color=INK, ls=":", label="Student's t")
    axes.set(ylabel="posterior density", yticks=[])
    _mean_axis(record, axes)


def forest(sheet: Sheet, record: MeanRecord, points: pd.DataFrame) -> None:
    """The groups, or a few rows with their known noise, above the estimates from all of them."""
    lines = []
    if has_forest(record) and record.groups:
        lines = [(f"group {name}", g.value, g.se, GREY) for name, g in record.groups.items()]
    elif has_forest(record):
        rows = points.dropna(subset="y")
        colours = np.where(rows["row"].isin(record.outliers), RED, GREY)
        lines = list(zip(row_names(rows), rows["y"], rows["noise_sd"], colours, strict=True))
    lines = lines[:MOST_GROUPS]
    lines += [(NAMES[name], own.value, own.se, INK) for name, own in record.estimators.items()]
    lines.append(("the answer", record.best.value, record.best.se, BLUE))
    axes = sheet.axes(height=1 + 0.27 * len(lines))
    axes.axvspan(*_band(record), color=BLUE, alpha=0.12, lw=0)
    for place, (_, value, se, colour) in enumerate(lines):
        marker = "o" if colour in (GREY, RED) else "D"
        draw_intervals(axes, place, value, (value - se, value + se), color=colour, marker=marker)
    name_lines(axes, [line[0] for line in lines])
    _mean_axis(record, axes)


def has_forest(record: MeanRecord) -> bool:
    """Studies with error bars have a forest plot of their own."""
    is_short = not record.noise.fitted and record.count <= MOST_GROUPS
    return (bool(record.groups) or is_short) and not record.heterogeneity


def row_names(points: pd.DataFrame) -> list[str]:
    labels = points["label"].fillna("") if "label" in points else [""] * len(points)
    return [label or f"row {row}" for label, row in zip(labels, points["row"], strict=True)]


def rows(sheet: Sheet, record: MeanRecord, points: pd.DataFrame) -> None:
    axes = sheet.axes(height=3.6)
    wild = points["row"].isin(record.outliers)
    used = points[~wild].dropna(subset="y")
    shown = used.iloc[thinned(len(used))]
    parts: list[tuple[str | None, pd.DataFrame]] = [(None, shown)]
    if 1 < len(record.groups) <= MOST_COLOURED_GROUPS:
        labels = enumerate(record.groups, 1)
        parts = [(literal(label, 28), shown[shown["group_number"] == n]) for n, label in labels]
    few = len(shown) <= 300
    for (label, part), colour, marker in zip(parts, COLOURS, MARKERS, strict=False):
        bars = part["noise_sd"] if few and not record.noise.fitted else None
        style = {"ms": 4 if few else 1.5, "elinewidth": 0.7, "color": colour, "label": label}
        axes.errorbar(part["row"], part["y"], bars, fmt=marker, **style)
    edges = 1.0 * (points["y"][wild] > record.best.value)
    on_edge = {"transform": axes.get_xaxis_transform(), "clip_on": False, "scaley": False}
    axes.plot(points["row"][wild], edges, "x", ms=8, color=INK, **on_edge)
    axes.axhspan(*_band(record), color=INK, alpha=0.15, lw=0)
    axes.axhline(record.best.value, color=INK, lw=1, zorder=3)
    axes.set_ylabel(literal(record.input.labels["y"]))
    label_rows(axes)
    if len(parts) > 1:
        title = literal(record.input.roles["group"])
        sheet.figure.legend(loc="outside right upper", title=title, markerscale=1 if few else 3)


def _band(record: MeanRecord) -> tuple[float, float]:
    return record.best.value - record.best.se, record.best.value + record.best.se


def _span(x: pd.Series, height: pd.Series) -> tuple[float, float]:
    seen = x[height >= _VISIBLE]
    return seen.min(), seen.max()


def _mean_axis(record: MeanRecord, axes: Axes) -> None:
    axes.set_xlabel(f"mean of {literal(record.input.labels['y'])}")
    axes.locator_params(axis="x", nbins=6)
