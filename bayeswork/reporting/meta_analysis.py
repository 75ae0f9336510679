"""The forest plot and the funnel plot of studies, each as it was measured."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.records import Estimate
from bayeswork.reporting.layout import name_lines
from bayeswork.reporting.numbers import interval, spread
from bayeswork.reporting.page import Plot, plot
from bayeswork.reporting.style import BLUE, GREY, INK, RED, Sheet, literal, thinned
from bayeswork.wording import plain, rounded

MOST_IN_FOREST = 80
_LEAST_IN_FUNNEL = 3
_REACH = NormalDist().inv_cdf(0.95)


@dataclass(frozen=True)
class MetaAnalysis:
    """The arrays have one entry for each study. `prediction` is a new study's true value."""

    quantity: str
    labels: list[str]
    values: Array
    errors: Array
    flagged: Array
    mean: Estimate
    prediction: Estimate
    scatter: float
    I2: float


def plots(studies: MetaAnalysis) -> list[Plot]:
    """The forest plot, unless there are too many studies, and the funnel plot, unless too few."""
    found, count = [], len(studies.values)
    outliers = " Crosses mark the outliers." if studies.flagged.any() else ""
    if count <= MOST_IN_FOREST:
        caption = (
            "Each study as it was measured, and the mean, with 90% intervals. A larger square has "
            "more weight. The prediction interval is for the true value of a new study, if studies "
            "differ. I² is the share of their variance that is not measurement error."
        )
        found.append(plot("forest", caption + outliers, forest, studies))
    if count >= _LEAST_IN_FUNNEL:
        caption = (
            "Each study against its standard error. If they all had one true value, 90% would lie "
            "in the shaded funnel. The dashed lines add the sd between studies. An empty lower "
            "corner may mean that small studies went unpublished."
        )
        found.append(plot("funnel", caption + outliers, funnel, studies))
    return found


def forest(sheet: Sheet, studies: MetaAnalysis) -> None:
    values, errors, mean, new = studies.values, studies.errors, studies.mean, studies.prediction
    count, reach = len(values), _REACH * errors
    axes = sheet.axes(height=1.7 + 0.22 * count)
    places, good = np.arange(count), ~studies.flagged
    widths = np.hypot(errors, studies.scatter)
    axes.hlines(places, values - reach, values + reach, np.where(good, GREY, RED), lw=1.2)
    sizes = 8 + 52 * (widths.min() / widths[good]) ** 2
    axes.scatter(values[good], places[good], sizes, INK, marker="s", lw=0, zorder=3)
    axes.plot(values[~good], places[~good], "x", color=RED)
    corners = [mean.q05, mean.median, mean.q95, mean.median]
    axes.fill(corners, count + np.array([0, 0.4, 0, -0.4]), color=BLUE, lw=0)
    axes.hlines(count + 1, new.q05, new.q95, BLUE, lw=3)
    axes.axvline(mean.median, color=BLUE, lw=1, ls=":")

    numbers = [
        f"{rounded(value, own)} ({rounded(value - own, own)} to {rounded(value + own, own)})"
        for value, own in zip(values, reach, strict=True)
    ]
    for own in (mean, new):
        numbers.append(f"{rounded(own.median, spread(own))} ({interval(own, 'q05', 'q95')})")
    name_lines(axes, [*studies.labels, "mean", "prediction interval"], numbers)
    title = f"I² = {studies.I2:.0%}, sd between studies {plain(studies.scatter, 2)}"
    axes.set(title=title, xlabel=literal(studies.quantity))
    axes.locator_params(axis="x", nbins=6)


def funnel(sheet: Sheet, studies: MetaAnalysis) -> None:
    axes = sheet.axes(height=3.8)
    centre, errors = studies.mean.median, np.linspace(0, 1.08 * studies.errors.max(), 100)
    axes.fill_betweenx(
        errors, centre - _REACH * errors, centre + _REACH * errors, color=BLUE, alpha=0.12, lw=0
    )
    for side in (-_REACH, _REACH):
        axes.plot(centre + side * np.hypot(errors, studies.scatter), errors, "--", color=BLUE, lw=1)
    axes.axvline(centre, color=BLUE, lw=1)
    good = np.flatnonzero(~studies.flagged)
    good = good[thinned(len(good))]
    axes.plot(studies.values[good], studies.errors[good], "o", color=INK, ms=4, alpha=0.8)
    axes.plot(studies.values[studies.flagged], studies.errors[studies.flagged], "x", color=RED)
    axes.set(ylim=(errors[-1], 0), xlabel=literal(studies.quantity), ylabel="standard error")
    axes.locator_params(axis="x", nbins=6)
