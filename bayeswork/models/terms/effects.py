"""What such a term is: a basis, and effects that are a root of their covariance times z.

Each z is standard normal, and the saved draws hold z. But the sampler counts z from where a
Gaussian `Guide` expects it, in the guide's sds. That is centred where the rows pin an effect down,
and non-centred where they do not. A poor guide slows the sampler, and never changes the posterior.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Block
from bayeswork.design import Design
from bayeswork.models.context import Context
from bayeswork.models.graph import Graph
from bayeswork.models.parts import Part
from bayeswork.models.symbolic import Tensor, pm, pt

_LOG_NORM = np.log(2 * np.pi) / 2


class Guide(NamedTuple):
    """The rows' log likelihood, as a parabola in each level's effects.

    Its curvature is `precision`, as (level, term, term). Its slope at zero is `pull`, as (term,
    level), less the level's sum of `weights` times the predictor without this term.
    """

    weights: Array
    precision: Array
    pull: Array


@dataclass(frozen=True)
class Effects(Part, ABC):
    """Its names in the graph start with `key`. It may add to a curve's `parameter`."""

    key: str
    parameter: str = field(default="", kw_only=True)

    @abstractmethod
    def block(self, context: Context, rows: Design) -> Block:
        """The basis at these rows. Levels that the fit has not seen follow the others."""

    @abstractmethod
    def declare(self, graph: Graph, predictor: Tensor, confidence: Tensor) -> Tensor:
        """What it adds to the `predictor` so far. `confidence` multiplies the guide."""

    @abstractmethod
    def declare_root(self, graph: Graph) -> Tensor:
        """A matrix, or the one sd of all its effects."""

    @abstractmethod
    def basis_data(self, block: Block) -> Arrays: ...

    @abstractmethod
    def guide_data(self, guide: Guide) -> Arrays: ...

    @property
    def free(self) -> list[str]:
        """The free variables that stand for z."""
        return [self.named("free")]

    def resolutions(self, precision: Array) -> Arrays:
        """For each of its sds in the graph, the value below which all are the same to the rows."""
        return {}

    def named(self, *parts: object) -> str:
        return ".".join(map(str, [self.key, *parts]))

    def data(self, context: Context, rows: Design) -> Arrays:
        """With a guide of no weight, so that the free values are z itself."""
        block = self.block(context, rows)
        size, levels = len(block.values), block.count
        idle = Guide(0 * block.values, np.zeros((levels, size, size)), np.zeros((size, levels)))
        return self.basis_data(block) | self.guide_data(idle)

    def root(self, values: Arrays, size: int) -> Array:
        """As (draw, term, term), from the graph's variables."""
        root = values[self.named("root")]
        return root if root.ndim == 3 else root[:, None, None] * np.eye(size)

    def at_levels(self, values: Arrays, z: Array) -> tuple[Array, Array]:
        """For one draw's z as (term, level): the effects, and their prior's pull towards zero."""
        root = self.root(values, len(z))[0]
        return root @ z, np.linalg.solve(root.T, z)

    def standard_normal(self, graph: Graph, z: Tensor, log_jacobian: Tensor) -> None:
        graph.effects.append(z)
        pm.Potential(self.named("z", len(graph.effects)), log_jacobian - z**2 / 2 - _LOG_NORM)


def add_effects(
    graph: Graph, owner: str, predictor: Tensor, terms: Sequence[Effects], variance: Tensor = 1.0
) -> Tensor:
    """`variance` is that of the noise in a mean of rows. The `nudge` is zero but to fit a guide.

    A guide is as sure as that noise and the later terms allow, each with a share of the `blame`.
    Where terms add to a curve's parameters, the `predictor` is the curve's tangent.
    """
    if not terms:
        return predictor
    roots = [pm.Deterministic(term.named("root"), term.declare_root(graph)) for term in terms]
    variances = [pm.Deterministic(f"{owner}guide.variance", pt.as_tensor(1.0 * variance))]
    variances += [root.ravel()[0] ** 2 for root in roots]
    direct = 0
    for index, term in enumerate(terms):
        own = enumerate([variances[0], *variances[index + 2 :]])
        doubt = sum(graph.number(term.named("blame", k)) * each for k, each in own)
        shift = term.declare(graph, predictor, 1 / doubt)
        if name := term.parameter:
            graph.shifts[name] = graph.shifts.get(name, 0) + shift
            predictor = predictor + graph.column(f"slope.{name}") * shift
        else:
            predictor, direct = predictor + shift, direct + shift
    if any(term.parameter for term in terms):
        predictor = graph.predictor_at(graph, "rows.") + direct
    graph.per_row(f"{owner}predictor", predictor)
    return predictor + graph.number(f"{owner}nudge")


def resolution(precisions: Array) -> Array:
    """The least sd of effects that measurements of these precisions could tell from zero."""
    top = np.abs(precisions).max() + 1e-150
    return (np.sum((precisions / top) ** 2) / 2 + 1e-12) ** -0.25 / np.sqrt(top)


def totals(values: Tensor, levels: Tensor, like: Tensor) -> Tensor:
    """The sum over each level's rows, in a vector `like` this one."""
    return like.zeros_like()[levels].inc(values)
