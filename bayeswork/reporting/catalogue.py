"""A fit by groups: its summary, and an overview that leads to the groups that need a look."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.fit.records import CatalogueRecord
from bayeswork.analyses.fit.result import CatalogueResult
from bayeswork.reporting.fit.method import assumptions, describe_model
from bayeswork.reporting.fit.text import columns_used, leading, response, subject
from bayeswork.reporting.fit.units import unit_of
from bayeswork.reporting.layout import choose_scales, name_levels
from bayeswork.reporting.marks import draw_band, draw_points, drawable
from bayeswork.reporting.numbers import bracketed, percent
from bayeswork.reporting.page import (
    Block,
    Code,
    Grid,
    Page,
    Plot,
    Section,
    Verdict,
    command_line,
    plot,
    repeat_command,
)
from bayeswork.reporting.style import BLUE, INK, RED, Sheet, literal, thinned
from bayeswork.wording import MISSING, counted, listed, plain, rounded, with_error

MOST_PRINTED = 60
MOST_SIDE_BY_SIDE = 4  # Up to so many groups, each has a column of the summary.
MOST_LISTED = 50
MOST_CAUSES = 5
MOST_NAMED = 30
MOST_PLOTTED = 6
LEAST_TALLIED = 10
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
    failed, doubtful = groups.drop(done.index), done[~done["trusted"]]
    causes = [
        f"Failed: {listed(list(own['group']), 8)}. {cause}"
        for cause, own in failed.groupby("note", sort=False)
    ]
    parts = causes[:MOST_CAUSES]
    if len(causes) > MOST_CAUSES:
        parts.append(f"groups.csv has the cause for each of the {len(failed):,} that failed.")
    if len(doubtful):
        parts.append(f"Not trusted: {listed(list(doubtful['group']), 8)}.")
    parts.append(f"Trusted: {done['trusted'].sum():,} of {len(groups):,}.")
    return Verdict(False, " ".join(parts))


def page(result: CatalogueResult) -> Page:
    record, groups = result.record, result.tables["groups"]
    done = fitted(groups)
    name = leading(record) if len(done) else "estimate"
    sections = []
    if len(done):
        names = quantities(result)
        names = [name, *(n for n in names if n != name and done[f"{n}_median"].notna().any())]
        plots = [_overview(result, own, n) for n, own in enumerate(names[:MOST_PLOTTED], 1)]
        table = parameter_table(result).shortened(MOST_LISTED)
        sections += [Section("", plots[:1]), Section("Parameters", [table, *plots[1:]])]
    sections.append(Section("Groups that need a look", _attention(result, name)))
    if len(done):
        counts = done["best"].value_counts()
        rows = [
            [str(label), f"{count:,}", describe_model(str(label))]
            for label, count in counts.items()
        ]
        sections.append(
            Section("Headline models", [Grid(["Model", "Groups", "What it assumes"], rows)])
        )
    method: list[Block] = [
        *assumptions(record),
        "Each group is fitted on its own, with priors scaled to its own data. A group's full "
        "report states its priors, samplers and diagnostics; result.json has them for every group.",
        *repeat_command(record),
    ]
    title = f"Fits of {subject(record)}, by {record.input.labels['group']}"
    sections.append(Section("Method", method))
    return Page(title, answer(result), verdict(result), record.warnings, sections)


def _attention(result: CatalogueResult, name: str) -> list[Block]:
    record, groups = result.record, result.tables["groups"]
    worst = groups[groups["attention"] > 0].nlargest(MOST_LISTED, "attention")
    rows = [
        [
            row["group"],
            str(row["rows"]),
            with_error(row.get(f"{name}_median"), row.get(f"{name}_sd")),
            f"{row['outliers']:.0f}" if row["attention"] < 4 else MISSING,
            row["note"] or "Has outliers.",
        ]
        for row in worst.to_dict("records")
    ]
    caption = (
        f"Failed groups, then doubtful ones, then those with most outliers; at most {MOST_LISTED}."
    )
    header = ["Group", "Rows", name, "Outliers", "Why"]
    blocks: list[Block] = [
        Grid(header, rows, caption) if rows else "None: no doubts and no outliers."
    ]
    if "curves" in result.tables:
        curves = result.tables["curves"]
        caption = "The first of them that could be fitted." if rows else "The first few groups."
        blocks.append(plot("closer", caption, _closer, record, result.tables["points"], curves))
    first = groups["group"][groups["attention"].where(groups["attention"] < 4, -1).idxmax()]
    one = replace(record, options=record.options | {"only": first})
    advice = "For the full report of any one group, with the same numbers:"
    return [*blocks, advice, Code(command_line(one))]


def _overview(result: CatalogueResult, name: str, number: int) -> Plot:
    share = percent(result.record.level)
    caption = f"Each group's {name} with its {share} interval, in order of size."
    suffix, height = (f"-{number}", 3) if number > 1 else ("", 4.2)
    return plot(f"groups{suffix}", caption, _in_order, result, name, height)


def _in_order(sheet: Sheet, result: CatalogueResult, name: str, height: float) -> None:
    widths = (4, 1) if len(result.groups) >= LEAST_TALLIED else (1,)
    shape: dict[str, Any] = {"width_ratios": widths, "sharey": True, "squeeze": False}
    ordered, *beside = sheet.axes(1, len(widths), height=height, **shape).flat
    groups = result.groups.dropna(subset=f"{name}_median").sort_values(f"{name}_median")
    groups = groups.assign(place=np.arange(len(groups)))
    shown = groups.iloc[thinned(len(groups), 300)]
    for rows, colour, label in (
        (shown[shown["trusted"]], BLUE, None),
        (groups[~groups["trusted"]], RED, "not trusted"),
    ):
        if len(rows):
            low, high = (rows[f"{name}_{end}"] for end in end_names(result.record.level))
            ordered.vlines(rows["place"], low, high, colour, alpha=0.5)
            ordered.plot(rows["place"], rows[f"{name}_median"], ".", color=colour, label=label)
    if len(groups) <= MOST_NAMED:
        name_levels(ordered, groups["group"].tolist())
    ordered.set(xlabel="group", ylabel=literal(with_unit(result, name)))
    for tally in beside:
        bins = min(40, 5 + len(groups) // 5)
        tally.hist(groups[f"{name}_median"], bins, orientation="horizontal", color=INK, alpha=0.4)
        tally.set(xlabel="groups")


def _closer(
    sheet: Sheet, record: CatalogueRecord, points: pd.DataFrame, curves: pd.DataFrame
) -> None:
    panels = list(curves.groupby("group", sort=False))
    grid = sheet.panels(len(panels), min(3, len(panels)), 2)
    for axes, (label, curve) in zip(grid, panels, strict=True):
        own = drawable(points[points["group"] == label])
        choose_scales(axes, own)
        draw_band(axes, curve)
        draw_points(axes, own)
        axes.set_title(literal(label, 30))
    sheet.figure.supxlabel(literal(record.input.labels["x"]))
    sheet.figure.supylabel(literal(response(record)))
