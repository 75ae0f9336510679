"""A fit by groups in words."""

import pandas as pd

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.fit.result import CatalogueResult
from bayeswork.reporting.fit.text import columns_used, leading
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.numbers import bracketed, percent
from bayeswork.reporting.page import Grid, Verdict
from bayeswork.wording import counted, listed, plain, rounded

MOST_PRINTED = 60
MOST_SIDE_BY_SIDE = 4  # Up to so many groups, each has a column of the summary.
_OF_OUTLIERS = ("inlier_fraction", "outlier_scale", "background_level")


def summary(result: CatalogueResult) -> list[str]:
    table = parameter_table(result).shortened(MOST_PRINTED)
    lines = ["", *table.lines(), ""] if table.rows else []
    return [
        columns_used(result.record),
        *answer(result),
        verdict(result).text,
        *lines,
        "groups.csv has one row for each group.",
    ]


def fitted(groups: pd.DataFrame) -> pd.DataFrame:
    return groups.dropna(subset="best") if "best" in groups else groups[:0]


def quantities(result: CatalogueResult) -> list[str]:
    """The parameters, predictions and inversions, but not what only describes the outliers."""
    record = result.record
    hidden = {*_OF_OUTLIERS, *(["height"] if record.options.get("pivot") is None else [])}
    hidden -= {*record.curve.parameters, *record.derived}
    names = (name.removesuffix("_median") for name in result.groups if name.endswith("_median"))
    shown = [name for name in names if name not in hidden]
    return sorted(shown, key=lambda name: name not in record.curve.parameters)


def with_unit(result: CatalogueResult, name: str) -> str:
    """A group whose headline has another family has other units."""
    units = {unit_of(result.record, name, best) for best in fitted(result.groups)["best"].unique()}
    return f"{name} [{units.pop()}]" if len(units) == 1 and "" not in units else name


def parameter_table(result: CatalogueResult) -> Grid:
    """Each group's own values if there are few, and otherwise how they are spread."""
    groups, level, names = fitted(result.groups), result.record.level, quantities(result)
    if len(groups) <= MOST_SIDE_BY_SIDE:
        header = [f"{label} ({percent(level)})" for label in groups["group"]]
        keys = ("median", *end_names(level))
        cells = [
            [bracketed(*row) for row in groups[[f"{name}_{key}" for key in keys]].to_numpy(float)]
            for name in names
        ]
    else:
        header = ["median of the groups", "half lie from", "typical sd"]
        cells = [
            [middle, f"{low} to {high}", plain(groups[f"{name}_sd"].median(), 2)]
            for name in names
            for middle, low, high in [_quartiles(groups, name)]
        ]
    rows = [[with_unit(result, name), *own] for name, own in zip(names, cells, strict=True)]
    return Grid(["parameter", *header], rows)


def answer(result: CatalogueResult) -> list[str]:
    groups = result.tables["groups"]
    done = fitted(groups)
    opening = f"{len(done):,} of {counted(len(groups), 'group')} fitted."
    if done.empty:
        return [opening]
    name = leading(result.record)
    middle, low, high = _quartiles(done, name)
    flagged = done["outliers"]
    affected = int((flagged > 0).sum())
    return [
        f"{opening} Their median {name} is {middle}; half lie from {low} to {high}.",
        f"Outliers: {counted(int(flagged.sum()), 'point')} in {counted(affected, 'group')}.",
    ]


def _quartiles(groups: pd.DataFrame, name: str) -> list[str]:
    middle, low, high = groups[f"{name}_median"].astype(float).quantile([0.5, 0.25, 0.75])
    return [rounded(v, high - low) if high > low else plain(v) for v in (middle, low, high)]


def verdict(result: CatalogueResult) -> Verdict:
    groups = result.tables["groups"]
    if result.trusted:
        checked = (
            "and a second sampler agrees"
            if result.record.options["check"]
            else "but no second sampler was run"
        )
        return Verdict(True, f"Trusted: every group's chains converged, {checked}.")
    done = fitted(groups)
    kinds = {"Failed": groups.drop(done.index), "Not trusted": done[~done["trusted"]]}
    parts = [
        f"{kind}: {listed(list(rows['group']), 8)}." for kind, rows in kinds.items() if len(rows)
    ]
    return Verdict(
        False, f"{' '.join(parts)} Trusted: {done['trusted'].sum():,} of {len(groups):,}."
    )
