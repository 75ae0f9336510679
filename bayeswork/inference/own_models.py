"""Inference for a model of which nothing is known beforehand."""

import logging
from dataclasses import replace
from functools import partial
from numbers import Real

import numpy as np
import pymc as pm
import pytensor
from pymc.distributions.continuous import FlatRV, HalfFlatRV
from pymc.printing import str_for_dist
from pytensor.graph.traversal import ancestors

from bayeswork.arrays import Array, Arrays
from bayeswork.errors import InputError
from bayeswork.global_state import one_at_a_time
from bayeswork.inference.posterior import Posterior, diagnosed, infer
from bayeswork.inference.problem import Problem
from bayeswork.runtime import Density
from bayeswork.runtime.compiling import compile_model

MOST_SCALARS = 5000
_BREADTH = 4  # The starts know nothing of the data, so there must be more of them.
_DISCRETE_CHAINS, _DISCRETE_TUNING, _DISCRETE_DRAWS = 4, 1000, (2000, 10_000)


def infer_model(model: pm.Model, *, seed: int, check: bool) -> tuple[Posterior, list[str]]:
    """The posterior, and notes on what was left out or not checked."""
    if not isinstance(model, pm.Model):
        raise InputError(f"Expected a PyMC model, not {type(model).__name__}.")
    if not model.free_RVs:
        raise InputError("The model has no free variable to sample.")
    if model.discrete_value_vars:
        return _discrete(model, seed)
    density, notes = _within_limits(Density(compile_model(model)))
    problem = Problem(density, partial(_starts, model, density), breadth=_BREADTH)
    posterior = infer(problem, seed=seed, check=check)
    if not posterior.record.sampler.climbed:
        notes.append(
            "With so many dimensions, separate modes show only if the chains start in them."
        )
    return posterior, notes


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


def _within_limits(density: Density) -> tuple[Density, list[str]]:
    """Leave out the largest deterministics until what is left can be stored and diagnosed."""
    sizes = {
        name: values.size for name, values in density.parameters(density.initial[None]).items()
    }
    optional = sorted(
        (name for name in sizes if name not in density.model.free), key=sizes.__getitem__
    )
    left_out = []
    while sum(sizes.values()) > MOST_SCALARS:
        if not optional:
            raise InputError(
                f"There are {sum(sizes.values()):,} free scalars; the limit is {MOST_SCALARS:,}."
            )
        left_out.append(optional.pop())
        del sizes[left_out[-1]]
    program = density.model.parameters
    program = replace(program, outputs={name: program.outputs[name] for name in sizes})
    notes = [
        f"{name} is not reported: it would pass the limit of {MOST_SCALARS:,} scalars."
        for name in left_out
    ]
    return Density(replace(density.model, parameters=program)), notes


def _starts(model: pm.Model, density: Density, rng: np.random.Generator, count: int) -> Array:
    """Half are draws from the prior, some stretched; half surround its centre at all scales."""
    noise = rng.standard_normal((count, density.size))
    # In many dimensions, random directions never move all of a vector's elements the same way.
    together = rng.standard_normal((count // 4, 1))
    noise[count - len(together) :] = together + 0.02 * noise[: len(together)]
    starts = density.initial + noise * 10 ** rng.uniform(-1, 2, (count, 1))
    if drawn := _prior_draws(model, rng, count // 2):
        points = density.pack(drawn)
        stretch = rng.choice([1, 1, 3], (len(points), 1))
        offsets = (
            np.where(points == density.initial, starts[: len(points)], points) - density.initial
        )
        starts[: len(points)] = density.initial + stretch * offsets
    return starts


def _prior_draws(model: pm.Model, rng: np.random.Generator, count: int) -> Arrays:
    """Draws of the variables that have a prior to draw from."""
    proper = [
        rv
        for rv in model.free_RVs
        if not any(v.owner and isinstance(v.owner.op, FlatRV | HalfFlatRV) for v in ancestors([rv]))
    ]
    try:
        with one_at_a_time(), pytensor.config.change_flags(cxx=""):
            drawn = pm.draw(proper, count, random_seed=rng, mode="FAST_COMPILE") if proper else []
    except (NotImplementedError, ValueError):  # No generator, or a vague prior that overflows.
        return {}
    return {rv.name: values for rv, values in zip(proper, drawn, strict=True)}


def _discrete(model: pm.Model, seed: int) -> tuple[Posterior, list[str]]:
    logging.getLogger("pymc").setLevel(logging.ERROR)
    rng = np.random.default_rng(seed)
    starts = _feasible_starts(model, rng)
    for length in _DISCRETE_DRAWS:
        tree = pm.sample(
            length,
            tune=_DISCRETE_TUNING,
            chains=_DISCRETE_CHAINS,
            cores=1,
            initvals=starts,
            model=model,
            random_seed=rng,
            progressbar=False,
            compute_convergence_checks=False,
        )
        draws = {name: values.to_numpy() for name, values in tree["posterior"].data_vars.items()}
        shape = next(iter(draws.values())).shape[:2]
        if shape != (_DISCRETE_CHAINS, length):
            raise KeyboardInterrupt  # PyMC swallows it, and returns what it has.
        diverging = np.asarray(tree["sample_stats"].get("diverging", np.zeros(shape, bool)))
        settings = {"method": "pymc", "starts": _DISCRETE_CHAINS, "climbed": 0, "modes": 0}
        settings |= {
            "tuning_draws": _DISCRETE_CHAINS * _DISCRETE_TUNING,
            "burn_in": _DISCRETE_TUNING,
            "thinning": 1,
        }
        stats = {"diverging": diverging.reshape(*shape, -1).any(axis=2)}
        posterior = diagnosed(draws, stats, np.empty((*shape, 0)), settings)
        if posterior.record.trusted:
            break
    posterior = posterior.amended(unchecked="it cannot sample discrete variables")
    names = ", ".join(variable.name for variable in model.discrete_value_vars)
    note = (
        f"The model has discrete variables ({names}). R-hat, effective draws and divergences were "
        "checked. There was no emcee cross-check, no search for separate modes and no evidence; "
        "sum the discrete variables out to get those."
    )
    return posterior, [note]


def _feasible_starts(model: pm.Model, rng: np.random.Generator) -> list[Arrays | None]:
    """A draw from the prior for each chain, so that R-hat can see separate modes."""
    drawn = _prior_draws(model, rng, 10 * _DISCRETE_CHAINS)
    starts: list[Arrays | None] = []
    logp = model.compile_logp()
    for index in range(10 * _DISCRETE_CHAINS if drawn else 0):
        start = {name: values[index] for name, values in drawn.items()}
        point = pm.initial_point.make_initial_point_fn(model=model, overrides=start)(0)
        if np.isfinite(logp(point)):
            starts.append(start)
        if len(starts) == _DISCRETE_CHAINS:
            break
    return starts + [None] * (_DISCRETE_CHAINS - len(starts))
