"""The pictures of what the models say: coefficients, odds and evidence."""

import re

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.reporting.fit import text
from bayeswork.reporting.fit.data_figures import model_colour
from bayeswork.reporting.fit.marks import MOST_BARS, errors_in, some
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.numbers import estimate
from bayeswork.reporting.style import BLUE, GREY, INK, legend_above, literal, new_figure, thinned

MOST_COEFFICIENTS = 40
_MARKERS = "osD^v<>P"


def coefficients(result: FitResult) -> Figure:
    record, units = result.record, dict[tuple[str, ...], list[str]]()
    for name in record.curve.parameters[:MOST_COEFFICIENTS]:
        units.setdefault(_unit(result, name), []).append(name)
    sizes = [len(names) for names in units.values()]
    height = 0.5 + 0.32 * (sum(sizes) + len(sizes))
    figure, grid = new_figure(len(units), height=height, height_ratios=sizes, squeeze=False)
    for axes, names in zip(grid.flat, units.values(), strict=True):
        _draw_coefficients(axes, record, names)
    legend_above(figure)
    return figure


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
    classical = record.baseline.estimates if record.baseline else {}
    for place, name in enumerate(names):
        own = record.headline.parameters[name]
        axes.hlines(place - 0.12, own.interval[1], own.interval[2], BLUE, linewidth=1.5)
        axes.hlines(place - 0.12, own.q25, own.q75, BLUE, linewidth=4)
        axes.plot(own.median, place - 0.12, "o", color=BLUE, ms=6, label="fit")
        if other := classical.get(name):
            ends = other.value + errors_in(record.level) * other.se * np.array([-1, 1])
            axes.hlines(place + 0.2, ends[0], ends[1], GREY, linewidth=1.2)
            axes.plot(other.value, place + 0.2, "x", color=GREY, ms=5, label=text.baseline(record))
    # Zero is in the middle of every axis, so that signs can be read down the figure.
    reach = np.abs(axes.get_xlim()).max()
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_yticks(range(len(names)), [literal(name[:40]) for name in names])
    axes.set(xlim=(-reach, reach), ylim=(len(names) - 0.45, -0.55))
    axes.xaxis.set(major_locator=MaxNLocator(6), major_formatter="{x:g}")
    axes.tick_params(axis="x", labelsize=8)
    values = [estimate(record.headline.parameters[name]) for name in names]
    axes.secondary_yaxis("right").set_yticks(range(len(names)), values, fontsize=9)


def odds_by_point(record: FitRecord, points: pd.DataFrame) -> Figure:
    figure, (upper, lower) = new_figure(2, height=5, sharex=True)
    shown = some(points)
    for index, label in enumerate(record.models):
        if f"odds_{label}" not in shown:
            continue
        size = 1.5 if len(shown) > MOST_BARS else 5
        style = {
            "color": model_colour(index),
            "marker": _MARKERS[index % len(_MARKERS)],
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
    textbook = shown[shown["row"].isin(record.headline.textbook_outliers)]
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
    lower.locator_params(axis="x", integer=True)
    legend_above(figure)
    return figure


def evidence(record: FitRecord) -> Figure:
    values = {label: model.log_evidence for label, model in record.models.items()}
    gaps = np.array(list(values.values()), float)
    gaps = np.nan_to_num(np.nanmax(gaps, initial=-np.inf) - gaps, nan=np.inf)
    figure, axes = new_figure(height=0.9 + 0.3 * len(values))
    colours = [BLUE if label == record.best else GREY for label in values]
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
    axes.locator_params(axis="x", integer=True)
    return figure
