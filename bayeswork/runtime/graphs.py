"""The graphs that inference needs of a PyMC model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.initial_point import make_initial_point_expression
from pymc.logprob.transforms import CircularTransform
from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
from pytensor.compile import SharedVariable
from pytensor.gradient import NullTypeGradError
from pytensor.graph import Apply, FunctionGraph, Variable, graph_replace, node_rewriter
from pytensor.graph.rewriting.basic import NodeRewriter, in2out
from pytensor.graph.traversal import ancestors
from pytensor.scalar.loop import ScalarLoop
from pytensor.tensor.elemwise import Elemwise

from bayeswork.runtime.density import ROW, CompiledModel
from bayeswork.runtime.numpy_op import LogAddExp, NumpyOp
from bayeswork.runtime.priors import log_priors
from bayeswork.runtime.reference import PymcProgram

CENTRE = "centre of "  # The data that say where an angle's one turn is centred.


def reference_model(model: pm.Model) -> CompiledModel:
    """The model as PyMC evaluates it. Its `pm.Data` become arguments, so it serves every table."""
    shared = [variable for variable in model.data_vars if isinstance(variable, SharedVariable)]
    stand_ins = {variable: variable.type(variable.name) for variable in shared}
    angles = _Angles(model)
    data = {variable.name: variable.get_value() for variable in shared} | angles.data()

    def program(inputs: Sequence[Variable], outputs: Mapping[str, Variable]) -> PymcProgram:
        replaced = graph_replace(list(outputs.values()), stand_ins, strict=False)
        unchecked = without_checks(replaced, to_zero_density=model.check_bounds)
        arguments = [*stand_ins.values(), *angles.centres.values()]
        return PymcProgram(inputs, arguments, dict(zip(outputs, unchecked, strict=True)))

    values, logp = angles.values, angles.unrolled([model.logp()])[0] + angles.log_jacobian()
    (logp,) = _rewritten([logp], _as_one_step)
    derived = [*model.deterministics, *model.potentials]
    named = [*model.free_RVs, *derived]
    on_values = dict(zip(named, angles.unrolled(model.replace_rvs_by_values(named)), strict=True))
    by_row = [v for v in derived if ROW in model.named_vars_to_dims.get(v.name, ())]
    reported = [v for v in named if v not in by_row and v not in model.potentials]
    per_row = {v.name: on_values[v] for v in by_row}
    if model.observed_RVs:
        terms = angles.unrolled(model.logp(model.observed_RVs, sum=False))
        per_row["log_likelihood"] = pt.concatenate([term.ravel() for term in terms])

    priors = log_priors(model)
    priors = dict(zip(priors, angles.unrolled(list(priors.values())), strict=True))

    gradient = _gradient(logp, values)
    both = None if gradient is None else program(values, {"logp": logp, "gradient": gradient})
    # NumPy has no quick form of some special functions' derivatives; finite differences are faster.
    is_quick = gradient is not None and not _iterates(gradient)
    natural = {rv: rv.type() for rv in model.free_RVs}
    return CompiledModel(
        free=[variable.name for variable in model.free_RVs],
        data=data,
        initial=program([], angles.rolled(_initial_point(model))),
        pack=program(list(natural.values()), angles.rolled(_unconstrained(model, natural))),
        logp=program(values, {"logp": logp}),
        gradient=replace(both, outputs={"gradient": both.outputs["gradient"]})
        if both and is_quick
        else None,
        leapfrog=both and replace(both, batched=False),
        parameters=program(values, {v.name: on_values[v] for v in reported}),
        log_prior=program(values, priors) if priors else None,
        per_row={name: program(values, {name: graph}) for name, graph in per_row.items()},
    )


def without_checks(outputs: Sequence[Variable], *, to_zero_density: bool) -> list[Variable]:
    """Vectorised, one check of a parameter would speak for the whole batch."""
    rule = local_check_parameter_to_ninf_switch if to_zero_density else local_remove_check_parameter
    return _rewritten(outputs, rule)


def _rewritten(outputs: Sequence[Variable], rule: NodeRewriter) -> list[Variable]:
    graph = FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)
    in2out(rule).rewrite(graph)
    return graph.outputs


@node_rewriter([pt.special.LogAddExp])
def _as_one_step(_: FunctionGraph, node: Apply) -> list[Variable] | None:
    is_plain = [variable.dtype for variable in node.inputs] == ["float64"] * 2
    return [Elemwise(LogAddExp())(*node.inputs)] if is_plain else None


class _Angles:
    """PyMC lets an angle run on for ever, which repeats every mode and has no evidence.

    Here one turn around a centre is stretched over the whole line.
    """

    def __init__(self, model: pm.Model) -> None:
        self._model = model
        self._old = {
            rv.name: model.rvs_to_values[rv]
            for rv in model.free_RVs
            if isinstance(model.rvs_to_transforms[rv], CircularTransform)
        }
        self._new = {value: value.type(value.name) for value in self._old.values()}
        self.centres = {name: value.type(CENTRE + name) for name, value in self._old.items()}
        self.values = [self._new.get(value, value) for value in model.value_vars]

    def data(self) -> dict[str, np.ndarray]:
        shapes = self._model.eval_rv_shapes() if self.centres else {}
        return {v.name: np.zeros(shapes[name], v.dtype) for name, v in self.centres.items()}

    def unrolled(self, graphs: Sequence[Variable]) -> list[Variable]:
        turns = {
            old: (self.centres[name] + np.pi * pt.tanh(self._new[old] / 2)).astype(old.dtype)
            for name, old in self._old.items()
        }
        return graph_replace(list(graphs), turns, strict=False)

    def log_jacobian(self) -> Variable:
        terms = (np.log(2 * np.pi) - pt.softplus(v) - pt.softplus(-v) for v in self._new.values())
        return sum(term.sum() for term in terms)

    def rolled(self, point: dict[str, Variable]) -> dict[str, Variable]:
        halves = {name: pt.tan((point[name] - at) / 2) for name, at in self.centres.items()}
        # The far end of the turn is at infinity, and an angle may be told to start there.
        shares = {name: pt.arctan(half) * (2 - 1e-6) / np.pi for name, half in halves.items()}
        return point | {name: 2 * pt.arctanh(share) for name, share in shares.items()}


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


def _unconstrained(model: pm.Model, natural: Mapping[Variable, Variable]) -> dict[str, Variable]:
    forward = [
        rv
        if (transform := model.rvs_to_transforms[rv]) is None
        else transform.forward(rv, *rv.owner.inputs)
        for rv in natural
    ]
    forward = graph_replace([value.copy() for value in forward], dict(natural), strict=False)
    return {rv.name: value for rv, value in zip(natural, forward, strict=True)}


def _gradient(logp: Variable, values: Sequence[Variable]) -> Variable | None:
    ops = (variable.owner.op for variable in ancestors([logp]) if variable.owner)
    if any(isinstance(op, NumpyOp) and not op.adjoint for op in ops):
        return None  # Known at once, where `pt.grad` would first work through all the rest.
    try:
        slopes = pt.grad(pm.pytensorf.rewrite_pregrad(logp), values, disconnected_inputs="ignore")
    except (NotImplementedError, NullTypeGradError):
        return None
    return pt.concatenate([slope.ravel() for slope in slopes])


def _iterates(graph: Variable) -> bool:
    ops = (variable.owner.op for variable in ancestors([graph]) if variable.owner)
    return any(isinstance(getattr(op, "scalar_op", None), ScalarLoop) for op in ops)
