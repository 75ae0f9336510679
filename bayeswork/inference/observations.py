"""A user's observed variables with their likelihoods and replicates, in ArviZ's groups."""

from contextlib import suppress
from math import ceil, prod

import numpy as np
import pymc as pm
from pymc.backends.arviz import find_observations
from xarray import DataTree

from bayeswork.arrays import Array, Arrays
from bayeswork.draws import Group, Groups, labelled, tree_of
from bayeswork.global_state import errors_only
from bayeswork.inference.posterior import Posterior
from bayeswork.runtime import Density
from bayeswork.runtime.compiling import symbolic
from bayeswork.runtime.outline import dimensions
from bayeswork.runtime.priors import top_level_variables

MOST_OBSERVED = 100_000
_MOST_VALUES = 1_000_000  # Observed values times draws, unless that leaves the least draws.
_LEAST_DRAWS = 40
_MOST_SLOW_DRAWS = 1000


def observations(
    model: pm.Model, posterior: Posterior, density: Density | None, seed: int
) -> Groups | None:
    """A large table keeps only some draws. Without a `density`, PyMC finds the likelihood."""
    observed = find_observations(model)
    count = sum(values.size for values in observed.values())
    if not 0 < count <= MOST_OBSERVED:
        return None
    draws = posterior.stats["diverging"].size
    step = ceil(draws / max(_MOST_VALUES / count, _LEAST_DRAWS))
    if density is None:
        step = max(step, ceil(draws / _MOST_SLOW_DRAWS))
        with symbolic(mode="FAST_COMPILE"):
            tree = _tree(model, posterior, step)
            pm.compute_log_likelihood(tree, model=model, progressbar=False)
        likelihoods = {name: tree["log_likelihood"][name].to_numpy() for name in observed}
    else:
        likelihoods = _split(model, observed, density, posterior.points[:, ::step])
    # Single precision halves the file, and its errors are far below those of the draws.
    small = {name: values.astype(np.float32) for name, values in likelihoods.items()}
    groups = {"log_likelihood": _group(model, small if count > 1000 else likelihoods, step)}

    # `az.loo_pit` weighs each replicate by the likelihood of its own draw.
    with suppress(Exception):  # A user's own density may have no generator, or a faulty one.
        groups["posterior_predictive"] = _group(
            model, _replicates(model, posterior, step, seed), step
        )
    variables, labels = _group(model, {n: v[None, None] for n, v in observed.items()}, 1)
    groups["observed_data"] = Group(
        {name: (dims[2:], values[0, 0]) for name, (dims, values) in variables.items()},
        {axis: ticks for axis, ticks in labels.items() if axis not in ("chain", "draw")},
    )
    return groups


def log_prior_by_pymc(model: pm.Model, posterior: Posterior) -> Arrays:
    """For a model that has no `Density`."""
    names, tree = [rv.name for rv in top_level_variables(model)], _tree(model, posterior, 1)
    with symbolic(mode="FAST_COMPILE"):
        pm.stats.compute_log_prior(tree, var_names=names, model=model, progressbar=False)
    terms = {name: tree["log_prior"][name].to_numpy() for name in names}
    return {name: own.reshape(*own.shape[:2], -1).sum(axis=2) for name, own in terms.items()}


def _split(model: pm.Model, observed: Arrays, density: Density, points: Array) -> Arrays:
    """A multivariate value has one likelihood, and so lacks its last axes."""
    values = np.concatenate(list(density.per_row("log_likelihood", points)))
    shapes = {
        rv.name: observed[rv.name].shape[: rv.ndim - (getattr(rv.owner.op, "ndim_supp", 0) or 0)]
        for rv in model.observed_RVs
        if rv.name in observed
    }
    ends = np.cumsum([prod(shape) for shape in shapes.values()])
    if ends[-1] != values.shape[1]:
        shapes, ends = {" and ".join(shapes): (-1,)}, ends[-1:]
    parts = zip(shapes.items(), np.split(values, ends[:-1], axis=1), strict=True)
    return {name: part.reshape(*points.shape[:2], *shape) for (name, shape), part in parts}


def _replicates(model: pm.Model, posterior: Posterior, step: int, seed: int) -> Arrays:
    with symbolic(mode="FAST_COMPILE"), errors_only("pymc"):
        return pm.sample_posterior_predictive(
            _tree(model, posterior, step),
            model,
            random_seed=seed,
            progressbar=False,
            return_inferencedata=False,
            compile_kwargs={"mode": "FAST_COMPILE"},
        )


def _tree(model: pm.Model, posterior: Posterior, step: int) -> DataTree:
    free = {rv.name: posterior.draws[rv.name][:, ::step] for rv in model.free_RVs}
    return tree_of(labelled({"posterior": free}, dimensions(model)))


def _group(model: pm.Model, arrays: Arrays, step: int) -> Group:
    variables, labels = labelled({"": arrays}, dimensions(model))[""]
    return Group(variables, labels | {"draw": labels["draw"] * step})
