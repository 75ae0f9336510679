"""A curve that is known only by its calls: its search, and its place in a graph."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.curves import CurveProblem, Exploration, explore
from bayeswork.baselines.curves.descent import descend
from bayeswork.baselines.curves.exploring import telling_rows
from bayeswork.formulas import Curve, Prior
from bayeswork.functions.curve import FunctionCurve
from bayeswork.models.predictors.curve.prior import within_periods
from bayeswork.models.symbolic import Tensor, numpy_op, pm, pt
from bayeswork.runtime import Density

_CURVE = "curve.function"
_CLOUD = 100
_TILES, _RING = 12, 5.0  # So many, at so many of their own sd.
_REFITS = 16
_TOO_ROUGH = 1.0  # A jump, in units of the noise.
_SLIGHT = 0.15  # An error in the log density with this sd moves no mean by more sd than that.
_STEP = 1e-4  # Of a difference of slopes, which are differences themselves.


@np.errstate(all="ignore")
def explored(
    whole: CurveProblem,
    priors: Mapping[int, Prior],
    anchor: Sequence[float],
    levels: Mapping[str, int],
) -> tuple[Exploration, CurveProblem]:
    """As `explore`, and the problem with all that its curve has learnt on the way.

    Each pooled parameter has so many `levels`, which lie further apart than their mean could move.
    """
    found = explore(whole, priors, anchor)
    if not isinstance(curve := whole.curve.curve, FunctionCurve):
        return found, whole
    if _leaves_a_trend(whole, found.solutions[0]) and (own := curve.more_patient()) is not curve:
        curve, whole = own, _with_curve(whole, own)
        found = explore(whole, priors, anchor)
    while (own := curve.confirmed(whole.curve.values(found.solutions[:1]))) is not curve:
        curve, whole = own, _with_curve(whole, own)
        found = explore(whole, priors, anchor)
    solutions = within_periods(found, whole[telling_rows(whole)].curve, priors)
    together, apart = np.random.default_rng(0).standard_normal((2, _CLOUD, len(whole.free)))
    widths = np.sqrt([levels.get(curve.parameters[own], 0) / 2 for own in whole.curve.owners])
    # No one polynomial reaches all the levels, so a ring of them lies around the first.
    ring = apart[: _TILES if levels else 0] * (widths > 0)
    ring *= _RING / np.linalg.norm(ring, axis=1, keepdims=True)
    centres, apart = widths * np.vstack([0 * widths, ring]), widths * apart

    def clouds(points: Iterable[Array]) -> Iterator[Arrays]:
        for point in points:
            sds = np.linalg.norm(root := whole.root(point), axis=1)
            steps = np.vstack([0 * sds, together @ root.T + apart * sds])
            yield from (whole.curve.values(point + own * sds + steps) for own in centres)

    ridge = _refits(whole, found.least_squares) if curve.is_slow and not levels else ()
    # About one curve for all levels, the noise seems larger than it is.
    noise = whole.noise(solutions[0]) / (3 if levels else 1)
    return found, _with_curve(whole, curve.near([*clouds(solutions)], [*clouds(ridge)], noise))


def _refits(whole: CurveProblem, fit: Array) -> Iterator[Array]:
    """Fits to its curve with fresh noise, which follow a loose posterior's ridge where it bends."""
    problem, rng = replace(whole[telling_rows(whole)], robust=False), np.random.default_rng(0)
    heights, noise = problem.curve.heights(fit[None])[0], problem.noise(fit)
    noise = noise * np.sqrt(len(problem.y) / len(whole.y))
    for _ in range(_REFITS):
        yield descend(replace(problem, y=rng.normal(heights, noise)), fit[None], steps=6)[0]


