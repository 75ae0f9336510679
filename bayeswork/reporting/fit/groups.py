"""The groups of a pooled formula, in words and in the report."""

import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.reporting.fit.group_figures import effects_by_level
from bayeswork.reporting.numbers import estimate, percent
from bayeswork.reporting.page import Block, plot
from bayeswork.wording import listed, quoted

MOST_DRAWN = 60


def sentences(record: FitRecord) -> list[str]:
    found, parameters = [], record.headline.parameters
    for grouping in record.groupings:
        sds = [
            f"{estimate(parameters[f'sd({term}|{grouping.name})'])} in {term}"
            for term in grouping.terms
        ]
        text = f"The {grouping.levels:,} levels of {grouping.name} have an sd of {listed(sds)}."
        if apart := list(map(quoted, grouping.apart)):
            text += f" {listed(apart)} {'stands' if len(apart) == 1 else 'stand'} apart."
        found.append(text)
    return found


def blocks(result: FitResult) -> list[Block]:
    if not result.record.groupings:
        return []
    found: list[Block] = []
    share = percent(result.record.level)
    for number, grouping in enumerate(result.record.groupings, 1):
        own = result.group_effects[result.group_effects["grouping"] == grouping.name]
        caption = (
            f"What each level of {grouping.name} adds to the coefficients, with 50% and {share} "
            "intervals. Beside it is the estimate from that level's rows alone, with its own "
            f"{share} interval. Pooling draws it towards zero, the more so the less those rows say."
        )
        if grouping.apart:
            caption += " A level that stands apart lies beyond what the other levels allow."
        if grouping.levels > MOST_DRAWN:
            caption += f" Only some of the {grouping.levels:,} levels are drawn, from all ranks."
        found.append(
            plot(
                "groups" + (f"-{number}" if number > 1 else ""),
                caption,
                effects_by_level,
                own,
                _drawn(own)[::-1],
                result.record.level,
            )
        )
    return [*found, "The file group_effects.csv has these numbers for every level."]


def _drawn(effects: pd.DataFrame) -> list[str]:
    """Levels in order of their first effect. Of many, both ends, some between, and those apart."""
    first = effects[effects["term"] == effects["term"].iloc[0]].sort_values("median")["level"]
    if len(first) <= MOST_DRAWN:
        return first.tolist()
    apart = effects[effects["apart"] > 0]
    apart = apart.loc[(apart["median"] / apart["sd"]).abs().nlargest(MOST_DRAWN // 3).index]
    count = MOST_DRAWN - len(apart)
    spaced = first.iloc[[rank * (len(first) - 1) // (count - 1) for rank in range(count)]]
    return first[first.isin([*spaced, *apart["level"]])].tolist()
