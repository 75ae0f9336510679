"""A regression as a PyMC model: its parts, joined."""

from dataclasses import dataclass, replace
from typing import Any

from bayeswork.design.relation import ZEROS
from bayeswork.models.covariance_of_y import CovarianceOfY
from bayeswork.models.families import Family, Measuring, zeros
from bayeswork.models.graph import Graph, Slot
from bayeswork.models.links import Link
from bayeswork.models.noise import Spread
from bayeswork.models.noise.formula import NoiseFormula
from bayeswork.models.outliers import OutlierTerm
from bayeswork.models.predictors import Form
from bayeswork.models.symbolic import pm, pt
from bayeswork.models.terms import Effects, add_effects
from bayeswork.runtime import ROW


@dataclass(frozen=True)
class Structure:
    """All that shapes the graph. One compiled model serves every table and formula that share it.

    `link` is the family's, where the predictor is the expected value itself.
    """

    form: Form
    effects: tuple[Effects, ...]
    link: Link | None
    family: Family
    measuring: Measuring
    noise_formulas: tuple[NoiseFormula | Spread, ...]
    outliers: OutlierTerm
    takes_known_outliers: bool
    slots: tuple[Slot, ...]
    covariance: CovarianceOfY | None = None


def declare(structure: Structure) -> Any:
    with pm.Model(check_bounds=False) as model:
        graph, family = Graph(structure.slots, structure.form.at), structure.family
        model.add_coord(ROW, length=graph.column("y").shape[0])
        location = structure.form.declare(graph)
        for formula in structure.noise_formulas:
            formula.declare(graph)
        variance = family.variance_in_mean(graph, structure.measuring) if structure.effects else 1
        if any(term.parameter for term in structure.effects):
            location = structure.form.tangent(graph)
        location = add_effects(graph, "", location, structure.effects, variance)
        if graph.effects:
            graph.per_row("z", pt.concatenate(graph.effects))
        if structure.link:
            location = structure.link.forward(location, graph.number("margin"), pt)
        graph.per_row("location", location)

        noise = family.declare(graph, location, structure.measuring)
        if structure.covariance:
            structure.covariance.declare(graph, noise, structure.outliers)
            return model
        if structure.takes_known_outliers:
            noise = replace(noise, good=noise.good + graph.column("barred"))
        log_likelihood, log_odds = structure.outliers.declare(graph, noise)
        log_likelihood, pull = family.of_y(graph, log_likelihood), noise.pull
        if ZEROS in graph.factors:
            odds = graph.factors[ZEROS].rows
            graph.per_row(ZEROS, odds)
            extra = zeros.ExtraZeros(pt.log(odds), *map(graph.column, zeros.COLUMNS))
            if log_odds is not None:
                log_odds = extra.outlier_odds(log_likelihood, log_odds)
            log_likelihood = extra.log_likelihood(log_likelihood)
            pull = pt.where(extra.rest < 0, 0, pull)
        graph.per_row("pull", pull)
        if log_odds is not None:
            graph.per_row("log_odds", log_odds)
        pm.Potential("log_likelihood", log_likelihood, dims=ROW)
    return model
