"""A regression as a problem for the samplers."""

import numpy as np

from bayeswork.analyses.fit.pooled import pooled_problem
from bayeswork.arrays import Array
from bayeswork.inference import Problem
from bayeswork.models.model import Model

_SKETCH_ROWS = 1000
_WILDEST_ROWS = 10
_TREE_DEPTH = 6  # Longer paths only wander in the tails of a prior, for minutes.


def problem(model: Model) -> Problem:
    """A large table is searched on some of its rows. The wildest can make modes of their own."""
    if model.design.groupings:
        return pooled_problem(model)
    design, density = model.design, model.density()
    few, sketch, size = design, None, max(_SKETCH_ROWS, 10 * len(model.predictor.names))
    if len(design) > 3 * size:
        some = np.random.default_rng(0).permutation(len(design))[:size]
        few = design[np.union1d(some, model.first_pulls.argsort()[-_WILDEST_ROWS:])]
        sketch = model.density(few)

    def starts(rng: np.random.Generator, count: int) -> Array:
        return (sketch or density).pack(model.starts(few, rng, count))

    return Problem(
        density,
        starts,
        sketch,
        relabel=model.reported,
        tree_depth=_TREE_DEPTH,
        climbers=model.predictor.climbers,
    )
