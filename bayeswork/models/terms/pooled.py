"""Effects that vary between groups, and come from a Gaussian population of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement, starmap
from typing import Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Block
from bayeswork.design import Design
from bayeswork.design.groupings import Grouping
from bayeswork.design.matrix import factors_of
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.context import Context
from bayeswork.models.correlations import triangular_root
from bayeswork.models.graph import Floor, Graph
from bayeswork.models.parts import POSITIVE, Parameter, setting
from bayeswork.models.symbolic import Tensor, pm, pt
from bayeswork.models.terms.effects import Effects, Guide, resolution, totals
from bayeswork.wording import quoted

LKJ_SHAPE = 2

type Triangle = list[list[Tensor]]  # The rows of a lower triangle, up to the diagonal.


@dataclass(frozen=True)
class Pooled(Effects):
    """One `(terms | g)`, with `size` terms that vary together. An effect of `width` is large."""

    name = "pooling"
    wording = (
        "The effects of each pooled term come from a Gaussian population with a mean of zero, "
        "whose sds and correlations are fitted."
    )

    size: int
    grouping: Grouping = setting()
    width: float = setting()

    @classmethod
    def of(cls, context: Context, key: str, grouping: Grouping, width: float) -> Self:
        """A user's prior on the intercept's sd holds where the other terms are zero."""
        name, design = quoted(grouping.name), context.design
        used = (f.columns for column in grouping.matrix.columns for f in factors_of(column))
        for column in design.x_errors.keys() & {name for names in used for name in names}:
            raise InputError(
                f"The slope of {quoted(column)} varies by {name}, so it cannot take --xerr."
            )
        for pair in combinations(range(len(grouping.terms)), 2):
            if grouping.correlation_name(*pair) in context.given:
                raise InputError(
                    f"The correlations of {name} share one LKJ prior, which cannot be replaced."
                    " For effects that are not correlated, write (1 | g) + (0 + a | g)."
                )
        if grouping.sd_name(0) in context.given:
            grouping = grouping.uncentred()
        return cls(key, len(grouping.terms), grouping, width)

    @property
    def free(self) -> list[str]:
        return [self.named("free", term) for term in range(self.size)]

    def parameters(self, context: Context) -> list[Parameter]:
        pairs = combinations(range(self.size), 2)
        return [*map(self._sd, range(self.size)), *starmap(self._correlation, pairs)]

    def _sd(self, term: int) -> Parameter:
        width = self.width / self.grouping.spreads[term]
        prior = Prior.of("HalfStudentT", 3, width)
        is_centred = not term and self.grouping.matrix.centres.any()
        return Parameter(
            self.grouping.sd_name(term),
            prior,
            POSITIVE,
            helper=self.named("spread", term),
            wording=prior.rounded() + (", at the terms' means" if is_centred else ""),
            floor=Floor(width, "SoftSinh"),
            key=self.named("sd", term),
            starts=(width / 10, width),
        )

    def _correlation(self, first: int, second: int) -> Parameter:
        shape = LKJ_SHAPE + (self.size - 2 - first) / 2
        return Parameter(
            self.grouping.correlation_name(first, second),
            Prior.of("Beta", shape, shape),
            helper=self.named("partial", first, second),
            wording=f"LKJ({LKJ_SHAPE})",
            key=self.named("cor", first, second),
            starts=(0.3, 0.7),
        )

    def block(self, context: Context, rows: Design) -> Block:
        own, variables = self.grouping, rows.variables
        codes = own.codes if rows is context.design else own.codes_at(variables)
        return Block(codes, own.matrix.at(variables).T, max(len(own.levels), codes.max() + 1))

    def basis_data(self, block: Block) -> Arrays:
        data = {self.named("level"): block.codes}
        for term, values in enumerate(block.values):
            data[self.named("values", term)] = values
            data[self.named("centre", term)] = np.array(self.grouping.matrix.centres[term])
        return data

    def guide_data(self, guide: Guide) -> Arrays:
        data = {}
        for a, b in combinations_with_replacement(range(self.size), 2):
            data[self.named("precision", a, b)] = np.ascontiguousarray(guide.precision[:, a, b])
            data[self.named("weights", a)] = guide.weights[a]
            data[self.named("pull", a)] = guide.pull[a]
        return data

    def resolutions(self, precision: Array) -> Arrays:
        widths = self.width / self.grouping.spreads
        return {
            self.named("spread", term): np.minimum(resolution(precision[:, term, term]), width)
            for term, width in enumerate(widths)
        }

    def declare(self, graph: Graph, predictor: Tensor, confidence: Tensor) -> Tensor:
        root, terms = self._triangle(graph), range(self.size)
        levels, pulls = graph.indices(self.named("level")), []
        for term in terms:
            pull, weights = (graph.column(self.named(name, term)) for name in ("pull", "weights"))
            pulls.append(pull - totals(weights * predictor, levels, pull))

        # In the guide, z has the precision C C'. So z = C'⁻¹ (C⁻¹ root' pull + free).
        factor, solved = self._guide_factor(graph, root, confidence), list[Tensor]()
        for a in terms:
            pull = confidence * _dot([row[a] for row in root[a:]], pulls[a:])
            solved.append((pull - _dot(factor[a], solved)) / factor[a][a])
        z = [solved[a] + pm.Flat(self.free[a], shape=pulls[a].shape) for a in terms]
        for a in reversed(terms):
            z[a] = (z[a] - _dot([row[a] for row in factor[a + 1 :]], z[a + 1 :])) / factor[a][a]
        for a in terms:
            self.standard_normal(graph, z[a], -pt.log(factor[a][a]))
        values = [graph.column(self.named("values", a)) for a in terms]
        return _dot(values, [_dot(row, z)[levels] for row in root])

    def _guide_factor(self, graph: Graph, root: Triangle, confidence: Tensor) -> Triangle:
        """For each level, Cholesky's factor of 1 + root' precision root."""
        terms, columns = range(self.size), [[row[a] for row in root[a:]] for a in range(self.size)]
        precision = [
            [graph.column(self.named("precision", *sorted((a, b)))) for b in terms] for a in terms
        ]
        half = [[_dot(row[b:], columns[b]) for row in precision] for b in terms]
        factor: Triangle = []
        for a in terms:
            factor.append(row := list[Tensor]())
            for b in range(a + 1):
                rest = confidence * _dot(columns[a], half[b][a:]) - _dot(row, factor[b])
                row.append(rest / factor[b][b] if b < a else pt.sqrt(1 + pt.maximum(rest, 0)))
        return factor

    def _triangle(self, graph: Graph) -> Triangle:
        named = self.named
        kinds = ["sd" if graph.has(named("sd", term)) else "spread" for term in range(self.size)]
        sds = [graph.parameter(named(kind, term)) for term, kind in enumerate(kinds)]
        return triangular_root(sds, lambda *pair: 2 * graph.parameter(named("partial", *pair)) - 1)

    def declare_root(self, graph: Graph) -> Tensor:
        """It is for the centred terms. The sds and correlations are reported for the user's own."""
        size, named, root = self.size, self.named, self._triangle(graph)
        centres = [graph.number(named("centre", term)) for term in range(1, size)]
        first = [
            (0 if a else root[0][0])
            - _dot(centres[max(a - 1, 0) :], [r[a] for r in root[a or 1 :]])
            for a in range(size)
        ]
        rows = [first, *root[1:]]
        sds = [pt.sqrt(_dot(row, row)) for row in rows]
        for term in range(size):
            graph.derived(named("sd", term), sds[term])
        for a, b in combinations(range(size), 2):
            pm.Deterministic(named("cor", a, b), _dot(rows[a], rows[b]) / sds[a] / sds[b])
        return pt.stack([pt.stack([*row, *[0 * row[0]] * (size - len(row))]) for row in root])


def _dot(left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    """Over the shorter one, since a triangle's rows leave out their zeros."""
    return sum(a * b for a, b in zip(left, right, strict=False))
