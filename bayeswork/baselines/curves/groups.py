"""The one solution of a curve that suits its pooled parameters.

The search sees one curve for all groups. Two sets of values may draw that equally well, as when two
rates trade places, and yet differ in how well the pooled ones can follow each group.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.exploring import Exploration
from bayeswork.baselines.curves.problem import Problem
from bayeswork.baselines.elimination import Block
from bayeswork.formulas import Prior

_ROUNDS = 10
_CLOSE = 3.0  # In log likelihood.
_APART = 5.0  # In sds.


@np.errstate(all="ignore")
def for_groups(
    found: Exploration,
    problem: Problem,
    blocks: Sequence[tuple[int, Block]],
    priors: Mapping[int, Prior],
) -> tuple[Exploration, bool]:
    """With whether another solution is about as good. Each block comes with its parameter."""
    first, rules = found.solutions[0], found.symmetries.rules
    points = np.vstack([found.solutions, found.symmetries.made(list(rules.values()), first)])
    likely = np.ones(len(points), bool)
    for j, (low, high) in ((j, prior.bulk) for j, prior in priors.items()):
        likely &= (low <= points[:, j]) & (points[:, j] <= high)
    likely |= not likely.any()
    losses = np.where(likely, [_loss(problem, point, blocks) for point in points], np.inf)
    close = np.flatnonzero(losses <= np.nanmin(losses) + _CLOSE)
    best, others = points[close[0]], points[close[close < len(found.solutions)]]
    rules = {(i, j): move for (i, j), move in rules.items() if best[i] >= np.append(best, 0)[j]}
    plain = replace(problem, robust=False).descend(best, rounds=20, tolerance=1e-9)
    is_apart = np.abs(others - best) > _APART * np.linalg.norm(problem.root(best), axis=1)
    kept = replace(found, solutions=best[None], least_squares=plain)
    return replace(kept, symmetries=replace(found.symmetries, rules=rules)), bool(is_apart.any())


def _loss(problem: Problem, point: Array, blocks: Sequence[tuple[int, Block]]) -> float:
    """Minus a log likelihood, once each level's effects have been fitted along the tangent."""
    curve, misses = problem.curve, problem.residuals(point[None])[0]
    slopes = curve.slopes(point) / problem.errors
    columns = [(block, slopes[k] * values) for k, block in blocks for values in block.values]
    for block, column in columns * _ROUNDS:
        effects = block.totals(column * misses) / (block.totals(column**2) + 1e-300)
        misses = misses - column * effects[block.codes]
    return len(misses) * float(np.log(np.abs(misses).mean()))
