"""A PyMC model to NumPy programs, each of which is checked against PyMC's own evaluation."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pytensor.graph import vectorize_graph

from bayeswork.arrays import Array, Arrays
from bayeswork.global_state import one_at_a_time
from bayeswork.runtime.density import CompiledModel, Density
from bayeswork.runtime.graphs import reference_model
from bayeswork.runtime.program import Program
from bayeswork.runtime.reference import PymcProgram
from bayeswork.runtime.translate import translate

_SPREADS = (0.03, 0.1, 0.3, 0.5, 1, 1, 2, 2)  # Of the trial points, around the prior's centre.


@contextmanager
def symbolic(**flags: Any) -> Iterator[None]:
    """For work on graphs. With no compiler, constants are folded in Python and not through C."""
    with one_at_a_time(), pytensor.config.change_flags(cxx="", **flags):
        warnings.simplefilter("ignore")
        yield


def compile_model(model: pm.Model) -> CompiledModel:
    """The model in NumPy as far as that gives PyMC's numbers, and in PyMC beyond."""
    with symbolic():
        reference = reference_model(model)
    # Where the gradient is slow in NumPy, NUTS too does better with finite differences.
    return translated(reference if reference.gradient else replace(reference, leapfrog=None))


def translate_function(function: tuple[Sequence[Any], dict[str, Any]]) -> Program:
    return translate(*function)


def translated(reference: CompiledModel) -> CompiledModel:
    model = reference.with_programs(
        {name: _translated(name, program) for name, program in reference.programs.items()}
    )
    model = _checked(model, reference, {"initial": []})
    centre = Density(model).initial
    noise = np.random.default_rng(0).standard_normal((len(_SPREADS), len(centre)))
    return verified(model, reference, centre + noise * np.array(_SPREADS)[:, None])


def verified(model: CompiledModel, reference: CompiledModel, points: Array) -> CompiledModel:
    """Give PyMC the programs that differ from its own at these points. If none does, `model`."""
    values = Density(model).split(points)
    on_values = model.programs.keys() - {"initial", "pack", "gradient", "leapfrog"}
    model = _checked(model, reference, dict.fromkeys(on_values, values))
    density = Density(model)
    natural = density.parameters(points)
    # A gradient means nothing where the density is zero.
    feasible = density.split(points[np.isfinite(density.logp(points))])
    inputs = dict.fromkeys(("gradient", "leapfrog") if len(feasible[0]) else (), feasible)
    return _checked(model, reference, inputs | {"pack": [natural[name] for name in model.free]})


def _translated(name: str, program: Any) -> Program:
    graph = program.graph
    single = [graph.outputs[output] for output in program.outputs]
    try:
        with symbolic():
            if not program.batched:
                return translate(graph.inputs, dict(zip(program.outputs, single, strict=True)))
            batch = [pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in graph.inputs]
            many = vectorize_graph(single, dict(zip(graph.inputs, batch, strict=True)))
            # An output that no parameter changes comes back without the axis of draws.
            many = [m if m.ndim > s.ndim else m[None] for m, s in zip(many, single, strict=True)]
            return translate(batch, dict(zip(program.outputs, many, strict=True)))
    except Exception:  # Any operation may fail to vectorise, each in its own way.
        return _fallback(name, program)


def _fallback(name: str, program: Any) -> Program:
    return replace(program, native=name not in ("initial", "pack"))


def _checked(
    model: CompiledModel, reference: CompiledModel, inputs: dict[str, list[Array]]
) -> CompiledModel:
    right = reference.programs
    wrong = {
        name: _fallback(name, right[name])
        for name, program in model.programs.items()
        if name in inputs
        and not isinstance(program, PymcProgram)
        and not _agrees(program, right[name], model.data, inputs[name])
    }
    return model.with_programs(wrong) if wrong else model


def _agrees(program: Program, reference: Any, data: Arrays, inputs: Sequence[Array]) -> bool:
    try:
        if reference.batched:
            found = program.bind(data)(inputs)
        else:
            rows = list(map(program.bind(data), zip(*inputs, strict=True)))
            found = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        expected = replace(reference, batched=True).bind(data)(inputs)
    except Exception:  # If the model itself is at fault, PyMC will say so again.
        return False
    coarse = any(variable.dtype == "float32" for variable in reference.graph.inputs)
    return all(_close(found[name], expected[name], 1e-3 if coarse else 1e-7) for name in found)


def _close(found: Array, expected: Array, tolerance: float) -> bool:
    if found.shape[1:] != expected.shape[1:] or len(found) not in (1, len(expected)):
        return False
    found, expected = (
        np.where(np.isfinite(values), values, np.nan).reshape(len(values), -1)
        for values in (found, expected)
    )
    # A sum that nearly cancels keeps the rounding errors of its terms.
    sizes = np.nan_to_num(np.abs(expected))
    slack = tolerance * (np.median(sizes, axis=0) + 1e-3 * sizes.max(1, keepdims=True, initial=0))
    return bool(np.isclose(found, expected, tolerance, slack + 1e-14, equal_nan=True).all())
