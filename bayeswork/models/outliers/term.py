"""What an outlier term is, and the one that allows no outliers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.models.families import Family, Noise
from bayeswork.models.graph import Graph
from bayeswork.models.parts import Part
from bayeswork.models.symbolic import Tensor

LEAST_INFLATION = 3  # An outlier's term is at least this much wider than a good point's.


@dataclass(frozen=True)
class OutlierTerm(Part, ABC):
    """If `guarded`, it keeps a tight cluster of y from posing as the good points."""

    family: Family
    guarded: bool = False

    by_default: ClassVar[bool] = True
    needs_width: ClassVar[bool] = True  # If so it suits measurements, and not counts.
    takes_covariance: ClassVar[bool] = True  # It does if most rows are good, and each is or is not.
    gives_odds: ClassVar[bool] = True
    may_lead: ClassVar[bool] = True  # Whether it can be the headline beside other models.

    @abstractmethod
    def declare(self, graph: Graph, noise: Noise) -> tuple[Tensor, Tensor | None]:
        """Each row's log likelihood, and its log odds of being an outlier, if there are any."""

    def stretch(self, rng: np.random.Generator, draws: Arrays, shape: tuple[int, ...]) -> Array:
        """The factor by which each simulated good point's width grows."""
        return np.ones(1)

    def stated_priors(self) -> dict[str, str]:
        """Of parameters that are integrated out."""
        return {}

    def row_summaries(self, odds: Arrays) -> Arrays:
        """What is reported for each row, from its odds."""
        return odds

    def row_draws(self, log_odds: Array, rng: np.random.Generator) -> Arrays:
        """Draws of what was integrated out for each row."""
        return {}


class Blind(OutlierTerm):
    name = "blind"
    wording = "Every point is good."
    needs_width = False
    gives_odds = False

    def declare(self, graph: Graph, noise: Noise) -> tuple[Tensor, None]:
        return noise.good, None
