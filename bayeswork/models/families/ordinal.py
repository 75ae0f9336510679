"""Ordered levels, by cumulative logits: the logit of a level or less is its cut - location.

The middle cut is the predictor's intercept, with its sign turned. So the location counts from that
cut, and the family's own parameters are the gaps from each other cut to its inner neighbour.
"""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design, DesignMatrix, Errors
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.context import Context, Observed
from bayeswork.models.families.broad import AnyCount
from bayeswork.models.families.family import Family, Measuring
from bayeswork.models.families.likelihood import Own
from bayeswork.models.graph import Graph
from bayeswork.models.links import LOGIT
from bayeswork.models.parts import Misses, Parameter
from bayeswork.models.predictors.coefficients import Coefficients
from bayeswork.models.symbolic import Tensor, pt
from bayeswork.wording import quoted

MOST_LEVELS = 25
_ENDLESS = 1e3  # The cuts beyond the first level and the last.
_VARIANCE = 3.0  # A logistic's information is a third, and coarse levels lose little of it.


def _of_table() -> Any:
    return field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Ordinal(Family):
    """The density takes each level's index. The levels have these `values` of y and `shares`."""

    name = "ordinal"
    wording = (
        "The log odds that a good point lies above a cut between two levels are the formula less "
        "that cut. The curve is the mean level. An outlier is equally likely to have any level."
    )
    subject = "the chance of a higher level"
    link = LOGIT
    outlier = AnyCount()
    is_discrete = has_levels = True
    takes_zeros = False

    count: int = 2
    values: tuple[float, ...] = _of_table()
    shares: tuple[float, ...] = _of_table()
    cuts: tuple[str, ...] = _of_table()

    @property
    def middle(self) -> int:
        return (self.count - 1) // 2

    @property
    def own(self) -> tuple[str, ...]:
        return tuple(f"gap.{k}" for k in self._outwards)

    def fitted_to(self, design: Design) -> Self:
        values, counts = np.unique(design.y, return_counts=True)
        labels = [design.y_order[int(v) - 1] if design.y_order else f"{v:.15g}" for v in values]
        return replace(
            self,
            count=len(values),
            values=tuple(values),
            shares=tuple(counts / len(design)),
            cuts=tuple(f"cut[{low}|{high}]" for low, high in pairwise(labels)),
        )

    def log_density(self, y: Tensor, location: Tensor, own: Own) -> Tensor:
        low, high = self._cut_above(y - 1, own), self._cut_above(y, own)
        return pt.log1mexp(low - high) - pt.softplus(location - high) - pt.softplus(low - location)

    def log_tail(self, y: Tensor, side: Tensor, location: Tensor, own: Own) -> Tensor:
        return -pt.softplus(side * (location - self._cut_above(y, own)))

    def draw(self, rng: np.random.Generator, location: Array, own: Own) -> Array:
        hidden = rng.logistic(location)
        return np.array(self.values)[sum(hidden > cut for cut in self._offsets(own))]

    def link_variance(self, location: Tensor, own: Own) -> Tensor:
        return pt.as_tensor(_VARIANCE)

    def moments(self, location: Tensor, own: Own) -> tuple[Tensor, Tensor]:
        above = [pt.sigmoid(location - cut) for cut in self._offsets(own)]
        below = [pt.sigmoid(cut - location) for cut in self._offsets(own)]
        # The index is a sum of nested events, and each pair's covariance is one product.
        variance = sum(p * (below[k] + 2 * sum(below[:k])) for k, p in enumerate(above))
        return sum(above) / own["trials"], variance / own["trials"] ** 2

    def curve(self, location: Array, own: Own) -> Array:
        steps = zip(np.diff(self.values), self._offsets(own), strict=True)
        rises = (step * LOGIT.inverse(location - cut) for step, cut in steps)
        return sum(rises, np.array(self.values[0]))

    def check(self, design: Design) -> None:
        design.refuse_rows(
            design.y != np.round(design.y),
            "but an ordinal y holds whole numbers, or labels whose order --order gives.",
        )
        design.require_spread()
        if self.count > MOST_LEVELS:
            raise InputError(
                f"{quoted(design.y_name)} has {self.count:,} levels, and an ordinal y may have "
                f"{MOST_LEVELS}. Join some, or fit it as a number, without --family."
            )

    def y_of(self, rows: Design) -> Array:
        return np.searchsorted(self.values, rows.y).astype(float)

    def observed(self, rows: Design) -> Observed:
        places = LOGIT.exact(np.cumsum(self.shares) - np.divide(self.shares, 2))
        error = np.full(len(rows), np.sqrt(_VARIANCE))
        values = places[self.y_of(rows).astype(int)] - self._first_cuts[self.middle]
        return Observed(values, Errors(error, error))

    def named(self, matrix: DesignMatrix) -> DesignMatrix:
        if not matrix.has_intercept:
            raise InputError("An ordinal y has cuts in place of an intercept, so leave out - 1.")
        signs = np.append(-1, np.ones(len(matrix.names) - 1))[:, None]
        names = (self.cuts[self.middle], *matrix.names[1:])
        return replace(matrix, names=names, to_coefficients=signs * matrix.to_coefficients)

    def coefficients(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return (*names[1:], *self.cuts)

    def sums(self) -> dict[str, dict[str, float]]:
        offsets = self._offsets(dict(zip(self.own, np.eye(len(self.own)), strict=True)))
        return {
            self.cuts[k]: {self.cuts[self.middle]: 1} | dict(zip(self.own, offsets[k], strict=True))
            for k in self._outwards
        }

    def parameters(self, context: Context) -> list[Parameter]:
        prior = Prior.of("HalfStudentT", 3, 2.5)
        return [
            Parameter(
                self.cuts[k],
                prior,
                helper=f"gap.{k}",
                wording=f"{prior.rounded()} away from {self.cuts[self._inner(k)]}",
                key=f"cut.{k}",
            )
            for k in self._outwards
        ]

    def starts(self, context: Context, misses: Misses, earlier: Arrays) -> Arrays:
        first, stretch = self._first_cuts, misses.uniform(0.9, 1.6)
        middle, found = context.predictor.reported(earlier)[self.cuts[self.middle]], {}
        for k in self._outwards:
            found[f"gap.{k}"] = stretch * abs(first[k] - first[self._inner(k)])
            found[f"cut.{k}"] = middle + stretch * (first[k] - first[self.middle])
        return found

    def data(self, context: Context, rows: Design) -> Arrays:
        predictor = context.predictor
        assert isinstance(predictor, Coefficients)
        middle = predictor.split("cut.matrix", predictor.to_parameters()[:1])
        own = {"cut.offset": np.zeros(1), "trials": np.full(len(rows), self.count - 1)}
        return super().data(context, rows) | middle | own

    def declare_own(self, graph: Graph) -> dict[str, Tensor]:
        """A cut with a prior of its own is sampled itself."""
        cuts, gaps = {self.middle: graph.predictor_at(graph, "cut.")[0]}, {}
        for k in self._outwards:
            inner, sign = cuts[self._inner(k)], 1 if k > self.middle else -1
            if graph.has(f"cut.{k}"):
                cuts[k] = graph.parameter(f"cut.{k}")
                gaps[f"gap.{k}"] = graph.derived(f"gap.{k}", sign * (cuts[k] - inner))
            else:
                gaps[f"gap.{k}"] = graph.parameter(f"gap.{k}")
                cuts[k] = graph.derived(f"cut.{k}", inner + sign * gaps[f"gap.{k}"])
        return gaps

    def variance_in_mean(self, graph: Graph, measuring: Measuring) -> Tensor:
        return 1

    @property
    def _outwards(self) -> list[int]:
        return [*range(self.middle - 1, -1, -1), *range(self.middle + 1, self.count - 1)]

    @property
    def _first_cuts(self) -> Array:
        return LOGIT.exact(np.cumsum(self.shares[:-1]))

    def _inner(self, k: int) -> int:
        return k - 1 if k > self.middle else k + 1

    def _offsets(self, own: Own) -> list[Any]:
        """Each cut less the middle one, from arrays or tensors."""
        found = {self.middle: 0.0}
        for k in self._outwards:
            found[k] = found[self._inner(k)] + (1 if k > self.middle else -1) * own[f"gap.{k}"]
        return [found[k] for k in range(self.count - 1)]

    def _cut_above(self, y: Tensor, own: Own) -> Tensor:
        """As a sum of the gaps, each times a number that depends on the data alone."""
        found = pt.where(y < -0.5, -_ENDLESS, pt.where(y > self.count - 1.5, _ENDLESS, 0))
        for k in self._outwards:
            sign = 1.0 * (y > k - 0.5) if k > self.middle else -1.0 * (y < k + 0.5)
            found = found + sign * own[f"gap.{k}"]
        return found
