"""What a family is. The defaults here suit whole numbers; `Normal` has those for measurements."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, Errors
from bayeswork.formulas import Prior
from bayeswork.models.graph import Graph
from bayeswork.models.links import Link
from bayeswork.models.parts import Parameter, Part
from bayeswork.models.symbolic import Tensor

if TYPE_CHECKING:
    from bayeswork.models.model import Model
    from bayeswork.models.parts import Misses

_LINKED_WIDTH = 2.5  # A predictor's spread seldom changes a log or a logit by more.


class Observed(NamedTuple):
    """Each row's own estimate of the predictor, with its error."""

    values: Array
    errors: Errors


@dataclass(frozen=True)
class Noise:
    """Each row's log likelihood as a good point, and its residual in standard deviations."""

    good: Tensor
    pull: Tensor


@dataclass(frozen=True)
class Family(Part, ABC):
    link: ClassVar[Link]
    has_width: ClassVar[bool] = False  # If so it takes error bars, limits and a scatter.
    has_trials: ClassVar[bool] = False

    @abstractmethod
    def check(self, design: Design) -> None:
        """Refuse a y that this family cannot give."""

    @abstractmethod
    def observed(self, rows: Design) -> Observed:
        """On the scale of the link. It need only be rough, unless the family has a width."""

    @abstractmethod
    def declare(self, graph: Graph, location: Tensor) -> Noise: ...

    @abstractmethod
    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        """Each row's log likelihood as an outlier that scatters widely about the same curve."""

    @abstractmethod
    def simulate(
        self, rng: np.random.Generator, location: Array, rows: Design, draws: Arrays
    ) -> Array:
        """A y for each location. With a width, its noise is in the location already."""

    def variance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        """Of y, or of y over the trials. A family with a width has its own in the graph."""
        raise NotImplementedError

    def below(self, y: Array, expected: Array, rows: Design, draws: Arrays) -> Array:
        """The chance of a whole number up to y."""
        raise NotImplementedError

    def log_chance(self, expected: Array, rows: Design, draws: Arrays) -> Array:
        """Of each row's whole number, for the classical fits."""
        raise NotImplementedError

    def classical_parameters(self, y: Array, expected: Array) -> Arrays:
        """The maximum likelihood estimates of its own parameters, at these expected values."""
        return {}

    def hides_row_effects(self, design: Design) -> bool:
        """Whether an effect for each row could not be told from this family's own noise."""
        return False

    def broad_parameters(self, model: Model) -> list[Parameter]:
        return []

    def broad_starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        return {}

    def inlier_prior(self, model: Model) -> Prior:
        """Where the two terms could swap roles, good points must be the majority."""
        return Prior.of("Uniform", 0.5, 1)

    def of_y(self, graph: Graph, log_likelihood: Tensor) -> Tensor:
        """The likelihood of y itself, where the family works on a function of y."""
        return log_likelihood

    def data(self, model: Model, rows: Design) -> Arrays:
        return {"y": rows.y, "trials": rows.trials}

    def expected(self, rows: Design) -> Observed:
        """As `observed`, for a predictor that is the expected value itself."""
        values, errors = self.observed(rows)
        stretched = errors.mean * self.link.slope(values)
        return Observed(rows.y / rows.trials, Errors(stretched, stretched))

    def term_priors(
        self, matrix: Array, target: Array, errors: Array, *, intercept: bool
    ) -> tuple[float, Array, Array]:
        """The freedom, centres and widths of Student-t priors on the standardised terms.

        A column of two values may differ in few rows, so its whole step sets the width.
        """
        low, high = matrix.min(axis=0), matrix.max(axis=0)
        two_values = ((matrix == low) | (matrix == high)).all(axis=0) & (high > low)
        share = 2 * np.abs(matrix).mean(axis=0) / np.where(two_values, high - low, 1)
        widths = _LINKED_WIDTH * np.where(two_values, np.minimum(share, 1), 1)
        centres = np.zeros(len(widths))
        centres[0] = target.mean() * intercept
        return 3, centres, widths * (1 if intercept else 1 + abs(target.mean()))
