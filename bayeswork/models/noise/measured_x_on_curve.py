"""Errors in the x of a curve or a polynomial, whose true value is summed over on a fine grid.

Within one cell of that grid the curve is straight, so each cell gives a Gaussian in y. The true
values come from a population, as for a line. But on a curve its shape matters too, so that is
estimated from x alone. Its mean and variance, which set the bias, are still sampled.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.deconvolution import true_density
from bayeswork.design import Design
from bayeswork.models.context import Context
from bayeswork.models.families import NoiseMoments, NoiseTerm
from bayeswork.models.graph import Graph
from bayeswork.models.links import Link
from bayeswork.models.predictors import Form
from bayeswork.models.symbolic import Tensor, pm, pt

MOST_ROWS = 20_000
_EDGES = np.linspace(-4.2, 4.2, 15)[:, None]  # Of the cells, in error bars.
_CENTRES, _HALF_CELL = (_EDGES[1:] + _EDGES[:-1]) / 2, 0.3


@dataclass(frozen=True)
class MeasuredXOnCurve(NoiseTerm):
    name = "xerr"
    wording = (
        "Each true x is integrated out numerically. The true values come from a population whose "
        "shape is estimated from x, and whose mean and variance are fitted."
    )

    form: Form
    link: Link | None  # Of the family, where the curve is not on its scale already.

    def data(self, context: Context, rows: Design) -> Arrays:
        x, errors, predictor = rows.variables.numbers["x"], rows.x_errors["x"], context.predictor
        grid, density = true_density(
            context.design.variables.numbers["x"], context.design.x_errors["x"]
        )
        centres = x + errors * _CENTRES
        weights = np.exp(-(_CENTRES**2) / 2) * (np.interp(centres, grid, density, 0, 0) + 1e-200)
        weights /= weights.sum(axis=0)
        # A cell's own width adds variance, which drawing the cells together takes away again.
        mean = (weights * _CENTRES).sum(axis=0)
        variance = (weights * (_CENTRES - mean) ** 2).sum(axis=0)
        steps = mean + (_EDGES - mean) * np.sqrt(variance / (variance + _HALF_CELL**2))
        # The measured x comes last. No true x lies where the curve is undefined.
        steps = np.vstack([steps, 0 * x])
        defined = np.isfinite(predictor.at(_moved(rows, steps), predictor.first_fit[None]))
        defined = defined.reshape(steps.shape)
        steps, weights = steps * defined, weights * (defined[:-2] & defined[1:-1]) + 1e-300
        places, shares = np.arange(steps.size).reshape(steps.shape), density * np.gradient(grid)
        middle = np.average(grid, weights=shares)
        spread = np.sqrt(np.average((grid - middle) ** 2, weights=shares))
        return predictor.data_at("x.", _moved(rows, steps)) | {
            "x.low": places[:-2],
            "x.high": places[1:-1],
            "x.own": places[-1],
            "x.sources": places.ravel() % len(rows),
            "x.steps": steps.ravel(),
            "x.log_weights": np.log(weights / weights.sum(axis=0)),
            "x.scores": np.clip((centres - middle) / spread, -3, 3),
            "x.grid.scores": np.clip((grid - middle) / spread, -3, 3),
            "x.grid.shares": shares / shares.sum(),
            "rho": rows.rho * (errors > 0),
        }

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
        """The mean and variance of all the cells together, for pulls and for outliers."""
        tilt = pm.Normal("x.tilt", shape=2)
        total = graph.column("x.grid.shares") * pt.exp(_tilted(tilt, graph.column("x.grid.scores")))
        pm.Potential("x.likelihood", (_log_total(_log_weights(graph)) - pt.log(total.sum())).sum())
        _, _, _, mean, variance = _cells(graph, self.form, self.link)
        added = variance - _tied(graph) ** 2
        return moments._replace(mean=moments.mean + mean).widened(added, variance.mean())

    def refined(self, graph: Graph, good: Tensor, term: Callable[..., Tensor]) -> Tensor:
        log_weights, shifts, variances, mean, variance = _cells(graph, self.form, self.link)
        return _log_total(log_weights + term(shifts - mean, variances - variance))


def _cells(graph: Graph, form: Form, link: Link | None) -> tuple[Tensor, ...]:
    """Each cell's log weight, shift of y and variance, and then each row's mean and variance."""
    heights = form.at(graph, "x.")
    if link:
        heights = link.forward(heights, graph.number("margin"), pt)
    own = heights[graph.indices("x.own")]
    low, high = (
        heights[places] - own - _tied(graph) * graph.column("x.steps")[places]
        for places in (graph.indices(f"x.{end}", 2) for end in ("low", "high"))
    )
    log_weights = _log_weights(graph) - _log_total(_log_weights(graph))
    weights, shifts, variances = pt.exp(log_weights), (low + high) / 2, (high - low) ** 2 / 4
    mean = (weights * shifts).sum(axis=0)
    variance = (weights * (variances + (shifts - mean) ** 2)).sum(axis=0)
    return log_weights, shifts, variances, mean, variance


def _tied(graph: Graph) -> Tensor:
    """The part of y's error that goes with x's."""
    return graph.column("rho") * graph.column("error")


def _log_weights(graph: Graph) -> Tensor:
    return graph.data("x.log_weights", 2) + _tilted(graph["x.tilt"], graph.data("x.scores", 2))


def _tilted(tilt: Tensor, scores: Tensor) -> Tensor:
    """This moves the population and changes its width."""
    return (tilt[0] + tilt[1] * scores / 2) * scores


def _log_total(terms: Tensor) -> Tensor:
    top = terms.max(axis=0)
    return top + pt.log(pt.exp(pt.maximum(terms - top, -60)).sum(axis=0))


def _moved(rows: Design, steps: Array) -> Design:
    """One copy of the rows for each row of `steps`, with x moved by so many error bars."""
    variables = rows.variables[np.tile(np.arange(len(rows)), len(steps))]
    x = variables.numbers["x"] + (steps * rows.x_errors["x"]).ravel()
    return rows.at(replace(variables, numbers=variables.numbers | {"x": x}, strict=False))
