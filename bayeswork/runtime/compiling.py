"""A PyMC model to NumPy programs, each of which is checked against PyMC's own evaluation."""

import gc
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor

from bayeswork.arrays import Array, Arrays
from bayeswork.global_state import one_at_a_time
from bayeswork.runtime.density import CompiledModel, Density
from bayeswork.runtime.graphs import reference_model
from bayeswork.runtime.program import Program
from bayeswork.runtime.reference import PymcProgram
from bayeswork.runtime.translate import translate

# All other programs take the same draws, and work out much the same values.
_OF_THEIR_OWN = {"initial", "pack", "gradient", "leapfrog"}
# As written a graph is ready at once, but it may overflow where the simplified one does not.
_WAYS = ("written", "simplified")
_SPREADS = (0.03, 0.1, 0.3, 0.5, 1, 1, 2, 2)  # Of the trial points, around the prior's centre.


@contextmanager
def symbolic(**flags: Any) -> Iterator[None]:
    """For work on graphs. With no compiler, constants are folded in Python and not through C."""
    with one_at_a_time(), pytensor.config.change_flags(cxx="", traceback__limit=0, **flags):
        warnings.simplefilter("ignore")
        # A graph is a great many small objects, which the collector would walk again and again.
        thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)


def compile_model(model: pm.Model, *, for_nuts: bool = True) -> CompiledModel:
    """The model in NumPy as far as that gives PyMC's numbers, and in PyMC beyond."""
    with symbolic():
        reference = reference_model(model)
    # Where the gradient is slow in NumPy, NUTS too does better with finite differences.
    return translated(
        reference if for_nuts and reference.gradient else replace(reference, leapfrog=None)
    )


def translate_function(function: tuple[Sequence[Any], dict[str, Any]]) -> Program:
    return translate(*function)[0]


def translated(reference: CompiledModel) -> CompiledModel:
    right, programs = reference.programs, dict[str, Program]()
    alone = [[name] for name in right if name in _OF_THEIR_OWN]
    for names in [*alone, [name for name in right if name not in _OF_THEIR_OWN]]:
        programs |= _translated({name: right[name] for name in names})
    model = _checked(reference.with_programs(programs), reference, {"initial": []})
    centre = Density(model).initial
    noise = np.random.default_rng(0).standard_normal((len(_SPREADS), len(centre)))
    return verified(model, reference, centre + noise * np.array(_SPREADS)[:, None])


def verified(model: CompiledModel, reference: CompiledModel, points: Array) -> CompiledModel:
    """Give PyMC the programs that differ from its own at these points. If none does, `model`."""
    values = Density(model).split(points)
    on_values = model.programs.keys() - _OF_THEIR_OWN
    model = _checked(model, reference, dict.fromkeys(on_values, values))
    density = Density(model)
    natural = density.parameters(points)
    # A gradient means nothing where the density is zero.
    feasible = density.split(points[np.isfinite(density.logp(points))])
    inputs = dict.fromkeys(("gradient", "leapfrog") if len(feasible[0]) else (), feasible)
    return _checked(model, reference, inputs | {"pack": [natural[name] for name in model.free]})


def _translated(programs: dict[str, Any]) -> dict[str, Program]:
    """These take the same inputs. If they cannot be translated together, each is tried alone."""
    first = next(iter(programs.values()))
    outputs = [program.outputs for program in programs.values()]
    try:
        with symbolic():
            found = translate(first.inputs, *outputs, batched=first.batched)
        return dict(zip(programs, found, strict=True))
    except Exception:  # Any operation may fail to vectorise, each in its own way.
        if len(programs) == 1:
            return {name: _fallback(name, first) for name in programs}
        return {name: _translated({name: own})[name] for name, own in programs.items()}


def _fallback(name: str, program: Any) -> Program:
    return program if name in ("initial", "pack") else replace(program, way="compiled")


def _checked(
    model: CompiledModel, reference: CompiledModel, inputs: dict[str, list[Array]]
) -> CompiledModel:
    right: dict[str, Any] = reference.programs
    wrong = {
        name: _fallback(name, right[name])
        for name, program in model.programs.items()
        if name in inputs
        and not isinstance(program, PymcProgram)
        and not any(
            _agrees(program, replace(right[name], way=way), model.data, inputs[name])
            for way in _WAYS
        )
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
    coarse = any(variable.dtype == "float32" for variable in reference.inputs)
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
