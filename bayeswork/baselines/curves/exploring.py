"""Fits of any curve with no starting values, to start a sampler from and to scale its priors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves import symmetry
from bayeswork.baselines.curves.derivatives import Curve
from bayeswork.baselines.curves.fitting import Problem, descend
from bayeswork.baselines.curves.roles import PROBE_X, Role, find_linear, find_roles, probe_points
from bayeswork.baselines.curves.search import Search, candidates, running_median, telling_rows
from bayeswork.errors import InputError

MAX_OPTIMA = 5
_HOPELESS = 25.0  # an optimum this far below the best in log likelihood carries no weight
_SHIFT_HINT = "As x is far from zero, subtract a number near it in the formula, as in (x{:+.10g})."


@dataclass(frozen=True)
class CurveGuess:
    """Where a curve fits. The last axis of each array follows `names`."""

    names: tuple[str, ...]
    solutions: Array  # distinct optima, best robust fit first, `least_squares` among them
    least_squares: Array  # the plain weighted optimum
    widths: Array  # the change that moves the curve by y's spread, the others compensating
    positive: tuple[str, ...]  # these can be held above zero with no loss of curves
    periods: dict[str, float]  # for each phase, the change that repeats the best fit
    twins: Array  # other labellings of the best fit, which a user's prior may favour


def explore(
    curve: Callable[[Any, Mapping[str, Any]], Any],
    x: Array,
    y: Array,
    yerr: Array | None,
    rng: np.random.Generator,
    *,
    names: Sequence[str],
    bounds: Mapping[str, tuple[float, float]] | None = None,
) -> CurveGuess:
    """Find the optima of `curve(x, values)`, which must broadcast and use only NumPy's ufuncs.

    `bounds` holds the support of each parameter that has a prior of the user's.
    """
    names, bounds = tuple(names), bounds or {}
    with np.errstate(all="ignore"):
        whole = _pose(Curve(curve, names), x, y, yerr, bounds)
        roles = find_roles(whole.curve)
        rows = telling_rows(whole.y)
        probes = np.concatenate([candidates(whole.take(rows), roles, 60, rng), _probes(whole)])
        linear = find_linear(whole.curve, np.append(whole.x[rows[::4]], PROBE_X[::8]), probes)
        whole = replace(whole, linear=linear)
        part = whole.take(rows)

        search = Search(part, roles, _grid_step(whole.x), rng)
        found = _distinct(part, search.optima(), 2 * MAX_OPTIMA)
        _check_defined(whole, np.concatenate([found, _probes(whole)]), found=len(found) > 0)
        _check_separable(part, np.concatenate([found, probes]))
        optima = _distinct(whole, descend(whole, found, steps=60, tolerance=1e-3)[0], MAX_OPTIMA)
        optima = _in_range(whole, optima)
        plain = _least_squares(whole, part, np.concatenate([optima, search.plain_starts()]))
        optima = np.concatenate([optima, _rivals(search, optima)])

        named = np.array([symmetry.canonical(part, roles, point) for point in (*optima, plain)])
        return _guess(whole, part, roles, named[:-1], named[-1], bounds)


def _guess(
    whole: Problem,
    part: Problem,
    roles: list[Role],
    optima: Array,
    plain: Array,
    bounds: Mapping[str, tuple[float, float]],
) -> CurveGuess:
    names, best = whole.curve.names, optima[0]
    positive = symmetry.signless(part, roles, best, [names.index(name) for name in bounds])
    others = optima[1:][(optima[1:, positive] > 0).all(axis=1)]
    return CurveGuess(
        names=names,
        solutions=np.array([best, *others, *([] if np.array_equal(plain, best) else [plain])]),
        least_squares=plain,
        widths=_widths(whole, best),
        positive=tuple(names[j] for j in positive),
        periods={names[j]: period for j, period in symmetry.periods(part, best).items()},
        twins=symmetry.twins(part, roles, best),
    )


def _pose(
    curve: Curve, x: Array, y: Array, yerr: Array | None, bounds: Mapping[str, tuple[float, float]]
) -> Problem:
    distinct, count = len(np.unique(x)), len(curve.names)
    if distinct < max(count, 2):
        raise InputError(
            f"The curve needs at least {max(count, 2)} different values of x for its "
            f"{count} parameters, and there are {distinct}."
        )
    rows = np.array([x, y, np.ones(len(x)) if yerr is None else yerr], dtype=float)
    x, y, errors = rows[:, np.lexsort(rows[::-1])]
    size = np.ptp(running_median(y, 7)) or np.ptp(y) or abs(y[0]) or 1.0
    if yerr is None:
        # Half the step of rounded data, or a flat line through its ties beats every honest fit.
        errors[:] = max(np.diff(np.unique(y)).min(initial=size) / 2, 1e-9 * size)
    low, high = np.array([bounds.get(name, (-np.inf, np.inf)) for name in curve.names], float).T
    # A sampler cannot start on a bound.
    margin = np.nan_to_num(1e-9 * np.minimum(high - low, np.abs([low, high])), posinf=0) + 1e-100
    reach = max(size, 10 * np.median(errors), 5 * np.median(np.abs(np.diff(y))))
    return Problem(curve, [], low + margin[0], high - margin[1], x, y, errors, float(reach))


def _probes(problem: Problem) -> Array:
    points = probe_points(len(problem.low))
    return np.concatenate([points, -points]).clip(problem.low, problem.high)


def _grid_step(x: Array) -> float:
    gaps = np.diff(np.unique(x))
    steps = gaps / gaps.min()
    return float(gaps.min()) if np.abs(steps - steps.round()).max() < 0.1 else 0.0


def _distinct(problem: Problem, points: Array, limit: int) -> Array:
    """The best of the points, which come best first, whose curves differ by more than the noise."""
    residuals = problem.residuals(points)
    losses, scales = problem.loss(residuals), problem.scale(residuals)
    kept: list[int] = []
    for i in np.flatnonzero(losses <= losses.min(initial=np.inf) + _HOPELESS):
        if (np.linalg.norm(residuals[kept] - residuals[i], axis=1) > scales[i]).all():
            kept.append(int(i))
    return points[kept[:limit]]


def _rivals(search: Search, optima: Array) -> Array:
    """Curves that only some of the rows follow, as when the table mixes two populations."""
    problem = replace(search.problem, share=0.25)
    points = np.concatenate([optima, search.minorities(problem, optima)])
    residuals = problem.residuals(points)
    losses, scales = problem.loss(residuals), problem.scale(residuals)
    kept = list(range(len(optima)))
    for i in range(len(optima), len(points)):
        apart = np.median(np.abs(residuals[kept] - residuals[i]), axis=1) > 3 * scales[i]
        if apart.all() and losses[i] < losses.min() + _HOPELESS:
            kept.append(i)
    return points[kept[len(optima) :][:3]]


def _least_squares(whole: Problem, part: Problem, starts: Array) -> Array:
    ends = descend(replace(part, robust=False), starts, steps=20)[0]
    starts = np.array([starts[0], ends[0]])
    return descend(replace(whole, robust=False), starts, steps=60, tolerance=1e-9)[0][0]


def _widths(problem: Problem, best: Array) -> Array:
    heights, slopes = problem.curve.linearise(problem.x, best[None], range(len(best)))
    noise = problem.scale((problem.y - heights) / problem.yerr)[0] * problem.yerr
    tamed = problem.y.clip((heights - 2 * noise).min(), (heights + 2 * noise).max())
    spread = max(np.abs(tamed - np.median(tamed)).mean(), np.median(problem.yerr))
    # Where error bars span decades the spread alone can be narrower than the data's own answer.
    widths = np.maximum(_errors(slopes[:, 0] / spread), _errors(slopes[:, 0] / noise))
    widths *= np.sqrt(len(problem.x))
    return np.where(np.isfinite(widths), widths, np.where(best == 0, 1.0, np.abs(best)))


def _errors(slopes: Array) -> Array:
    """sqrt(diag((J'J)^-1)) for J' = slopes, which is infinite for a slope of zero."""
    sizes = np.abs(slopes).max(axis=1)
    _, values, vectors = np.linalg.svd(np.nan_to_num(slopes.T / sizes), full_matrices=False)
    return np.linalg.norm(vectors / np.maximum(values, 1e-15)[:, None], axis=0) / sizes


def _check_defined(problem: Problem, points: Array, *, found: bool) -> None:
    defined = np.isfinite(problem.curve(problem.x, points))
    if found and defined[0].all():
        return
    bad = problem.x[~defined[defined.sum(axis=1).argmax()]]
    where = f" at x = {bad[0]:g} ({len(bad)} of the {len(problem.x)} rows)" if len(bad) else ""
    bounded = " that the priors allow" if np.isfinite([problem.low, problem.high]).any() else ""
    raise InputError(
        f"The curve is undefined{where} for all the parameter values tried{bounded}. Look for "
        "a log, root or power of a number that is not positive, or a division by zero."
    )


def _check_separable(problem: Problem, points: Array) -> None:
    """Refuse parameters that make up for each other exactly. The best fit comes first."""
    names = problem.curve.names
    heights, slopes = problem.curve.linearise(problem.x, points, range(len(names)))
    slopes = slopes[:, np.isfinite(heights).all(axis=1)].transpose(1, 2, 0)
    slopes = np.nan_to_num(slopes / np.abs(slopes).max(axis=1, keepdims=True))
    _, values, vectors = np.linalg.svd(slopes, full_matrices=False)
    lost = values <= 1e-14 * values[:, :1]
    # Rounding can make a few far-fetched points look separable.
    if values[0, -1] > 1e-12 * values[0, 0] or lost.any(axis=1).mean() < 0.95:
        return
    best = np.where(lost.any(axis=1), lost.sum(axis=1), len(names) + 1).argmin()
    shares = np.linalg.norm(vectors[best, lost[best]], axis=0)
    tangled = [name for name, share in zip(names, shares, strict=True) if share > 1e-4]
    if len(tangled) == 1:
        raise InputError(f"{tangled[0]} has no effect on the curve at these x. Remove it.")
    message = (
        f"The data cannot tell {', '.join(tangled[:-1])} and {tangled[-1]} apart: a change in one "
        "is made up for by the rest. Remove one, or put a number in its place."
    )
    if "e" in tangled:
        message += " Here e is a parameter: write exp(...) for the exponential."
    if _is_offset(problem.x):
        message += " " + _SHIFT_HINT.format(-problem.x[0])
    raise InputError(message)


def _in_range(problem: Problem, optima: Array) -> Array:
    """Drop optima that ran off towards overflow, unless an offset in x forces the best there."""
    extreme = (np.abs(optima) > 1e150) | ((np.abs(optima) < 1e-150) & (optima != 0))
    if extreme[0].any() and _is_offset(problem.x):
        raise InputError(
            f"To fit these data, {problem.curve.names[extreme[0].argmax()]} would be too large "
            f"or small to compute with. {_SHIFT_HINT.format(-problem.x[0])}"
        )
    usable = ~extreme.any(axis=1)
    return optima[usable] if usable.any() else optima


def _is_offset(x: Array) -> bool:
    return bool(np.abs(x).min() > 10 * np.ptp(x))
