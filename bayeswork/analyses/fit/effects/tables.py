"""Means, contrasts and tests as DataFrames."""

from collections.abc import Mapping, Sequence

import pandas as pd

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.fit.records import Contrast, EffectsRecord, MarginalMean, Stated, TermTest

ALL_LEVELS = "(mean)"  # The first of a contrast with the mean of all levels.
_TAKEN = ("column", "first", "second", "median", "sd", "q05", "q95", "low", "high")


def means_table(means: Sequence[MarginalMean]) -> pd.DataFrame:
    levels = [_levels({own.column: own.level} | own.within) for own in means]
    numbers = [_numbers(own.mean) | _numbers(own.response, "response_") for own in means]
    return pd.concat([pd.DataFrame(levels), pd.DataFrame(numbers)], axis=1)


def contrasts_table(contrasts: Sequence[Contrast]) -> pd.DataFrame:
    return pd.DataFrame(
        {"first": ALL_LEVELS if own.first is None else own.first, "second": own.second}
        | _levels(own.within)
        | _numbers(own.difference)
        | _numbers(own.ratio, "ratio_")
        | _numbers(own.hazard_ratio, "hazard_ratio_")
        for own in contrasts
    )


def terms_table(terms: Sequence[TermTest]) -> pd.DataFrame:
    rows = [(own.name, own.df, float(own.p)) for own in terms]
    return pd.DataFrame(rows, columns=["term", "df", "p"])


def run_tables(effects: EffectsRecord | None) -> dict[str, pd.DataFrame]:
    """A run's files have every category, and name each row's in `column`."""
    if effects is None:
        return {}
    tables = {"terms": terms_table(effects.terms)}
    if means := [own for own in effects.means if not own.within]:
        contrasts = [own for own in effects.contrasts if not own.within]
        tables |= {"means": means_table(means), "contrasts": contrasts_table(contrasts)}
        tables["means"].insert(0, "column", [own.column for own in means])
        tables["contrasts"].insert(0, "column", [own.column for own in contrasts])
    return tables


def _levels(levels: Mapping[str, str]) -> dict[str, str]:
    return {f"{name} (level)" if name in _TAKEN else name: own for name, own in levels.items()}


def _numbers(summary: Stated | None, prefix: str = "") -> dict[str, float]:
    if summary is None:
        return {}
    names = ["median", *([] if prefix else ["sd"]), "q05", "q95", *end_names(summary.level)]
    return {prefix + name: float(getattr(summary, name)) for name in names}
