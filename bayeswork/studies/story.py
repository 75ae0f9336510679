"""What a study shows, as plain data: findings, and charts made of panels made of series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from bayeswork.arrays import Array
from bayeswork.studies.moments import Measured
from bayeswork.studies.outcome import Swept
from bayeswork.studies.records import Chart, Panel
from bayeswork.wording import plain, with_error

type Kind = Literal["points", "joined", "line", "dashed", "faint", "band", "dots", "steps"]

# Series with these labels are drawn in black and grey, and take none of the colours.
TRUTH, THEORY, DATA = "truth", "theory", "data"


@dataclass(frozen=True)
class Series:
    """Series with one label share a colour. `points`, `joined` and `band` show `error`."""

    label: str
    kind: Kind
    x: Any
    y: Any
    error: Any = np.nan
    z: Any = np.nan


@dataclass(frozen=True)
class Story:
    """The first finding and the first chart speak for the study. `figures` go into the JSON."""

    findings: Sequence[str]
    charts: Sequence[Chart[Series]]
    figures: Mapping[str, Measured] = field(default_factory=dict)


def said(measured: Measured) -> str:
    return with_error(*measured) if measured.error else plain(measured.value)


def simulated(
    swept: Swept, figure: str = "mse", *, only: Sequence[str] = (), where: Any = slice(None)
) -> list[Series]:
    """Each estimator's points with their errors: over theory's line, or else joined up."""
    x = (swept.values if swept.numeric else np.arange(len(swept.cases)))[where]
    series = []
    for name in only or swept.estimators:
        theory = swept.column(name, "theory")[where]
        exact = figure == "mse" and np.isfinite(theory).any()
        if exact:
            series.append(Series(name, "line", x, theory))
        y, error = swept.column(name, figure)[where], swept.errors(name, figure)[where]
        kind: Kind = "joined" if swept.numeric and not exact else "points"
        series.append(Series(name, kind, x, y, error))
    return series


def mse_panel(swept: Swept, x_label: str, title: str = "", log: str = "xy", **more: Any) -> Panel:
    return Panel(title, x_label, "MSE", simulated(swept), log, **more)


def histogram(label: str, values: Array, edges: Array) -> Series:
    """A density over all the values, whether or not the bins hold them all."""
    heights = np.histogram(values, edges)[0] / (len(values) * np.diff(edges))
    return Series(label, "steps", edges, np.append(heights, heights[-1]))
