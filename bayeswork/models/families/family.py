"""What a family is: a distribution with a link and named parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.context import Context, Observed
from bayeswork.models.graph import Graph
from bayeswork.models.links import Link
from bayeswork.models.parts import Misses, Parameter, Part
from bayeswork.models.symbolic import Tensor, pm

_LINKED_WIDTH = 2.5  # A predictor's spread seldom changes a log or a logit by more.

type Own = Mapping[str, Tensor]  # A family's own parameters by name, and each row's `trials`.


class Moments(NamedTuple):
    """A measurement's mean and variance, which each term of the noise changes in turn.

    `typical` is the variance that outliers must exceed. `own` is the part that no other row
    shares, and `fitted` the part that is a fitted scatter.
    """

    mean: Tensor
    variance: Tensor
    typical: Tensor
    own: Tensor
    fitted: Tensor = 0

    def widened(self, variance: Tensor, typical: Tensor) -> Self:
        return self._replace(
            variance=self.variance + variance,
            typical=self.typical + typical,
            own=self.own + variance,
        )


@dataclass(frozen=True)
class NoiseTerm(Part):
    """What a measurement's noise has beside its error bar."""

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        return moments

    def refined(self, graph: Graph, good: Tensor, term: Callable[..., Tensor]) -> Tensor:
        """A good point's log likelihood, where it is not the Gaussian of those moments.

        `term(shift, added)` is that of a Gaussian with another mean and variance.
        """
        return good

    def variance_in_mean(self, graph: Graph) -> Tensor:
        """Roughly what it adds to the variance of a mean of many rows, times their number."""
        return 0


class Measuring(NamedTuple):
    """How y was measured: with one error bar for all rows, one each, or unequal ones."""

    errors: str = "same"
    has_limits: bool = False
    terms: Sequence[NoiseTerm] = ()


@dataclass(frozen=True)
class Noise:
    """Each row's log likelihood as a good point, and its residual in standard deviations."""

    good: Tensor
    pull: Tensor
    location: Tensor


@dataclass(frozen=True)
class Family(Part, ABC):
    link: ClassVar[Link]
    own: ClassVar[tuple[str, ...]] = ()  # Its positive parameters, each of which takes a formula.
    has_width: ClassVar[bool] = False  # If so it is Gaussian on its link, and takes error bars.
    has_trials: ClassVar[bool] = False
    is_discrete: ClassVar[bool] = False

    @abstractmethod
    def distribution(self, location: Tensor, own: Own) -> Tensor:
        """That of y in PyMC. The location is on the scale of the link."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array: ...

    @abstractmethod
    def variance(self, expected: Tensor, own: Own) -> Tensor:
        """Of y over its trials. It takes arrays or tensors."""

    @abstractmethod
    def check(self, design: Design) -> None:
        """Refuse a y that this family cannot give."""

    @abstractmethod
    def observed(self, rows: Design) -> Observed:
        """On the scale of the link. It need only be rough, unless the family has a width."""

    @abstractmethod
    def broad(self, graph: Graph, noise: Noise) -> Tensor:
        """Each row's log likelihood as an outlier that scatters widely about the same curve."""

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        return pm.logp(self.distribution(location, own), y)

    def log_cdf(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        return pm.logcdf(self.distribution(location, own), y)

    def base(self, graph: Graph, name: str) -> Tensor:
        """One of its own parameters, before any formula."""
        return graph.parameter(name)

    def declare(self, graph: Graph, location: Tensor, measuring: Measuring) -> Noise:
        own = {name: self._varied(graph, name) for name in self.own}
        own["trials"], y = graph.column("trials"), graph.column("y")
        expected = self.link.mean(location)
        pull = (y / own["trials"] - expected) / (self.variance(expected, own) + 1e-300) ** 0.5
        return Noise(self.log_density(y, location, own), pull, location)

    def variance_in_mean(self, graph: Graph, measuring: Measuring) -> Tensor:
        """How the variance of a mean of many rows follows the parameters, up to a factor."""
        if not self.own:
            return 1
        own = {n: graph.varied(n, lambda n=n: self.base(graph, n)).typical for n in self.own}  # type: ignore[misc]
        return self.variance(graph.number("y.typical"), own | {"trials": 1})

    def hides_row_effects(self, design: Design) -> bool:
        """Whether an effect for each row could not be told from this family's own noise."""
        return bool(self.own)

    def broad_parameters(self, context: Context) -> list[Parameter]:
        return []

    def broad_starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        return {}

    def inlier_prior(self, context: Context) -> Prior:
        """Where the two terms could swap roles, good points must be the majority."""
        return Prior.of("Uniform", 0.5, 1)

    def of_y(self, graph: Graph, log_likelihood: Tensor) -> Tensor:
        """The likelihood of y itself, where the family works on a function of y."""
        return log_likelihood

    def data(self, context: Context, rows: Design) -> Arrays:
        typical = self.link.inverse(np.array(context.scales.centre))
        return {"y": rows.y, "trials": rows.trials, "y.typical": typical}

    def term_priors(
        self, matrix: Array, target: Array, errors: Array, *, intercept: bool
    ) -> tuple[float, Array, Array]:
        """The freedom, centres and widths of Student-t priors on the standardised terms."""
        centres, widths = np.zeros(matrix.shape[1]), _LINKED_WIDTH * step_shares(matrix)
        centres[0] = target.mean() * intercept
        return 3, centres, widths * (1 if intercept else 1 + abs(target.mean()))

    def _varied(self, graph: Graph, name: str) -> Tensor:
        values = graph.varied(name, lambda: self.base(graph, name)).rows
        if name in graph.factors:
            graph.per_row(name, values)
        return values


def step_shares(matrix: Array) -> Array:
    """A column of two values may differ in few rows, so its whole step sets its prior's width."""
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    two_values = ((matrix == low) | (matrix == high)).all(axis=0) & (high > low)
    share = 2 * np.abs(matrix).mean(axis=0) / np.where(two_values, high - low, 1)
    return np.where(two_values, np.minimum(share, 1), 1)
