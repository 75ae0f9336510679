"""A compiled model with one table's data: a log density over flat, unconstrained points."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.parallel import on_threads
from bayeswork.runtime.program import BLOCK_ELEMENTS, BoundProgram, Program

ROW = "table_row"  # Deterministics and potentials on this dimension are worked out on request.
_MOST_THREADS = 4
DIFFERENCE = 1e-3  # In posterior standard deviations.


@dataclass(frozen=True)
class CompiledModel:
    free: list[str]
    data: Arrays
    initial: Program
    pack: Program
    logp: Program
    gradient: Program | None
    parameters: Program
    per_row: dict[str, Program]


class Density:
    """Every method takes many points at once, with the coordinates on the last axis."""

    def __init__(self, model: CompiledModel, data: Mapping[str, Any] | None = None) -> None:
        self.model = model
        self._data = model.data | {
            name: np.asarray(value, model.data[name].dtype)
            for name, value in (data or {}).items()
            if name in model.data
        }
        initial = list(self._bind(model.initial)().values())
        self._shapes = [value.shape[1:] for value in initial]
        self._ends = np.cumsum([0, *(value.size for value in initial)]).tolist()
        self.initial = _joined(initial)[0]
        self.size = len(self.initial)

    def with_data(self, data: Mapping[str, Any]) -> "Density":
        return Density(self.model, self._data | dict(data))

    @cached_property
    def cost(self) -> int:
        """About how many numbers one evaluation handles. Budgets follow it, never the clock."""
        return max(self.size, self._logp.width(self._split(self.initial[None])))

    def affordable(self, generous: int, least: int) -> int:
        """A count of draws: generous while they cost next to nothing, the least on big tables."""
        return int(np.clip(generous * 300 / self.cost, least, generous))

    def logp(self, points: Array) -> Array:
        """The log density, Jacobian included; minus infinity where it is undefined."""
        values = self._gathered(self._logp, points)
        return np.where(np.isfinite(values), values, -np.inf).reshape(points.shape[:-1])

    def gradient(self, points: Array, frame: Array) -> Array:
        """The slope of `logp` along each column of `frame`, which are about one sd long.

        A one-dimensional frame stands for a diagonal one.
        """
        if self._gradient is None:
            axes = np.diag(frame) if frame.ndim == 1 else frame.mT[..., None, :, :]
            steps = DIFFERENCE * axes
            ahead, behind = (self.logp(points[..., None, :] + s) for s in (steps, -steps))
            return (ahead - behind) / (2 * DIFFERENCE)
        slopes = self._gathered(self._gradient, points).reshape(points.shape)
        return slopes * frame if frame.ndim == 1 else slopes @ frame

    def parameters(self, points: Array) -> Arrays:
        """The model's variables and deterministics, by name, in their own units."""
        blocks = list(self._blocks(self._bind(self.model.parameters), points))
        values = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        return {n: v.reshape(*points.shape[:-1], *v.shape[1:]) for n, v in values.items()}

    def per_row(self, name: str, points: Array) -> Iterator[Array]:
        """One value a row for each point, a block of points at a time to bound the memory."""
        for block in self._blocks(self._bind(self.model.per_row[name]), points):
            yield block[name]

    def pack(self, values: Mapping[str, Array]) -> Array:
        """Points from arrays of the free variables' own values, a start on each first index.

        A variable that is left out, or lies outside its prior, takes the prior's centre.
        """
        count = len(next(iter(values.values())))
        centre = self.parameters(self.initial[None])
        natural = [
            np.broadcast_to(values.get(name, centre[name]), (count, *centre[name].shape[1:]))
            for name in self.model.free
        ]
        points = _joined(list(self._bind(self.model.pack)(natural).values()))
        return np.where(np.isfinite(points), points, self.initial)

    @cached_property
    def _logp(self) -> BoundProgram:
        return self._bind(self.model.logp)

    @cached_property
    def _gradient(self) -> BoundProgram | None:
        return self._bind(self.model.gradient) if self.model.gradient else None

    def _bind(self, program: Program) -> BoundProgram:
        return BoundProgram(program, self._data)

    def _split(self, points: Array) -> list[Array]:
        bounds = zip(self._ends, self._ends[1:], self._shapes, strict=False)
        return [points[:, start:end].reshape(len(points), *shape) for start, end, shape in bounds]

    def _gathered(self, program: BoundProgram, points: Array) -> Array:
        """All outputs side by side, a row a point. Large arrays free the GIL, so threads help."""

        def outputs(part: Array) -> Array:
            blocks = self._blocks(program, part)
            return np.concatenate([_joined(list(block.values())) for block in blocks])

        flat = points.reshape(-1, self.size)
        if self.cost <= BLOCK_ELEMENTS // 2 or len(flat) < 2:
            return outputs(flat)
        parts = np.array_split(flat, min(len(flat), 2 + len(flat) * self.cost // 300_000))
        return np.concatenate(on_threads(outputs, parts, _MOST_THREADS))

    def _blocks(self, program: BoundProgram, points: Array) -> Iterator[Arrays]:
        flat, length = points.reshape(-1, self.size), max(1, BLOCK_ELEMENTS // self.cost)
        for start in range(0, len(flat), length):
            block = flat[start : start + length]
            yield {
                name: value if len(value) == len(block) else value.repeat(len(block), axis=0)
                for name, value in program(self._split(block)).items()
            }


def _joined(values: list[Array]) -> Array:
    return np.concatenate([value.reshape(len(value), -1) for value in values], axis=1)
