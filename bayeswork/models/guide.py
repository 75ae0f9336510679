"""Fit the guides of a model's effects, from how each row's likelihood bends near one point.

The terms act in turn, and the later ones follow whatever the earlier ones do. So each term's guide
is what the rows say of it once the later terms have taken their share.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.baselines.elimination import Block
from bayeswork.baselines.far_values import MAD_TO_SD
from bayeswork.models.model import Model, as_data, per_row
from bayeswork.models.tangent import Tangent
from bayeswork.models.terms import Effects
from bayeswork.models.terms.effects import Guide
from bayeswork.runtime import Density

_NUDGE = 0.1  # In a typical row's sds.
_WILD = 4.0  # In sds.


class _Later(NamedTuple):
    """A later term, with the covariance of each level's effects given the rest."""

    block: Block
    weights: Array
    covariance: Array
    root: Array  # Of its prior's covariance.


def places(model: Model, density: Density) -> dict[Effects, Array]:
    """Where each term's z lies in a point, in the order of the graph's z."""
    found = density.places
    terms = (term for own in model.effects_by_owner.values() for term in own)
    return {term: np.array([found[name] for name in term.free]) for term in terms}


def moved(points: Array, old: Density, new: Density) -> Array:
    """The same values under another guide, which may sample an sd in another unit."""
    return new.pack(old.parameters(points.reshape(-1, old.size))).reshape(points.shape)


def unguided(model: Model, density: Density, points: Array) -> Array:
    """The points of a guided density as the model's own, which hold z."""
    whole = moved(points, density, model.light_density)
    own = np.concatenate([each.ravel() for each in places(model, density).values()])
    whole[..., own] = per_row(density, "z", points).reshape(*points.shape[:-1], -1)
    return whole


def guided(model: Model, density: Density, point: Array, *, is_rough: bool) -> Density:
    """The density with guides for this point of its own. It `is_rough` if it is far from a mode."""
    values, data = density.parameters(point[None]), dict[str, Array]()
    whole = unguided(model, density, point[None])[0]
    z = {term: whole[own] for term, own in places(model, density).items()}
    coordinates = model.predictor.coordinates(values)[0]
    for owner, terms in model.effects_by_owner.items():
        predictor = per_row(density, f"{owner}predictor", point[None])[0]
        if is_rough and owner:
            continue
        blocks = {term: term.block(model, model.design) for term in terms}
        if is_rough and not (model.family.has_width and model.linked):
            score, weights = _by_observed(model, predictor)
        elif not owner and _cross_the_series(model, blocks.values()):
            score, weights = _by_innovations(model, density, point, predictor)
            data["shared.is_crossed"] = np.ones(())
        else:
            score, weights = _by_nudging(model, density, point, owner)
        z |= {term: z[term].reshape(len(block.values), -1) for term, block in blocks.items()}
        effects = {term: term.at_levels(values, z[term])[0] for term in terms}
        tangent = Tangent.at(model, coordinates, blocks, effects)
        predictor = predictor if tangent.linear is None else tangent.linear
        data |= {f"slope.{name}": own for name, own in tangent.slopes.items()}
        data |= _guide_data(tangent.blocks, owner, values, z, predictor, score, weights)
    return density.with_data(as_data(data))


def _cross_the_series(model: Model, blocks: Iterable[Block]) -> bool:
    """Whether all terms change from row to row, so that shared noise cannot blur them."""
    if not (model.series and model.family.has_width and model.linked):
        return False
    order = model.series.sequence(model, model.design)[0]
    for block in blocks:
        values, is_same = block.values[:, order], np.diff(block.codes[order]) == 0
        if np.sum(values[:, 1:] * values[:, :-1] * is_same) > np.sum(values**2) / 3:
            return False
    return True


def _by_observed(model: Model, predictor: Array) -> tuple[Array, Array]:
    """Far from the mode, Newton's step on a link would overshoot."""
    values, errors = model.observed
    sds = errors.mean
    if model.family.has_width:
        sds = np.hypot(sds, np.median(model.first_misses))
    if not model.linked:
        values, sds = model.family.link.inverse(values), sds * model.family.link.slope(values)
    return (values - predictor) / sds**2, sds**-2.0


def _by_innovations(
    model: Model, density: Density, point: Array, predictor: Array
) -> tuple[Array, Array]:
    """From each row's miss given those before it. Their common level is that of the plain misses.

    Slow noise would take up an error in that level, and the guide would never mend it.
    """
    pull, width = (per_row(density, name, point[None])[0] for name in ("pull", "width"))
    innovations, weights = pull.clip(-_WILD, _WILD) * width, width**-2.0
    if model.design.measured.all():
        misses = model.observed.values - predictor
        reach = _WILD * MAD_TO_SD * np.median(np.abs(misses))
        innovations += np.average(misses.clip(-reach, reach) - innovations, weights=weights)
    return innovations * weights, weights


