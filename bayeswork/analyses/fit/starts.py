"""Where to look for a regression's modes: curves through a few points each."""

from functools import partial

import numpy as np

from bayeswork.analyses.fit.inputs import Inputs
from bayeswork.arrays import Array, Arrays
from bayeswork.inference import Density, Problem
from bayeswork.models.spec import LEAST_INFLATION, Spec, unscaled

SKETCH_ROWS = 1000
_WILDEST_ROWS = 10


def problem(spec: Spec, inputs: Inputs) -> Problem:
    density, few = inputs.density(spec), inputs
    if len(inputs) > 3 * SKETCH_ROWS:
        few = inputs.take(_sketch_rows(spec, inputs, density))
    sketch = None if few is inputs else few.density(spec)
    return Problem(
        density,
        partial(_starts, spec, few, sketch or density),
        sketch,
        relabel=lambda draws: {name: draws[name] for name in spec.reported},
    )


def _sketch_rows(spec: Spec, inputs: Inputs, density: Density) -> Array:
    """Random rows, and the wildest ones, which can make modes of their own."""
    rng = np.random.default_rng(0)
    rows = rng.choice(len(inputs), SKETCH_ROWS, replace=False)
    few = inputs.take(rows)
    sketch = few.density(spec)
    starts = _starts(spec, few, sketch, rng, 100)
    pulls = next(density.per_row("row.pull", starts[[sketch.logp(starts).argmax()]]))[0]
    return np.union1d(rows, np.argsort(np.abs(pulls))[-_WILDEST_ROWS:])


def _starts(
    spec: Spec, inputs: Inputs, density: Density, rng: np.random.Generator, count: int
) -> Array:
    curves = (_near_solutions if spec.formula else _through_points)(spec, inputs, rng, count)
    fitted = np.concatenate(list(density.per_row("row.fitted", density.pack(curves))))
    misses = np.nan_to_num(np.abs(inputs.columns["y"] - fitted))
    return density.pack(curves | _noise_to_suit(spec, inputs, misses, rng))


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
    return {
        "scatter": scatter,
        "outlier.excess": excess,
        "outlier_scale": width * (LEAST_INFLATION + excess),
        "inlier_fraction": rng.uniform(spec.least_inlier_fraction / 2 + 0.3, 0.98, count),
        "background_level": np.where(clump, y[row_at(0.8, 1.3)], inputs.scales["cy"]),
        "nu": 10 ** rng.uniform(0, 1.3, count),
        "x_mean": np.full(count, x.mean()),
        "x_sd": x.std() * rng.uniform(0.5, 1, count),
    }
