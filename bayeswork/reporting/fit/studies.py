"""A formula that is a meta-analysis: one mean of rows that have error bars."""

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.result import FitResult
from bayeswork.draws import arrays_in, groups_in
from bayeswork.reporting.fit import text
from bayeswork.reporting.meta_analysis import MetaAnalysis


def studies_in(result: FitResult, points: pd.DataFrame) -> MetaAnalysis | None:
    """Every row is a study. The sd between them joins the scatter and that of each grouping."""
    record, errors = result.record, ((points["low"] + points["high"]) / 2).to_numpy()
    curve, headline = record.curve, record.headline
    is_one_mean = curve.kind == "formula" and curve.parameters == ["intercept"]
    has_numbers = any(role.startswith("x:") for role in record.input.labels)
    if not is_one_mean or has_numbers or curve.link != "identity" or curve.noise_formulas:
        return None
    if not (errors > 0).all() or points["side"].any() or record.options.get("covariance"):
        return None
    from bayeswork.analyses.mean.heterogeneity import of_studies

    draws = arrays_in(groups_in(result.draws, record.best), "posterior")
    sds = [own for name, own in draws.items() if name == "scatter" or name.startswith("sd(")]
    scatter = np.sqrt(sum((own**2 for own in sds), np.zeros_like(draws["intercept"])))
    flagged = points["outlier"].to_numpy() > 0
    found = of_studies(errors[~flagged], draws["intercept"], scatter, seed=0)
    return MetaAnalysis(
        text.response(record),
        _labels(points),
        points["y"].to_numpy(),
        errors,
        flagged,
        headline.parameters["intercept"],
        found.prediction,
        found.scatter,
        found.I2,
    )


def _labels(points: pd.DataFrame) -> list[str]:
    """By `--label`, or else by their groups."""
    rows = "row " + points["row"].astype(str)
    if "label" in points:
        return points["label"].fillna(rows).tolist()
    groups = [  # A bare number would look like part of the axis.
        [
            f"{role.removeprefix('group:')} {label}" if label.isdecimal() else label
            for label in points[role]
        ]
        for role in map(str, points)
        if role.startswith("group:")
    ]
    return [", ".join(own) for own in zip(*groups, strict=True)] or rows.tolist()
