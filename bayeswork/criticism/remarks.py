"""What a reader should know of a fit that is sound: how its bars fit, and who decides it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from bayeswork.baselines.gauss_newton import triangular_factor
from bayeswork.criticism.residuals import Residuals
from bayeswork.criticism.tails import ratio_tail
from bayeswork.inference.records import Summary
from bayeswork.wording import listed, plain, with_error

_DECIDES = 5.0  # Without that row, a parameter's variance would be this many times larger.


class Remark(NamedTuple):
    """One that is `notable` is a note of the run too."""

    name: str
    text: str
    notable: bool = False


def remarks(residuals: Residuals, summaries: Mapping[str, Summary]) -> Iterator[Remark]:
    if residuals.design.has_error_bars and residuals.model.family.has_width:
        yield _chi_square(residuals, summaries)
    if not residuals.design.covariance:  # An innovation's leverage is not its row's alone.
        yield _influence(residuals)


def _chi_square(residuals: Residuals, summaries: Mapping[str, Summary]) -> Remark:
    model, good = residuals.model, residuals.design.measured & ~residuals.flagged
    pulls, names = residuals.z[good], model.predictor.names
    if model.fits_scatter:
        misses, covariance = model.observed.values - residuals.location, model.design.covariance
        pulls = (
            covariance.whitener(~good)(misses)
            if covariance
            else misses / model.observed.errors.mean
        )
        pulls = pulls[good]
    freedom = max(len(pulls) - len(names), 1)
    ratio = float(pulls @ pulls) / freedom
    text = f"Chi-squared is {plain(ratio * freedom)} for {freedom:,} degrees of freedom"
    text += ", without the outliers" * bool(residuals.flagged.any())
    text += ", from the error bars alone" * model.fits_scatter
    if ratio > 0.4 or ratio_tail(ratio, freedom) < 0.9995 or residuals.design.x_errors:
        return Remark("chi-square", f"{text}.")
    factor = np.sqrt(ratio)
    chief = {name: name for name in names[-3:] if name != "intercept"} or {names[0]: "a mean of"}
    values = [
        f"{words} {with_error(summaries[name].median, factor * summaries[name].sd)}"
        for name, words in chief.items()
    ]
    times = f"about {plain(1 / factor, 2)} times" if factor > 1e-3 else "far"
    check = "" if model.design.covariance else ", as --yerr none would show"
    return Remark(
        "chi-square",
        f"The error bars are {times} too large for the scatter: {text}. The intervals trust the "
        f"bars. The scatter alone supports {listed(values)}{check}.",
        notable=True,
    )


def _influence(residuals: Residuals) -> Remark:
    predictor, good = residuals.model.predictor, ~residuals.flagged
    slopes, size = residuals.slopes[good], len(predictor.names)
    leverage = np.zeros(1)
    if len(slopes) > 2 * size + 2:
        whitened = slopes @ (root := np.linalg.pinv(triangular_factor(slopes), rcond=1e-14))
        leverage = np.vecdot(whitened, whitened)
    if leverage.max() > 1 - 1 / _DECIDES:
        row = leverage.argmax()
        variances = np.vecdot(root, root) + 1e-300  # The place of a jump has none.
        moves = (root @ whitened[row]) ** 2 / variances / max(1 - leverage[row], 1e-12)
        decided = [n for n, m in zip(predictor.names, moves, strict=True) if m > _DECIDES - 1]
        if decided := [name for name in decided if name not in ("intercept", "c0")]:
            return Remark(
                "influence",
                f"Row {residuals.design.rows[good][row]} alone decides {listed(decided, 4)}. No "
                "other row could show it to be wrong, so check it.",
                notable=True,
            )
    return Remark("influence", "No single row decides the answer.")
