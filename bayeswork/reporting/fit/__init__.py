"""The summary and the report of one fit."""

import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.draws import groups_in
from bayeswork.reporting.fit import (
    answers,
    checks,
    data_figures,
    effect_tables,
    groups,
    model_figures,
    text,
)
from bayeswork.reporting.fit.main_plots import main_plots
from bayeswork.reporting.fit.method import assumptions, describe_model
from bayeswork.reporting.fit.tips import odds
from bayeswork.reporting.marks import drawable
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.page import Block, Code, Grid, Page, Section, plot, repeat_command
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.reporting.posterior.convergence import diagnostics
from bayeswork.reporting.posterior.corner import corner_plot
from bayeswork.reporting.posterior.sensitivity import prior_sensitivity
from bayeswork.wording import listed, plain, rounded

MOST_PRINTED = 60
MOST_SUSPECTS = 25


def summary(result: FitResult) -> list[str]:
    record = result.record
    tables = (
        []
        if record.curve.kind == "line"
        else [text.parameter_table(record).shortened(MOST_PRINTED)]
    )
    tables = [*effect_tables.brief(record), *tables, text.model_table(record)]
    lines = [line for table in tables for line in table.spaced()]
    # Without a formula the columns may have been guessed, so the answer needs them first.
    source = [text.columns_used(record)]
    before, after = ([], source) if record.curve.kind == "formula" else (source, [])
    retry = [f"Try next: {command}" for command in checks.retry(record)]
    said = [
        *checks.misfits(record),
        *before,
        *text.answer(record),
        text.verdict(record).text,
        *retry,
    ]
    return [
        *said,
        *result.notes,
        *checks.as_options(record),
        *text.remarks(record),
        *after,
        *lines,
        "",
    ]


def page(result: FitResult) -> Page:
    record, points = result.record, drawable(result.points)
    models, best = record.models, record.best
    ordered = [best, *(label for label in models if label != best)]
    draws = groups_in(result.draws, best)
    priors = prior_sensitivity(draws, _asked_about(record))
    method: list[Block] = [
        *assumptions(record),
        Grid(["Parameter", "Prior"], [list(pair) for pair in record.priors.items()]),
        *posterior_text.method_blocks(models),
        "The evidence comes from bridge sampling, and is in the units of the table.",
        *repeat_command(record),
    ]
    sections = [
        Section("", [*main_plots(result, points)]),
        Section("Effects", effect_tables.blocks(record)),
        Section("Parameters", [*text.remarks(record), *_parameters(result)]),
        Section("The groups", groups.blocks(result)),
        Section("Predictions", answers.blocks(record)),
        Section("Does the model fit?", _checks(result, points)),
        priors.section,
        Section("The points", _points(record, points)),
        Section("For a paper", _for_a_paper(result)),
        Section("The models side by side", _comparison(result, points)),
        *(Section(f"The {label} model", _model(result, label, points)) for label in ordered),
        diagnostics(models, best, draws, _plotted(record, best), notes=_other_doubts(record)),
        Section("Method", method),
    ]
    group = f", group {record.options['only']}" if record.options["only"] else ""
    title = f"Fit of {text.subject(record)}{group}"
    answer = [*checks.misfits(record), *text.answer(record)]
    return Page(title, answer, text.verdict(record), [*priors.warnings, *record.warnings], sections)


def _asked_about(record: FitRecord) -> list[str]:
    """The curve, what is derived, and whatever the user gave a prior.

    The other parameters describe the noise. A few outliers always leave theirs to the priors.
    """
    given = record.options["prior"]
    names = {*record.curve.parameters, *record.derived, *(given if isinstance(given, dict) else ())}
    return [name for name in record.headline.parameters if name in names]


def _parameters(result: FitResult) -> list[Block]:
    record = result.record
    if record.baseline is None:
        return []
    table = text.parameter_table(record).shortened(posterior_text.MOST_ROWS)
    caption = (
        f"The headline's medians, beside the classical fit ({record.baseline.method}) with its "
        f"standard errors. That one has no outlier term. {table.caption}"
    ).rstrip()
    grid = Grid(["Parameter", *table.header[1:]], table.rows, caption)
    if record.curve.kind != "formula" or len(record.curve.parameters) < 2:
        return [grid]
    share = percent(record.level)
    caption = (
        f"The coefficients with their 50% and {share} intervals. Those in one unit share an axis."
    )
    return [plot("coefficients", caption, model_figures.coefficients, result), grid]


def _checks(result: FitResult, points: pd.DataFrame) -> list[Block]:
    if (simulated := result.tables.get("simulated")) is None:
        return []
    caption = (
        "The real data beside three tables that were simulated from the fit, with no outliers. If "
        "the model suits the table, the real one does not stand out."
    )
    blocks: list[Block] = [
        plot(
            "simulated", caption, data_figures.real_and_simulated, result.record, points, simulated
        ),
        checks.grid(result.record.checks),
    ]
    for command in checks.retry(result.record):
        blocks += ["Try next:", Code(command)]
    return blocks


