"""What the rest of a regression needs from its predictor."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from math import inf, nan
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.graph import Graph
from bayeswork.models.links import Link
from bayeswork.models.symbolic import Tensor


class Form(ABC):
    """A predictor without its table. Its `repr` tells the shape of its graph."""

    @abstractmethod
    def declare(self, graph: Graph) -> Tensor:
        """The predictor at each row."""

    @abstractmethod
    def at(self, graph: Graph, prefix: str) -> Tensor:
        """After that, the predictor at other rows, whose data have this prefix."""

    def with_gradient(self) -> Self:
        return self

    def tangent(self, graph: Graph) -> Tensor:
        """The predictor up to a constant, as a guide sees it: linear in every parameter."""
        return self.at(graph, "")


class Predictor(ABC):
    """A relation on one table, which all of that table's models share.

    Its `coordinates` are arrays with one row for each curve, and one column for each of `names`.
    """

    form: Form
    link: Link
    names: tuple[str, ...]
    priors: Mapping[str, Prior]  # Of the scalars that `form` declares with `Graph.parameter`.
    first_fit: Array  # The coordinates of a fit that outliers do not sway.
    pivot: float = nan  # The x at which a line's height is given.
    anchor: tuple[float, ...] = ()  # A curve's best fit, from which its free variables count.
    climbers: int | None = None  # Enough for the mode search, if the `starts` are at the modes.
    jumps: Mapping[int, str] = {}  # The coordinates that place a curve's jumps, as free variables.

    @abstractmethod
    def data(self, rows: Design) -> Arrays: ...

    @abstractmethod
    def data_at(self, prefix: str, rows: Design) -> Arrays:
        """What `Form.at` reads."""

    @abstractmethod
    def at(self, rows: Design, coordinates: Array) -> Array:
        """The predictor as (curve, row)."""

    @abstractmethod
    def jacobian(self, rows: Design, coordinates: Array) -> Array:
        """Its slopes at one curve, as (row, coordinate)."""

    @abstractmethod
    def starts(self, rows: Design, rng: np.random.Generator, count: int) -> Array:
        """Coordinates near every mode."""

    @abstractmethod
    def least_squares(self, rows: Design) -> Array:
        """Coordinates from which the classical fit can start."""

    @abstractmethod
    def free_values(self, coordinates: Array) -> Arrays:
        """The graph's free variables at these coordinates."""

    @abstractmethod
    def coordinates(self, values: Arrays) -> Array:
        """From the graph's variables."""

    @abstractmethod
    def reported(self, values: Arrays) -> Arrays:
        """The parameters that users know, from the graph's variables."""

    @abstractmethod
    def stated_priors(self) -> dict[str, str]: ...

    def shapes(self, rows: Design, columns: Collection[str]) -> Array:
        """What it can already do along these columns, as (row, shape). A smooth does the rest."""
        return np.nan_to_num(self.jacobian(rows, self.first_fit))

    def to_parameters(self) -> Array:
        """The matrix that turns coordinates into the parameters with the `names`."""
        return np.eye(len(self.names))

    @property
    def supports(self) -> dict[str, tuple[float, float]]:
        """The names that a user's prior may have, each with the range that it must keep to."""
        return dict.fromkeys(self.names, (-inf, inf))
