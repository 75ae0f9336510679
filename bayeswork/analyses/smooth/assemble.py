"""Fit the curves, and lay them out as a record and tables."""

from dataclasses import asdict
from typing import Any

import numpy as np
from pandas import DataFrame

from bayeswork.analyses.smooth.curves import LEVEL, Aside, Fitted, fit_curve
from bayeswork.analyses.smooth.notes import choice_notes, curve_notes, wild_notes
from bayeswork.analyses.smooth.options import Plan
from bayeswork.analyses.smooth.result import SmoothResult
from bayeswork.analyses.smooth.sizes import can_spare, choose_size, smoother_of
from bayeswork.arrays import Array
from bayeswork.baselines.smoothing import Sample
from bayeswork.baselines.smoothing.robust import sentinel_rows, wild_rows
from bayeswork.result import new_record
from bayeswork.tables import Selection


def smoothed(
    plan: Plan, data: Selection, at: Array | None, options: dict[str, Any]
) -> SmoothResult:
    """The curves are given at the rows if `at` is None."""
    bars = data.values.get("yerr")
    typical_bar = None if bars is None else float(np.median(bars))
    weights = None if bars is None else (typical_bar / bars) ** 2
    sample = Sample.of(data.values["x"], data.values["y"], weights)
    wild, aside = _wild_places(plan, sample, bars)
    if len(aside):
        x, y = (np.delete(data.values[role], aside) for role in ("x", "y"))
        sample = Sample.of(x, y, None if weights is None else np.delete(weights, aside))
    left_out = Aside(aside, data.values["x"][aside])
    flagged, set_aside, kept = (
        data.take(p).rows.tolist() for p in (wild, aside, np.setdiff1d(wild, aside))
    )
    notes = [*data.warnings, *wild_notes(set_aside, kept)]

    sizes, chosen, tables = plan.sizes, {}, {}
    if not sizes:
        choice = choose_size(plan, sample)
        sizes, chosen = [choice.best], {"selection": {"size": plan.size, **asdict(choice)}}
        tables["selection"] = DataFrame(
            {plan.size: choice.values, "train_rms": choice.train_rms, "loo_rms": choice.loo_rms}
        )
        notes += choice_notes(plan, choice)

    fits = []
    for size in sizes:
        smoother = smoother_of(plan, len(sample.x), size)
        fitted = fit_curve(plan, sample, left_out, smoother, at, typical_bar)
        curve = fitted.record
        shown = f"{size:.3g}" if chosen and plan.size == "bandwidth" else size
        curve["label"] = f"{plan.size} = {shown}"
        curve["outliers"] = (
            data.rows[fitted.rows["weight"] == 0].tolist() if plan.robust else flagged
        )
        notes += curve_notes(fitted)
        if at is None:
            curve |= {"x": data.per_row(data.values["x"])}
            curve |= {name: data.per_row(curve[name]) for name in ("y", "se")}
        else:
            curve["x"] = at
        fits.append(fitted)

    curves = [fitted.record for fitted in fits]
    tables |= {"curves": _curves_table(curves), "points": _points_table(data, fits)}
    fields = {
        "input": data.record(),
        "level": LEVEL,
        "set_aside": set_aside,
        **chosen,
        "curves": curves,
    }
    return SmoothResult(new_record("smooth", options, notes, **fields), tables)


def _wild_places(plan: Plan, sample: Sample, bars: Array | None) -> tuple[Array, Array]:
    """The places in the table of a plain fit's wild rows, and of those that it sets aside."""
    none = np.zeros(0, int)
    wild = none if plan.robust else wild_rows(sample)
    aside = none
    if len(wild) and not plan.keep_wild:
        aside = sentinel_rows(sample, wild, None if bars is None else bars[sample.order[wild]])
        if not can_spare(plan, sample, aside, distinct=min(3, len(sample.distinct))):
            aside = none
    return np.sort(sample.order[wild]), np.sort(sample.order[aside])


def _suffixes(count: int) -> list[str]:
    return [f"_{number}" for number in range(1, count + 1)] if count > 1 else [""]


def _curves_table(curves: list[dict[str, Any]]) -> DataFrame:
    columns = {"x": curves[0]["x"]}
    for curve, suffix in zip(curves, _suffixes(len(curves)), strict=True):
        y, half = curve["y"], curve["band_width"] * curve["se"]
        parts = {"y": y, "se": curve["se"], "low": y - half, "high": np.add(y, half, out=half)}
        columns |= {name + suffix: values for name, values in parts.items()}
    return DataFrame(columns, copy=False)


def _points_table(data: Selection, fits: list[Fitted]) -> DataFrame:
    columns = dict(data.values)
    for fitted, suffix in zip(fits, _suffixes(len(fits)), strict=True):
        parts = {**fitted.rows, "residual": columns["y"] - fitted.rows["fit"]}
        columns |= {name + suffix: values for name, values in parts.items()}
    return data.row_table(columns)
