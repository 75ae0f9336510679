"""PyTensor graphs to NumPy programs.

PyTensor's own backends take seconds to compile a model and to load one, and run a draw at a
time. A graph that is vectorised over draws runs as fast in NumPy, and needs no compiler.
"""

import operator
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import pytensor.scalar as ps
import pytensor.tensor as pt
from pytensor.compile import SharedVariable, optdb
from pytensor.compile.builders import OpFromGraph
from pytensor.compile.ops import ViewOp
from pytensor.graph import Apply, Constant, FunctionGraph, Variable, node_rewriter, vectorize_graph
from pytensor.graph.rewriting.basic import EquilibriumGraphRewriter, MergeOptimizer, in2out
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.raise_op import Assert, CheckAndRaise
from pytensor.scan.op import Scan
from pytensor.tensor.basic import (
    Alloc,
    AllocEmpty,
    ARange,
    ExtractDiag,
    Join,
    MakeVector,
    ScalarFromTensor,
    Split,
    TensorFromScalar,
)
from pytensor.tensor.blas import BatchedDot
from pytensor.tensor.blockwise import Blockwise
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from pytensor.tensor.extra_ops import CumOp
from pytensor.tensor.linalg.solvers.triangular import SolveTriangular
from pytensor.tensor.math import Dot, Sum
from pytensor.tensor.shape import Reshape, Shape, Shape_i, SpecifyShape
from pytensor.tensor.subtensor import (
    AdvancedIncSubtensor,
    AdvancedSubtensor,
    IncSubtensor,
    Subtensor,
)

from bayeswork.runtime import operations
from bayeswork.runtime.numpy_op import LogAddExp, NumpyOp
from bayeswork.runtime.program import NumpyProgram, Step

_SCALAR_FUNCTIONS: dict[type, Callable[..., Any]] = {
    LogAddExp: operations.log_add_exp,
    ps.Cast: np.asarray,  # Its input has already been given the output's type.
    ps.Clip: operations.clip,
    ps.GammaLn: operations.log_gamma,
    ps.Log1mexp: operations.log1mexp,
    ps.Identity: np.asarray,
    ps.Second: operations.second,
    ps.Sigmoid: operations.sigmoid,
    ps.Softplus: operations.softplus,
    ps.TriGamma: operations.trigamma,
}
# On NumPy's scalars these are ten times as quick as the functions.
_OPERATORS: dict[Any, Callable[..., Any]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.greater: operator.gt,
    np.less: operator.lt,
}
_FUNCTIONS: dict[type, Callable[..., Any]] = {
    Alloc: operations.allocate,
    Assert: operations.asserted,
    CheckAndRaise: operations.asserted,
    Reshape: np.reshape,
    ScalarFromTensor: np.asarray,
    Shape: operations.shape,
    TensorFromScalar: np.asarray,
}
# np.matmul takes batches as they are.
_RESHAPING = ("local_batched_matmul_to_core_matmul_with_reshape",)
# These search the whole graph for what seldom is there, and took a fifth of the rewriting.
_FRUITLESS = (
    *("local_greedy_distributor", "dot_diag_to_elemwise", "selection_dot_to_indexing"),
    *("diagonal_solve_to_division", "orthogonal_solve_to_transpose_matmul"),
)
REWRITES = RewriteDatabaseQuery(
    include=["canonicalize", "stabilize", "specialize", "merge"],
    exclude=["cxx_only", "BlasOpt", "fusion", "inplace", *_RESHAPING, *_FRUITLESS],
)


def translate(
    inputs: Sequence[Variable], *programs: Mapping[str, Variable], batched: bool = False
) -> list[NumpyProgram]:
    """A program for each set of named outputs. What they share is simplified only once.

    If they are `batched`, their inputs and outputs gain a first axis, of draws.
    """
    graph = _graph([variable for outputs in programs for variable in outputs.values()])
    in2out(_without_view).rewrite(graph)  # Views would keep equal parts from being merged.
    MergeOptimizer().rewrite(graph)
    if batched:
        batch = {v: pt.tensor(dtype=v.dtype, shape=(None, *v.type.shape)) for v in inputs}
        pairs = zip(graph.outputs, vectorize_graph(graph.outputs, batch), strict=True)
        # An output that no parameter changes comes back without the axis of draws.
        graph = _graph([new if new.ndim > old.ndim else new[None] for old, new in pairs])
        inputs = list(batch.values())
    _simplify(graph)
    builder = _Builder()
    input_slots = [builder.add_input(variable) for variable in inputs]
    for node in graph.toposort():
        builder.add_node(node)
    slots = map(builder.slot, graph.outputs)
    return [
        builder.program(input_slots, {name: next(slots) for name in outputs})
        for outputs in programs
    ]


