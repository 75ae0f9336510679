"""A compiled model with one table's data: a log density over flat, unconstrained points."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.parallel import on_threads
from bayeswork.runtime.program import BLOCK_ELEMENTS, Function, Program

ROW = "table_row"  # Deterministics and potentials on this dimension are worked out on request.
_MOST_THREADS = 4
_COSTLY = 12_000  # Beyond this cost, threads pay.
_PROGRAMS = ("initial", "pack", "logp", "gradient", "leapfrog", "parameters", "log_prior")
_PER_ROW = "per row: "
DIFFERENCE = 1e-3  # In posterior standard deviations.


@dataclass(frozen=True)
class CompiledModel:
    """Each program takes a batch of draws, but for `leapfrog`: one draw's logp and gradient."""

    free: list[str]
    data: Arrays
    initial: Program
    pack: Program
    logp: Program
    gradient: Program | None
    leapfrog: Program | None
    parameters: Program
    log_prior: Program | None
    per_row: dict[str, Program]

    @property
    def programs(self) -> dict[str, Program]:
        own = {name: program for name in _PROGRAMS if (program := getattr(self, name))}
        return own | {_PER_ROW + name: program for name, program in self.per_row.items()}

    def with_programs(self, programs: Mapping[str, Any]) -> "CompiledModel":
        """The same model, with some of its `programs` replaced."""
        per_row = {name: programs.get(_PER_ROW + name, old) for name, old in self.per_row.items()}
        return replace(
            self, per_row=per_row, **{n: programs[n] for n in _PROGRAMS if n in programs}
        )


