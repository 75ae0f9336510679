"""Noise that neighbouring rows share: correlated along an axis, or the same in each batch.

The likelihood is the product of each row's, given the rows before it. That is exact for good
points, costs no more than the number of rows, and leaves each row its own outlier term.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.formulas import Prior
from bayeswork.models.additions import axes
from bayeswork.models.additions.addition import Addition, setting
from bayeswork.models.additions.scatter import Scatter
from bayeswork.models.families.normal import Moments
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, SHARE, Misses, Parameter
from bayeswork.models.symbolic import Tensor, pt
from bayeswork.wording import plain

if TYPE_CHECKING:
    from bayeswork.models.model import Model

_REACH = 3.5  # Where outliers are allowed, a row this far off says little of its neighbours.
_NEVER = 1e30
_LONGEST = 10  # In ranges of the axis.


@dataclass(frozen=True)
class SharedNoise(Addition):
    stage = 3
    needs = (Scatter(),)

    @abstractmethod
    def places(self, model: Model, rows: Design) -> Array: ...

    @abstractmethod
    def decay(self, gaps: Tensor, values: Graph | Arrays) -> Tensor:
        """The correlation across these gaps."""

    def parameters(self, model: Model) -> list[Parameter]:
        """Long or large offsets need a fraction very near 1, so the prior leans that way."""
        return [Parameter("shared_fraction", Prior.of("Beta", 1, 0.5), SHARE)]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        return {"shared_fraction": misses.uniform(0.1, 0.99)}

    def data(self, model: Model, rows: Design) -> Arrays:
        order, gaps = self._sequence(model, rows)
        reach = _REACH if model.outliers.gives_odds else _NEVER
        return {
            "shared.order": order,
            "shared.back": np.argsort(order),
            "shared.gaps": gaps,
            "shared.reach": np.where(rows.measured & ~model.is_aside(rows), reach, 1 / _NEVER)[
                order
            ],
        }

    def widen(self, graph: Graph, moments: Moments) -> Moments:
        from bayeswork.baselines.kalman import forecasts
        from bayeswork.runtime.numpy_op import NumpyOp

        order, back = (graph.indices(f"shared.{name}") for name in ("order", "back"))
        residual = graph.column("y") - moments.mean
        shared = graph.parameter("shared_fraction") * moments.fitted
        white = moments.variance - shared
        columns = [v[order] for v in pt.broadcast_arrays(residual, white, pt.sqrt(shared))]
        decay = self.decay(graph.column("shared.gaps"), graph)
        kernel = NumpyOp(forecasts, "(n),(n),(n),(n),(n)->(m,n)")
        found = kernel(*columns, decay, graph.column("shared.reach"))
        return moments._replace(
            mean=moments.mean + found[0][back],
            variance=white + found[1][back],
            own=moments.own - shared,
        )

    def shared_noise(
        self, model: Model, rows: Design, draws: Arrays, rng: np.random.Generator
    ) -> Array:
        order, gaps = self._sequence(model, rows)
        noise = rng.standard_normal((len(draws["scatter"]), len(rows)))
        decay = np.broadcast_to(self.decay(gaps, draws), noise.shape).T
        process = noise.T * np.sqrt(1 - decay**2)
        for row in range(1, len(rows)):
            process[row] += decay[row] * process[row - 1]
        (scatter,) = (part for part in model.additions if isinstance(part, Scatter))
        width = scatter.scatter_at(model, rows, draws) * np.sqrt(draws["shared_fraction"])
        return width * process[np.argsort(order)].T

    def _sequence(self, model: Model, rows: Design) -> tuple[Array, Array]:
        """The rows in order, and each one's distance from the one before."""
        places = self.places(model, rows)
        order = axes.in_order(places, rows.y)
        return order, np.diff(places[order], prepend=places.min() - _NEVER * (np.ptp(places) or 1))


@dataclass(frozen=True)
class Correlated(SharedNoise):
    name = "correlated"
    wording = (
        "A part of the scatter's variance, shared_fraction, is correlated between rows. The "
        "correlation falls by a factor of e over each correlation_length."
    )
    covers = ("batches",)

    along: str = setting()

    def places(self, model: Model, rows: Design) -> Array:
        return axes.places(model, rows, self.along)

    def decay(self, gaps: Tensor, values: Graph | Arrays) -> Tensor:
        if isinstance(values, Graph):
            return pt.exp(-gaps / values.parameter("correlation_length"))
        return np.exp(-gaps / values["correlation_length"])

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        return (
            f"The noise is correlated along {self.along}, over a distance of about "
            f"{plain(medians['correlation_length'], 2)}, and the intervals allow for that."
        )

    def parameters(self, model: Model) -> list[Parameter]:
        """The length is anything from half a step between rows to that of a random walk."""
        places = np.unique(self.places(model, model.open_rows))
        prior = Prior.of("LogUniform", np.median(np.diff(places)) / 2, _LONGEST * np.ptp(places))
        length = Parameter("correlation_length", prior, POSITIVE)
        return [*super().parameters(model), length]

    def starts(self, model: Model, misses: Misses, earlier: Arrays) -> Arrays:
        length = np.exp(misses.uniform(*np.log(self.parameters(model)[1].prior.values)))
        return super().starts(model, misses, earlier) | {"correlation_length": length}


@dataclass(frozen=True)
class Batches(SharedNoise):
    name = "batches"
    wording = (
        "A part of the scatter's variance, shared_fraction, is an offset that all rows with the "
        "same predictors have in common."
    )
    covers = ("correlated",)

    def finding(self, model: Model, medians: Mapping[str, float]) -> str:
        offset = medians["scatter"] * np.sqrt(medians["shared_fraction"])
        return (
            f"Rows with the same predictors share an offset, with an sd of {plain(offset, 2)}. So "
            "replicates count for less than separate rows, and the intervals allow for that."
        )

    def places(self, model: Model, rows: Design) -> Array:
        return axes.replicates(rows).astype(float)

    def decay(self, gaps: Tensor, values: Graph | Arrays) -> Tensor:
        return 1.0 * (gaps < 0.5)
