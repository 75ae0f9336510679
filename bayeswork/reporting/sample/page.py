"""The report of a user's own model."""

from bayeswork.analyses.sample import SampleRecord, SampleResult
from bayeswork.draws import LOG_PRIOR, arrays_in, groups_in
from bayeswork.reporting.page import Block, Grid, Page, Section, repeat_command
from bayeswork.reporting.posterior import text as posterior_text
from bayeswork.reporting.posterior.convergence import arviz_diagnostics
from bayeswork.reporting.posterior.figures import corner_plot, rank_plot
from bayeswork.reporting.posterior.sensitivity import prior_sensitivity
from bayeswork.reporting.sample import text
from bayeswork.wording import plain


def page(result: SampleResult) -> Page:
    record, draws = result.record, groups_in(result.draws, "posterior")
    names, labels, named = list(record.parameters), record.labels, {record.model: record}
    sources = [record.model, *([record.input.source] if record.input else [])]
    top_level = arrays_in(draws, LOG_PRIOR)
    answer = [name for name in names if {name, name.rpartition("[")[0]} & top_level.keys()]
    priors = prior_sensitivity(draws, answer, labels)
    diagnostics: list[Block] = [
        *arviz_diagnostics(draws, names, labels),
        posterior_text.diagnostics_grid(named),
        rank_plot("ranks", draws, names, labels),
        _scores(record),
    ]
    method: list[Block] = [
        Grid(["Variable", "Distribution"], list(record.variables.items())),
        *posterior_text.method_blocks(named),
        "A narrow mode far from every start can escape any search.",
        *repeat_command(record, *sources),
    ]
    sections = [
        Section("", [corner_plot("corner", draws, names, labels)]),
        Section(
            "Parameters",
            [posterior_text.parameter_grid(record, labels).shortened(posterior_text.MOST_ROWS)],
        ),
        priors.section,
        Section("Diagnostics", diagnostics),
        Section("Method", method),
    ]
    title, verdict = f"Posterior of {record.model}", posterior_text.verdict(record)
    return Page(title, text.answer(record), verdict, [*priors.warnings, *record.warnings], sections)


def _scores(record: SampleRecord) -> Grid:
    row = [plain(record.log_evidence, 5), *posterior_text.loo_cells(record)]
    caption = (
        "For comparing models of the same data. The evidence means nothing if a prior is improper."
    )
    return Grid(["Log evidence", "LOO score", "Pareto k"], [row], caption)