class Density:
    """Every method takes many points at once, with the coordinates on the last axis."""

    def __init__(self, model: CompiledModel, data: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self.data = model.data | {
            name: value if _is_object(value) else np.asarray(value, model.data[name].dtype)
            for name, value in (data or {}).items()
            if name in model.data
        }
        self._largest_data = max((values.size for values in self.data.values()), default=0)
        self._functions, self._widths = dict[Program, Function](), dict[Program, int]()
        initial = list(self._bound(model.initial)().values())
        ends = np.cumsum([0, *(value.size for value in initial)]).tolist()
        shapes = [value.shape[1:] for value in initial]
        self._layout = list(zip(map(slice, ends, ends[1:]), shapes, strict=True))
        self.initial = _joined(initial)[0]
        self.size = len(self.initial)

    def with_data(self, data: Mapping[str, Any]) -> "Density":
        return Density(self.model, self.data | dict(data))

    @cached_property
    def cost(self) -> int:
        """About how many numbers one evaluation handles. Budgets follow it, never the clock.

        An object among the data, such as a user's function, may state a greater cost of its own.
        """
        stated = [getattr(own.item(), "cost", 0) for own in self.data.values() if _is_object(own)]
        return max([self._width(self.model.logp), *stated])

    @property
    def places(self) -> Arrays:
        """The coordinates of each free variable."""
        parts = (np.arange(self.size)[part] for part, _ in self._layout)
        return dict(zip(self.model.free, parts, strict=True))

    def affordable(self, generous: int, least: int) -> int:
        """A count of draws: generous while they cost next to nothing, the least on big tables."""
        return int(np.clip(generous * 300 / self.cost, least, generous))

    def logp(self, points: Array) -> Array:
        """The log density, Jacobian included; minus infinity where it is undefined."""
        values = self._gathered(self.model.logp, points)
        return np.where(np.isfinite(values), values, -np.inf).reshape(points.shape[:-1])

    def gradient(self, points: Array, scales: Array | float = 1.0) -> Array:
        """The slopes of `logp` at (point, coordinate), in units that are about one sd long."""
        if self.model.gradient:
            return self._gathered(self.model.gradient, points) * scales
        steps = DIFFERENCE * (scales * np.eye(self.size))[:, None]
        parts = np.array_split(steps, min(self.size, 1 + self.size * points.size // BLOCK_ELEMENTS))
        changes = [np.subtract(*self.logp(points + np.array([part, -part]))) for part in parts]
        return np.concatenate(changes).T / (2 * DIFFERENCE)

    def logp_and_gradient(self, point: Array) -> tuple[float, Array]:
        """Both at one point, with the least overhead, since NUTS takes its steps one by one."""
        if self.model.leapfrog is None:
            steps = 1e-6 * np.maximum(np.abs(point), 1e-2)
            logp = self.logp(point + np.vstack([0 * steps, np.diag(steps), -np.diag(steps)]))
            with np.errstate(invalid="ignore"):
                return float(logp[0]), np.subtract(*logp[1:].reshape(2, -1)) / (2 * steps)
        values = [point[part].reshape(shape) for part, shape in self._layout]
        found = self._bound(self.model.leapfrog)(values)
        return float(found["logp"]), np.array(found["gradient"], float)

    def parameters(self, points: Array) -> Arrays:
        """The model's variables and deterministics, by name, in their own units."""
        return self._outputs(self.model.parameters, points)

    def log_prior(self, points: Array) -> Arrays:
        """The log density of each top-level prior, in its variable's own units."""
        return self._outputs(self.model.log_prior, points) if self.model.log_prior else {}

    def _outputs(self, program: Program, points: Array) -> Arrays:
        values: Arrays = {}
        count, done = points.size // self.size, 0
        for block in self._blocks(program, points):
            for name, part in block.items():
                if name not in values:
                    values[name] = np.empty((count, *part.shape[1:]), part.dtype)
                values[name][done : done + len(part)] = part
            done += len(part)
        return {n: v.reshape(points.shape[:-1] + v.shape[1:]) for n, v in values.items()}

    def per_row(self, name: str, points: Array) -> Iterator[Array]:
        """One value a row for each point, a block of points at a time to bound the memory."""
        for block in self._blocks(self.model.per_row[name], points):
            yield block[name]

    def pack(self, values: Mapping[str, Array]) -> Array:
        """Points from arrays of the free variables' own values, a start on each first index.

        A variable that is left out, or lies outside its prior, takes the prior's centre.
        """
        count, centre = len(next(iter(values.values()))), self._centre
        natural = [
            np.broadcast_to(values.get(name, centre[name]), (count, *centre[name].shape[1:]))
            for name in self.model.free
        ]
        points = _joined(list(self._bound(self.model.pack)(natural).values()))
        return np.where(np.isfinite(points), points, self.initial)

    @cached_property
    def _centre(self) -> Arrays:
        return self.parameters(self.initial[None])

    def _block_length(self, program: Program) -> int:
        """Few enough points to stay in the cache, or enough to share the reading of a matrix."""
        width = self._width(self.model.logp if program is self.model.gradient else program)
        reads = self._largest_data // width
        shared = min(reads // 2, 16 + reads // 50, 1_000_000 // width)
        return max(1, BLOCK_ELEMENTS // width, shared)

    def _bound(self, program: Program) -> Function:
        if program not in self._functions:
            self._functions[program] = program.bind(self.data)
        return self._functions[program]

    def _width(self, program: Program) -> int:
        if program not in self._widths:
            self._widths[program] = self._bound(program).width(self.split(self.initial[None]))
        return max(self.size, self._widths[program])

    def split(self, points: Array) -> list[Array]:
        """Each free variable's unconstrained values, from (draw, coordinate) points."""
        return [points[:, part].reshape(len(points), *shape) for part, shape in self._layout]

    def _gathered(self, program: Program, points: Array) -> Array:
        """The one output, a row a point. Large arrays free the GIL, so threads help."""

        def outputs(part: Array) -> Array:
            blocks = self._blocks(program, part)
            return np.concatenate([values for block in blocks for values in block.values()])

        flat, length = points.reshape(-1, self.size), self._block_length(program)
        if self.cost <= _COSTLY or len(flat) < 2 * length:
            return outputs(flat)
        count = min(len(flat) // length, 2 + len(flat) * self.cost // 300_000)
        parts = np.array_split(flat, count)
        return np.concatenate(on_threads(outputs, parts, _MOST_THREADS))

    def _blocks(self, program: Program, points: Array) -> Iterator[Arrays]:
        flat = points.reshape(-1, self.size)
        length = self._block_length(program) if len(flat) > 1 else 1
        for start in range(0, len(flat), length):
            block = flat[start : start + length]
            block = np.asarray(block, order="F" if len(block) > self.size else "C")
            yield {
                name: value if len(value) == len(block) else value.repeat(len(block), axis=0)
                for name, value in self._bound(program)(self.split(block)).items()
            }


def _is_object(value: Any) -> bool:
    """A graph may hand a Python object, such as a user's function, to an operation."""
    return isinstance(value, np.ndarray) and value.dtype == object


def _joined(values: list[Array]) -> Array:
    return np.concatenate([value.reshape(len(value), -1) for value in values], axis=1)
