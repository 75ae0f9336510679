"""The findings and charts of a study that brings none of its own."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np

from bayeswork.studies.moments import Measured
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.story import Chart, Panel, Story, said, simulated
from bayeswork.wording import listed

CLEAR = 2.5  # A gap of this many Monte Carlo errors is taken as real.


def standard_story(outcome: Outcome) -> Story:
    findings, charts = [], []
    figures: dict[str, Measured] = {}
    for number, swept in enumerate(outcome.sweeps.values(), 1):
        findings += winners(swept)
        laws = dict(_power_laws(swept))
        if laws:
            slopes = listed([f"{said(slope)} for {name}" for name, slope in laws.items()])
            findings.append(f"Against {swept.setting}, the log-log slope of the MSE is {slopes}.")
        figures |= {f"slope of {name} against {swept.name}": law for name, law in laws.items()}
        caption = (
            f"The errors against {swept.name}. Bars are one Monte Carlo error; solid lines are "
            "theory, and dotted ones only join the points."
        )
        charts.append(Chart(f"sweep-{number}", caption, list(_panels(swept))))
    return Story(findings or ["No estimator gave any value."], charts, figures)


def winners(swept: Swept) -> list[str]:
    """Who has the least MSE where. A lead within the Monte Carlo error is not called a win."""
    leaders = [_leaders(swept, position) for position in range(len(swept.cases))]
    clauses = []
    for names, run in groupby(range(len(leaders)), key=leaders.__getitem__):
        first, *rest = run
        values = [_named(swept.cases[i].value) for i in (first, *rest)]
        span = f"{values[0]} to {values[-1]}" if rest and swept.numeric else listed(values)
        if len(names) == 1:
            clauses.append(f"at {swept.setting} = {span}, {names[0]} has the least MSE")
        elif names:
            clauses.append(
                f"at {swept.setting} = {span}, {listed(names)} are level within the error"
            )
    return ["A" + "; ".join(clauses)[1:] + "."] if clauses else []


def _leaders(swept: Swept, position: int) -> list[str]:
    ranking = swept.ranking(position)
    gaps = {name: swept.excess(position, name, ranking[0]) for name in ranking}
    return [n for n in swept.estimators if n in gaps and not gaps[n].value > CLEAR * gaps[n].error]


def _named(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else getattr(value, "__name__", str(value))


def _power_laws(swept: Swept) -> Iterator[tuple[str, Measured]]:
    """The slopes of those estimators whose points lie near a straight line on log axes."""
    if not swept.logarithmic or len(swept.cases) < 3:
        return
    for name in swept.estimators:
        mse, error, slope = swept.column(name), swept.errors(name), swept.slope(name)
        if (error > 0).all():
            heights = np.log(mse) - slope.value * np.log(swept.values)
            if (np.abs(heights - np.median(heights)) < 0.1 + 4 * error / mse).all():
                yield name, slope


def _panels(swept: Swept) -> Iterator[Panel]:
    labels = {
        "mse": "MSE",
        "bias": "Bias",
        "variance": "Variance",
        "median": "Median squared error",
    }
    labels |= {"coverage": "Coverage", "missing": "Share with no value"}
    ticks = (
        [] if swept.numeric else [_named(row.value) for row in swept.rows[:: len(swept.estimators)]]
    )
    for figure, label in labels.items():
        values = np.concatenate([swept.column(name, figure) for name in swept.estimators])
        values = values[np.isfinite(values)]
        if (figure == "coverage" and not len(values)) or (figure == "missing" and not values.any()):
            continue
        squared = figure in ("mse", "variance", "median") and len(values) > 0
        wide = squared and 0 < 10 * values.min() < values.max()
        log = ("x" if swept.logarithmic else "") + ("y" if wide else "")
        yield Panel("", swept.setting, label, simulated(swept, figure), log, ticks=ticks)
