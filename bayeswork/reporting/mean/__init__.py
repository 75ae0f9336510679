"""The summary and the report of a mean."""

import numpy as np

from bayeswork.analyses.mean.records import MeanRecord
from bayeswork.analyses.mean.result import MeanResult
from bayeswork.draws import Groups, groups_in
from bayeswork.inference.records import Estimate
from bayeswork.reporting import meta_analysis
from bayeswork.reporting.fit import checks
from bayeswork.reporting.fit.method import describe_model
from bayeswork.reporting.mean import figures, text
from bayeswork.reporting.numbers import interval, spread
from bayeswork.reporting.page import Block, Grid, Page, Plot, Section, plot, repeat_command
from bayeswork.reporting.posterior.convergence import diagnostics
from bayeswork.reporting.posterior.corner import corner_plot
from bayeswork.reporting.posterior.sensitivity import prior_sensitivity
from bayeswork.reporting.posterior.text import method_blocks, parameter_grid
from bayeswork.reporting.style import MOST_POINTS
from bayeswork.wording import plain, rounded

MOST_GROUP_LINES = 12


def summary(result: MeanResult) -> list[str]:
    record = result.record
    groups = [[f"group {label}", text.shown(group)] for label, group in record.groups.items()]
    rows = text.estimator_rows(record)
    table = Grid(text.HEADER, rows + groups).shortened(len(rows) + MOST_GROUP_LINES).lines()
    table += text.heterogeneity(record)
    return [
        *text.answer(record),
        *table,
        f"{text.noise(record)} {text.prior(record)}",
        text.verdict(record).text,
    ]


def page(result: MeanResult) -> Page:
    record, draws = result.record, groups_in(result.draws, "mean")
    belief, forest, rows = _belief(result), _forest(result), _rows(result)
    main, studies = belief, _studies(result)
    if studies and not (record.failed or record.prior.given):
        main = studies[0]
    elif text.departures(record) or record.failed:
        main = forest if figures.has_forest(record) and not record.failed else rows
    priors, named = prior_sensitivity(draws, ["mean"]), {"mean": record}
    sections = [
        Section("The studies", studies),
        Section("Estimators", [forest, *_estimators(record)]),
        Section("The rows", [rows]),
        Section("Does one mean fit?", [checks.grid(record.checks)] if record.checks else []),
        Section("The posterior", [belief, *_joint(record, draws)]),
        priors.section,
        Section("Closed form and samplers", _side_by_side(result, draws)),
        diagnostics(named, "mean", draws, ["mean"]),
        Section("Method", [*_method(record), *method_blocks(named), *repeat_command(record)]),
    ]
    others = [Section(own.title, [b for b in own.blocks if b is not main]) for own in sections]
    sections = [Section("", [main]), *others]
    title, warnings = f"Mean of {record.input.labels['y']}", [*priors.warnings, *result.warnings]
    return Page(title, text.answer(record), text.verdict(record), warnings, sections)


def _belief(result: MeanResult) -> Plot:
    record = result.record
    caption = (
        "What was believed before (the prior), what the rows say (the likelihood), and the two "
        f"together (the posterior). {text.prior(record)}"
    )
    if record.model is None and text.departures(record):
        caption += " This posterior takes the input as it is, so it is not the answer."
    elif record.prior_conflict:
        caption += " The data refute it, so the posterior leaves it out."
    return plot("posterior", caption, figures.belief, record, result.tables["curves"])


def _joint(record: MeanRecord, draws: Groups) -> list[Block]:
    """A typical noise that was fitted before the model has no draws from the second sampler."""
    names = list((record.cross_check or record).parameters)
    blocks: list[Block] = [parameter_grid(record)] if len(record.parameters) > 1 else []
    return [*blocks, corner_plot("corner", draws, names)] if len(names) > 1 else blocks


def _studies(result: MeanResult) -> list[Plot]:
    record, rows = result.record, result.points.dropna(subset="y")
    if not (found := record.heterogeneity):
        return []
    if len(record.groups) > 1:
        labels, flagged = list(record.groups), np.zeros(len(record.groups), bool)
        values, errors = result.groups["value"], result.groups["se"]
        if len(labels) == record.count:
            flagged[rows["group_number"][rows["row"].isin(record.outliers)].astype(int) - 1] = True
    else:
        labels, flagged = figures.row_names(rows), rows["row"].isin(record.outliers).to_numpy()
        values, errors = rows["y"], rows["noise_sd"]
    studies = meta_analysis.MetaAnalysis(
        record.input.labels["y"],
        labels,
        values.to_numpy(),
        errors.to_numpy(),
        flagged,
        record.parameters["mean"],
        found.prediction,
        found.scatter,
        found.I2,
    )
    return meta_analysis.plots(studies)


