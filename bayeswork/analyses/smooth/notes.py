"""What a user should know before relying on a curve."""

from collections.abc import Iterator, Sequence

import numpy as np

from bayeswork.analyses.smooth.curves import Fitted
from bayeswork.analyses.smooth.options import Plan
from bayeswork.baselines.smoothing.choosing import Choice
from bayeswork.wording import counted, named_rows, plain


def wild_notes(aside: Sequence[int], kept: Sequence[int]) -> Iterator[str]:
    if aside:
        yield (
            f"{_lying_outside(aside)}, as a mistake or a code such as -999 does, and had no part "
            "in the fit. Use --keep-wild to fit every row."
        )
    if kept:
        yield (
            f"{_lying_outside(kept)}, and a plain fit is pulled that way. "
            "Use --robust for a curve that ignores outliers."
        )


def _lying_outside(rows: Sequence[int]) -> str:
    return f"{named_rows(rows).capitalize()} lie{'s' * (len(rows) == 1)} far outside the rest of y"


def choice_notes(plan: Plan, choice: Choice) -> Iterator[str]:
    if len(choice.values) < 2:
        return
    if plan.size == "degree" and choice.best == choice.values[-1] > 1:
        yield "The highest degree tried was the best. LOESS may follow these data better."
    elif plan.size != "degree" and choice.best == choice.values[0]:
        yield (
            f"The smallest {plan.size} tried was the best. Either there is little noise, or the "
            "errors of neighbouring rows are correlated, which makes the band too narrow."
        )


def curve_notes(fitted: Fitted) -> Iterator[str]:
    curve = fitted.record
    name = curve["label"]
    if empty := int(np.isnan(curve["y"]).sum()) - fitted.spikes:
        yield f"With {name}, the curve is missing at {counted(empty, 'point')} with no data nearby."
    if fitted.spikes:
        yield (
            f"With {name}, the curve is missing at {counted(fitted.spikes, 'point')} away from the "
            "data, where a local slope would carry it well outside the range of y."
        )
    if curve["noise"] == "residuals" and np.isnan(curve["residual_scale"]):
        yield f"With {name}, the curve goes through every row, so its errors cannot be judged."
    elif curve["noise"] == "residuals" and curve["scatter_ratio"] is not None:
        yield (
            f"With {name}, the residuals are {plain(curve['scatter_ratio'], 2)} times the error "
            "bars: the bars are too small, or the curve is too stiff. The standard errors and the "
            "band are widened by that factor."
        )
