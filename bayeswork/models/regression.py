"""A regression as a PyMC model: its parts, joined."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from bayeswork.models.graph import Graph, Slot
from bayeswork.models.symbolic import pm, pt
from bayeswork.runtime import ROW

if TYPE_CHECKING:
    import pymc

    from bayeswork.models.additions import Addition
    from bayeswork.models.families import Family
    from bayeswork.models.outliers import OutlierTerm
    from bayeswork.models.predictors import Form


@dataclass(frozen=True)
class Structure:
    """All that shapes the graph. One compiled model serves every table and formula that share it.

    A predictor that is not `linked` is the expected value itself, and not its log or logit. In
    a `clumped` table, a fitted scatter could shrink onto a few rows. A model that `bars_rows`
    can keep some from being good points.
    """

    form: Form
    linked: bool
    family: Family
    additions: tuple[Addition, ...]
    outliers: OutlierTerm
    errors: Literal["same", "each", "unequal"]
    limits: bool
    clumped: bool
    bars_rows: bool
    slots: tuple[Slot, ...]


def declare(structure: Structure) -> pymc.Model:
    with pm.Model(check_bounds=False) as model:
        graph, family = Graph(structure), structure.family
        model.add_coord(ROW, length=graph.column("y").shape[0])
        location = structure.form.declare(graph)
        for addition in structure.additions:
            location = addition.shift(graph, location)
        if not structure.linked:
            location = family.link.forward(location, graph.number("margin"), pt)
        graph.per_row("location", location)
        noise = family.declare(graph, location)
        graph.per_row("pull", noise.pull)
        if structure.bars_rows:
            noise = replace(noise, good=noise.good + graph.column("barred"))
        log_likelihood = structure.outliers.declare(graph, noise)
        pm.Potential("log_likelihood", family.of_y(graph, log_likelihood), dims=ROW)
    return model
