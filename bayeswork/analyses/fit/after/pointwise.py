"""Each row's likelihood and replicates, as ArviZ and `compare` need them."""

import numpy as np

from bayeswork.analyses.fit.after.restoring import UNREPORTED, Sampled
from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Scales
from bayeswork.draws import Group, Groups, stored_name, with_same_draws
from bayeswork.models.simulation import simulate

_MOST_VALUES = 20_000_000  # Rows times draws, unless that leaves fewer than the least draws.
_LEAST_DRAWS = 100


def affordable_draws(design: Design) -> float:
    return max(_MOST_VALUES / len(design), _LEAST_DRAWS)


def scored_step(sampled: Sampled) -> int:
    """The likelihood is worked out for every such draw of each chain."""
    return sampled.stride * sampled.step(affordable_draws(sampled.model.design))


def log_likelihood(sampled: Sampled) -> Array:
    """Of the left side, as (chain, draw, row). A large table has only some of the draws."""
    model = sampled.model
    points = sampled.some_points(affordable_draws(model.design))
    values = np.concatenate(list(model.density().per_row("log_likelihood", points)))
    return values.reshape(len(sampled.points), -1, len(model.design))


def log_jacobian(design: Design, columns: Arrays, name: str) -> Array:
    """What turns the likelihood of the left side into that of one of its `columns`."""
    response = design.relation.response
    if isinstance(response.tree, str):
        return np.zeros(len(design))
    values, spread = columns[name], Scales.of(columns[name]).spread or 1
    step = 1e-6 * np.minimum(np.where(values == 0, spread, np.abs(values)), spread)
    ends = values - np.maximum(step, 4 * np.abs(np.spacing(values))) * [[1], [-1]]
    rise = np.diff(response.evaluate(columns | {name: ends}), axis=0)[0]
    with np.errstate(divide="ignore"):
        return np.where(design.measured, np.log(np.abs(rise) / (ends[1] - ends[0])), 0)


def with_rows(sampled: Sampled, groups: Groups, jacobian: Array | float, seed: int) -> Groups:
    """The saved groups, with the observed data, their likelihood and their replicates."""
    model, design = sampled.model, sampled.model.design
    count = affordable_draws(design)
    kept = with_same_draws(groups, scored_step(sampled))
    likelihood = log_likelihood(sampled) + jacobian
    new = simulate(model, design, sampled.some_points(count), np.random.default_rng(seed))
    name, rows = stored_name(design.y_name), {"row": design.rows}
    name += "_" * (name == "row")
    axes = {axis: kept["posterior"].labels[axis] for axis in ("chain", "draw")} | rows
    return {title: group for title, group in kept.items() if title != UNREPORTED} | {
        "log_likelihood": Group({name: (tuple(axes), likelihood)}, axes),
        "posterior_predictive": Group({name: (tuple(axes), new.reshape(likelihood.shape))}, axes),
        "observed_data": Group({name: (("row",), design.y)}, rows),
    }
