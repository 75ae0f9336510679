"""The full result for one table: every model's record, draws, points and band."""

import numpy as np
import pandas as pd

from bayeswork.analyses.fit import records
from bayeswork.analyses.fit.headline import compare_models
from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.analyses.fit.plan import Plan
from bayeswork.analyses.fit.result import FitResult
from bayeswork.result import Record, new_record
from bayeswork.tables import Selection


def fit_whole(selection: Selection, inputs: Inputs, plan: Plan, options: Record) -> FitResult:
    comparison = compare_models(plan, inputs, key=options["only"] or "")
    record = new_record(
        "fit",
        options,
        [*selection.warnings, *comparison.warnings],
        input=selection.record(),
        curve=records.curve_record(plan),
        priors=records.stated_priors(plan, list(comparison.fits), inputs),
        **records.comparison_record(comparison, inputs, selection.rows, selection.per_row),
    )
    columns = records.data_columns(selection)
    columns |= records.headline_columns(comparison) | records.model_columns(comparison)
    points = {name: selection.per_row(values) for name, values in columns.items()}
    tables = {
        "points": pd.DataFrame({"row": np.arange(1, selection.total + 1), **points}),
        "curves": records.bands(comparison),
    }
    draws = {label: fit.posterior.tree() for label, fit in comparison.fits.items()}
    return FitResult(record, tables, draws)
