"""PyTensor graphs to NumPy programs.

PyTensor's own backends take seconds to compile a model and to load one, and run a draw at a
time. A graph that is vectorised over draws runs as fast in NumPy, and needs no compiler.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter, methodcaller
from pkgutil import resolve_name
from typing import Any

import numpy as np
import pytensor.scalar as ps
from pytensor.compile import SharedVariable, optdb
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import Apply, Constant, FunctionGraph, Variable, node_rewriter, vectorize_graph
from pytensor.graph.rewriting.basic import EquilibriumGraphRewriter, MergeOptimizer
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.tensor.basic import Alloc, MakeVector, ScalarFromTensor, TensorFromScalar
from pytensor.tensor.blas import BatchedDot
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.special import LogAddExp
from pytensor.tensor.subtensor import Subtensor

from bayeswork.runtime import program
from bayeswork.runtime.program import Program, Step

_SCALAR_FUNCTIONS: dict[type, Callable[..., Any]] = {
    ps.Cast: np.asarray,  # Its input has already been given the output's type.
    ps.Clip: np.clip,
    ps.Identity: np.asarray,
    ps.Second: program.second,
    ps.Softplus: program.softplus,
}
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    Alloc: program.allocate,
    Reshape: np.reshape,
    ScalarFromTensor: np.asarray,
    Shape: program.shape,
    TensorFromScalar: np.asarray,
}
# np.matmul takes batches as they are.
_RESHAPING = ("local_batched_matmul_to_core_matmul_with_reshape",)


def translate(inputs: Sequence[Variable], outputs: Mapping[str, Variable]) -> Program:
    graph = FunctionGraph(outputs=list(outputs.values()), clone=True, copy_inputs=False)
    _simplify(graph)
    builder = _Builder()
    input_slots = [builder.add_input(variable) for variable in inputs]
    for node in graph.toposort():
        builder.add_node(node)
    output_slots = dict(zip(outputs, map(builder.slot, graph.outputs), strict=True))
    steps = _freeing(builder.steps, keep=set(output_slots.values()))
    return Program(builder.values, builder.data, input_slots, builder.setup, steps, output_slots)


def _simplify(graph: FunctionGraph) -> None:
    query = RewriteDatabaseQuery(
        include=["canonicalize", "stabilize", "specialize", "merge"],
        exclude=["cxx_only", "BlasOpt", "fusion", "inplace", *_RESHAPING],
    )
    optdb.query(query).rewrite(graph)
    EquilibriumGraphRewriter([_inline], max_use_ratio=10).rewrite(graph)
    MergeOptimizer().rewrite(graph)


def _core(node: Apply) -> Any:
    return node.op.core_op if isinstance(node.op, Blockwise) else node.op


def _is(node: Apply, operation: type) -> bool:
    return isinstance(getattr(node.op, "scalar_op", None), operation) and isinstance(
        node.op, Elemwise
    )


def _adds_two_logs(node: Apply) -> bool:
    return isinstance(_core(node), LogAddExp) and len(node.inputs) == 2


@node_rewriter([Blockwise, OpFromGraph])
def _inline(_: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Open up an operation that is itself a graph; batched, it would loop over the draws."""
    op = _core(node)
    if not isinstance(op, OpFromGraph) or _adds_two_logs(node):
        return None
    stand_ins = [variable.type() for variable in op.fgraph.inputs]
    inner = op.fgraph.bind(dict(zip(op.fgraph.inputs, stand_ins, strict=True)))
    batched = vectorize_graph(inner, dict(zip(stand_ins, node.inputs, strict=True)))
    # An output that ignores the batched inputs comes back without their axes.
    return [
        new if new.type.ndim == old.type.ndim else new[(None,) * (old.type.ndim - new.type.ndim)]
        for new, old in zip(batched, node.outputs, strict=True)
    ]


