"""Draws in ArviZ's layout. They stay plain arrays until they are asked for as a DataTree."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays

if TYPE_CHECKING:
    from xarray import DataTree

LOG_PRIOR = "log_prior"
_AXES = ("chain", "draw")


class Group(NamedTuple):
    """Each variable's dimensions and values, and each dimension's labels."""

    variables: dict[str, tuple[tuple[str, ...], Array]]
    labels: Arrays


type Groups = dict[str, Group]
type Dims = Mapping[str, Mapping[str, Array]]  # A variable's own dimensions, with their labels.


class Trees(Mapping[str, "DataTree"]):
    """A result's draws. Saving them does not import xarray, which takes longer than a small fit."""

    def __init__(self, groups: Mapping[str, Groups]) -> None:
        self._groups = groups
        self._trees: dict[str, DataTree] = {}

    def __getitem__(self, name: str) -> DataTree:
        if name not in self._trees:
            self._trees[name] = tree_of(self._groups[name])
        return self._trees[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._groups)

    def __len__(self) -> int:
        return len(self._groups)


def groups_in(draws: Mapping[str, DataTree], name: str) -> Groups:
    if isinstance(draws, Trees) and name not in draws._trees:
        return draws._groups[name]
    return {
        title: Group(
            {str(n): (tuple(map(str, v.dims)), v.to_numpy()) for n, v in node.data_vars.items()},
            {str(axis): node.dataset[axis].to_numpy() for axis in node.sizes},
        )
        for title, node in draws[name].children.items()
    }


def tree_of(groups: Groups) -> DataTree:
    from xarray import Dataset, DataTree

    return DataTree.from_dict({title: Dataset(*group) for title, group in groups.items()})


def labelled(groups: Mapping[str, Mapping[str, Array]], dims: Dims) -> Groups:
    """Name the dimensions of arrays that start with (chain, draw)."""
    return {title: _group(arrays, dims) for title, arrays in groups.items()}


def _group(arrays: Mapping[str, Array], dims: Dims) -> Group:
    group = Group({}, {})
    for name, values in arrays.items():
        own = dict(dims.get(name, {}))
        if tuple(map(len, own.values())) != values.shape[2:] or own.keys() & {*arrays, *_AXES}:
            own = {
                f"{stored_name(name)}_dim_{i}": np.arange(n) for i, n in enumerate(values.shape[2:])
            }
        group.variables[stored_name(name)] = (*_AXES, *own), values
        group.labels.update(zip(_AXES, map(np.arange, values.shape), strict=False), **own)
    return group


def stored_name(name: str) -> str:
    """A variable that is named like an axis would vanish, and a slash would make a group."""
    return name + "_" if name in _AXES else name.replace("/", "∕")


def scalar_draws(groups: Groups, title: str, names: Iterable[str]) -> Arrays:
    """The (chain, draw) arrays of scalars with names such as `slope` or `theta[0]`."""
    draws, variables = {}, groups[title].variables
    for name in names:
        variable, index = name, ""
        if stored_name(name) not in variables:
            variable, _, index = name.removesuffix("]").rpartition("[")
        place = tuple(int(part) for part in index.split(",") if part)
        draws[name] = np.moveaxis(variables[stored_name(variable)][1], (0, 1), (-2, -1))[place]
    return draws


def arrays_in(groups: Groups, title: str) -> Arrays:
    """A group's variables under the names that they had before they were stored."""
    variables = groups[title].variables if title in groups else {}
    names = {stored_name(axis): axis for axis in _AXES}
    return {names.get(n, n.replace("∕", "/")): values for n, (_, values) in variables.items()}


def with_same_draws(groups: Groups, step: int) -> Groups:
    """The main sampler's groups keep one in each `step` of their draws, as the rows' groups do."""

    def thinned(group: Group) -> Group:
        variables = {n: (dims, values[:, ::step]) for n, (dims, values) in group.variables.items()}
        return Group(variables, group.labels | {"draw": group.labels["draw"][::step]})

    main = groups.keys() & {"posterior", "sample_stats", LOG_PRIOR}
    return groups | {title: thinned(groups[title]) for title in main}