def _by_nudging(model: Model, density: Density, point: Array, owner: str) -> tuple[Array, Array]:
    """Each row's slope and curvature. Where rows share noise, only their sums mean anything."""
    step = _NUDGE
    if not owner:
        sds = np.minimum(model.observed.errors.mean, 1)
        if model.family.has_width:
            sds = per_row(density, "width", point[None])[0]
        if not model.linked:
            sds = sds * model.family.link.slope(per_row(density, "location", point[None])[0])
        step *= np.median(sds)
    below, here, above = (
        next(density.with_data({f"data.{owner}nudge": nudge}).per_row("log_likelihood", point))[0]
        for nudge in (-step, 0, step)
    )
    score, weights = (above - below) / (2 * step), (2 * here - above - below) / step**2
    score, weights = (np.nan_to_num(v, posinf=0, neginf=0) for v in (score, weights))
    # The curvature in a width's log is small wherever a row happens to lie near the curve.
    return score, np.maximum(np.full(len(score), weights.mean()) if owner else weights, 0)


def _guide_data(
    blocks: dict[Effects, Block],
    owner: str,
    values: Arrays,
    z: dict[Effects, Array],
    predictor: Array,
    score: Array,
    weights: Array,
) -> Arrays:
    data, later = dict[str, Array](), list[_Later]()
    noise = values[f"{owner}guide.variance"][0]
    for term, block in reversed(blocks.items()):
        size = len(block.values)
        effects, prior_pull = term.at_levels(values, z[term])
        predictor = predictor - block.at_rows(effects)
        own = block.values * weights
        for other in later:
            own = own - _taken(other, block)
        variances = [noise, *(other.root[0, 0] ** 2 for other in later)]
        blame = _variance_shares(block, weights, later) / variances
        data |= {term.named("blame", k): each for k, each in enumerate(blame)}

        precision = _definite(_products(own, block.values, block.codes, block.count))
        slope = np.array([block.totals(column * score) for column in block.values])
        pull = slope + np.matvec(precision, effects.T).T
        pull += [block.totals(column * predictor) for column in own]
        data |= term.guide_data(Guide(own, precision, pull))
        data |= {f"{n}.negligible": least for n, least in term.resolutions(precision).items()}

        root = term.root(values, size)[0]
        covariance = root @ np.linalg.inv(np.eye(size) + root.T @ precision @ root) @ root.T
        move = np.matvec(covariance, (slope - prior_pull).T).T
        score = score - (own * move[:, block.codes]).sum(axis=0)
        later.insert(0, _Later(block, own, covariance, root))
    return data


def _variance_shares(block: Block, weights: Array, later: list[_Later]) -> Array:
    """How much the noise and each later term add to the variance of a term's estimate.

    A later term that the rows pin down adds little, however wide its prior is.
    """
    rest, variances = block.values[:1], []
    for other in later:
        moves, cells = _following(other, block, rest)
        rest = rest - np.vecdot(other.block.values.T, moves[cells, :, 0])
        variances.append(np.sum(np.linalg.solve(other.root, moves[..., 0].T) ** 2))
    shares = np.array([weights @ rest[0] ** 2 + 1e-300, *variances])
    return shares / shares.sum()


def _following(later: _Later, block: Block, values: Array) -> tuple[Array, Array]:
    """How a later term's effects follow `values` in each pair of levels, and each row's pair."""
    pairs, cells = np.unique(
        block.codes * later.block.count + later.block.codes, return_inverse=True
    )
    shared = _products(later.weights, values, cells, len(pairs))
    return later.covariance[pairs % later.block.count] @ shared, cells


def _taken(later: _Later, block: Block) -> Array:
    """The part of a term's weights that a later term takes."""
    moves, cells = _following(later, block, block.values)
    if len(moves) == 1:
        return moves[0].T @ later.weights
    return np.sum([moves[cells, k].T * weights for k, weights in enumerate(later.weights)], axis=0)


def _products(left: Array, right: Array, codes: Array, count: int) -> Array:
    """Each level's sums of products, as (level, left, right)."""
    if count == 1:
        return (left @ right.T)[None]
    return np.array([[np.bincount(codes, a * b, count) for a in left] for b in right]).T


def _definite(matrices: Array) -> Array:
    """With no negative curvature, whatever the terms' units."""
    units = np.sqrt(np.abs(matrices.diagonal(0, 1, 2))) + 1e-150
    units = units[:, None] * units[..., None]
    curvatures, axes = np.linalg.eigh((matrices + matrices.mT) / 2 / units)
    return (axes * np.maximum(curvatures, 0)[:, None]) @ axes.mT * units