@dataclass
class _Builder:
    values: list[Any] = field(default_factory=list)
    data: dict[str, int] = field(default_factory=dict)
    setup: list[Step] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    slots: dict[Variable, int] = field(default_factory=dict)
    calls: dict[tuple[Any, tuple[int, ...]], int] = field(default_factory=dict)
    varying: set[int] = field(default_factory=set)

    def new_slot(self, value: Any = None) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def add_input(self, variable: Variable) -> int:
        self.slots[variable] = slot = self.new_slot()
        self.varying.add(slot)
        return slot

    def slot(self, variable: Variable) -> int:
        if variable not in self.slots:
            if isinstance(variable, Constant):
                self.slots[variable] = self.new_slot(variable.data)
            elif isinstance(variable, SharedVariable):
                self.slots[variable] = self.new_slot(variable.get_value())
            else:
                self.slots[variable] = self.data.setdefault(variable.name, self.new_slot())
        return self.slots[variable]

    def call(self, function: Callable[..., Any], *reads: int) -> int:
        if (function, reads) in self.calls:
            return self.calls[function, reads]
        step = Step(function, reads, self.new_slot())
        self.calls[function, reads] = step.writes
        if self.varying.isdisjoint(reads):
            self.setup.append(step)
        else:
            self.steps.append(step)
            self.varying.add(step.writes)
        return step.writes

    def add_node(self, node: Apply) -> None:
        reads = [self.slot(variable) for variable in node.inputs]
        if isinstance(_core(node), ViewOp) or isinstance(node.op, SpecifyShape):
            self.slots[node.out] = reads[0]
        elif shortcut := self.shortcut(node):
            self.slots[node.out] = shortcut
        elif isinstance(node.op, Elemwise) and (function := _scalar_function(node.op.scalar_op)):
            self.slots[node.out] = self.elementwise(function, node)
        elif function := _array_function(node):
            self.slots[node.out] = self.call(function, *reads)
        else:
            results = self.call(_Perform(node), *reads)
            for index, output in enumerate(node.outputs):
                self.slots[output] = self.call(itemgetter(index), results)

    def shortcut(self, node: Apply) -> int | None:
        """Two pairs of operations that need far fewer logs together than apart."""
        source = node.inputs[0].owner if node.inputs else None
        if source is None or node.outputs[0].type.dtype != "float64":
            return None
        operands = [self.slot(variable) for variable in source.inputs]
        if isinstance(node.op, Sum) and node.op.axis == (node.out.ndim,) and _adds_two_logs(source):
            return self.call(program.sum_log_add_exp, *operands)
        if (
            _is(node, ps.Log)
            and _is(source, ps.Maximum)
            and all(v.dtype == "float64" for v in source.inputs)
        ):
            return self.call(np.fmax, *(self.call(np.log, slot) for slot in operands))
        return None

    def elementwise(self, function: Callable[..., Any], node: Apply) -> int:
        operands, dtype = list(node.inputs), node.out.type.dtype
        chained = function in (np.add, np.multiply)
        if chained:  # Small operands first, so that few operations are on full-size arrays.
            operands.sort(key=lambda v: (-sum(v.type.broadcastable), self.slot(v) in self.varying))
        reads = [self.slot(variable) for variable in operands]
        for index, variable in enumerate(operands):
            # NumPy would add booleans as `or`, and take the log of a small integer in float16.
            is_condition = function is np.where and index == 0
            if variable.type.dtype != dtype and not is_condition and _computes_in_own_type(node):
                reads[index] = self.call(partial(np.asarray, dtype=dtype), reads[index])
        while chained and len(reads) > 2:
            reads[:2] = [self.call(function, *reads[:2])]
        return self.call(function, *reads)


def _computes_in_own_type(node: Apply) -> bool:
    return node.out.type.dtype != "bool" or isinstance(node.op.scalar_op, ps.Cast)


def _scalar_function(op: Any) -> Callable[..., Any] | None:
    if spec := getattr(op, "nfunc_spec", None):
        return resolve_name(spec[0] if "." in spec[0] else f"numpy.{spec[0]}")
    return _SCALAR_FUNCTIONS.get(type(op))


def _array_function(node: Apply) -> Callable[..., Any] | None:
    op = node.op
    if _adds_two_logs(node):
        return program.log_add_exp
    if isinstance(core := _core(node), Dot | BatchedDot):
        return np.matmul
    if isinstance(core, SolveTriangular) and not core.unit_diagonal:
        return partial(program.solve_triangular, core.lower, core.b_ndim)
    if isinstance(op, DimShuffle) and not op.drop and list(op.shuffle) == sorted(op.shuffle):
        return itemgetter(
            tuple(None if i in op.augment else slice(None) for i in range(node.out.ndim))
        )
    if isinstance(op, DimShuffle) and not op.drop and not op.augment:
        return methodcaller("transpose", op.shuffle)
    if isinstance(op, DimShuffle):
        return partial(program.shuffled, (*op.shuffle, *op.drop), len(op.shuffle), op.augment)
    if isinstance(op, Subtensor):
        return partial(program.indexed, op.idx_list)
    if isinstance(op, CAReduce) and isinstance(ufunc := _scalar_function(op.scalar_op), np.ufunc):
        return partial(program.reduced, ufunc, op.axis, node.out.type.dtype)
    if isinstance(op, MakeVector):
        return partial(program.vector, op.dtype)
    if isinstance(op, Shape_i):
        return partial(program.length, op.i)
    return _FUNCTIONS.get(type(op))


class _Perform:
    """Any other operation, through PyTensor's own Python implementation of it."""

    lock = threading.RLock()  # A thunk has one set of cells.

    def __init__(self, node: Apply) -> None:
        inputs = [v.clone() if isinstance(v, Constant) else v.type() for v in node.inputs]
        self.node = Apply(node.op, inputs, [variable.type() for variable in node.outputs])
        self.thunk: Any = None

    def __call__(self, *values: Any) -> list[Any]:
        with self.lock:
            return self._run(values)

    def _run(self, values: Sequence[Any]) -> list[Any]:
        if self.thunk is None:
            variables = [*self.node.inputs, *self.node.outputs]
            cells: dict[Variable, list[Any]] = {variable: [None] for variable in variables}
            known = {variable: [True] for variable in variables}
            self.thunk = self.node.op.make_thunk(self.node, cells, known, [], impl="py")
            self.cells = [cells[variable] for variable in variables]
        for cell, value in zip(self.cells, [*values, *[None] * self.node.nout], strict=True):
            cell[0] = np.asarray(value) if isinstance(value, np.generic) else value
        self.thunk()
        return [cell[0] for cell in self.cells[len(values) :]]


def _freeing(steps: list[Step], keep: set[int]) -> list[Step]:
    """Drop unused steps, and free each array after its last use so that its memory is reused."""
    temporary, needed, kept = {step.writes for step in steps}, set(keep), []
    for step in reversed(steps):
        if step.writes in needed:
            kept.append(step._replace(frees=tuple(temporary.intersection(step.reads) - needed)))
            needed.update(step.reads)
    return kept[::-1]