def _leaves_a_trend(problem: CurveProblem, point: Array) -> bool:
    """Then the right curve may be among those that took too long, as one of many cycles does."""
    # Rows at one x come sorted by y, which would look like a trend.
    places = np.cumsum(np.diff(problem.curve.columns["x"], prepend=np.nan) != 0)
    order = np.argsort(places + np.random.default_rng(0).random(len(places)))
    misses = problem.residuals(point[None])[0, order]
    spread = np.ptp(problem.curve.heights(point[None]) / problem.errors)
    return bool(
        np.median(np.abs(misses)) > min(np.median(np.abs(np.diff(misses))) * 1.5, spread / 6)
    )


def _with_curve(problem: CurveProblem, curve: Curve) -> CurveProblem:
    return replace(problem, curve=replace(problem.curve, curve=curve))


def data(curve: Curve) -> Arrays:
    return {_CURVE: np.array(curve, object)}


def doubts(curve: Curve, density: Density, points: Array) -> list[str]:
    """Patches were checked before the noise was fitted. Here they are at the posterior's points."""
    if not (isinstance(curve, FunctionCurve) and curve.patches):
        return []
    if curve.roughness > _TOO_ROUGH:
        return ["the function's own numerical errors are larger than the noise"]
    exact = density.with_data({f"data.{_CURVE}": np.array(replace(curve, patches=()), object)})
    with np.errstate(all="ignore"):
        gap = np.std(exact.logp(points) - density.logp(points))
    if gap < _SLIGHT + 3 * max(patch.jump for patch in curve.patches):
        return []
    return ["the polynomial that stands in for the function strays from it at some of the draws"]


def in_graph(curve: Curve, names: tuple[str, ...], values: Mapping[str, Tensor]) -> list[Tensor]:
    """The height and its slopes by `names`. The function is data, so one graph serves many."""
    model, key = pm.modelcontext(None), f"data.{_CURVE}"
    own = model[key] if key in model.named_vars else pm.Data(key, np.zeros(()))
    rows = pt.zeros_like(values["x"])
    stacked = pt.stack([values[name] + rows for name in (*curve.variables, *curve.parameters)])
    call = _Call(names)
    found = numpy_op.WithObject(call, "(),(v,n)->(k,n)", _Adjoint(call))(own, stacked)
    return [found[k] for k in range(1 + len(names))]


@dataclass(frozen=True)
class _Call:
    names: tuple[str, ...]

    def __call__(self, held: Array, stacked: Array) -> Array:
        """From the variables and the parameters, as (..., name, row), to (..., result, row)."""
        curve = np.ravel(held)[0]
        if not isinstance(curve, FunctionCurve):  # The trial data of a compilation have none.
            return np.stack(
                [np.sin(k * stacked).sum(-2) for k in range(1, 2 + len(self.names))], -2
            )
        return np.moveaxis(curve.differentiate(self.names, _named(curve, stacked)), 0, -2)


@dataclass(frozen=True)
class _Adjoint:
    call: _Call

    def __call__(self, held: Array, stacked: Array, slopes: Array) -> Array:
        curve = np.ravel(held)[0]
        if not isinstance(curve, FunctionCurve):
            return stacked * slopes.sum(axis=-2, keepdims=True)
        values, names = _named(curve, stacked), self.call.names
        found, slopes = [], np.moveaxis(slopes, -2, 0)
        _, *rates = curve.differentiate(curve.parameters, values)
        here = curve.differentiate(names, values)[1:] if names else None
        for name, rate in zip(curve.parameters, rates, strict=True):
            found.append(slopes[0] * rate)
            if names:
                step = _STEP * np.where(values[name] == 0, 1, np.abs(values[name]))
                ahead = curve.differentiate(names, values | {name: values[name] + step})[1:]
                found[-1] = found[-1] + (slopes[1:] * (ahead - here) / step).sum(axis=0)
        return np.stack([0 * found[0]] * len(curve.variables) + found, axis=-2)


def _named(curve: Curve, stacked: Array) -> dict[str, Any]:
    count = len(curve.variables)
    columns = zip(curve.variables, stacked.reshape(-1, *stacked.shape[-2:])[0], strict=False)
    values = zip(curve.parameters, np.moveaxis(stacked, -2, 0)[count:], strict=True)
    return dict(columns) | dict(values)