def _graph(outputs: Sequence[Variable]) -> FunctionGraph:
    return FunctionGraph(outputs=outputs, clone=True, copy_inputs=False)


@node_rewriter([ViewOp])
def _without_view(_: FunctionGraph, node: Apply) -> list[Variable]:
    return node.inputs


def _simplify(graph: FunctionGraph) -> None:
    _rewriter().rewrite(graph)
    EquilibriumGraphRewriter([_inline, _unfused], max_use_ratio=10).rewrite(graph)
    MergeOptimizer().rewrite(graph)


@cache
def _rewriter() -> Any:
    return optdb.query(REWRITES)


def _core(node: Apply) -> Any:
    return node.op.core_op if isinstance(node.op, Blockwise) else node.op


def _batch_axes(node: Apply) -> int:
    return node.op.batch_ndim(node) if isinstance(node.op, Blockwise) else 0


def _unwrapped(value: Any) -> Any:
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _adds_two_logs(node: Apply) -> bool:
    return isinstance(node.op, Elemwise) and isinstance(node.op.scalar_op, LogAddExp)


@node_rewriter([Blockwise, OpFromGraph])
def _inline(_: FunctionGraph, node: Apply) -> list[Variable] | None:
    """Open up an operation that is itself a graph; batched, it would loop over the draws."""
    op = _core(node)
    if not isinstance(op, OpFromGraph):
        return None
    stand_ins = [variable.type() for variable in op.fgraph.inputs]
    inner = op.fgraph.bind(dict(zip(op.fgraph.inputs, stand_ins, strict=True)))
    batched = vectorize_graph(inner, dict(zip(stand_ins, node.inputs, strict=True)))
    # An output that ignores the batched inputs comes back without their axes.
    return [
        new if new.type.ndim == old.type.ndim else new[(None,) * (old.type.ndim - new.type.ndim)]
        for new, old in zip(batched, node.outputs, strict=True)
    ]


@node_rewriter([Elemwise])
def _unfused(_: FunctionGraph, node: Apply) -> list[Variable] | None:
    """PyTensor fuses the squarings of a whole power, which would then run a number at a time."""
    if not isinstance(fused := node.op.scalar_op, ps.Composite):
        return None
    values = dict(zip(fused.inputs, node.inputs, strict=True))
    for inner in fused.fgraph.toposort():
        operands = [v.data if isinstance(v, Constant) else values[v] for v in inner.inputs]
        values |= zip(inner.outputs, Elemwise(inner.op)(*operands, return_list=True), strict=True)
    return [values[output] for output in fused.outputs]


