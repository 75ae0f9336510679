"""The figures that open a fit's report, and their captions. The fit's kind decides which."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.records import FitRecord
from bayeswork.analyses.fit.result import FitResult
from bayeswork.analyses.fit.slices import MOST_LEVELS
from bayeswork.design.relation import ZEROS
from bayeswork.formulas import Formula
from bayeswork.models.families import FAMILIES
from bayeswork.reporting import meta_analysis
from bayeswork.reporting.fit import data_figures, group_figures, strata_figures, text
from bayeswork.reporting.fit.panels import PanelRows, by_predictor, panels_of
from bayeswork.reporting.fit.studies import studies_in
from bayeswork.reporting.fit.tips import tips
from bayeswork.reporting.marks import has_reach
from bayeswork.reporting.numbers import percent
from bayeswork.reporting.page import Plot, plot
from bayeswork.reporting.style import MOST_POINTS


def main_plots(result: FitResult, points: pd.DataFrame) -> list[Plot]:
    """The first is the main figure, which always has the name `fit`."""
    points = points.assign(tip=tips(result.record, result.points))
    plots = _studies(result, points)
    plots = plots or [*_survival(result), *_each_group(result, points), _fit(result, points)]
    first, *others = plots
    return [replace(first, name="fit"), *others]


def _studies(result: FitResult, points: pd.DataFrame) -> list[Plot]:
    if not (studies := studies_in(result, points)):
        return []
    note = "" if studies.scatter else " This model takes all studies to have one true value."
    return [replace(plot, caption=plot.caption + note) for plot in meta_analysis.plots(studies)]


def _survival(result: FitResult) -> list[Plot]:
    if (table := result.tables.get("survival")) is None:
        return []
    caption = (
        "The share that has not yet had the event. The steps are Kaplan–Meier estimates, with a "
        "tick where a row was censored. Each smooth curve is the fit for the same rows, with its "
        f"{percent(result.record.level)} band."
    )
    return [plot("survival", caption, strata_figures.survival, result.record, table)]


def _fit(result: FitResult, points: pd.DataFrame) -> Plot:
    if not FAMILIES[result.record.curve.family].has_levels:
        return _along_predictors(result, points)
    caption = (
        "The share of the rows at each level of the outcome. In each pair of bars, the left is "
        "observed, and the paler one on the right is the fit for the same rows."
    )
    return plot(
        "shares", caption, strata_figures.stacked_shares, result.record, result.tables["shares"]
    )


def _each_group(result: FitResult, points: pd.DataFrame) -> list[Plot]:
    if (table := result.tables.get("group_curves")) is None:
        return []
    record, first, drawn = result.record, table.iloc[0], table["group"].nunique()
    which = f"Each level of {first['grouping']}"
    if drawn < first["groups"]:
        which = f"{drawn} of the {first['groups']:,} levels of {first['grouping']}"
    caption = (
        f"{which}, from the lowest to the highest, with its own curve and bands that hold 50% "
        f"and {percent(record.level)} of its posterior. The dashed curve is that of a "
        "typical group with the same predictors."
    )
    own = _joined(table[table["part"] == "points"][["group", "row", "x", "y", "factor"]], points)
    if not np.allclose(own["y"], own["y as given"]):
        caption += " What differs between a group's rows in other predictors is taken out of them."
    labels = text.label_of(record, first["predictor"]), text.response(record)
    return [
        plot(
            "each-group",
            " ".join([caption, *_about_outliers(own)]),
            group_figures.curves_by_group,
            table,
            own.assign(xerr=0.0),
            *labels,
        )
    ]


def _along_predictors(result: FitResult, points: pd.DataFrame) -> Plot:
    record, curves, shares = result.record, result.tables["curves"], result.tables.get("shares")
    if "partial_residuals" in result.tables:
        moved = _joined(result.tables["partial_residuals"], points)
        is_averaged = "averaged" in curves
        if "tick" not in curves:
            curves, moved = _with_ticks(curves, points), _with_ticks(moved, points)
        panels = list(panels_of(curves, moved, shares))
        sentences = _about_panels(record, panels, is_averaged=is_averaged)
    else:
        sentences = [_about_bands(record)]
        panels = [PanelRows("x", curves.assign(level="", tick=""), points.assign(level=""), shares)]
    if f"{ZEROS}~intercept" in record.headline.parameters:
        sentences.append("The fit is lowered by the share of extra zeros.")
    if has_reach(curves):
        sentences.append(f"The dotted lines should hold {percent(record.level)} of the points.")
    if shares is not None:
        sentences.append(
            "A dot is the observed share of some rows, and is larger for more of them. A cross is "
            "the fit's average over the same rows."
        )
    else:
        sentences += _about_outliers(points)
    if shares is None and len(points) > MOST_POINTS:
        sentences.append(
            f"Some of the {len(points):,} points are drawn at random, and the wildest."
        )
    return plot("predictors", " ".join(sentences), by_predictor, record, panels)


def _about_outliers(points: pd.DataFrame) -> list[str]:
    if not points["outlier"].any():
        return []
    tags = "names" if "label" in points else "row numbers"
    return [f"Outliers carry their {tags}; any far off the scale are triangles on the frame."]


def _about_bands(record: FitRecord) -> str:
    share = percent(record.level)
    return f"The fit has bands that hold 50% and {share} of its posterior."


def _about_panels(record: FitRecord, panels: list[PanelRows], *, is_averaged: bool) -> list[str]:
    numbers = {panel.predictor for panel in panels if not panel.has_levels}
    factors = {panel.predictor for panel in panels if panel.has_levels}
    family, has_shares = FAMILIES[record.curve.family], panels[0].shares is not None
    has_others = len(numbers | factors) > 1
    found = [_about_bands(record)] if numbers else []
    if factors:
        subject = "Each marginal mean" if is_averaged else "The fit at each level"
        found.append(f"{subject} has its 50% and {percent(record.level)} intervals.")
    if family.name == "weibull":
        found.append("The fit is the time by which 63% have had the event.")
    if has_others and is_averaged:
        weights = "as often as they occur" if has_shares else "equally"
        others = [f"the levels of other categories count {weights}"] if factors else []
        others += ["other numbers are at their means"] if numbers else []
        found.append(f"In each panel, {', and '.join(others)}.")
        if has_shares and len(factors) > 1:
            found.append("The means in the text count all levels equally, and so may differ.")
    elif has_others:
        found.append("In each panel, other predictors are at their medians or commonest levels.")
    if is_averaged and _has_offset(record):
        found.append("The column of an offset is at its mean.")
    if record.groupings:
        found.append("The fit is for a typical group.")
    is_shared = any(own.levels < len(panels[0].points) for own in record.groupings)
    is_raw = is_averaged and not (numbers or _has_offset(record))
    if family.link.name != "logit" and (has_others or is_shared or _has_offset(record)):
        found.append(
            "The points are the data as they were measured."
            if is_raw
            else "The points are partial residuals: the data, less what the rest of the fit adds."
        )
    if any(panel.curves["tick"].nunique() == MOST_LEVELS for panel in panels):
        found.append(f"At most the first {MOST_LEVELS} levels of a category are drawn.")
    if data_figures.series_time(record) and record.predictions:
        found.append("A forecast starts from the last rows, and returns to the curve.")
    return found


def _has_offset(record: FitRecord) -> bool:
    curve = record.curve
    return curve.kind == "formula" and bool(Formula.parse(str(curve.formula)).terms.offsets)


def _joined(moved: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    rows = moved.astype({"row": int}).merge(points, on="row", suffixes=("", " as given"))
    return rows.assign(low=rows["low"] * rows["factor"], high=rows["high"] * rows["factor"])


def _with_ticks(table: pd.DataFrame, points: pd.DataFrame) -> pd.DataFrame:
    """Before format 3, the column `level` also named the levels along an axis."""
    numbers = {str(name).removeprefix("x:") for name in points if str(name)[:2] in ("x", "x:")}
    is_number = table["predictor"].isin({*numbers, "row"})
    levels = table["level"]
    return table.assign(tick=levels.mask(is_number, ""), level=levels.where(is_number, ""))
