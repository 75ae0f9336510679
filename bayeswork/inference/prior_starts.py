"""Where to start in a model of which only the priors are known."""

import numpy as np
import pymc as pm
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pytensor.graph.traversal import ancestors

from bayeswork.arrays import Array, Arrays
from bayeswork.runtime import Density
from bayeswork.runtime.compiling import symbolic


def spread_starts(model: pm.Model, density: Density, rng: np.random.Generator, count: int) -> Array:
    """Half are draws from the prior, some stretched; half surround its centre at all scales."""
    noise = rng.standard_normal((count, density.size))
    # In many dimensions, random directions never move all of a vector's elements the same way.
    together = rng.standard_normal((count // 4, 1))
    noise[count - len(together) :] = together + 0.02 * noise[: len(together)]
    starts = density.initial + noise * 10 ** rng.uniform(-1, 2, (count, 1))
    if drawn := prior_draws(model, rng, count // 2):
        points = density.pack(drawn)
        stretch = rng.choice([1, 1, 3], (len(points), 1))
        offsets = (
            np.where(points == density.initial, starts[: len(points)], points) - density.initial
        )
        starts[: len(points)] = density.initial + stretch * offsets
    return starts


def prior_draws(model: pm.Model, rng: np.random.Generator, count: int) -> Arrays:
    """Draws of the variables that have a prior to draw from."""
    proper = [
        rv
        for rv in model.free_RVs
        if not any(v.owner and isinstance(v.owner.op, FlatRV | HalfFlatRV) for v in ancestors([rv]))
    ]
    try:
        with symbolic(mode="FAST_COMPILE"):
            drawn = pm.draw(proper, count, random_seed=rng, mode="FAST_COMPILE") if proper else []
    except (NotImplementedError, ValueError):  # No generator, or a vague prior that overflows.
        return {}
    return {rv.name: values for rv, values in zip(proper, drawn, strict=True)}
