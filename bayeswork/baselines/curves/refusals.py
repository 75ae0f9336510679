"""Curves that cannot be fitted to a table, each with its cause."""

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.problem import CurveProblem
from bayeswork.errors import InputError
from bayeswork.wording import listed

_EXTREME = 1e150  # The square of anything larger overflows.


def check_defined(problem: CurveProblem, points: Array, *, found: bool) -> None:
    """The best fit comes first, if one was `found`."""
    defined = np.isfinite(problem.curve.heights(points))
    if found and defined[0].all():
        return
    bad = problem.curve.columns["x"][~defined[defined.sum(axis=1).argmax()]]
    where = f" at x = {bad[0]:g} ({len(bad)} of the {len(problem.y)} rows)" if len(bad) else ""
    bounded = " that the priors allow" if np.isfinite([problem.low, problem.high]).any() else ""
    raise InputError(
        f"The curve is undefined{where} for all the parameter values tried{bounded}. Look for "
        "a log, root or power of a number that is not positive, or a division by zero."
    )


def check_separable(problem: CurveProblem, points: Array) -> None:
    """Refuse parameters that make up for each other exactly. The best fit comes first."""
    if not (names := [problem.curve.names[j] for j in problem.smooth]):
        return
    heights, slopes = problem.curve.linearise(points, problem.smooth, np.ones(len(problem.y)))
    slopes = slopes[np.isfinite(heights).all(axis=1)].mT
    slopes = np.nan_to_num(slopes / np.abs(slopes).max(axis=1, keepdims=True))
    _, values, vectors = np.linalg.svd(slopes, full_matrices=False)
    error = 1e-6 if problem.curve.curve.is_called else 0
    lost = values <= max(1e-14, error) * values[:, :1]
    # Rounding can make a few far-fetched points look separable.
    if values[0, -1] > max(1e-12, error) * values[0, 0] or lost.any(axis=1).mean() < 0.95:
        return
    best = np.where(lost.any(axis=1), lost.sum(axis=1), len(names) + 1).argmin()
    shares = np.linalg.norm(vectors[best, lost[best]], axis=0)
    tangled = [name for name, share in zip(names, shares, strict=True) if share > 1e-4]
    if len(tangled) == 1:
        raise InputError(f"{tangled[0]} has no effect on the curve at these x. Remove it.")
    if all(name.endswith("]") for name in tangled):
        raise InputError(
            f"The data cannot tell {listed(tangled)} apart, as their level has too few rows. Leave "
            "those rows out, or pool the parameters."
        )
    raise InputError(
        f"The data cannot tell {listed(tangled)} apart: a change in one "
        "is made up for by the rest. Remove one, or put a number in its place."
        + " Here e is a parameter: write exp(...) for the exponential." * ("e" in tangled)
        + _shift_hint(problem)
    )


def in_range(problem: CurveProblem, optima: Array) -> Array:
    """Drop optima that ran off towards overflow, unless an offset in x forces the best there."""
    extreme = (np.abs(optima) > _EXTREME) | ((np.abs(optima) < 1 / _EXTREME) & (optima != 0))
    if extreme[0].any() and (hint := _shift_hint(problem)):
        raise InputError(
            f"To fit these data, {problem.curve.names[extreme[0].argmax()]} would be too large "
            f"or small to compute with.{hint}"
        )
    usable = ~extreme.any(axis=1)
    return optima[usable] if usable.any() else optima


def _shift_hint(problem: CurveProblem) -> str:
    x = problem.curve.columns["x"]
    if np.abs(x).min() <= 10 * np.ptp(x):
        return ""
    shifted = f"({problem.curve.curve.x_name}{-x.min():+.10g})"
    return f" As x is far from zero, subtract a number near it in the formula, as in {shifted}."
