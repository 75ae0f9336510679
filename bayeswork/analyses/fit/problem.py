"""A regression as a problem for the samplers."""

from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.design import Design
from bayeswork.inference import Posterior, Problem
from bayeswork.inference.convergence import r_hat
from bayeswork.inference.modes import climb, search
from bayeswork.models import guide
from bayeswork.models.model import Model, per_row
from bayeswork.models.parts import Misses
from bayeswork.models.terms import Pooled

_SKETCH_ROWS = 1000
_WILDEST_ROWS = 10
_TREE_DEPTH = 6  # Longer paths only wander in the tails of a prior, for minutes.
_MOST_GUIDES, _SETTLED = 8, 0.3  # The guides are fitted again until the peak moves by less.
_CLIMBERS = 2
_MANY_COEFFICIENTS = 100
_MOST_WITHOUT_GRADIENT = 64  # So few dimensions are then better sampled all together.
_MOST_R_HAT = 1.1  # Among many effects, each with few draws, some pass 1.01 by chance.


def problem(model: Model) -> Problem:
    """A large table is searched on some of its rows."""
    density, few = model.density(), _few_rows(model)
    is_whole = few is model.design or model.effects_by_owner or model.design.covariance
    sketch = None if is_whole else model.density(few)

    def starts(rng: np.random.Generator, count: int) -> Array:
        return (sketch or density).pack(model.starts(few, rng, count))

    climbers = model.predictor.climbers
    if len(model.predictor.names) > _MANY_COEFFICIENTS and not model.has_outliers:
        climbers = climbers or 1  # Each step is costly, and without outliers there is one peak.
    plain = Problem(
        density,
        starts,
        sketch,
        model.reported,
        tree_depth=_TREE_DEPTH,
        climbers=climbers,
        walkers_alone=bool(model.changes),
        stepped=tuple(density.places[name].item() for name in model.predictor.jumps.values()),
    )
    return _with_guides(model, plain) if model.effects_by_owner else plain


def with_effects(model: Model, task: Problem, posterior: Posterior) -> Posterior:
    """Its points become the model's own, which hold z."""
    points = guide.unguided(model, task.density, posterior.points)
    doubts = list(posterior.record.doubts)
    for term, own in guide.places(model, task.density).items():
        # A small group with an outlier may have two solutions, which no parameter would show.
        if isinstance(term, Pooled) and posterior.usable:
            disagreement = r_hat(np.moveaxis(points[..., own.ravel()], 2, 0))
            if disagreement.max() > _MOST_R_HAT:
                label = term.grouping.labels[disagreement.argmax() % own.shape[1]]
                doubts.append(f"the chains disagree on the effect of {term.grouping.name} {label}")
    return replace(posterior, points=points).amended(doubts=doubts, trusted=not doubts)


def _few_rows(model: Model) -> Design:
    """The wildest rows can make modes of their own, so they are among them."""
    design, size = model.design, max(_SKETCH_ROWS, 10 * len(model.predictor.names))
    if len(design) <= 3 * size:
        return design
    some = np.random.default_rng(0).permutation(len(design))[:size]
    return design[np.union1d(some, model.first_pulls.argsort()[-_WILDEST_ROWS:])]


@np.errstate(all="ignore")
def _with_guides(model: Model, plain: Problem) -> Problem:
    """The guides and the peak that they are fitted at improve each other in turn."""
    rng, density = np.random.default_rng(0), plain.density
    effects = tuple(own.ravel() for own in guide.places(model, density).values())
    firsts = plain.starts(rng, 12 * _CLIMBERS)
    guided = guide.guided(model, density, firsts[density.logp(firsts).argmax()], is_rough=True)
    firsts = guide.moved(firsts, density, guided)
    task = replace(
        plain, density=guided, starts=lambda *_: firsts, effects=effects, climbers=_CLIMBERS
    )
    peaks, centre = search(task, rng).modes, np.zeros(density.size)
    assert peaks
    centre[task.shared] = peaks.points[0]
    rounds = []
    for _ in range(_MOST_GUIDES):
        guided, earlier = guide.guided(model, task.density, centre, is_rough=False), peaks.logp[0]
        centre, task = guide.moved(centre, task.density, guided), replace(task, density=guided)
        held = task.held()
        peaks = climb(held.density, centre[None, task.shared], peaks.roots[:1], held.stepped)
        centre[task.shared] = peaks.points[0]
        if abs(peaks.logp[0] - earlier) < _SETTLED:
            break
        rounds.append((peaks, guided, centre))
    else:  # Terms that can stand in for each other may overshoot, by more in each round.
        peaks, guided, centre = max(rounds, key=lambda own: own[0].logp[0])
        task = replace(task, density=guided)
    root, observed = peaks.roots[0], model.observed.values
    misses = np.abs(observed - per_row(guided, "location", centre[None]))
    some = np.argsort(misses[0])[:: 1 + len(observed) // _SKETCH_ROWS]
    # Rows that share little noise may share a small part for long, or a large part briefly.
    has_others = model.has_outliers or (model.series and model.family.has_width)

    def starts(rng: np.random.Generator, count: int) -> Array:
        """Around that peak. Where there may be others, half have any noise."""
        points = np.tile(centre, (count, 1))
        points[1:, task.shared] += 2 * rng.standard_normal((count - 1, len(root))) @ root.T
        if has_others:
            half = points[count // 2 :]
            own = Misses(misses[:, some].repeat(len(half), axis=0), observed[some], rng)
            half[:] = guided.pack(model.noise_starts(own, guided.parameters(half)))
        return points

    task = replace(task, starts=starts, climbers=None if has_others else _CLIMBERS)
    if not density.model.gradient and density.size <= _MOST_WITHOUT_GRADIENT:
        return replace(task, effects=(), climbers=_CLIMBERS)
    return task
