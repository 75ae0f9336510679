"""Tables that break the assumptions of a plain fit: our default beside least squares and Huber."""

import numpy as np

from bayeswork.studies import Study
from bayeswork.studies.awkward_tables import KINDS
from bayeswork.studies.line_estimators import LEVEL, OURS, Points, huber, least_squares
from bayeswork.studies.outcome import Outcome
from bayeswork.studies.story import Chart, Panel, Series, Story, simulated
from bayeswork.wording import listed

LINES = tuple(kind for kind in KINDS if kind not in ("curved", "smooth_step", "two_populations"))


def generate(rng: np.random.Generator, kind: str) -> tuple[Points, float]:
    table = KINDS[kind](rng)
    return (table.x, table.y), table.mean_slope or table.slope


def story(outcome: Outcome) -> Story:
    swept = outcome["kind"]
    kinds, count = [str(kind).replace("_", " ") for kind in swept.values], len(swept.cases)
    rates = {name: float(np.mean(swept.column(name, "coverage"))) for name in swept.estimators}
    error = np.sqrt(LEVEL * (1 - LEVEL) / sum(case.replicates for case in swept.cases))
    best = [kind for k, kind in enumerate(kinds) if swept.ranking(k)[0] == "headline"]
    findings = [
        f"Over all kinds of table, {LEVEL:.0%} intervals cover the slope "
        f"{listed([f'{rate:.0%} of the time for {name}' for name, rate in rates.items()])}. "
        f"Each figure has an error of about {error:.0%} or more.",
        f"Our headline has the lowest MSE on {len(best)} of the {count} kinds"
        + (f": {listed(best)}." if best else "."),
    ]
    stated = Series("stated level", "dashed", np.arange(count), LEVEL)
    coverage = Panel("", "", "Coverage", [*simulated(swept, "coverage"), stated], ticks=kinds)
    errors = Panel("", "", "Slope MSE", simulated(swept), "y", ticks=kinds)
    charts = [
        Chart("coverage", f"How often the {LEVEL:.0%} interval holds the slope.", [coverage], 1),
        Chart("mse", "The mean squared error of the slope.", [errors], 1),
    ]
    return Story(findings, charts)


study = Study(
    title="Line fits to tables that break the usual assumptions",
    about="Each replicate is a line with no error bars, of a random size and strength, whose noise "
    "is of one kind. With skewed noise the truth is the slope of the median, which least squares "
    "does not aim at. The headline is that of a default fit, whatever its verdict, without emcee.",
    generate=generate,
    estimators={"headline": OURS["headline"], "least_squares": least_squares, "huber": huber},
    sweep={"kind": LINES},
    limits={"kind": set(LINES)},
    replicates=10,
    story=story,
)
