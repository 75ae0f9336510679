"""What a family is: a distribution with a link and named parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, DesignMatrix
from bayeswork.formulas import Prior
from bayeswork.models.context import Context, Observed
from bayeswork.models.families.likelihood import Distribution, Own
from bayeswork.models.graph import Floor, Graph, Varied
from bayeswork.models.links import Link
from bayeswork.models.parts import POSITIVE, Misses, Parameter, Part
from bayeswork.models.symbolic import Tensor, pt

_LINKED_WIDTH = 2.5  # A predictor's spread seldom changes a log or a logit by more.
_MOST_SHAPE = 1e8  # Beyond this, differences of log gammas lose their digits.


class NoiseMoments(NamedTuple):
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


class NoiseTerm(Part):
    """What a measurement's noise has beside its error bar."""

    def widen(self, graph: Graph, moments: NoiseMoments) -> NoiseMoments:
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
class OwnNoise(Noise):
    """That of a family with no width. `side` is None in a table with no limits."""

    own: Own
    side: Tensor | None


@dataclass(frozen=True)
class Family(Part, Distribution, ABC):
    """If `truncated`, it is that of the counts above zero."""

    link: ClassVar[Link]
    outlier: ClassVar[Distribution]  # Unless it has a width.
    subject: ClassVar[str] = "the curve"  # What a formula gives the link of.
    dispersion: ClassVar[str | None] = None  # The parameter that rises as the noise falls.
    dispersion_power: ClassVar[int] = 2  # It goes as one over this power of the noise's sd.
    wider: ClassVar[str | None] = None  # The family for a table that varies too much.
    has_width: ClassVar[bool] = False  # If so it is Gaussian on its link, and takes error bars.
    has_trials: ClassVar[bool] = False
    has_levels: ClassVar[bool] = False  # If so its y has an order, and no scale.
    takes_zeros: ClassVar[bool] = True

    truncated: bool = False

    @abstractmethod
    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array: ...

    @abstractmethod
    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        """About one over a row's information on the location."""

    @abstractmethod
    def check(self, design: Design) -> None:
        """Refuse a y that this family cannot give."""

    @abstractmethod
    def observed(self, rows: Design) -> Observed:
        """On the scale of the link. It need only be rough, unless the family has a width."""

    @property
    def own(self) -> tuple[str, ...]:
        """The positive parameters that its density takes."""
        return (self.dispersion,) if self.dispersion else ()

    @property
    def is_count(self) -> bool:
        return self.is_discrete and not self.has_levels

    @property
    def gives_zero(self) -> bool:
        return self.is_count and not self.truncated

    def fitted_to(self, design: Design) -> Self:
        """With what it needs to know of the whole table."""
        return self

    def moments(self, location: Tensor, own: Own) -> tuple[Tensor, Tensor]:
        """The mean and the variance of y over its trials."""
        slope = self.link.slope(location, pt)
        return self.link.inverse(location, pt), slope * (slope * self.link_variance(location, own))

    def curve(self, location: Array, own: Own) -> Array:
        """What is drawn and predicted for y over its trials."""
        return self.link.inverse(location)

    def y_of(self, rows: Design) -> Array:
        """As the density takes it. A zero that it cannot give has a stand-in, which is not used."""
        if self.is_discrete:
            return np.maximum(rows.y, 1) if self.truncated else rows.y
        return rows.nonzero_y

    def check_zeros(self, design: Design) -> None:
        if self.gives_zero:
            return
        kind = "truncated count" if self.truncated else f"{self.name} y"
        design.refuse_rows(
            (design.y == 0) & ~design.is_zero,
            f"but a {kind} must be above zero. To give zeros a chance of their own, add --formula "
            '"zeros ~ 1". If it is only too small to measure, give it as an upper limit.',
        )
        design.refuse_rows(
            design.is_zero & (design.side < 0), "which as a lower limit says nothing."
        )

    def named(self, matrix: DesignMatrix) -> DesignMatrix:
        """A formula's matrix, with its coefficients as this family reports them."""
        return matrix

    def coefficients(self, names: tuple[str, ...]) -> tuple[str, ...]:
        """All that describe the curve, given the predictor's."""
        return names

    def sums(self) -> dict[str, dict[str, float]]:
        """Each of those that it adds, as weights of the predictor's parameters and its own."""
        return {}

    def parameters(self, context: Context) -> list[Parameter]:
        if not (name := self.dispersion):
            return []
        # Counts have noise of their own, beside which a small dispersion is lost.
        floor = Floor(context.least_scatter) if self.is_discrete else None
        wording = f"1/{'√' if self.dispersion_power == 2 else ''}{name} ~ HalfCauchy(1)"
        prior = Prior.of("HalfCauchy", 1)
        return [Parameter(name, prior, POSITIVE, f"{name}.dispersion", wording, floor)]

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        if not (name := self.dispersion):
            return {}
        size = np.maximum(misses.size_at(0.35, 0.8), 0.1 * context.scales.error)
        return {f"{name}.dispersion": size, name: size**-self.dispersion_power}

    def declare(self, graph: Graph, location: Tensor, measuring: Measuring) -> Noise:
        own, y = self.declare_own(graph) | {"trials": graph.column("trials")}, graph.column("y")
        side = graph.column("side") if measuring.has_limits else None
        mean, variance = self.moments(location, own)
        pull = (y / own["trials"] - mean) / (variance + 1e-300) ** 0.5
        good = self.log_likelihood(y, side, location, own, truncated=self.truncated)
        return OwnNoise(good, pull, location, own, side)

    def declare_own(self, graph: Graph) -> dict[str, Tensor]:
        own = {name: pt.minimum(self._varied(graph, name).rows, _MOST_SHAPE) for name in self.own}
        for name in own.keys() & graph.factors.keys():
            graph.per_row(name, own[name])
        return own

    def variance_in_mean(self, graph: Graph, measuring: Measuring) -> Tensor:
        """How the variance of a mean of many rows follows the parameters, up to a factor."""
        if not self.own:
            return 1
        own = {name: self._varied(graph, name).typical for name in self.own}
        own["trials"] = graph.number("trials.typical")
        return self.link_variance(graph.number("location.typical"), own)

    def hides_row_effects(self, design: Design) -> bool:
        """Whether an effect for each row could not be told from this family's own noise."""
        return bool(self.own) or not self.shows_outliers(design)

    def shows_outliers(self, design: Design) -> bool:
        """Among a few possible values, a wrong one cannot be told from a missing term."""
        return not (self.has_levels or (self.has_trials and design.trials.max() == 1))

    def of_y(self, graph: Graph, log_likelihood: Tensor) -> Tensor:
        """The likelihood of y itself, where the family works on a function of y."""
        return log_likelihood

    def data(self, context: Context, rows: Design) -> Arrays:
        return {
            "y": self.y_of(rows),
            "side": rows.side,
            "trials": rows.trials,
            "trials.typical": np.array(context.design.trials.mean()),
            "location.typical": np.array(context.scales.centre),
        }

    def term_priors(
        self, matrix: Array, target: Array, errors: Array, *, intercept: bool
    ) -> tuple[float, Array, Array]:
        """The freedom, centres and widths of Student-t priors on the standardised terms."""
        centres, widths = np.zeros(matrix.shape[1]), _LINKED_WIDTH * step_shares(matrix)
        centres[0] = target.mean() * intercept
        return 3, centres, widths * (1 if intercept else 1 + abs(target.mean()))

    def _varied(self, graph: Graph, name: str) -> Varied:
        def of_dispersion(size: Tensor) -> Tensor:
            return 1 / (size**self.dispersion_power + 1 / _MOST_SHAPE)

        return graph.varied(name, lambda: graph.through(name, f"{name}.dispersion", of_dispersion))


def step_shares(matrix: Array) -> Array:
    """A column of two values may differ in few rows, so its whole step sets its prior's width."""
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    two_values = ((matrix == low) | (matrix == high)).all(axis=0) & (high > low)
    share = 2 * np.abs(matrix).mean(axis=0) / np.where(two_values, high - low, 1)
    return np.where(two_values, np.minimum(share, 1), 1)
