"""A mixture of Gaussians with full covariances.

The rows come centred, and in a frame in which a typical component has unit covariance, so no
prior has units or minds the order of the columns. A component's precision is U'U, where row i of
the triangle U is `root[i]` times (1, slopes...). Its log density is then linear in the products of
a row's values, and the likelihood is one matrix product, with nothing to solve.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

from bayeswork.arrays import Array
from bayeswork.runtime import ROW

type Tensor = Any


def declare(k: int, size: int, concentration: float, prior_rows: float) -> pm.Model:
    """`k` components in `size` columns. The unit covariance counts for `prior_rows` in each."""
    count = (size + 1) * (size + 2) // 2 + size
    with pm.Model(coords={"component": range(k)}, check_bounds=False) as model:
        # A column a row: the products of each pair from its values and 1, then its tie guards.
        features = pm.Data("features", np.ones((count, 2)))
        # A row a component: the sum of the features of the rows that are certain to be its own.
        settled = pm.Data("settled", np.zeros((k, count)))
        model.add_coord(ROW, length=features.shape[1])

        mass = pm.Gamma("mass", concentration, 1, shape=k)  # Their shares are Dirichlet.
        weight = pm.Deterministic("weight", mass / mass.sum())
        place = pm.Normal("place", shape=(k, size))
        reach, middle = pm.Data("reach", np.eye(size)), pm.Data("middle", np.zeros(size))
        mean = pm.Deterministic("mean", middle + place @ reach)
        root, triangle = _wishart_root(k, size, prior_rows)
        log_height = pt.log(weight) + pt.log(root).sum(axis=1) - size / 2 * np.log(2 * np.pi)
        coefficients = _coefficients(size, log_height, mean, triangle)

        terms = pm.Deterministic("log_terms", coefficients @ features, dims=("component", ROW))
        top = disconnected_grad(terms.max(axis=0))
        total = pt.exp(pt.maximum(terms - top, -100)).sum(axis=0)
        pm.Potential("log_likelihood", top + pt.log(total), dims=ROW)
        pm.Potential("settled_log_likelihood", (coefficients * settled).sum())
    return model


def _wishart_root(k: int, size: int, prior_rows: float) -> tuple[Tensor, Tensor]:
    """U's diagonal, and U as (row, component, column), by Bartlett's decomposition.

    The covariance is then inverse Wishart, with a mean of 1.
    """
    freedom = prior_rows + size + 1 - np.arange(size)
    root = pt.sqrt(pm.Gamma("precision", freedom / 2, prior_rows / 2, shape=(k, size)))
    unit = np.eye(size)
    triangle = unit[:, None]
    if size > 1:
        row, column = np.triu_indices(size, 1)
        row_root = _picked(root, "row", unit[:, row])
        slopes = pm.Normal("slopes", 0, prior_rows**-0.5 / row_root, shape=(k, len(row)))
        triangle = triangle + _picked(slopes, "places", unit[:, row, None] * unit[column])
    triangle = root.T[:, :, None] * triangle
    pm.Deterministic("triangle", triangle.transpose(1, 0, 2))
    return root, triangle


def _coefficients(size: int, log_height: Tensor, mean: Tensor, triangle: Tensor) -> Tensor:
    """What multiplies each feature in the log of a component's weight times its density."""
    first, second = np.triu_indices(size + 1)
    unit, slot = np.eye(size + 1), np.eye(len(first) + size)
    # U(x - mean), as a matrix that acts on (x, 1).
    shift = (triangle * mean).sum(axis=2, keepdims=True)
    affine = _picked(triangle, "values", unit[:-1]) - shift * unit[-1]
    pairs = _picked(affine, "first", unit[:, first]) * _picked(affine, "second", unit[:, second])
    halves = np.where(first == second, 0.5, 1)[:, None]
    # The precision along each of the table's own columns, which is where ties lie.
    sharpness = pt.square(triangle @ pm.Data("axes", np.eye(size))).sum(axis=0)
    return (
        log_height[:, None] * slot[-size - 1]
        - _picked(pairs.sum(axis=0), "products", halves * slot[:-size])
        - _picked(pt.square(pt.square(sharpness)), "guards", slot[-size:])
    )


def _picked(values: Tensor, name: str, pattern: Array) -> Tensor:
    """Indexing as a matrix product, whose gradient is fast. A constant would be rewritten back."""
    return values @ pt.specify_shape(pm.Data(f"pick.{name}", pattern), pattern.shape)
