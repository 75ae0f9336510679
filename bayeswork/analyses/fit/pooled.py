"""A pooled model as a problem for the samplers, and its effects put back among the draws."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import ceil

import numpy as np

from bayeswork.analyses.fit.mixed_fit import Pilot, has_suspects, needs_scatter, pilot, robust_pilot
from bayeswork.arrays import Array, Arrays
from bayeswork.inference import Posterior, Problem
from bayeswork.inference.convergence import bulk_size_and_r_hat
from bayeswork.inference.modes import MOST_DIMENSIONS
from bayeswork.models.additions import Scatter
from bayeswork.models.additions.pooling import groupings, is_gaussian, key
from bayeswork.models.effects import Guided, Marginal, places
from bayeswork.models.model import Model
from bayeswork.models.parts import Misses

DEFAULT_MODELS = ("blind", "global")
_MOST_STARTS = 6
_MOST_SAVED_VALUES = 2_000_000
_LEAST_SAVED_DRAWS = 100  # In each chain.
_MOST_R_HAT = 1.1  # Among many effects, each with few draws, some pass 1.01 by chance.


def worth_fitting(blind: Model, robust: Model) -> list[Model]:
    """An outlier term is slow here, so it needs a row that stands out from its group.

    With very many effects it gets no evidence to compare. It holds the blind model, so it leads.
    """
    if needs_scatter(blind):
        blind, robust = blind.adding(Scatter()), robust.adding(Scatter())
    if not has_suspects(blind):
        return [blind]
    effects = sum(len(g.levels) * len(g.terms) for g in blind.design.groupings)
    size = effects + len(robust.predictor.names) + len(robust.parameters)
    return [blind, robust] if size <= MOST_DIMENSIONS else [robust]


def pooled_problem(model: Model) -> Problem:
    first = robust_pilot(model) if model.outliers.gives_odds else pilot(model)
    if is_gaussian(model.structure):
        density: Marginal | Guided = Marginal(model)
    else:
        density = Guided(model, first.target, _guide_weights(model, first))

    def starts(rng: np.random.Generator, count: int) -> Array:
        return density.pack(_starts(model, first, rng, min(count, _MOST_STARTS)))

    return Problem(density, starts, relabel=model.reported)


def with_effects(
    model: Model, task: Problem, posterior: Posterior, rng: np.random.Generator
) -> Posterior:
    """Its points become the model's own. With many effects, only every few draws keep theirs."""
    assert isinstance(task.density, Marginal | Guided)
    joint, (chains, length, _) = model.density(), posterior.points.shape
    step = min(
        ceil(chains * length * joint.size / _MOST_SAVED_VALUES), length // _LEAST_SAVED_DRAWS
    )
    points = task.density.completed(posterior.points[:, :: max(step, 1)], rng)
    posterior = replace(posterior, points=points)
    if isinstance(task.density, Marginal) or not posterior.usable:
        return posterior
    doubts = [*posterior.record.doubts, *_stuck(model, points, places(joint, model))]
    return posterior.amended(doubts=doubts, trusted=not doubts)


def _stuck(model: Model, points: Array, own: Sequence[Array]) -> list[str]:
    """A small group with an outlier may have two solutions, which no parameter would show."""
    for grouping, levels in zip(model.design.groupings, own, strict=True):
        r_hat = bulk_size_and_r_hat(np.moveaxis(points[..., levels.ravel()], 2, 0))[1]
        if r_hat.max() > _MOST_R_HAT:
            label = grouping.labels[r_hat.argmax() % levels.shape[1]]
            return [f"the chains disagree on the effect of {grouping.name} {label}"]
    return []


def _guide_weights(model: Model, first: Pilot) -> list[Array]:
    """Rows that share a finer level's effect say less of the coarser level than they seem to."""
    blocks = [grouping.block(model.design.variables) for grouping in groupings(model)]
    weights = [first.fit.weights] * len(blocks)
    for coarse, fine in reversed(list(combinations(range(len(blocks)), 2))):
        block = blocks[fine]
        if block.count > blocks[coarse].count and block.is_within(blocks[coarse]):
            variance = np.sum((first.fit.roots[fine].T @ block.values) ** 2, axis=0)
            shared = block.totals(weights[coarse] * variance)[block.codes]
            weights[coarse] = weights[coarse] / (1 + shared)
    return weights


def _starts(model: Model, first: Pilot, rng: np.random.Generator, count: int) -> Arrays:
    """Around the classical fit, whose sds may be zero where the posterior's are not."""
    fit, observed = first.fit, model.observed.values
    noise = rng.standard_normal((count, len(fit.coefficients)))
    coordinates = fit.coefficients + noise * np.sqrt(np.abs(fit.covariance.diagonal()))
    values = model.predictor.free_values(coordinates)
    misses = Misses(np.tile(np.abs(observed - first.location), (count, 1)), observed, rng)
    for part in model.parts:
        values |= part.starts(model, misses, values)
    for index, (grouping, root) in enumerate(zip(groupings(model), fit.roots, strict=True)):
        least = (fit.weights.sum() / len(grouping.levels) ** 0.5) ** -0.5 / grouping.spreads
        for term, sd in enumerate(np.maximum(np.linalg.norm(root, axis=1), least)):
            sds = sd * rng.lognormal(0, 0.5, count)
            values |= {key(index, name, term): sds for name in ("spread", "sd")}
            values[key(index, "free", term)] = rng.normal(0, 0.5, (count, len(grouping.levels)))
        for pair in combinations(range(len(root)), 2):
            values[key(index, "partial", *pair)] = rng.uniform(0.3, 0.7, count)
    return values
