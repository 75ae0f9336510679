"""A user's own model in words."""

from bayeswork.analyses.sample import SampleRecord, SampleResult
from bayeswork.reporting.numbers import estimate
from bayeswork.reporting.posterior.text import parameter_grid, verdict
from bayeswork.wording import counted, listed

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
