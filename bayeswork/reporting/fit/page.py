"""The report of one fit."""

from functools import partial

import pandas as pd

from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.fit import figures, text
from bayeswork.reporting.fit.method import assumptions, describe_model
from bayeswork.reporting.numbers import estimate, listed, plain, rounded
from bayeswork.reporting.page import Block, Grid, Page, Plot, Section, repeat_command
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.reporting.posterior.figures import corner_plot, rank_plot
from bayeswork.reporting.style import MOST_POINTS
from bayeswork.result import Record, Result

MOST_SUSPECTS = 25


def page(result: Result) -> Page:
    record, points = result.record, result.tables["points"].dropna(subset="x")
    curves = dict(iter(result.tables["curves"].groupby("model", sort=False)))
    models, best, labels = record["models"], record["best"], record["input"]["labels"]
    ordered = [best, *(label for label in models if label != best)]
    sections = [
        Section("", _main(record, points, curves)),
        Section("Predictions", _predictions(record)),
        Section("The points", _points(record, points)),
        Section("The models side by side", _comparison(record, points, curves)),
        *(Section(f"The {label} model", _model(result, label, points)) for label in ordered),
        Section(
            "Diagnostics",
            [
                posterior_text.diagnostics_grid(typed(models, dict[str, PosteriorRecord])),
                *_other_doubts(record),
                rank_plot("ranks", result.draws[best], _plotted(record, best)),
            ],
        ),
        Section(
            "Method",
            [
                *assumptions(record, record["priors"]),
                Grid(["Parameter", "Prior"], [list(pair) for pair in record["priors"].items()]),
                *posterior_text.method_blocks(typed(models, dict[str, PosteriorRecord])),
                "The evidence comes from bridge sampling, and is in the units of the table.",
                *repeat_command(record),
            ],
        ),
    ]
    group = f", group {record['options']['only']}" if record["options"]["only"] else ""
    title = f"Fit of {labels['y']} against {labels['x']}{group}"
    filled = [section for section in sections if section.blocks]
    return Page(title, text.answer(record), text.verdict(record), record["warnings"], filled)


def _main(record: Record, points: pd.DataFrame, curves: dict[str, pd.DataFrame]) -> list[Block]:
    caption = f"The {record['best']} fit, with bands that hold 50% and 90% of its posterior."
    if points["outlier"].any():
        caption += (
            " Outliers carry their row numbers; any far off the scale are triangles on the frame."
        )
    if len(points) > MOST_POINTS:
        caption += (
            f" A random {MOST_POINTS:,} of the {len(points):,} points are drawn, and the wildest."
        )
    return [Plot("fit", caption, partial(figures.headline, record, points, curves))]


def _predictions(record: Record) -> list[Block]:
    rows = [
        [x, estimate(typed(at["curve"], Estimate)), estimate(typed(at["new_point"], Estimate))]
        for x, at in zip(record["options"]["predict"], record["predictions"], strict=True)
    ]
    caption = "A new point is a good one, with the table's median error bar and any fitted scatter."
    header = [record["input"]["columns"]["x"], "The curve", "A new point"]
    return [Grid(header, rows, caption)] if rows else []


def _points(record: Record, points: pd.DataFrame) -> list[Block]:
    caption = "Residuals from the headline fit, in each point's own width. The band is ±2."
    blocks: list[Block] = [Plot("residuals", caption, partial(figures.residuals, record, points))]
    mixtures = [label for label, model in record["models"].items() if "outliers" in model]
    if not mixtures:
        return blocks
    caption = (
        "Each point's chance of being an outlier, and the odds p/(1 − p). Above 0.5 it is flagged."
    )
    blocks.append(Plot("odds", caption, partial(figures.odds_by_point, record, points)))
    if record["best"] in mixtures:
        blocks += _suspects(record, points)
    return blocks


def _suspects(record: Record, points: pd.DataFrame) -> list[Block]:
    best, labels = record["best"], record["input"]["labels"]
    textbook = points[f"mean_odds_{best}"] > 0.5
    suspects = points.assign(textbook=textbook)[(points["p_outlier"] > 0.2) | textbook]
    rows = [
        [
            str(point["row"]),
            f"{point['x']:.12g}",
            f"{point['y']:.12g}",
            rounded(point["p_outlier"], 0.1),
            _odds(point[f"odds_{best}"]),
            _odds(point[f"mean_odds_{best}"]),
            "outlier" if point["outlier"] else "by mean odds only" if point["textbook"] else "no",
        ]
        for point in suspects.nlargest(MOST_SUSPECTS, f"odds_{best}").to_dict("records")
    ]
    caption = (
        f"The most doubtful points under the {best} model; points.csv has them all. The textbook "
        "rule flags mean odds above 0.5, but a few extreme draws can decide that mean."
    )
    header = ["Row", labels["x"], labels["y"], "Probability", "Odds", "Mean odds", "Flagged"]
    return [Grid(header, rows, caption)] if rows else []


def _odds(odds: float) -> str:
    return "> 1e+299" if odds > 1e299 else plain(odds, 2)


def _comparison(
    record: Record, points: pd.DataFrame, curves: dict[str, pd.DataFrame]
) -> list[Block]:
    rows = [
        [
            label,
            text.evidence(model["log_evidence"]),
            estimate(typed(model["parameters"][text.leading(record)], Estimate)),
            listed(model.get("outliers", []), 5) or "none",
            *posterior_text.loo_cells(typed(model, PosteriorRecord)),
        ]
        for label, model in record["models"].items()
    ]
    header = ["Model", "Log evidence", text.leading(record), "Outliers", "LOO score", "Pareto k"]
    caption = (
        "The evidence picks the headline; a gap of 5 is decisive. The leave-one-out (LOO) score "
        "is a second view. It is unreliable for rows whose Pareto k is above 0.7, as an "
        "outlier's often is."
    )
    grid = Grid(header, rows, caption)
    if len(rows) == 1:
        return [grid]
    return [
        Plot(
            "all-fits",
            "Each model's median curve.",
            partial(figures.all_fits, record, points, curves),
        ),
        Plot(
            "evidence",
            "How far each model's evidence falls short.",
            partial(figures.evidence, record),
        ),
        grid,
    ]


def _model(result: Result, label: str, points: pd.DataFrame) -> list[Block]:
    record = result.record
    pivot = f"height is the curve at x = {record['pivot']:.15g}."
    blocks: list[Block] = [
        describe_model(label),
        posterior_text.parameter_grid(
            typed(record["models"][label], PosteriorRecord),
            "" if record["curve"]["formula"] else pivot,
        ),
        corner_plot(f"corner-{label}", result.draws[label], _plotted(record, label)),
    ]
    if label == "per-point":
        caption = (
            "Each weight's mean and quartiles. One point can teach its own weight next to nothing: "
            "every mean stays between ⅓ and ⅔ (shaded), and the model equals the global one with "
            "half of the points good. So it is not a candidate for the headline."
        )
        blocks.append(Plot("weights", caption, partial(figures.weights, points)))
    return blocks


def _plotted(record: Record, label: str) -> list[str]:
    """The intercept and the height say the same thing, so only the more telling one is drawn."""
    names = list(record["models"][label]["parameters"])
    if not record["curve"]["formula"]:
        names.remove(names[0] if text.far_from_origin(record) else "height")
    return names


def _other_doubts(record: Record) -> list[Block]:
    return [
        f"The {label} model is not trusted: {listed(model['doubts'])}. Its evidence is too low "
        "for that to matter to the answer."
        for label, model in record["models"].items()
        if not model["trusted"] and label not in record["relevant"]
    ]
