"""What a PyMC model says of itself: its variables' order, distributions and labels."""

from numbers import Real

import numpy as np
import pymc as pm
from pymc.printing import str_for_dist

from bayeswork.arrays import Array


def top_down(model: pm.Model) -> list[str]:
    """The variables, with scalars first. Those that others depend on were declared first."""
    variables = [*model.free_RVs, *model.deterministics]
    return [variable.name for variable in sorted(variables, key=lambda v: v.type.ndim > 0)]


def distributions(model: pm.Model) -> dict[str, str]:
    """Each random variable's distribution, as PyMC prints it."""
    return {rv.name: str_for_dist(rv).partition(" ~ ")[2] for rv in model.basic_RVs}


def dimensions(model: pm.Model) -> dict[str, dict[str, Array]]:
    """Each variable's labelled dimensions. Labels that are not numbers are kept as text."""
    labels = {}
    for dim, values in model.coords.items():
        if values is not None and "/" not in dim:
            numeric = all(isinstance(value, Real) for value in values)
            labels[dim] = np.array(values if numeric else list(map(str, values)))
    return {
        name: {dim: labels[dim] for dim in dims if dim in labels}
        for name, dims in model.named_vars_to_dims.items()
    }
