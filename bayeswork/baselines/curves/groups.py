"""The one solution of a curve that suits its pooled parameters.

The search sees one curve for all groups. Two sets of values may draw that equally well, as when two
rates trade places, and yet differ in how well the pooled ones can follow each group.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.curves.descent import settle
from bayeswork.baselines.curves.exploring import Exploration
from bayeswork.baselines.curves.problem import CurveProblem
from bayeswork.baselines.elimination import Block, Elimination, is_affordable
from bayeswork.baselines.mixed import restricted_fit
from bayeswork.formulas import Prior

_WILD = 4.0  # In robust scales.
_CLOSE = 6.0  # In deviance.
_APART = 5.0  # In sds.


@np.errstate(all="ignore")
def for_groups(
    found: Exploration,
    problem: CurveProblem,
    blocks: Sequence[tuple[str, Block]],
    rows: Array,
    priors: Mapping[int, Prior],
) -> tuple[Exploration, bool]:
    """With whether another solution is about as good.

    Each block comes with its parameter, and the problem has these of the blocks' `rows`.
    """
    first, rules = found.solutions[0], found.symmetries.rules
    points = np.vstack([found.solutions, found.symmetries.made(list(rules.values()), first)])
    likely = np.ones(len(points), bool)
    for j, (low, high) in ((j, prior.bulk) for j, prior in priors.items()):
        likely &= (low <= points[:, j]) & (points[:, j] <= high)
    kept: list[int] = []
    for index in np.flatnonzero(likely | (not likely.any())):
        sds = np.linalg.norm(problem.root(points[index]), axis=1)
        if (np.abs(points[kept] - points[index]) > _APART * sds).any(axis=1).all():
            kept.append(int(index))
    if len(kept) > 1 and is_affordable([block for _, block in blocks]):
        losses = np.array([_deviance(problem, points[index], blocks, rows) for index in kept])
        kept = [
            index for index, loss in zip(kept, losses, strict=True) if loss < losses.min() + _CLOSE
        ] or kept
    best = points[kept[0]]
    rules = {(i, j): move for (i, j), move in rules.items() if best[i] >= np.append(best, 0)[j]}
    plain = settle(replace(problem, robust=False), best[None])[0]
    symmetries = replace(found.symmetries, rules=rules)
    own = replace(found, solutions=best[None], least_squares=plain, symmetries=symmetries)
    # What a rule would rename is no second solution.
    return own, any(index < len(found.solutions) for index in kept[1:])


def _deviance(
    problem: CurveProblem, point: Array, blocks: Sequence[tuple[str, Block]], rows: Array
) -> float:
    """Of a mixed model on the curve's tangent, with wild rows drawn in."""
    curve, misses = problem.curve, problem.residuals(point[None])
    reach, slopes = _WILD * problem.scale(misses), curve.slopes(point)
    system = Elimination(
        [
            Block(own.codes[rows], own.values[:, rows] * slopes[name] / problem.errors, own.count)
            for name, own in blocks
        ]
    )
    matrix = np.linalg.qr(curve.linearise(point[None], problem.free, 1 / problem.errors)[1][0].T).Q
    tamed, ones = misses.clip(-reach, reach)[0], np.ones(len(curve))
    return restricted_fit(system, matrix, tamed, ones, scatter=True).deviance
