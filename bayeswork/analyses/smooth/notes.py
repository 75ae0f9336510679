"""What a user should know before relying on a curve."""

from collections.abc import Iterator

import numpy as np

from bayeswork.analyses.smooth.curves import Fitted
from bayeswork.analyses.smooth.options import SmoothOptions
from bayeswork.analyses.smooth.result import Correlation, SizeChoice
from bayeswork.wording import counted, plain


def notes(
    plan: SmoothOptions, correlation: Correlation | None, choice: SizeChoice | None
) -> Iterator[str]:
    if correlation:
        allowing = f"The choice of {plan.size} and the band allow" if choice else "The band allows"
        yield (
            f"The noise is correlated along x: by {correlation.neighbours:.2f} between "
            f"neighbouring rows. {allowing} for that. If those short swings are real, use "
            "--independent."
        )
    if choice and choice.size == "degree" and choice.best == choice.values[-1] > 1:
        yield "The highest degree tried was the best. LOESS may follow these data better."


def curve_notes(fitted: Fitted) -> Iterator[str]:
    curve = fitted.curve
    name = curve.label
    if empty := int(np.isfinite(curve.x[np.isnan(curve.y)]).sum()) - fitted.spikes:
        yield f"With {name}, the curve is missing at {counted(empty, 'point')} with no data nearby."
    if fitted.spikes:
        yield (
            f"With {name}, the curve is missing at {counted(fitted.spikes, 'point')} away from the "
            "data, where a local slope would carry it well outside the range of y."
        )
    if curve.noise == "residuals" and np.isnan(curve.residual_scale):
        yield f"With {name}, the curve goes through every row, so its errors cannot be judged."
    elif curve.noise == "residuals" and curve.scatter_ratio is not None:
        yield (
            f"With {name}, the residuals are {plain(curve.scatter_ratio, 2)} times the error "
            "bars: the bars are too small, or the curve is too stiff. The standard errors and the "
            "band are widened by that factor."
        )
