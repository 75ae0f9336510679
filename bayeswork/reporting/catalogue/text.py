"""A fit by groups in words."""

import pandas as pd

from bayeswork.analyses.fit.result import CatalogueResult
from bayeswork.reporting.fit.text import columns_used, leading
from bayeswork.reporting.page import Verdict
from bayeswork.wording import counted, listed, plain, rounded


def summary(result: CatalogueResult) -> list[str]:
    return [
        columns_used(result.record),
        *answer(result),
        verdict(result).text,
        "groups.csv has one row for each group.",
    ]


def fitted(groups: pd.DataFrame) -> pd.DataFrame:
    return groups.dropna(subset="best") if "best" in groups else groups[:0]


def answer(result: CatalogueResult) -> list[str]:
    groups = result.tables["groups"]
    done = fitted(groups)
    opening = f"{len(done):,} of {counted(len(groups), 'group')} fitted."
    if done.empty:
        return [opening]
    name = leading(result.record)
    low, middle, high = done[f"{name}_median"].quantile([0.25, 0.5, 0.75])
    values = [rounded(v, high - low) if high > low else plain(v) for v in (middle, low, high)]
    flagged = done["outliers"]
    affected = int((flagged > 0).sum())
    return [
        f"{opening} Their median {name} is {values[0]}; half lie from {values[1]} to {values[2]}.",
        f"Outliers: {counted(int(flagged.sum()), 'point')} in {counted(affected, 'group')}.",
    ]


def verdict(result: CatalogueResult) -> Verdict:
    groups = result.tables["groups"]
    if result.trusted:
        checked = "and emcee agrees" if result.record.options["check"] else "but emcee was not run"
        return Verdict(True, f"Trusted: every group's chains converged, {checked}.")
    done = fitted(groups)
    kinds = {"Failed": groups.drop(done.index), "Not trusted": done[~done["trusted"]]}
    parts = [
        f"{kind}: {listed(list(rows['group']), 8)}." for kind, rows in kinds.items() if len(rows)
    ]
    return Verdict(
        False, f"{' '.join(parts)} Trusted: {done['trusted'].sum():,} of {len(groups):,}."
    )
