"""The PyMC model in the making, to which each part adds. Every number in it is data.

Names with a dot are internal, so that none can clash with a parameter of the user's curve.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple
from zlib import crc32

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.formulas import Prior
from bayeswork.formulas.priors import keywords
from bayeswork.models.symbolic import Tensor, pm, pt, transforms
from bayeswork.runtime import ROW

if TYPE_CHECKING:
    from bayeswork.models.regression import Structure


class Slot(NamedTuple):
    """A scalar's prior without its numbers. One that is `floored` is sampled by `SinhLog`."""

    name: str
    family: str
    keywords: tuple[str, ...]
    floored: bool = False

    @classmethod
    def of(cls, name: str, prior: Prior, faintest: float | None = None) -> tuple[Slot, Arrays]:
        """The slot for this prior, and the data that fill it."""
        numbers = prior.arguments | ({"faintest": faintest} if faintest else {})
        slot = cls(name, prior.family, tuple(prior.arguments), bool(faintest))
        return slot, {f"{name}.{key}": np.array(value) for key, value in numbers.items()}


@dataclass(frozen=True)
class Graph:
    structure: Structure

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
        return any(slot.name == name for slot in self.structure.slots)

    def parameter(self, name: str) -> Tensor:
        (slot,) = (slot for slot in self.structure.slots if slot.name == name)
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
        if slot.floored:
            unit = self.number(f"{name}.faintest")
            arguments = {key: transforms.mentioning(v, unit) for key, v in arguments.items()}
            arguments["default_transform"] = transforms.SinhLog(unit)
        return getattr(pm, slot.family)(name, **arguments)

    def log_prior(self, name: str, value: Tensor) -> Tensor:
        """The log density of a declared parameter's prior at any value, up to a constant."""
        is_log = any(s.name == name and s.family == "LogUniform" for s in self.structure.slots)
        return pm.logp(self[name], value) - (pt.log(value) if is_log else 0)

    def per_row(self, name: str, values: Tensor) -> None:
        """A result that is worked out on request, for any rows."""
        pm.Deterministic(f"row.{name}", values, dims=ROW)