def _points(record: FitRecord, points: pd.DataFrame) -> list[Block]:
    blocks: list[Block] = []
    if record.curve.kind == "formula" and len(record.curve.parameters) > 2:
        blocks.append(
            plot(
                "observed",
                "Each point against its fitted value.",
                data_figures.observed_against_fitted,
                record,
                points,
            )
        )
    caption = "Residuals from the headline fit, in each point's own width. The band is ±2."
    blocks.append(plot("residuals", caption, data_figures.residuals, record, points))
    if all(model.p_outlier is None for model in record.models.values()):
        return blocks
    caption = (
        "Each point's chance of being an outlier, and the odds p/(1 − p). Above 0.5 it is flagged."
    )
    blocks.append(plot("odds", caption, model_figures.odds_by_point, record, points))
    return blocks if record.headline.p_outlier is None else blocks + _suspects(record, points)


def _suspects(record: FitRecord, points: pd.DataFrame) -> list[Block]:
    best = record.best
    textbook = points[f"mean_odds_{best}"] > 0.5
    suspects = points.assign(textbook=textbook)[(points["p_outlier"] > 0.2) | textbook]
    rows = [
        [
            str(point["row"])
            + (f": {name}" if isinstance(name := point.get("label"), str) else ""),
            f"{point['x']:.12g}" if "x" in point else plain(point["fitted"], 4),
            f"{point['y']:.12g}",
            rounded(point["p_outlier"], 0.1),
            odds(point[f"odds_{best}"]),
            odds(point[f"mean_odds_{best}"]),
            "outlier" if point["outlier"] else "by mean odds only" if point["textbook"] else "no",
        ]
        for point in suspects.nlargest(MOST_SUSPECTS, f"odds_{best}").to_dict("records")
    ]
    caption = (
        f"The most doubtful points under the {best} model; points.csv has them all. The textbook "
        "rule flags mean odds above 0.5, but a few extreme draws can decide that mean."
    )
    place = record.input.labels.get("x", "Fitted")
    header = ["Row", place, text.response(record), "Probability", "Odds", "Mean odds", "Flagged"]
    return [Grid(header, rows, caption)] if rows else []


def _comparison(result: FitResult, points: pd.DataFrame) -> list[Block]:
    record, name = result.record, text.leading(result.record)
    rows = [
        [label, *text.model_cells(record, model), *posterior_text.loo_cells(model)]
        for label, model in record.models.items()
    ]
    caption = (
        "The evidence picks the headline; a gap of 5 is decisive. The leave-one-out (LOO) score "
        "is a second view. It is unreliable for rows whose Pareto k is above 0.7, as an "
        "outlier's often is."
    )
    grid = Grid(["Model", "Log evidence", name, "Outliers", "LOO score", "Pareto k"], rows, caption)
    if len(rows) == 1:
        return [grid]
    caption = "How far each model's evidence falls short."
    blocks: list[Block] = [plot("evidence", caption, model_figures.evidence, record), grid]
    if "partial_residuals" not in result.tables:
        blocks.insert(
            0,
            plot(
                "all-fits",
                "Each model's median curve.",
                data_figures.all_fits,
                record,
                points,
                result.tables["curves"],
            ),
        )
    return blocks


def _model(result: FitResult, label: str, points: pd.DataFrame) -> list[Block]:
    record = result.record
    names = {name: text.with_unit(record, name, label) for name in record.models[label].parameters}
    blocks: list[Block] = [
        describe_model(label),
        posterior_text.parameter_grid(record.models[label], names).shortened(
            posterior_text.MOST_ROWS
        ),
        corner_plot(f"corner-{label}", groups_in(result.draws, label), _plotted(record, label)),
    ]
    if label == "per-point":
        caption = (
            "Each weight's mean and quartiles. One point can teach its own weight next to nothing: "
            "every mean stays between ⅓ and ⅔ (shaded), and the model equals the global one with "
            "half of the points good. So it is not a candidate for the headline."
        )
        blocks.append(plot("weights", caption, model_figures.weights, points))
    return blocks


def _plotted(record: FitRecord, label: str) -> list[str]:
    """The intercept and the height say the same thing, so only the more telling one is drawn."""
    names = list(record.models[label].parameters)
    if not record.curve.formula:
        names.remove(names[0] if text.gives_height(record) else "height")
    return [name for name in names if name not in record.derived]


def _for_a_paper(result: FitResult) -> list[Block]:
    files = "The table below is in parameters.tex, and covariance.csv has the covariance."
    return [
        result.methods(),
        *([files] if "covariance" in result.tables else []),
        Code(result.to_latex()),
    ]


def _other_doubts(record: FitRecord) -> list[Block]:
    return [
        f"The {label} model is not trusted: {listed(model.doubts)}. Its evidence is too low "
        "for that to matter to the answer."
        for label, model in record.models.items()
        if not model.trusted and label not in record.relevant
    ]