def _forest(result: MeanResult) -> Plot:
    count = len(result.record.groups)
    caption = "Each estimate with its standard error. The band is the answer."
    if count > figures.MOST_GROUPS and figures.has_forest(result.record):
        caption += f" The first {figures.MOST_GROUPS} of {count:,} groups are drawn."
    return plot("estimators", caption, figures.forest, result.record, result.points)


def _estimators(record: MeanRecord) -> list[Block]:
    blocks: list[Block] = [Grid(text.HEADER, text.estimator_rows(record))]
    if record.groups:
        rows = [
            [label, f"{g.count:,}", text.shown(g), plain(g.noise_sd), f"{plain(100 * g.weight)}%"]
            for label, g in list(record.groups.items())[: figures.MOST_GROUPS]
        ]
        caption = "The weight is the group's share of the maximum-likelihood mean."
        if len(record.groups) > figures.MOST_GROUPS:
            caption += f" These are the first {figures.MOST_GROUPS}; result.json has them all."
        header = [record.input.roles["group"], "Rows", "Mean", "Noise sd", "Weight"]
        blocks.append(Grid(header, rows, caption))
    return blocks


def _rows(result: MeanResult) -> Plot:
    record = result.record
    caption = f"The measurements, and the answer with its error. {text.noise(record)}"
    if record.count > MOST_POINTS:
        caption += f" A random {MOST_POINTS:,} rows are drawn."
    if record.outliers:
        caption += " Crosses on the edge mark the outliers, whose odds are in points.csv."
    return plot("rows", caption, figures.rows, record, result.points)


def _side_by_side(result: MeanResult, draws: Groups) -> list[Block]:
    record = result.record
    summaries: dict[str, Estimate] = {
        "closed form": record.closed_form,
        "main sampler": record.parameters["mean"],
    }
    if record.cross_check:
        summaries[record.cross_check.name] = record.cross_check.parameters["mean"]
    unit = spread(record.parameters["mean"])
    rows = [
        [
            name,
            *(rounded(value, unit) for value in (own.mean, own.sd, own.median)),
            interval(own),
            interval(own, "q05", "q95"),
        ]
        for name, own in summaries.items()
    ]
    caption = "The posterior from its formula and from sampling, which should agree."
    if len(record.parameters) > 1 or (record.model and text.departures(record)):
        caption = "The closed form takes the input as it is, so the samplers need not follow it."
    elif record.noise.fitted:
        caption = (
            "The closed form is a normal curve, and takes the noise as well known. The samplers do "
            "not, so they should follow the dotted line, the posterior worked out from Student's t."
        )
    return [
        plot("samplers", caption, figures.samplers, record, result.tables["curves"], draws),
        Grid(["Method", "Mean", "sd", "Median", "Quartiles", "90% interval"], rows),
    ]


def _method(record: MeanRecord) -> list[Block]:
    closed = (
        "In the closed forms, every row measures one mean with independent normal noise. The "
        "maximum-likelihood mean weighs each row by 1/sd². The MMSE estimate moves from the "
        "prior's mean towards it by the share prior sd² / (prior sd² + se²)."
    )
    sentences = [text.noise(record)]
    if record.noise.fitted:
        closed += " They use the sample sd, and allow for estimated weights (Meier 1953)."
    if "group_scatter" in record.parameters:
        sentences.append("The groups' true means differ, with the sd group_scatter.")
    elif record.model not in ("blind", None):
        sentences.append(f"The model is the regression y ~ 1. {describe_model(str(record.model))}")
    if "typical_noise" in record.parameters:
        sentences.append(
            "The groups' noises come from a fitted population around typical_noise, so that no "
            "small group looks precise by chance."
        )
    sentences.append(text.prior(record))
    if not record.prior.given:
        sentences.append("It takes its centre and width from the data, so it carries no units.")
    return [closed, " ".join(sentences)]
