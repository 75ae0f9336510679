"""Draws as ArviZ's DataTree, and back."""

from collections.abc import Iterable, Mapping

import numpy as np
from xarray import Dataset, DataTree

from bayeswork.arrays import Array, Arrays

_AXES = ("chain", "draw")


def as_tree(groups: Mapping[str, Mapping[str, Array]]) -> DataTree:
    """Every array starts with (chain, draw)."""
    return DataTree.from_dict({name: _dataset(arrays) for name, arrays in groups.items()})


def _dataset(arrays: Mapping[str, Array]) -> Dataset:
    variables = {
        _stored(name): (
            [*_AXES, *(f"{_stored(name)}_dim_{i}" for i in range(values.ndim - 2))],
            values,
        )
        for name, values in arrays.items()
    }
    dataset = Dataset(variables)
    return dataset.assign_coords({axis: np.arange(n) for axis, n in dataset.sizes.items()})


def _stored(name: str) -> str:
    """A variable that is named like an axis would vanish from the tree."""
    return name + "_" if name in _AXES else name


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
