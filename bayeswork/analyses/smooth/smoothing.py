"""Judge the noise, choose a size, fit the curves, and lay them out as a record and tables."""

from itertools import chain

import numpy as np
from pandas import DataFrame

from bayeswork.analyses.smooth.band import LEVEL
from bayeswork.analyses.smooth.curves import Fitted, fit_curve
from bayeswork.analyses.smooth.notes import curve_notes, notes
from bayeswork.analyses.smooth.options import SmoothOptions
from bayeswork.analyses.smooth.result import Correlation, Curve, SmoothRecord, SmoothResult
from bayeswork.analyses.smooth.rows import rows_to_fit
from bayeswork.analyses.smooth.sizes import choose_size
from bayeswork.arrays import Array
from bayeswork.baselines.smoothing.noise_evidence import find_correlation
from bayeswork.parallel import progress
from bayeswork.records import Option
from bayeswork.tables import Selection

# The odds of correlation at which it is allowed for. Missing it harms a chosen size the most, as
# the curve then follows the noise. A given size keeps its classical errors while in doubt.
ODDS_IF_CHOSEN, ODDS_IF_GIVEN = 3, 20


def smoothed(
    plan: SmoothOptions, data: Selection, at: Array | None, options: dict[str, Option]
) -> SmoothResult:
    """The curves are given at the rows if `at` is None."""
    rows = rows_to_fit(plan, data)
    odds = ODDS_IF_GIVEN if plan.sizes else ODDS_IF_CHOSEN
    noise = None if plan.independent else find_correlation(rows.sample, odds)
    correlation = None
    if noise:
        correlation = Correlation(
            neighbours=noise.between_neighbours, length=noise.length, sd=noise.sd
        )

    sizes, choice, tables = plan.sizes, None, {}
    if not sizes:
        choice = choose_size(plan, rows.sample, noise)
        sizes = [choice.best]
        errors = {"train_rms": choice.train_rms, "loo_rms": choice.loo_rms}
        if choice.corrected_rms is not None:
            errors["corrected_rms"] = choice.corrected_rms
        tables["selection"] = DataFrame({plan.size: choice.values, **errors})

    fits = [fit_curve(plan, rows, size, at, noise) for size in progress(sizes, desc="Fitting")]
    curves = [fitted.curve for fitted in fits]
    record = SmoothRecord(
        command="smooth",
        options=options,
        warnings=[*chain(rows.notes, notes(plan, correlation, choice), *map(curve_notes, fits))],
        input=data.record(),
        level=LEVEL,
        set_aside=data.take(rows.aside).rows.tolist(),
        correlation=correlation,
        selection=choice,
        curves=curves,
    )
    del rows, noise  # The tables take their memory.
    tables |= {"curves": _curves_table(curves), "points": _points_table(data, fits)}
    return SmoothResult(record, tables)


def _suffixes(count: int) -> list[str]:
    return [f"_{number}" for number in range(1, count + 1)] if count > 1 else [""]


def _curves_table(curves: list[Curve]) -> DataFrame:
    columns = {"x": curves[0].x}
    for curve, suffix in zip(curves, _suffixes(len(curves)), strict=True):
        y, half = curve.y, curve.band_width * curve.se
        parts = {"y": y, "se": curve.se, "low": y - half, "high": np.add(y, half, out=half)}
        columns |= {name + suffix: values for name, values in parts.items()}
    return DataFrame(columns, copy=False)


def _points_table(data: Selection, fits: list[Fitted]) -> DataFrame:
    columns = dict(data.values)
    for fitted, suffix in zip(fits, _suffixes(len(fits)), strict=True):
        parts = {**fitted.per_row, "residual": columns["y"] - fitted.per_row["fit"]}
        columns |= {name + suffix: values for name, values in parts.items()}
    return data.row_table(columns)
