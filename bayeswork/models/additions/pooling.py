"""Effects that vary between groups, and come from a Gaussian population of their own.

A level's effects are a root of the population's covariance times standard normal values, z. The
sampler's points hold z. A level that the fit never saw has no effect on the expected value, and a
fresh one in each simulation.
"""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from itertools import combinations
from typing import TYPE_CHECKING, Self

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.design import Design
from bayeswork.design.groupings import Grouping
from bayeswork.errors import InputError
from bayeswork.formulas import Prior
from bayeswork.models.additions.addition import Addition
from bayeswork.models.covariance import triangular_root
from bayeswork.models.graph import Graph
from bayeswork.models.parts import POSITIVE, Parameter
from bayeswork.models.symbolic import Tensor, pm, pt
from bayeswork.wording import quoted

if TYPE_CHECKING:
    from bayeswork.models.model import Model
    from bayeswork.models.regression import Structure

LKJ_SHAPE = 2


@dataclass(frozen=True)
class Pooling(Addition):
    """`sizes` are the numbers of terms that vary together, for each grouping."""

    name = "pooling"
    wording = (
        "The effects of each pooled term come from a Gaussian population with a mean of zero, "
        "whose sds and correlations are fitted."
    )
    stage = 0

    sizes: tuple[int, ...]

    @classmethod
    def of(cls, design: Design, given: Container[str], *, has_own_scatter: bool) -> Self:
        """`has_own_scatter` says that the model has a term for what a single row does alone."""
        for grouping in design.groupings:
            name, terms = quoted(grouping.name), range(len(grouping.terms))
            if has_own_scatter and len(grouping.levels) == len(design):
                raise InputError(
                    f"Every level of {name} has one row, so its effects cannot be told from the "
                    "rows' own noise. Leave its term out, or for measurements give error bars "
                    "and no --scatter."
                )
            factors = [part for column in grouping.matrix.columns for part in column]
            for column in (c for f in factors for c in getattr(f, "columns", ())):
                if column in design.x_errors:
                    raise InputError(
                        f"The slope of {quoted(column)} varies by {name}, so it cannot take --xerr."
                    )
            for pair in combinations(terms, 2):
                if grouping.correlation_name(*pair) in given:
                    raise InputError(
                        f"The correlations of {name} share one LKJ prior, which cannot be replaced."
                        " For effects that are not correlated, write (1 | g) + (0 + a | g)."
                    )
        return cls(tuple(len(grouping.terms) for grouping in design.groupings))

    def parameters(self, model: Model) -> list[Parameter]:
        found, design = [], model.design
        spread = model.scales.spread if model.family.has_width else 1.0
        # Effects far below the error of a level's mean are all the same to the data.
        noise = max(model.scales.error, 0.02 * spread * (not design.has_error_bars))
        for index, grouping in enumerate(groupings(model)):
            faint = 1.5 * noise * len(grouping.levels) ** 0.25 / len(design) ** 0.5
            size, centred = len(grouping.terms), grouping.matrix.centres.any()
            for term, unit in enumerate(grouping.spreads):
                prior = Prior.of("HalfStudentT", 3, spread / unit)
                wording = prior.rounded() + ", at the terms' means" * bool(centred and not term)
                helper, name = key(index, "spread", term), grouping.sd_name(term)
                own = key(index, "sd", term)
                found.append(Parameter(name, prior, POSITIVE, helper, wording, faint / unit, own))
            for pair in combinations(range(size), 2):
                shape = LKJ_SHAPE + (size - 2 - pair[0]) / 2
                found.append(
                    Parameter(
                        grouping.correlation_name(*pair),
                        Prior.of("Beta", shape, shape),
                        helper=key(index, "partial", *pair),
                        wording=f"LKJ({LKJ_SHAPE})",
                        key=key(index, "cor", *pair),
                    )
                )
        return found

    def data(self, model: Model, rows: Design) -> Arrays:
        """With a guide of no weight, so that the free values are z itself."""
        data = {"pooling.target": np.zeros(len(rows))}
        for index, grouping in enumerate(groupings(model)):
            count = len(grouping.levels)
            codes = grouping.codes if rows is model.design else grouping.codes_at(rows.variables)
            data[key(index, "level")] = np.where(codes < count, codes, 0)
            for term, values in enumerate(grouping.matrix.at(rows.variables).T):
                data[key(index, "values", term)] = np.where(codes < count, values, 0)
                data[key(index, "centre", term)] = np.array(grouping.matrix.centres[term])
                data[key(index, "weights", term)] = data["pooling.target"]
                data[key(index, "precision", term)] = np.zeros(count)
        return data

    def shift(self, graph: Graph, location: Tensor) -> Tensor:
        for index, size in enumerate(self.sizes):
            levels, earlier = graph.indices(key(index, "level")), list[Tensor]()
            for term, (*shared, own) in enumerate(_declare_root(graph, index, size)):
                mean = sum(map(pt.mul, shared, earlier))
                precision = graph.column(key(index, "precision", term))
                z = pm.Flat(key(index, "free", term), shape=precision.shape)
                log_jacobian = 0
                if not is_gaussian(graph.structure):
                    # The free value counts from where a Gaussian guide expects z, in its sds. That
                    # is centred where the rows pin a level down, and non-centred where they do not.
                    misses = graph.column("pooling.target") - location
                    misses *= graph.column(key(index, "weights", term))
                    pull = pt.zeros_like(precision)[levels].inc(misses) - precision * mean
                    width = 1 / pt.sqrt(1 + own**2 * precision)
                    z = pm.Deterministic(key(index, "z", term), (z + own * width * pull) * width)
                    log_jacobian = pt.log(width)
                prior = pm.logp(pm.Normal.dist(), z) + log_jacobian
                pm.Potential(key(index, "prior", term), prior)
                location += graph.column(key(index, "values", term)) * (mean + own * z)[levels]
                earlier.append(z)
        return location

    def shared_noise(
        self, model: Model, rows: Design, draws: Arrays, rng: np.random.Generator
    ) -> Array | float:
        """The effects of new levels."""
        total: Array | float = 0.0
        for grouping, root in zip(groupings(model), self.roots(draws), strict=True):
            codes = grouping.codes_at(rows.variables)
            new = np.maximum(codes - len(grouping.levels) + 1, 0)
            effects = root @ rng.standard_normal((*root.shape[:2], new.max() + 1))
            values = grouping.matrix.at(rows.variables).T * (new > 0)
            total = total + (effects[..., new] * values).sum(axis=1)
        return total

    def roots(self, values: Arrays) -> list[Array]:
        """Each grouping's, as (draw, term, term), from the graph's variables."""
        found = []
        for index, size in enumerate(self.sizes):
            names = [(key(index, "spread", k), key(index, "sd", k)) for k in range(size)]
            sds = [values.get(helper, values[own]).ravel() for helper, own in names]
            pairs = combinations(range(size), 2)
            shares = {pair: 2 * values[key(index, "partial", *pair)].ravel() - 1 for pair in pairs}
            root = np.zeros((len(sds[0]), size, size))
            for term, row in enumerate(triangular_root(sds, lambda *pair: shares[pair])):  # noqa: B023
                root[:, term, : term + 1] = np.transpose(row)
            found.append(root)
        return found


