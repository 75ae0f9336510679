"""A line with a growing share of bad points: our models beside the frequentist baselines."""

from collections.abc import Iterator

import numpy as np

from bayeswork.studies import Study
from bayeswork.studies.case import bind
from bayeswork.studies.line_estimators import BASELINES, LEVEL, OURS, Points
from bayeswork.studies.outcome import Outcome, Swept
from bayeswork.studies.standard import CLEAR
from bayeswork.studies.story import DATA, TRUTH, Chart, Panel, Series, Story, said, simulated
from bayeswork.wording import listed

INTERCEPT, SLOPE = 1.0, 0.5
SIDES = {"Our models": list(OURS), "The baselines and our headline": ["headline", *BASELINES]}


def generate(
    rng: np.random.Generator, n: int, share: float, noise_sd: float, shift: float, spread: float
) -> tuple[Points, float]:
    x, residuals = np.linspace(0, 10, n), rng.standard_normal(n)
    bad = rng.choice(n, round(share * n), replace=False)
    residuals[bad] += rng.normal(shift, spread, len(bad))
    return (x, INTERCEPT + SLOPE * x + noise_sd * residuals), SLOPE


def least_squares_mse(n: int, share: float, noise_sd: float, shift: float, spread: float) -> float:
    """The outliers' places are drawn without replacement, which gives the n/(n - 1)."""
    p = round(share * n) / n
    variance = 1 + p * spread**2 + p * (1 - p) * shift**2 * n / (n - 1)
    return noise_sd**2 * variance / (n * np.linspace(0, 10, n).var())


def duels(swept: Swept) -> Iterator[str]:
    """The headline against whichever baseline did best at each share, which favours them."""
    leads: dict[str, list[str]] = {"ours": [], "theirs": []}
    details, clear = [], []
    for position, value in enumerate(swept.values):
        share, rival = f"{value:.0%}", swept.ranking(position, list(BASELINES))[0]
        gap = swept.excess(position, "headline", rival)
        if gap.value > 0:
            leads["theirs"].append(f"{share} ({rival})")
        else:
            leads["ours"].append(share)
        if abs(gap.value) > CLEAR * gap.error:
            clear.append(share)
        details.append(
            f"at {share}, {said(swept.at(position, 'headline'))} against {rival}'s "
            f"{said(swept.at(position, rival))}"
        )
    ours, theirs = (listed(shares) or "no share" for shares in leads.values())
    yield (
        f"By the share of outliers, our headline fit has the lower slope MSE at {ours}, and the "
        f"best baseline at {theirs}. The gap is clearly beyond the Monte Carlo error at "
        f"{listed(clear) or 'none of these'}."
    )
    yield f"The headline's MSE beside the best baseline's: {'; '.join(details)}."


def coverage_finding(swept: Swept) -> str:
    rates = {name: np.mean(swept.column(name, "coverage")) for name in swept.estimators}
    error = np.sqrt(LEVEL * (1 - LEVEL) / sum(case.replicates for case in swept.cases))
    short = [f"{name} ({rate:.0%})" for name, rate in rates.items() if rate < LEVEL - CLEAR * error]
    return (
        f"Over all shares, the headline's {LEVEL:.0%} interval covers the slope "
        f"{rates['headline']:.0%} ± {error:.0%} of the time. "
        + (f"Intervals fall short for {listed(short)}." if short else "None falls clearly short.")
    )


def story(outcome: Outcome) -> Story:
    swept, label = outcome["share"], "Share of outliers"
    stated = Series("stated level", "dashed", swept.values, LEVEL)

    def chart(figure: str, caption: str, y_label: str, *more: Series) -> Chart:
        log = "" if more else "y"
        panels = [
            Panel(title, label, y_label, [*simulated(swept, figure, only=names), *more], log)
            for title, names in SIDES.items()
        ]
        return Chart(figure, caption, panels, shared=True)

    examples = []
    for case in (swept.cases[len(swept.cases) // 3], swept.cases[-1]):
        (x, y), _ = bind(generate, case.settings, after=1)(outcome.rng)
        series = [
            Series(DATA, "points", x, y, case.settings["noise_sd"]),
            Series(TRUTH, "dashed", x, INTERCEPT + SLOPE * x),
        ]
        examples.append(Panel(f"{case.value:.0%} outliers", "x", "y", series))
    covering = (
        f"How often the {LEVEL:.0%} interval holds the true slope. Huber's is "
        "asymptotic, and RANSAC's is that of least squares on the points that it keeps."
    )
    typical = "The median squared error, which a rare wild fit cannot move."
    charts = [
        chart("mse", "The slope's MSE. The solid line is theory for least squares.", "Slope MSE"),
        chart("coverage", covering, "Coverage", stated),
        chart("median", typical, "Median squared error"),
        Chart("examples", "Two of the simulated tables.", examples, shared=True),
    ]
    return Story([*duels(swept), coverage_finding(swept)], charts)


study = Study(
    title="Line fits against the share of outliers",
    about="Each replicate has n evenly spaced points on a line, with normal noise. A share of them "
    "is moved by a further N(shift, spread²) error bars, which by default is none of our models. "
    "The headline is the model that a default fit picks; its posterior medians are used whatever "
    "the verdict, with no emcee check. Our models and RANSAC, which keeps points within 2.5 error "
    "bars, are told the noise; the other baselines estimate it, and all four are far quicker.",
    generate=generate,
    estimators=OURS | BASELINES,
    theory={"least_squares": least_squares_mse},
    sweep={"share": (0.0, 0.1, 0.25, 0.4)},
    settings={"n": 20, "noise_sd": 0.5, "shift": 6.0, "spread": 6.0},
    limits={
        "n": range(5, 2001),
        "share": (0, 1),
        "noise_sd": (1e-3, 1e3),
        "shift": (-1e6, 1e6),
        "spread": (0, 1e6),
    },
    replicates=40,
    story=story,
)
