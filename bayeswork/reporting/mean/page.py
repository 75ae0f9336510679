"""The report of a mean."""

from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.mean import figures, text
from bayeswork.reporting.numbers import interval, plain, rounded, spread
from bayeswork.reporting.page import Block, Grid, Page, Plot, Section, repeat_command
from bayeswork.reporting.posterior.figures import rank_plot
from bayeswork.reporting.posterior.text import diagnostics_grid, method_blocks, verdict
from bayeswork.reporting.style import MOST_POINTS
from bayeswork.result import Record, Result


def page(result: Result) -> Page:
    record, curves, tree = result.record, result.tables["curves"], result.draws["mean"]
    caption = (
        "What was believed before (the prior), what the rows say (the likelihood), and the two "
        f"together (the posterior). {text.prior(record)}"
    )
    belief = Plot("posterior", caption, lambda: figures.belief(record, curves))
    diagnostics: list[Block] = [
        diagnostics_grid({"mean": typed(record, PosteriorRecord)}),
        rank_plot("ranks", tree, ["mean"]),
    ]
    main, second = belief, Section("The rows", [_rows(result)])
    if text.departures(record):  # The posterior is then not a picture of the answer.
        main, second = _rows(result), Section("The posterior of the input as it is", [belief])
    sections = [
        Section("", [main]),
        Section("Estimators", _estimators(record)),
        second,
        Section("Closed form and samplers", _side_by_side(result)),
        Section("Diagnostics", diagnostics),
        Section(
            "Method",
            [
                *_method(record),
                *method_blocks({"mean": typed(record, PosteriorRecord)}),
                *repeat_command(record),
            ],
        ),
    ]
    title = f"Mean of {record['input']['labels']['y']}"
    return Page(
        title,
        text.answer(record),
        verdict(typed(record, PosteriorRecord)),
        result.warnings,
        sections,
    )


def _estimators(record: Record) -> list[Block]:
    groups = record["groups"]
    caption = "Each estimate with its standard error. The band is the answer."
    if len(groups) > figures.MOST_GROUPS:
        caption += f" The first {figures.MOST_GROUPS} of {len(groups):,} groups are drawn."
    blocks: list[Block] = [
        Plot("estimators", caption, lambda: figures.estimates(record)),
        Grid(text.HEADER, text.estimator_rows(record)),
    ]
    if groups:
        rows = [
            [
                label,
                f"{g['count']:,}",
                text.shown(g),
                plain(g["noise_sd"]),
                f"{plain(100 * g['weight'])}%",
            ]
            for label, g in list(groups.items())[: figures.MOST_GROUPS]
        ]
        caption = "The weight is the group's share of the maximum-likelihood mean."
        if len(groups) > figures.MOST_GROUPS:
            caption += f" These are the first {figures.MOST_GROUPS}; result.json has them all."
        header = [record["input"]["columns"]["group"], "Rows", "Mean", "Noise sd", "Weight"]
        blocks.append(Grid(header, rows, caption))
    return blocks


def _rows(result: Result) -> Plot:
    record = result.record
    caption = f"The measurements, and the answer with its error. {text.noise(record)}"
    if record["count"] > MOST_POINTS:
        caption += f" A random {MOST_POINTS:,} rows are drawn."
    if record["outliers"]:
        caption += " Crosses on the edge mark the rows that are left out."
    return Plot("rows", caption, lambda: figures.rows(record, result.tables["points"]))


def _side_by_side(result: Result) -> list[Block]:
    record = result.record
    summaries = {"closed form": record["closed_form"], "main sampler": record["parameters"]["mean"]}
    if record["cross_check"]:
        summaries["emcee"] = record["cross_check"]["parameters"]["mean"]
    unit = spread(typed(summaries["main sampler"], Estimate))
    rows = [
        [
            name,
            *(rounded(s[key], unit) for key in ("mean", "sd", "median")),
            interval(typed(s, Estimate)),
            interval(typed(s, Estimate), "q05", "q95"),
        ]
        for name, s in summaries.items()
    ]
    caption = "The posterior from its formula and from sampling, which should agree."
    if record["noise"]["fitted"]:
        caption = (
            "The closed form is a normal curve, and takes the noise as well known. The samplers do "
            "not, so they should follow the dotted line, the posterior worked out on a grid."
        )
    curves, tree = result.tables["curves"], result.draws["mean"]
    return [
        Plot("samplers", caption, lambda: figures.samplers(record, curves, tree)),
        Grid(["Method", "Mean", "sd", "Median", "Quartiles", "90% interval"], rows),
    ]


def _method(record: Record) -> list[Block]:
    model = (
        "Every row measures one mean, with independent normal noise. The maximum-likelihood mean "
        "weighs each row by 1/sd². The MMSE estimate moves from the prior's mean towards it by the "
        "share prior sd² / (prior sd² + se²)."
    )
    noise = text.noise(record)
    if record["noise"]["fitted"]:
        noise += (
            " The closed forms use the sample sd, and the maximum-likelihood error allows for "
            "estimated weights (Meier 1953). In the posterior each sd has the prior 1/sd, and is "
            "integrated out exactly."
        )
        if len(record["groups"]) > 2:
            noise += (
                " Groups of under ten rows instead have a prior on their variance that is fitted "
                "to all the groups (Smyth 2004), so that none looks precise by chance."
            )
    prior = text.prior(record)
    if not record["prior"]["given"]:
        prior += " It is centred on the data and takes its width from them, so it carries no units."
    return [model, f"{noise} {prior}"]
