"""The PyMC model in the making, to which each part adds. Every number in it is data.

Names with a dot are internal, so that none can clash with a parameter of the user's curve.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from zlib import crc32

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.formulas.priors import keywords
from bayeswork.models.symbolic import Tensor, pm, pt, transforms
from bayeswork.runtime import ROW


class Floor(NamedTuple):
    """Values below `negligible` are all the same to the data, and the `transform` heeds that."""

    negligible: float
    transform: str = "SinhLog"


class Slot(NamedTuple):
    """A scalar's prior without its numbers. A `transform` takes the place of PyMC's own."""

    name: str
    family: str
    keywords: tuple[str, ...]
    transform: str | None = None

    @classmethod
    def of(cls, name: str, prior: Prior, floor: Floor | None = None) -> tuple[Slot, Arrays]:
        """The slot for this prior, and the data that fill it."""
        numbers = prior.arguments | ({"negligible": floor.negligible} if floor else {})
        slot = cls(name, prior.family, tuple(prior.arguments), floor.transform if floor else None)
        return slot, {f"{name}.{key}": np.array(value) for key, value in numbers.items()}


class Varied(NamedTuple):
    """A parameter of the noise at each row, at a typical row, and where it is largest."""

    rows: Tensor
    typical: Tensor
    largest: Tensor


@dataclass(frozen=True)
class Graph:
    """`factors` multiply the parameters that have a formula, and `effects` gathers every z.

    `predictor_at` gives the predictor of y at other rows, whose data have a prefix. `shifts` are
    what effects add to a curve's parameters at each row.
    """

    slots: tuple[Slot, ...]
    predictor_at: Callable[[Graph, str], Tensor]
    factors: dict[str, Varied] = field(default_factory=dict)
    effects: list[Tensor] = field(default_factory=list)
    shifts: dict[str, Tensor] = field(default_factory=dict)

    def data(self, name: str, dimensions: int) -> Tensor:
        """Until a table comes, each axis has two arbitrary entries between 0 and 1."""
        rng = np.random.default_rng(crc32(name.encode()))
        return self._data(name, rng.uniform(0.2, 0.8, [2] * dimensions))

    def indices(self, name: str, dimensions: int = 1) -> Tensor:
        return self._data(name, np.resize(np.array([1, 0], np.int64), [2] * dimensions))

    def _data(self, name: str, placeholder: Array) -> Tensor:
        model, key = pm.modelcontext(None), f"data.{name}"
        return model[key] if key in model.named_vars else pm.Data(key, placeholder)

    def number(self, name: str) -> Tensor:
        return self.data(name, 0)

    def column(self, name: str) -> Tensor:
        return self.data(name, 1)

    def __getitem__(self, name: str) -> Tensor:
        """A variable that another part has declared."""
        return pm.modelcontext(None)[name]

    def has(self, name: str) -> bool:
        """Whether this parameter is sampled itself, and not through a helper."""
        return any(slot.name == name for slot in self.slots)

    def varied(self, name: str, base: Callable[[], Tensor]) -> Varied:
        """A parameter's own value times its formula's. A formula may take the place of the base."""
        has_base = any(slot.name.partition(".")[0] == name for slot in self.slots)
        value = base() if has_base else 1
        return Varied(*(value * factor for factor in self.factors.get(name, (1, 1, 1))))

    def derived(self, name: str, value: Tensor) -> Tensor:
        model = pm.modelcontext(None)
        return model[name] if name in model.named_vars else pm.Deterministic(name, value)

    def through(self, name: str, helper: str, value: Callable[[Tensor], Tensor]) -> Tensor:
        """A parameter that is this `value` of its helper, unless it has a prior of its own."""
        if self.has(name):
            return self.parameter(name)
        return self.derived(name, value(self.parameter(helper)))

    def parameter(self, name: str) -> Tensor:
        """It is declared by the first part that asks for it."""
        if name in pm.modelcontext(None).named_vars:
            return self[name]
        (slot,) = (slot for slot in self.slots if slot.name == name)
        arguments = {
            key: pm.Data(
                f"data.{name}.{key}", np.float64(0.3 + 0.2 * keywords(slot.family).index(key))
            )
            for key in slot.keywords
        }
        if slot.family == "LogUniform":
            low, high = arguments.values()
            value = pm.Uniform(name, low, high)
            pm.Potential(f"prior.{name}", pt.log((high - low) / pt.log(high / low) / value))
            return value
        if slot.transform:
            unit = self.number(f"{name}.negligible")
            arguments = {key: transforms.mentioning(v, unit) for key, v in arguments.items()}
            arguments["default_transform"] = getattr(transforms, slot.transform)(unit)
        return getattr(pm, slot.family)(name, **arguments)

    def per_row(self, name: str, values: Tensor) -> None:
        """A result that is worked out on request, for any rows."""
        pm.Deterministic(f"row.{name}", values, dims=ROW)
