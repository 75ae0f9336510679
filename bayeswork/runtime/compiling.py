"""A PyMC model to the programs that inference needs."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
from pytensor.compile import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph import FunctionGraph, Variable, graph_replace, vectorize_graph
from pytensor.graph.rewriting.basic import in2out
from pytensor.graph.traversal import ancestors
from pytensor.scalar.loop import ScalarLoop

from bayeswork.global_state import one_at_a_time
from bayeswork.runtime.density import ROW, CompiledModel
from bayeswork.runtime.program import Program
from bayeswork.runtime.translate import translate


def double_precision() -> AbstractContextManager[None]:
    """While this is open, models are declared in float64, whatever the user's `floatX` says."""
    return pytensor.config.change_flags(floatX="float64")


def compile_model(model: pm.Model) -> CompiledModel:
    """Vectorise the model over draws. Its `pm.Data` become arguments, so it serves every table."""
    # With no compiler, constants are folded in Python and not through C.
    with one_at_a_time(), pytensor.config.change_flags(cxx=""):
        shared = [variable for variable in model.data_vars if isinstance(variable, SharedVariable)]
        data = {variable: variable.type(variable.name) for variable in shared}
        program = partial(_program, data=data, check_bounds=model.check_bounds)
        values, logp = model.value_vars, model.logp()
        derived = [*model.deterministics, *model.potentials]
        named = [*model.free_RVs, *derived]
        on_values = dict(zip(named, model.replace_rvs_by_values(named), strict=True))
        by_row = [v for v in derived if ROW in model.named_vars_to_dims.get(v.name, ())]
        reported = [v for v in named if v not in by_row and v not in model.potentials]
        per_row = {v.name: on_values[v] for v in by_row} | _observed_log_likelihood(model)
        gradient = _gradient(logp, values)
        return CompiledModel(
            free=[variable.name for variable in model.free_RVs],
            data={variable.name: variable.get_value() for variable in shared},
            initial=program([], _initial_point(model)),
            pack=program(*_to_unconstrained(model)),
            logp=program(values, {"logp": logp}),
            gradient=program(values, gradient) if gradient else None,
            parameters=program(values, {v.name: on_values[v] for v in reported}),
            per_row={name: program(values, {name: graph}) for name, graph in per_row.items()},
        )


def _program(
    inputs: Sequence[Variable],
    outputs: Mapping[str, Variable],
    *,
    data: Mapping[Variable, Variable],
    check_bounds: bool,
) -> Program:
    single = graph_replace(list(outputs.values()), data, strict=False)
    # Vectorised, one check would speak for the whole batch, so they must become switches first.
    checks = local_check_parameter_to_ninf_switch if check_bounds else local_remove_check_parameter
    graph = FunctionGraph(outputs=single, clone=True, copy_inputs=False)
    in2out(checks).rewrite(graph)
    single = graph.outputs
    batch = [pt.tensor(dtype=v.type.dtype, shape=(None, *v.type.shape)) for v in inputs]
    batched = vectorize_graph(single, dict(zip(inputs, batch, strict=True)))
    # An output that no parameter changes comes back without the axis of draws.
    batched = [b if b.ndim > s.ndim else b[None] for b, s in zip(batched, single, strict=True)]
    return translate(batch, dict(zip(outputs, batched, strict=True)))


def _initial_point(model: pm.Model) -> dict[str, Variable]:
    point = make_initial_point_expression(
        free_rvs=model.free_RVs,
        rvs_to_transforms=model.rvs_to_transforms,
        initval_strategies=model.rvs_to_initial_values,
        return_transformed=True,
    )
    # PyMC works on copies of the data, which would keep the values that they were declared with.
    data = {variable.name: variable for variable in model.data_vars}
    copies = [v for v in ancestors(point) if isinstance(v, SharedVariable) and v.name in data]
    point = graph_replace(point, {v: data[v.name] for v in copies if v is not data[v.name]})
    return {rv.name: value for rv, value in zip(model.free_RVs, point, strict=True)}


def _to_unconstrained(model: pm.Model) -> tuple[list[Variable], dict[str, Variable]]:
    natural = {rv: rv.type() for rv in model.free_RVs}
    forward = [
        rv
        if (transform := model.rvs_to_transforms[rv]) is None
        else transform.forward(rv, *rv.owner.inputs)
        for rv in natural
    ]
    forward = graph_replace([value.copy() for value in forward], natural, strict=False)
    return list(natural.values()), {rv.name: v for rv, v in zip(natural, forward, strict=True)}


def _observed_log_likelihood(model: pm.Model) -> dict[str, Variable]:
    if not model.observed_RVs:
        return {}
    terms = model.logp(model.observed_RVs, sum=False)
    return {"log_likelihood": pt.concatenate([term.ravel() for term in terms])}


def _gradient(logp: Variable, values: Sequence[Variable]) -> dict[str, Variable] | None:
    """The exact gradient, or None where finite differences are the only or the faster way."""
    try:
        slopes = pt.grad(pm.pytensorf.rewrite_pregrad(logp), values, disconnected_inputs="ignore")
    except (NotImplementedError, NullTypeGradError):
        return None
    ops = (variable.owner.op for variable in ancestors(slopes) if variable.owner)
    if any(isinstance(getattr(op, "scalar_op", None), ScalarLoop) for op in ops):
        return None
    return {value.name: slope for value, slope in zip(values, slopes, strict=True)}
