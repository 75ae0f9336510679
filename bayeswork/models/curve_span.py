"""A curve's misses times a large matrix, which is most of its cost under a covariance matrix.

Near the best fit, all misses lie in a space of few dimensions, whose axes are multiplied once. The
matrix itself is needed only for a draw that leaves that space.
"""

from contextlib import suppress

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design.covariance import Basis
from bayeswork.models.context import Context
from bayeswork.models.graph import Graph
from bayeswork.models.symbolic import Tensor, numpy_op

_CURVES, _FARTHEST = 200, 30  # So many span that space, from up to so many sds away.
_NEGLIGIBLE = 1e-7  # In sds, for all rows together.


def span_data(context: Context, rows: Array, basis: Basis) -> Arrays:
    """`basis` is that of these `rows`. Misses are counted in each one's sd given the others."""
    turn, variances, _ = basis
    units = np.einsum("ij,ij,i->j", turn, turn, 1 / variances) ** -0.5
    axes = np.empty((0, len(rows)))
    with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        misses = _likely_misses(context, rows, basis) / units
        _, sizes, axes = np.linalg.svd(misses[np.isfinite(misses).all(axis=1)], full_matrices=False)
        axes = axes[sizes > _NEGLIGIBLE / 10]
    return {"span.units": units, "span.axes": axes, "span.turned": (axes * units) @ turn.T}


def turned_misses(graph: Graph, misses: Tensor, turn: Tensor) -> Tensor:
    kernel = numpy_op.NumpyOp(product, "(n),(n),(k,n),(k,m),(m,n)->(m)")
    axes, turned = graph.data("span.axes", 2), graph.data("span.turned", 2)
    return kernel(misses, graph.column("span.units"), axes, turned, turn)


def product(misses: Array, units: Array, *matrices: Array) -> Array:
    axes, turned, turn = (own.reshape(own.shape[-2:]) for own in matrices)
    scaled = np.atleast_2d(misses / units)
    shares = scaled @ axes.T
    rest, found = scaled - shares @ axes, shares @ turned
    if (is_outside := ~(np.vecdot(rest, rest) < _NEGLIGIBLE**2)).any():
        found[is_outside] = np.atleast_2d(misses)[is_outside] @ turn.T
    return found.reshape(*misses.shape[:-1], -1)


def _likely_misses(context: Context, rows: Array, basis: Basis) -> Array:
    design = context.design[rows]
    fit = context.least_squares(design, design.y, basis, context.predictor.first_fit)
    widening = max(1, np.sqrt(np.mean(fit.residuals**2 / basis.variances)))  # By a scatter.
    steps = np.random.default_rng(0).standard_normal((_CURVES, len(fit.root))) @ fit.root.T
    steps *= widening * np.geomspace(1, _FARTHEST, _CURVES)[:, None]
    return design.y - context.location(design, fit.coefficients + steps)