def key(grouping: int, what: str, *terms: int) -> str:
    """A name in the graph."""
    return ".".join(map(str, ["pooling", grouping, what, *terms]))


def pooling_of(model: Model) -> Pooling:
    return next(part for part in model.additions if isinstance(part, Pooling))


def groupings(model: Model) -> list[Grouping]:
    """A user's prior on the intercept's sd holds where the other terms are zero."""
    return [g.uncentred() if g.sd_name(0) in model.given else g for g in model.design.groupings]


def is_gaussian(structure: Structure) -> bool:
    """Whether the effects are Gaussian given the rest, so that they integrate out exactly."""
    return (
        structure.family.has_width
        and not structure.outliers.gives_odds
        and structure.errors != "unequal"
        and not structure.limits
        and all(part.name in ("pooling", "scatter", "xerr") for part in structure.additions)
    )


def _declare_root(graph: Graph, index: int, size: int) -> list[list[Tensor]]:
    """It is for the centred terms. The sds and correlations are reported for the user's own."""
    given = [graph.has(key(index, "sd", term)) for term in range(size)]
    sds = [graph.parameter(key(index, "sd" if own else "spread", k)) for k, own in enumerate(given)]
    root = triangular_root(sds, lambda *pair: 2 * graph.parameter(key(index, "partial", *pair)) - 1)
    centres = {term: graph.number(key(index, "centre", term)) for term in range(1, size)}
    first = [
        (root[0][0] if column == 0 else 0)
        - sum(centre * root[term][column] for term, centre in centres.items() if term >= column)
        for column in range(size)
    ]
    rows, sds = [first, *root[1:]], [pt.sqrt(sum(entry**2 for entry in first)), *sds[1:]]
    for term in range(size):
        if not given[term]:
            pm.Deterministic(key(index, "sd", term), sds[term])
    for a, b in combinations(range(size), 2):
        covariance = sum(map(pt.mul, rows[a], rows[b]))
        pm.Deterministic(key(index, "cor", a, b), covariance / sds[a] / sds[b])
    return root