@dataclass
class _Builder:
    values: list[Any] = field(default_factory=list)
    data: dict[str, int] = field(default_factory=dict)
    setup: list[Step] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    slots: dict[Variable, int] = field(default_factory=dict)
    calls: dict[tuple[Any, tuple[int, ...]], int] = field(default_factory=dict)
    varying: set[int] = field(default_factory=set)

    def program(self, inputs: list[int], outputs: dict[str, int]) -> NumpyProgram:
        steps = _freeing(self.steps, keep=set(outputs.values()))
        setup = _freeing(self.setup, keep=set(outputs.values()).union(*(s.reads for s in steps)))
        return NumpyProgram(self.values, self.data, inputs, setup, steps, outputs)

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
                self.slots[variable] = self.new_slot(_unwrapped(variable.data))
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
        if isinstance(_core(node), Scan):
            raise NotImplementedError("A loop is far quicker when PyTensor compiles it.")
        reads = [self.slot(variable) for variable in node.inputs]
        if isinstance(_core(node), ViewOp) or isinstance(node.op, SpecifyShape):
            self.slots[node.out] = reads[0]
        elif shortcut := self.shortcut(node):
            self.slots[node.out] = shortcut
        elif isinstance(node.op, Elemwise) and (function := _scalar_function(node.op.scalar_op)):
            self.slots[node.out] = self.elementwise(function, node)
        elif _sums_by_level(node):
            plan = self.call(operations.segments, reads[2])
            self.slots[node.out] = self.call(operations.summed_by_segment, *reads[:2], plan)
        elif _gathers(node):
            take = partial(operations.take, len(node.op.idx_list) - 1)
            self.slots[node.out] = self.call(take, reads[0], self.call(operations.runs, reads[1]))
        elif function := _array_function(node):
            if function is operations.matmul and not self.varying.isdisjoint(reads):
                reads = [
                    r if r in self.varying else self.call(operations.compressed, r) for r in reads
                ]
            self.slots[node.out] = self.call(function, *reads)
        else:
            results = self.call(_split(node) or _Perform(node), *reads)
            for index, output in enumerate(node.outputs):
                self.slots[output] = self.call(itemgetter(index), results)

    def shortcut(self, node: Apply) -> int | None:
        """A pair of operations that needs far fewer logs together than apart."""
        source = node.inputs[0].owner if node.inputs else None
        if source is None or node.outputs[0].type.dtype != "float64":
            return None
        if isinstance(node.op, Sum) and node.op.axis == (node.out.ndim,) and _adds_two_logs(source):
            return self.call(operations.sum_log_add_exp, *map(self.slot, source.inputs))
        return None

    def elementwise(self, function: Callable[..., Any], node: Apply) -> int:
        operands, dtype = list(node.inputs), node.out.type.dtype
        if function in (np.add, np.multiply):  # Small operands first, so that few steps are large.
            operands.sort(key=lambda v: (-sum(v.type.broadcastable), self.slot(v) in self.varying))
        reads = [self.slot(variable) for variable in operands]
        for index, variable in enumerate(operands):
            # NumPy would add booleans as `or`, and take the log of a small integer in float16.
            is_condition = function is np.where and index == 0
            if not is_condition and _needs_cast(variable, node):
                reads[index] = self.call(partial(operations.cast, dtype), reads[index])
            if reads[index] not in self.varying and _is_lone_number(variable, node):
                reads[index] = self.call(methodcaller("reshape", ()), reads[index])
        if not (isinstance(function, np.ufunc) and function.nin == 2):
            return self.call(_OPERATORS.get(function, function), *reads)
        total, flat = reads[0], operands[0].broadcastable
        for read, operand in zip(reads[1:], operands[1:], strict=True):
            is_outer = {flat, operand.broadcastable} == {(False, True), (True, False)}
            pair = partial(operations.outer, function) if is_outer else _OPERATORS.get(function)
            total = self.call(pair or function, total, read)
            flat = tuple(map(operator.and_, flat, operand.broadcastable))
        return total


def _is_lone_number(operand: Variable, node: Apply) -> bool:
    """Without its axes, NumPy need not broadcast it, which is half of a small call's time."""
    return operand.ndim > 0 and all(operand.broadcastable) and not any(node.out.broadcastable)


def _gathers(node: Apply) -> bool:
    """Whether it takes whole numbers' places along one axis."""
    if not isinstance(node.op, Subtensor | AdvancedSubtensor):
        return False
    pattern = node.op.idx_list
    is_plain = all(entry == slice(None) for entry in pattern[:-1]) and pattern[-1:] == (0,)
    return is_plain and node.inputs[1].type.dtype != "bool"


def _sums_by_level(node: Apply) -> bool:
    """Whether it adds each row's value to that of its level, for a batch of draws."""
    op = node.op
    if not isinstance(op, AdvancedIncSubtensor) or op.set_instead_of_inc or op.ignore_duplicates:
        return False
    x, y, *places = node.inputs
    is_plain = tuple(op.idx_list) == (slice(None), 0) and x.ndim == y.ndim == 2
    # Only a built-in model's own indices are sure not to count from the end.
    is_ours = is_plain and str(places[0].name).startswith("data.") and places[0].ndim == 1
    return is_ours and not y.broadcastable[1]


