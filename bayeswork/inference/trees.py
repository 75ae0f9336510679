"""Draws as ArviZ's DataTree, and back."""

from collections.abc import Iterable, Mapping

import numpy as np
from xarray import Dataset, DataTree

from bayeswork.arrays import Array, Arrays

_AXES = ("chain", "draw")


type Dims = Mapping[str, Mapping[str, Array]]


def as_tree(groups: Mapping[str, Mapping[str, Array]], dims: Dims) -> DataTree:
    """Every array starts with (chain, draw)."""
    return DataTree.from_dict({name: _dataset(arrays, dims) for name, arrays in groups.items()})


def _dataset(arrays: Mapping[str, Array], dims: Dims) -> Dataset:
    variables = {}
    labels: Arrays = {}
    for name, values in arrays.items():
        own = dict(dims.get(name, {}))
        if tuple(map(len, own.values())) != values.shape[2:] or own.keys() & {*arrays, *_AXES}:
            own = {f"{_stored(name)}_dim_{i}": np.arange(n) for i, n in enumerate(values.shape[2:])}
        variables[_stored(name)] = [*_AXES, *own], values
        labels |= dict(zip(_AXES, map(np.arange, values.shape), strict=False)) | own
    return Dataset(variables, labels)


def _stored(name: str) -> str:
    """A variable that is named like an axis would vanish, and a slash would make a group."""
    return name + "_" if name in _AXES else name.replace("/", "∕")


def scalar_draws(tree: DataTree, group: str, names: Iterable[str]) -> Arrays:
    """The (chain, draw) arrays of scalars with names such as `slope` or `theta[0]`."""
    draws = {}
    for name in names:
        variable, index = name, ""
        if _stored(name) not in tree[group]:
            variable, _, index = name.removesuffix("]").rpartition("[")
        place = [int(part) for part in index.split(",") if part]
        draws[name] = tree[group].dataset[_stored(variable)][:, :, *place].to_numpy()
    return draws
