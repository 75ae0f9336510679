"""The pictures of what the models say: coefficients, odds and evidence."""

import re
from itertools import cycle

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.data_figures import MODEL_COLOURS
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.layout import label_rows, name_lines
from bayeswork.reporting.marks import (
    MOST_BARS,
    draw_classical,
    draw_intervals,
    draw_posteriors,
    some,
)
from bayeswork.reporting.numbers import estimate
from bayeswork.reporting.style import BLUE, GREY, INK, MARKERS, Axes, Sheet, thinned

MOST_COEFFICIENTS = 40


def coefficients(sheet: Sheet, result: FitResult) -> None:
    record, units = result.record, dict[tuple[str, ...], list[str]]()
    for name in record.curve.parameters[:MOST_COEFFICIENTS]:
        units.setdefault(_unit(result, name), []).append(name)
    sizes = [len(names) for names in units.values()]
    height = 0.5 + 0.32 * (sum(sizes) + len(sizes))
    grid = sheet.axes(len(units), height=height, height_ratios=sizes, squeeze=False)
    for axes, names in zip(grid.flat, units.values(), strict=True):
        _draw_coefficients(axes, record, names)


def _unit(result: FitResult, name: str) -> tuple[str, ...]:
    """The numbers that a coefficient is per. A level has none, nor has a column of 0 and 1."""
    if name == "intercept" or name.startswith("cut["):  # Heights would dwarf the differences.
        return (name.partition("[")[0], "height")
    if " per " in (unit := unit_of(result.record, name)):
        return (unit,)
    parts = re.sub(r"\[.*?\](?=:|$)", "[]", name).split(":")
    numbers = [part for part in parts if not part.endswith("[]")]
    points = result.points
    switches = [
        n for n in numbers if f"x:{n}" in points and points[f"x:{n}"].dropna().isin((0, 1)).all()
    ]
    return tuple(sorted(set(numbers) - set(switches)))


def _draw_coefficients(axes: Axes, record: FitRecord, names: list[str]) -> None:
    own = [record.headline.parameters[name] for name in names]
    rows = [(each.median, each.q25, each.q75, *each.interval[1:]) for each in own]
    table = pd.DataFrame(rows, columns=["median", "q25", "q75", "low", "high"])
    draw_posteriors(axes, table, color=BLUE, label="fit")
    others = list(map((record.baseline.estimates if record.baseline else {}).get, names))
    if any(others):
        values, errors = np.array([(e.value, e.se) if e else (np.nan, np.nan) for e in others]).T
        draw_classical(axes, values, errors, record.level, text.baseline(record))
    # Zero is in the middle of every axis, so that signs can be read down the figure.
    reach = np.abs(axes.get_xlim()).max()
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_xlim(-reach, reach)
    axes.locator_params("x", nbins=8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.tick_params("x", labelsize=8)
    name_lines(axes, names, list(map(estimate, own)))


def odds_by_point(sheet: Sheet, record: FitRecord, points: pd.DataFrame) -> None:
    upper, lower = sheet.axes(2, height=5, sharex=True)
    shown = some(points)
    rows, size = shown["row"], 1.5 if len(shown) > MOST_BARS else 5
    for label, colour, marker in zip(record.models, cycle(MODEL_COLOURS), cycle(MARKERS)):
        if f"odds_{label}" in shown:
            style = {"color": colour, "markersize": size, "fillstyle": "none"}
            upper.plot(rows, shown[f"p_outlier_{label}"], marker, label=label, **style)
            lower.plot(rows, np.log10(shown[f"odds_{label}"].clip(1e-6, 1e6)), marker, **style)
    if len(textbook := rows[rows.isin(record.headline.textbook_outliers)]):
        upper.plot(textbook, [1.1] * len(textbook), "x", color=INK, ms=4, label="mean odds > 0.5")
    upper.axhline(0.5, color=GREY, linewidth=0.8)
    upper.set(ylabel="outlier probability", ylim=(-0.05, 1.17))
    lower.axhline(0, color=GREY, linewidth=0.8)
    lower.set_ylabel("log₁₀ odds (cut at ±6)")
    label_rows(lower)


def evidence(sheet: Sheet, record: FitRecord) -> None:
    values = {label: model.log_evidence for label, model in record.models.items()}
    gaps = np.array(list(values.values()), float)
    gaps = np.nan_to_num(np.nanmax(gaps, initial=-np.inf) - gaps, nan=np.inf)
    axes = sheet.axes(height=0.9 + 0.3 * len(values))
    colours = [BLUE if label == record.best else GREY for label in values]
    reach = float(np.clip(gaps.max(), 6, 20))
    bars = axes.barh(list(values), np.minimum(gaps, reach), color=colours, height=0.6)
    texts = [
        f"{gap:.3g}" + (" (cut short)" if gap > reach else "") if gap else "best" for gap in gaps
    ]
    axes.bar_label(bars, texts, padding=3, fontsize=9)
    axes.set(xlabel="log evidence below the best (shorter is better)", xlim=(0, 1.25 * reach))
    axes.invert_yaxis()


def weights(sheet: Sheet, points: pd.DataFrame) -> None:
    axes = sheet.axes(height=2.8)
    shown = points.iloc[thinned(len(points), MOST_BARS)]
    axes.axhspan(1 / 3, 2 / 3, color=GREY, alpha=0.15, linewidth=0)
    ends = [shown[f"weight_{name}_per-point"] for name in ("q25", "q75")]
    draw_intervals(axes, shown["row"], shown["weight_per-point"], ends, upright=True, color=BLUE)
    axes.set(ylabel="weight of the good term", ylim=(0, 1))
    label_rows(axes)