def _needs_cast(operand: Variable, node: Apply) -> bool:
    """Not where the result is of a narrower kind, as for a comparison or a complex modulus."""
    own, result = operand.type.dtype, node.out.type.dtype
    return own != result and (
        isinstance(node.op.scalar_op, ps.Cast) or np.can_cast(own, result, "same_kind")
    )


def _scalar_function(op: Any) -> Callable[..., Any] | None:
    if type(op) not in _SCALAR_FUNCTIONS and (spec := getattr(op, "nfunc_spec", None)):
        return operations.by_name(spec[0]) if "." in spec[0] else getattr(np, spec[0])
    return _SCALAR_FUNCTIONS.get(type(op))


def _array_function(node: Apply) -> Callable[..., Any] | None:
    op = node.op
    if isinstance(core := _core(node), NumpyOp):
        return core.function
    if isinstance(core := _core(node), Dot | BatchedDot):
        return operations.matmul
    if isinstance(core, SolveTriangular) and not core.unit_diagonal:
        return partial(operations.solve_triangular, core.lower, core.b_ndim)
    if isinstance(op, DimShuffle) and not op.drop and list(op.shuffle) == sorted(op.shuffle):
        return itemgetter(
            tuple(None if i in op.augment else slice(None) for i in range(node.out.ndim))
        )
    if isinstance(op, DimShuffle) and not op.drop and not op.augment:
        return methodcaller("transpose", op.shuffle)
    if isinstance(op, DimShuffle):
        return partial(operations.shuffled, (*op.shuffle, *op.drop), len(op.shuffle), op.augment)
    if isinstance(op, Subtensor | AdvancedSubtensor | IncSubtensor | AdvancedIncSubtensor):
        return _indexing(node)
    if isinstance(op, CumOp):
        return partial(np.cumsum if op.mode == "add" else np.cumprod, axis=op.axis)
    if isinstance(core, Join):
        return partial(operations.join, _batch_axes(node), core.axis)
    if isinstance(op, ExtractDiag):
        return partial(np.diagonal, offset=op.offset, axis1=op.axis1, axis2=op.axis2)
    if isinstance(op, AllocEmpty):
        return partial(operations.zeros, op.dtype)
    if isinstance(op, ARange):
        return partial(np.arange, dtype=op.dtype)
    if isinstance(op, CAReduce) and isinstance(ufunc := _scalar_function(op.scalar_op), np.ufunc):
        return partial(operations.reduced, ufunc, op.axis, node.out.type.dtype)
    if isinstance(op, MakeVector):
        return partial(operations.vector, op.dtype)
    if isinstance(op, Shape_i):
        return partial(operations.length, op.i)
    return _FUNCTIONS.get(type(op))


def _split(node: Apply) -> Callable[..., Any] | None:
    """The gradient of a join, as long as every draw is split at the same places."""
    if isinstance(core := _core(node), Split) and all(node.inputs[1].broadcastable[:-1]):
        return partial(operations.split, _batch_axes(node) + core.axis)
    return None


def _indexing(node: Apply) -> Callable[..., Any] | None:
    op, pattern = node.op, node.op.idx_list
    if isinstance(op, Subtensor | AdvancedSubtensor):
        return partial(operations.indexed, pattern)
    if op.set_instead_of_inc:
        return partial(operations.assigned, pattern)
    if isinstance(op, IncSubtensor) or op.ignore_duplicates:
        return partial(operations.incremented, pattern)
    return partial(operations.accumulated, pattern) if node.out.dtype == "float64" else None


class _Perform:
    """Any other operation, through PyTensor's own Python implementation of it."""

    lock = threading.RLock()  # A thunk has one set of cells.

    def __init__(self, node: Apply) -> None:
        inputs = [v.clone() if isinstance(v, Constant) else v.type() for v in node.inputs]
        self.node = Apply(node.op, inputs, [variable.type() for variable in node.outputs])
        self.thunk: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Perform, (self.node,)  # A thunk cannot be pickled.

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
