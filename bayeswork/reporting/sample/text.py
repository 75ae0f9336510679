"""A user's own model in words."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayeswork.reporting.numbers import aligned, estimate
from bayeswork.reporting.posterior.text import parameter_grid, verdict
from bayeswork.wording import counted, listed

if TYPE_CHECKING:
    from bayeswork.analyses.sample import SampleRecord, SampleResult

MOST_PRINTED = 30


def summary(result: SampleResult) -> list[str]:
    record = result.record
    grid = parameter_grid(record, labels=record.labels)
    table = aligned(grid.header, grid.rows[:MOST_PRINTED])
    if (more := len(record.parameters) - MOST_PRINTED) > 0:
        table.append(f"  and {more:,} more")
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
