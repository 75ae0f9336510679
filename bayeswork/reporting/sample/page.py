"""The report of a user's own model."""

from bayeswork.inference.records import PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.numbers import plain
from bayeswork.reporting.page import Block, Grid, Page, Section, repeat_command
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.reporting.posterior.figures import corner_plot, rank_plot
from bayeswork.reporting.sample import text
from bayeswork.result import Record, Result


def page(result: Result) -> Page:
    record, tree = result.record, result.draws["posterior"]
    names, named = text.by_interest(record), {record["model"]: typed(record, PosteriorRecord)}
    sources = [record["model"], *([record["input"]["source"]] if "input" in record else [])]
    method: list[Block] = [
        Grid(["Variable", "Distribution"], [list(pair) for pair in record["variables"].items()]),
        *posterior_text.method_blocks(named),
        "A narrow mode far from every start can escape any search.",
        *repeat_command(record, *sources),
    ]
    sections = [
        Section("", [corner_plot("corner", tree, names)]),
        Section("Parameters", [posterior_text.parameter_grid(typed(record, PosteriorRecord))]),
        Section(
            "Diagnostics",
            [
                posterior_text.diagnostics_grid(named),
                rank_plot("ranks", tree, names),
                *_scores(record),
            ],
        ),
        Section("Method", method),
    ]
    title = f"Posterior of {record['model']}"
    return Page(
        title,
        text.answer(record),
        posterior_text.verdict(typed(record, PosteriorRecord)),
        record["warnings"],
        sections,
    )


def _scores(record: Record) -> list[Block]:
    row = [
        plain(record["log_evidence"], 5),
        *posterior_text.loo_cells(typed(record, PosteriorRecord)),
    ]
    caption = (
        "For comparing models of the same data. The evidence means nothing if a prior is improper."
    )
    return [Grid(["Log evidence", "LOO score", "Pareto k"], [row], caption)]
