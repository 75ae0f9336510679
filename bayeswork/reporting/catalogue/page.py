"""The overview of a fit by groups, which leads to the groups that need a look."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayeswork.analyses.fit.after.intervals import end_names
from bayeswork.analyses.fit.records import CatalogueRecord
from bayeswork.analyses.fit.result import CatalogueResult
from bayeswork.reporting.catalogue import text
from bayeswork.reporting.fit.layout import choose_scales
from bayeswork.reporting.fit.marks import draw_band, draw_points, drawable
from bayeswork.reporting.fit.method import assumptions, describe_model
from bayeswork.reporting.fit.text import leading, response, subject
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.page import (
    Block,
    Code,
    Grid,
    Page,
    Plot,
    Section,
    command_line,
    repeat_command,
)
from bayeswork.reporting.style import BLUE, INK, RED, literal, new_figure, new_panels, thinned
from bayeswork.wording import MISSING, with_error

MOST_LISTED = 50
MOST_NAMED = 30
MOST_PLOTTED = 6
LEAST_TALLIED = 10


def page(result: CatalogueResult) -> Page:
    record, groups = result.record, result.tables["groups"]
    done = text.fitted(groups)
    name = leading(record) if len(done) else "estimate"
    sections = []
    if len(done):
        names = text.quantities(result)
        names = [name, *(n for n in names if n != name and done[f"{n}_median"].notna().any())]
        plots = [
            Plot(
                "groups" + (f"-{number}" if number > 1 else ""),
                f"Each group's {own} with its {percent(record.level)} interval, in order of size.",
                partial(_overview, result, own, 4.2 if number == 1 else 3),
            )
            for number, own in enumerate(names[:MOST_PLOTTED], 1)
        ]
        table = text.parameter_table(result).shortened(MOST_LISTED)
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
    return Page(title, text.answer(result), text.verdict(result), record.warnings, sections)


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
        blocks.append(
            Plot("closer", caption, partial(_closer, record, result.tables["points"], curves))
        )
    first = groups["group"][groups["attention"].where(groups["attention"] < 4, -1).idxmax()]
    one = replace(record, options=record.options | {"only": first})
    advice = "For the full report of any one group, with the same numbers:"
    return [*blocks, advice, Code(command_line(one))]


def _overview(result: CatalogueResult, name: str, height: float) -> Figure:
    widths = (4, 1) if len(result.groups) >= LEAST_TALLIED else (1,)
    shape: dict[str, Any] = {"height": height, "width_ratios": widths, "squeeze": False}
    figure, ((ordered, *beside),) = new_figure(1, len(widths), sharey=True, **shape)
    groups = result.groups.dropna(subset=f"{name}_median").sort_values(f"{name}_median")
    groups = groups.assign(place=np.arange(1, len(groups) + 1))
    shown = groups.iloc[thinned(len(groups), 300)]
    for rows, colour, label in (
        (shown[shown["trusted"]], BLUE, None),
        (groups[~groups["trusted"]], RED, "not trusted"),
    ):
        if len(rows):
            low, high = (rows[f"{name}_{end}"] for end in end_names(result.record.level))
            ordered.vlines(rows["place"], low, high, colour, alpha=0.5)
            ordered.plot(rows["place"], rows[f"{name}_median"], ".", color=colour, label=label)
    if not groups["trusted"].all():
        ordered.legend(loc="upper left")
    if len(groups) <= MOST_NAMED:
        labels = [literal(label[:20]) for label in groups["group"]]
        ordered.set_xticks(groups["place"], labels, rotation=90 * (sum(map(len, labels)) > 40))
        ordered.set_xlim(0.5, len(groups) + 0.5)
    ordered.set(xlabel="group", ylabel=literal(text.with_unit(result, name)))
    for tally in beside:
        bins = min(40, 5 + len(groups) // 5)
        tally.hist(groups[f"{name}_median"], bins, orientation="horizontal", color=INK, alpha=0.4)
        tally.set(xlabel="groups")
    return figure


def _closer(record: CatalogueRecord, points: pd.DataFrame, curves: pd.DataFrame) -> Figure:
    panels = list(curves.groupby("group", sort=False))
    figure, grid = new_panels(len(panels), min(3, len(panels)), 2)
    for axes, (label, curve) in zip(grid, panels, strict=True):
        own = drawable(points[points["group"] == label])
        choose_scales(axes, own)
        draw_band(axes, curve)
        draw_points(axes, own)
        axes.set_title(literal(str(label)[:30]))
    figure.supxlabel(literal(record.input.labels["x"]), fontsize="medium")
    figure.supylabel(literal(response(record)), fontsize="medium")
    return figure
