"""Which of a curve's parameters have a value for each level of a column."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayeswork.arrays import Array
from bayeswork.baselines.curves import Evaluator
from bayeswork.design import Variables
from bayeswork.formulas import Curve
from bayeswork.models.predictors.curve.slopes import in_numpy

UNSEEN = -1  # The place of a level that the table did not have.


@dataclass(frozen=True)
class Layout:
    """`columns` and `levels` are by parameter. Values come in the order of the parameters."""

    curve: Curve
    columns: Mapping[str, str]
    levels: Mapping[str, list[str]]

    @classmethod
    def of(cls, curve: Curve, columns: Mapping[str, str], variables: Variables) -> Self:
        levels = {name: variables.levels_in(column) for name, column in columns.items()}
        return cls(curve, columns, levels)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(own for name in self.curve.parameters for own in self._names_of(name))

    @cached_property
    def owners(self) -> Array:
        counts = [len(self._names_of(name)) for name in self.curve.parameters]
        return np.repeat(np.arange(len(counts)), counts)

    def places_of(self, name: str) -> Array:
        return np.flatnonzero(self.owners == self.curve.parameters.index(name))

    def on(self, rows: Variables) -> Evaluator:
        places = {name: self.places_of(name) for name in self.curve.parameters}
        for name, column in self.columns.items():
            level = pd.Index(self.levels[name]).get_indexer(rows.labels[column])
            places[name] = np.append(places[name], UNSEEN)[level]
        columns = {f.name: rows.evaluate(f) for f in self.curve.factors}
        return Evaluator(self.curve, in_numpy, columns, self.names, self.owners, places)

    def _names_of(self, name: str) -> list[str]:
        return [f"{name}[{level}]" for level in self.levels.get(name, [])] or [name]
