"""`--pool top=plate` also gives each level's own value, as `top[1]`, `top[2]` and so on."""

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design.matrix import MOST_COEFFICIENTS
from bayeswork.models.guide import places
from bayeswork.models.model import Model
from bayeswork.models.terms import Pooled


def level_names(model: Model) -> dict[Pooled, list[str]]:
    """More levels than a formula may have coefficients are in group_effects.csv alone."""
    asked = model.specification.pool
    return {
        term: [f"{term.parameter}[{label}]" for label in term.grouping.labels]
        for term in model.pooled
        if term.parameter in asked and len(term.grouping.levels) <= MOST_COEFFICIENTS
    }


def level_draws(model: Model, points: Array, length: int) -> Arrays:
    """As (chain, draw). Where only some draws kept their effects, each stands for the next few."""
    if not (named := level_names(model)):
        return {}
    points = points[:, np.arange(length) * points.shape[1] // length]
    density, found = model.light_density, dict[str, Array]()
    values, z = density.parameters(points), places(model, density)
    for term, names in named.items():
        mean, sd = model.predictor.reported(values)[term.parameter], values[term.named("sd", 0)]
        own = zip(names, z[term][0], strict=True)
        found |= {name: mean + sd * points[..., place] for name, place in own}
    return found
