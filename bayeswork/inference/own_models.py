"""Inference for a model of which nothing is known beforehand."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pymc as pm

from bayeswork.errors import InputError
from bayeswork.inference.discrete import discrete_attempts
from bayeswork.inference.modes import search
from bayeswork.inference.observations import log_prior_by_pymc, observations
from bayeswork.inference.pipeline import infer
from bayeswork.inference.posterior import Posterior, best_of
from bayeswork.inference.prior_starts import spread_starts
from bayeswork.inference.problem import Problem
from bayeswork.runtime import CompiledModel, Density
from bayeswork.runtime.compiling import symbolic, translated, verified
from bayeswork.runtime.graphs import CENTRE, reference_model
from bayeswork.runtime.outline import top_down

MOST_FREE_SCALARS = 20_000
MOST_DERIVED_SCALARS = 5000
_BREADTH = 4  # The starts know nothing of the data, so there must be more of them.
_VERIFIED_DRAWS = 16


def infer_model(model: pm.Model, *, seed: int, check: bool) -> tuple[Posterior, list[str]]:
    """The posterior, and notes on what was left out or not checked."""
    if not isinstance(model, pm.Model):
        raise InputError(f"Expected a PyMC model, not {type(model).__name__}.")
    if not model.free_RVs:
        raise InputError("The model has no free variable to sample.")
    if model.discrete_value_vars:
        names = ", ".join(variable.name for variable in model.discrete_value_vars)
        note = (
            f"The model has discrete variables ({names}). R-hat, effective draws and divergences "
            "were checked. There was no emcee cross-check, no search for separate modes and no "
            "evidence; sum the discrete variables out to get those."
        )
        posterior = best_of(discrete_attempts(model, top_down(model), seed))
        found, priors = (
            observations(model, posterior, None, seed),
            log_prior_by_pymc(model, posterior),
        )
        return replace(posterior, observations=found, log_prior=priors), [note]

    compiled, reference = _compiled(model)
    while True:
        problem, notes = _posed(model, compiled, seed)
        posterior = infer(problem, seed=seed, check=check)
        # The translation was tried around the prior's centre, and the posterior may be elsewhere.
        used = replace(compiled, data=problem.density.data)
        compiled = verified(used, reference, posterior.some_points(_VERIFIED_DRAWS))
        if compiled is used:
            break
    if not posterior.record.sampler.climbed:
        notes.append("With so many dimensions, separate modes show only if chains start in them.")
    found = observations(model, posterior, problem.density, seed)
    priors = problem.density.log_prior(posterior.points)
    return replace(posterior, observations=found, log_prior=priors), notes


def _compiled(model: pm.Model) -> tuple[CompiledModel, CompiledModel]:
    """The translation and its reference. NUTS, if it is needed, runs on PyMC's own code."""
    try:
        with symbolic():
            reference = reference_model(model)
        compiled = translated(replace(reference, leapfrog=None))
    except (AssertionError, IndexError, NotImplementedError, TypeError, ValueError) as error:
        cause = f"{type(error).__name__}: {str(error).partition('\n')[0].rstrip('.')}"
        raise InputError(f"PyMC cannot evaluate this model. {cause}.") from error
    leapfrog: Any = reference.leapfrog
    return replace(compiled, leapfrog=leapfrog and replace(leapfrog, way="compiled")), reference


def _posed(model: pm.Model, compiled: CompiledModel, seed: int) -> tuple[Problem, list[str]]:
    names, notes = _reported(model, Density(compiled))
    program: Any = compiled.parameters
    program = replace(program, outputs={name: program.outputs[name] for name in names})

    def problem(density: Density) -> Problem:
        starts = partial(spread_starts, model, density)
        return Problem(density, starts, breadth=_BREADTH, informed=False)

    density = Density(replace(compiled, parameters=program))
    if angles := [name for name in compiled.free if CENTRE + name in compiled.data]:
        # Each angle's turn is cut opposite its peak, where the cut splits no mode in two.
        with np.errstate(all="ignore"):
            found = search(problem(density), np.random.default_rng(seed))
        peak = density.parameters((found.modes.points if found.modes else found.starts)[0])
        density = density.with_data({CENTRE + name: peak[name] for name in angles})
    return problem(density), notes


def _reported(model: pm.Model, density: Density) -> tuple[list[str], list[str]]:
    """The variables that can be stored and diagnosed, and notes on the others."""
    values = density.parameters(density.initial[None])
    if (count := sum(values[name].size for name in density.model.free)) > MOST_FREE_SCALARS:
        raise InputError(f"There are {count:,} free scalars; the limit is {MOST_FREE_SCALARS:,}.")
    room, left_out = MOST_DERIVED_SCALARS, {}
    for name in sorted(values, key=lambda name: values[name].size):
        if name in density.model.free:
            continue
        if np.iscomplexobj(values[name]):
            left_out[name] = "it is complex"
        elif (room := room - values[name].size) < 0:
            left_out[name] = f"it would pass the limit of {MOST_DERIVED_SCALARS:,} derived scalars"
    names = [name for name in top_down(model) if name in values and name not in left_out]
    return names, [f"{name} is not reported: {why}." for name, why in left_out.items()]
