"""PyMC and PyTensor, loaded on first use: a run whose model is in the cache needs neither."""

from importlib import import_module
from typing import Any

type Tensor = Any


class _Late:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self._module), name)


pm, pt, transforms = map(_Late, ("pymc", "pytensor.tensor", "bayeswork.models.transforms"))
graphs, numpy_op = map(_Late, ("pytensor.graph", "bayeswork.runtime.numpy_op"))
