"""Where to look for a regression's modes: curves through a few points each."""

from dataclasses import replace
from functools import partial

import numpy as np

from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.arrays import Array, Arrays
from bayeswork.inference import Problem, gaussianity
from bayeswork.models.spec import LEAST_INFLATION, Spec, unscaled
from bayeswork.runtime import Density

SKETCH_ROWS = 1000
_WILDEST_ROWS = 10
_WILD = 10
_GAUSSIAN_ENOUGH = 0.2


def problem(spec: Spec, inputs: Inputs) -> Problem:
    """A curve's parameters are sampled in logs, unless their ridge is straighter without."""
    usual = _posed(spec, inputs)
    if not spec.formula or (shape := gaussianity(usual)) > _GAUSSIAN_ENOUGH:
        return usual
    linear = _posed(spec, inputs.on_linear_scales())
    return linear if gaussianity(linear) > 2 * shape else usual


def _posed(spec: Spec, inputs: Inputs) -> Problem:
    large = len(inputs) > 3 * SKETCH_ROWS
    rows = np.random.default_rng(0).permutation(len(inputs))[: SKETCH_ROWS if large else None]
    if large or spec.model == "background":
        pulls = _rough_pulls(spec, inputs, inputs.take(rows))
        inputs = _anchored(inputs, pulls)
        rows = np.union1d(
            rows, pulls.argsort()[-_WILDEST_ROWS:]
        )  # They can make modes of their own.
    density, few = inputs.density(spec), inputs.take(rows) if large else inputs
    sketch = few.density(spec) if large else None
    return Problem(
        density,
        partial(_starts, spec, few, sketch or density),
        sketch,
        relabel=lambda draws: {name: draws[name] for name in spec.reported},
    )


def _rough_pulls(spec: Spec, inputs: Inputs, few: Inputs) -> Array:
    """Each point's miss, in typical misses, from the start whose median miss is least."""
    sketch = few.density(spec)
    curves = _curves(spec, few, np.random.default_rng(0), 100)
    typical = np.median(_misses(few, sketch, curves), axis=1)
    best = {name: values[[typical.argmin()]] for name, values in curves.items()}
    unit = max(typical.min(), inputs.scales["typical_yerr"])
    return _misses(inputs, inputs.density(spec), best)[0] / unit


def _anchored(inputs: Inputs, pulls: Array) -> Inputs:
    """Anchor the background at the worst point, if that is surely an outlier."""
    if pulls.max() < _WILD:
        return inputs
    return replace(inputs, scales=inputs.scales | {"anchor": inputs.columns["y"][pulls.argmax()]})


def _starts(
    spec: Spec, inputs: Inputs, density: Density, rng: np.random.Generator, count: int
) -> Array:
    curves = _curves(spec, inputs, rng, count)
    return density.pack(
        curves | _noise_to_suit(spec, inputs, _misses(inputs, density, curves), rng)
    )


def _curves(spec: Spec, inputs: Inputs, rng: np.random.Generator, count: int) -> Arrays:
    return (_near_solutions if spec.formula else _through_points)(spec, inputs, rng, count)


def _misses(inputs: Inputs, density: Density, curves: Arrays) -> Array:
    fitted = np.concatenate(list(density.per_row("row.fitted", density.pack(curves))))
    return np.nan_to_num(np.abs(inputs.columns["y"] - fitted), nan=np.inf)


def _through_points(spec: Spec, inputs: Inputs, rng: np.random.Generator, count: int) -> Arrays:
    """Polynomials through as few points as fix them; a few are least squares of all points."""
    columns, cx, sx, cy = inputs.columns, *(inputs.scales[name] for name in ("cx", "sx", "cy"))
    size = len(spec.coefficients)
    basis, y = np.vander((columns["x"] - cx) / sx, size, increasing=True), columns["y"] - cy
    chosen = rng.random((count, len(y))).argpartition(size - 1, axis=1)[:, :size]
    solved = np.matvec(np.linalg.pinv(basis[chosen]), y[chosen])
    weights = columns["yerr"].min() / columns["yerr"]
    solved[: 1 + count // 30] = np.linalg.lstsq(basis * weights[:, None], y * weights)[0]
    solved[:, 0] += cy
    terms = dict(enumerate(solved.T))
    named = {name: unscaled(power, terms, cx, sx) for power, name in enumerate(spec.coefficients)}
    return named | {f"term.{power}": term for power, term in terms.items()}


def _near_solutions(spec: Spec, inputs: Inputs, rng: np.random.Generator, count: int) -> Arrays:
    assert inputs.solutions is not None
    names = spec.curve_parameters
    widths = np.array([inputs.scales[f"width.{name}"] for name in names])
    nudges = rng.standard_normal((count, len(names))) * 10 ** rng.uniform(-6, -2, (count, 1))
    values = np.resize(inputs.solutions, (count, len(names))) + widths * nudges
    return dict(zip(names, values.T, strict=True))


def _noise_to_suit(spec: Spec, inputs: Inputs, misses: Array, rng: np.random.Generator) -> Arrays:
    """For each curve, guesses at the other parameters from how far it misses the points."""
    count, rows = misses.shape
    ranked = misses.argsort(axis=1)

    def row_at(low: float, high: float) -> Array:
        ranks = (rng.uniform(low, high, count) * rows).astype(int)
        return ranked[np.arange(count), np.minimum(ranks, rows - 1)]

    def miss_at(low: float, high: float) -> Array:
        return misses[np.arange(count), row_at(low, high)]

    x, y, yerr = inputs.columns["x"], inputs.columns["y"], inputs.scales["typical_yerr"]
    scatter = np.maximum(miss_at(0.35, 0.8), 0.1 * yerr)
    width = np.hypot(yerr, scatter * spec.scatter)
    # The outliers may be spread widely, or be a tight clump such as one sentinel value.
    clump = (rng.random(count) < 0.4) & (spec.model == "background")
    excess = np.where(clump, 5, np.maximum(miss_at(0.7, 1.15) / width - LEAST_INFLATION, 1))
    scale = width * (LEAST_INFLATION + excess)
    cy, sy, anchor = (inputs.scales[name] for name in ("cy", "sy", "anchor"))
    level = np.where(clump, y[row_at(0.8, 1.3)], cy)
    unit = sy if anchor == cy else np.minimum(scale, sy + abs(anchor - cy))
    return {
        "scatter": scatter,
        "outlier.excess": excess,
        "outlier_scale": scale,
        "inlier_fraction": rng.uniform(spec.least_inlier_fraction / 2 + 0.3, 0.98, count),
        "background_level": level,
        "background.distance": np.arcsinh((level - anchor) / unit),
        "nu": 10 ** rng.uniform(0, 1.3, count),
        "x_mean": np.full(count, x.mean()),
        "x_sd": x.std() * rng.uniform(0.5, 1, count),
    }
