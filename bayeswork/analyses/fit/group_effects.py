"""Each group's own effects, beside what its rows alone would say: the table group_effects.csv."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np
import pandas as pd

from bayeswork.analyses.fit.after.intervals import quantiles, tabled
from bayeswork.analyses.fit.fitting import Fit
from bayeswork.analyses.fit.likelihood import working
from bayeswork.analyses.fit.records import GroupingRecord
from bayeswork.arrays import Array
from bayeswork.baselines.elimination import Block
from bayeswork.models.families.functions import parabola
from bayeswork.models.guide import places
from bayeswork.models.tangent import Tangent
from bayeswork.models.terms import Effects

_FALSE_ALARMS = 0.05  # The chance that some level of an ordinary grouping is marked.


def group_effects(fit: Fit, level: float) -> pd.DataFrame:
    """One row for each level and term. An effect is what the level adds to that coefficient."""
    return pd.concat(_tables(fit, level), ignore_index=True)


def grouping_records(effects: pd.DataFrame) -> list[GroupingRecord]:
    return [
        GroupingRecord(
            name=str(name),
            levels=own["level"].nunique(),
            terms=own["term"].unique().tolist(),
            apart=own["level"][own["apart"] > 0].unique().tolist(),
        )
        for name, own in effects.groupby("grouping", sort=False)
    ]


def _tables(fit: Fit, level: float) -> Iterator[pd.DataFrame]:
    model, points = fit.model, fit.posterior.some_points(10**6)
    density, pooled = model.light_density, model.pooled
    variables, z = density.parameters(points), places(model, density)
    roots = [own.root(variables, own.size) for own in pooled]
    draws = [root @ points[:, z[own]] for root, own in zip(roots, pooled, strict=True)]
    bases: dict[Effects, Block] = {own: own.block(model, model.design) for own in pooled}
    means: dict[Effects, Array] = {own: d.mean(0) for own, d in zip(pooled, draws, strict=True)}
    coordinates = model.predictor.coordinates(variables).mean(axis=0)
    blocks = list(Tangent.at(model, coordinates, bases, means).blocks.values())
    predictor = fit.location if model.linked else model.family.link.inverse(fit.location)
    for own, block, root, drawn in zip(pooled, blocks, roots, draws, strict=True):
        # The rows alone cannot tell a level's effect from those of the levels within it.
        within = [
            other.at_rows(effects.mean(axis=0))
            for other, effects in zip(blocks, draws, strict=True)
            if other is block or (other.count > block.count and other.is_within(block))
        ]
        values, covariances = _unpooled(fit, block, predictor - np.sum(within, axis=0))
        change = own.grouping.matrix.to_coefficients
        effects, values = change @ drawn, change @ values
        errors = np.sqrt((change @ covariances @ change.T).diagonal(0, 1, 2)).T
        sds = np.median(np.linalg.norm(change @ root, axis=2), axis=0)
        for term, name in enumerate(own.grouping.terms):
            found = quantiles(effects[:, term], tabled(level))
            pulls = values[term] / np.hypot(errors[term], sds[term])
            apart = _far_out(pulls, len(sds)) & (found["q05"] * found["q95"] > 0)
            yield pd.DataFrame(
                {"grouping": own.grouping.name, "level": own.grouping.labels, "term": name}
                | {"rows": np.bincount(block.codes)}
                | found
                | {"mean": effects[:, term].mean(axis=0), "sd": effects[:, term].std(axis=0)}
                | {"unpooled": values[term], "unpooled_se": errors[term], "apart": 1.0 * apart}
            )


def _unpooled(fit: Fit, block: Block, rest: Array) -> tuple[Array, Array]:
    """Each level's maximum likelihood effects beside the `rest`, and their covariances.

    Outliers are left out, unless they are most of the level. NaN stands for no finite answer.
    """
    model, effects = fit.model, np.zeros((len(block.values), block.count))
    good = ~fit.flagged | (block.totals(fit.flagged - 0.5) > 0)[block.codes]
    own = fit.residuals.own
    is_gaussian = model.family.has_width and model.linked
    for _ in range(1 if is_gaussian else 20):
        if is_gaussian:
            misses, weights = model.observed.values - rest, own["width"] ** -2
            weights = weights * model.design.measured
        else:
            location, slope = rest + block.at_rows(effects), np.ones(1)
            if not model.linked:
                slope = model.family.link.forward_slope(location, model.margin)
                location = model.family.link.forward(location, model.margin)
            misses, weights, _ = working(parabola(model.family, model.design, location, own), slope)
        weighted = block.values * weights * good
        products = np.array([[block.totals(a * b) for b in block.values] for a in weighted]).T
        scales = np.sqrt(products.diagonal(0, 1, 2)) + 1e-150
        units = scales[:, None] * scales[..., None]
        known = np.linalg.det(products / units) > 1e-10
        products[~known] = (units * np.eye(len(effects)))[~known]
        covariances = np.linalg.inv(products / units) / units
        step = np.matvec(covariances, np.array([block.totals(w * misses) for w in weighted]).T).T
        step = np.where(known, step, 0)
        if not is_gaussian:
            length = np.sqrt(block.totals(block.at_rows(step) ** 2) / np.bincount(block.codes))
            length /= model.effect_size
            step, known = step / np.maximum(length, 1), known & (length < 1e-3)
        effects += step
    return np.where(known, effects, np.nan), np.where(known[:, None, None], covariances, np.nan)


def _far_out(pulls: Array, tests: int) -> Array:
    """By Student's t against the other levels, allowing for the number of levels and terms."""
    count = np.isfinite(pulls).sum()
    if count < 4:
        return np.zeros(len(pulls), bool)
    squares = (pulls - np.nanmean(pulls)) ** 2 * count / (count - 1)
    others = (np.nansum(squares) * (count - 1) / count - squares) / (count - 2)
    chance = _FALSE_ALARMS / (2 * count * tests)
    if not (squares > NormalDist().inv_cdf(chance) ** 2 * others).any():
        return np.zeros(len(pulls), bool)  # Student's limit is further out, and slow to import.
    from scipy.special import stdtrit

    return squares > stdtrit(count - 2, chance) ** 2 * others
