"""The summary and the report of a user's own model."""

from bayeswork.analyses.sample import SampleRecord, SampleResult
from bayeswork.draws import LOG_PRIOR, arrays_in, groups_in
from bayeswork.reporting.numbers import estimate
from bayeswork.reporting.page import Block, Grid, Page, Section, repeat_command
from bayeswork.reporting.posterior.convergence import diagnostics
from bayeswork.reporting.posterior.corner import corner_plot
from bayeswork.reporting.posterior.sensitivity import prior_sensitivity
from bayeswork.reporting.posterior.text import (
    MOST_ROWS,
    loo_cells,
    method_blocks,
    parameter_grid,
    verdict,
)
from bayeswork.wording import counted, listed, plain

MOST_PRINTED = 30


def summary(result: SampleResult) -> list[str]:
    record = result.record
    table = parameter_grid(record, record.labels).shortened(MOST_PRINTED).lines()
    return [f"{record.model}: {searched(record)}", verdict(record).text, "", *table, ""]


def answer(record: SampleRecord) -> list[str]:
    values = [
        f"{record.labels.get(name, name)} is {estimate(summary)}"
        for name, summary in list(record.parameters.items())[:4]
    ]
    total = len(record.parameters)
    opening = f"Of {total:,} parameters" if total > len(values) else "In the posterior"
    return [f"{opening}, {listed(values)}.", searched(record).capitalize()]


def searched(record: SampleRecord) -> str:
    sampler = record.sampler
    if not sampler.climbed:
        return f"there was no search for modes beyond starting {sampler.chains} chains apart."
    return (
        f"a search from {sampler.starts:,} starts, spread over the prior and beyond, climbed "
        f"from {sampler.climbed} and found {counted(sampler.modes, 'mode')} of note."
    )


def page(result: SampleResult) -> Page:
    record, draws = result.record, groups_in(result.draws, "posterior")
    names, labels, named = list(record.parameters), record.labels, {record.model: record}
    sources = [record.model, *([record.input.source] if record.input else [])]
    top_level = arrays_in(draws, LOG_PRIOR)
    asked = [name for name in names if {name, name.rpartition("[")[0]} & top_level.keys()]
    priors = prior_sensitivity(draws, asked, labels)
    method: list[Block] = [
        Grid(["Variable", "Distribution"], list(record.variables.items())),
        *method_blocks(named),
        "A narrow mode far from every start can escape any search.",
        *repeat_command(record, *sources),
    ]
    sections = [
        Section("", [corner_plot("corner", draws, names, labels)]),
        Section("Parameters", [parameter_grid(record, labels).shortened(MOST_ROWS)]),
        priors.section,
        diagnostics(named, record.model, draws, names, labels, [_scores(record)]),
        Section("Method", method),
    ]
    title, warnings = f"Posterior of {record.model}", [*priors.warnings, *record.warnings]
    return Page(title, answer(record), verdict(record), warnings, sections)


def _scores(record: SampleRecord) -> Grid:
    row = [plain(record.log_evidence, 5), *loo_cells(record)]
    caption = (
        "For comparing models of the same data. The evidence means nothing if a prior is improper."
    )
    return Grid(["Log evidence", "LOO score", "Pareto k"], [row], caption)
