"""A user's own model in words."""

from bayeswork.inference.records import Estimate, PosteriorRecord
from bayeswork.records import typed
from bayeswork.reporting.numbers import aligned, counted, estimate, listed
from bayeswork.reporting.posterior.text import parameter_grid, verdict
from bayeswork.result import Record, Result

MOST_PRINTED = 30


def summary(result: Result) -> list[str]:
    record = result.record
    grid = parameter_grid(typed(record, PosteriorRecord))
    table = aligned(grid.header, grid.rows[:MOST_PRINTED])
    if (more := len(record["parameters"]) - MOST_PRINTED) > 0:
        table.append(f"  and {more:,} more")
    return [
        f"{record['model']}: {searched(record)}",
        verdict(typed(record, PosteriorRecord)).text,
        "",
        *table,
        "",
    ]


def answer(record: Record) -> list[str]:
    values = [
        f"{name} is {estimate(typed(record['parameters'][name], Estimate))}"
        for name in by_interest(record)[:4]
    ]
    total = len(record["parameters"])
    opening = f"Of {total:,} parameters" if total > len(values) else "In the posterior"
    return [f"{opening}, {listed(values)}.", searched(record).capitalize()]


def by_interest(record: Record) -> list[str]:
    """Scalars first: they are usually what a model is about."""
    return sorted(record["parameters"], key=lambda name: name.endswith("]"))


def searched(record: Record) -> str:
    sampler = record["sampler"]
    if not sampler["climbed"]:
        return f"there was no search for modes beyond starting {sampler['chains']} chains apart."
    return (
        f"a search from {sampler['starts']:,} starts, spread over the prior and beyond, climbed "
        f"from {sampler['climbed']} and found {counted(sampler['modes'], 'mode')} of note."
    )
