"""A mean's rows with their likelihoods and replicates, from the regression y ~ 1."""

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.migration import with_label
from bayeswork.analyses.fit.after.pointwise import with_rows
from bayeswork.analyses.fit.after.restoring import UNREPORTED, restored_from
from bayeswork.analyses.mean.records import MeanRecord, RowModel
from bayeswork.analyses.mean.regression import PLAN, table_of
from bayeswork.draws import Groups, arrays_in, labelled
from bayeswork.errors import InputError


def groups_for_arviz(record: MeanRecord, points: pd.DataFrame, groups: Groups) -> Groups:
    """Rows that the answer leaves out are not among them."""
    own, label, seed = _row_model(record), record.model or "blind", int(str(record.options["seed"]))
    rows = points.dropna(subset="y")
    if label.startswith("blind"):
        rows = rows[~rows["row"].isin(record.outliers)]
    y, draws = rows["y"].to_numpy(), arrays_in(groups, "posterior")
    bars = None if record.noise.fitted else rows["noise_sd"].to_numpy()
    if own.common_error:
        bars = np.full(len(y), own.common_error)
    selection = table_of(y, bars, rows["row"].to_numpy() - 1)
    draws["intercept"] = mean = draws.pop("mean")
    if bars is None and "scatter" not in draws:
        # The noise is not saved. Given the mean, its variance is an inverse chi-square.
        squares = len(y) * (y.var() + (mean - y.mean()) ** 2)
        variance = squares / np.random.default_rng(seed).chisquare(len(y), mean.shape)
        rounding = PLAN.models(selection)[0].scales.error
        draws["scatter"] = np.sqrt(np.maximum(variance - rounding**2, 1e-12 * variance))
    saved = labelled({"posterior": draws}, {})
    if UNREPORTED in groups:
        saved[UNREPORTED] = groups[UNREPORTED]
    specification = own.specification or with_label(PLAN.specification, label, own.settings)
    sampled = restored_from(PLAN, selection, specification, saved, record.outliers)
    return with_rows(sampled, groups, 0.0, seed + 1)


def _row_model(record: MeanRecord) -> RowModel:
    if record.row_model:
        return record.row_model
    if record.model is None and not (record.outliers or (record.groups and record.noise.fitted)):
        return RowModel()
    why = "comes from the means of groups or runs of rows, so single rows have no likelihood in it"
    if record.model is None:
        why = "was saved in format 1, which does not say how the rows entered it. Run it again"
    raise InputError(f"This mean {why}. ArviZ takes its draws as result.draws['mean'].")
