"""The one path from a problem to checked draws: search, sample, diagnose, cross-check."""

from dataclasses import replace
from math import ceil

import numpy as np

from bayeswork.inference import modes
from bayeswork.inference.crosscheck import cross_check
from bayeswork.inference.loo import leave_one_out
from bayeswork.inference.posterior import Posterior, best_of
from bayeswork.inference.problem import Problem, Seed, Streams, streams
from bayeswork.inference.records import LeaveOneOut
from bayeswork.inference.sampling import attempts
from bayeswork.parallel import one_thread
from bayeswork.runtime import Density

MOST_LOO_ROWS = 1000
_MOST_LOO_VALUES = 1_000_000
_WIDER = 6


def infer(
    problem: Problem,
    *,
    seed: Seed,
    check: bool = True,
    loo: bool = True,
    thorough: bool = True,
    search: modes.Search | None = None,
) -> Posterior:
    """Sample until the result is trusted, or the budget ends.

    Unless it is `thorough`, the budget is small and NUTS never takes over. `search` is what
    `laplace_evidence` found for this problem.
    """
    random = streams(seed)
    with one_thread(), np.errstate(all="ignore"):
        found = search or modes.search(problem, random.search)
        posterior = best_of(attempts(problem, found, random.main, thorough=thorough))
        if check and posterior.usable:
            posterior = checked(problem, posterior, random, thorough)
        if loo and "log_likelihood" in problem.density.model.per_row:
            posterior = posterior.amended(loo=_loo(problem.density, posterior))
    return posterior


def checked(problem: Problem, posterior: Posterior, random: Streams, thorough: bool) -> Posterior:
    thorough = thorough and posterior.record.trusted  # A slow check could not save it.
    check = cross_check(problem, posterior, random.second, thorough=thorough)
    if posterior.record.trusted and check.record.conclusive and check.doubt:
        # One of the two may have missed a mode. Both search again, more widely, and what either
        # has seen is not forgotten: they must not come to agree by both missing it.
        wider = problem.including(np.vstack([posterior.some_points(len(check.ends)), check.ends]))
        found = modes.search(wider, random.search, _WIDER)
        again = best_of(attempts(wider, found, random.main, thorough=thorough))
        if again.record.trusted:
            posterior, wider = again, problem.including(check.ends)
            check = cross_check(wider, posterior, random.second, thorough=thorough, breadth=_WIDER)
    doubts = [*posterior.record.doubts, *filter(None, [check.doubt])]
    return replace(posterior, emcee=check.emcee).amended(
        cross_check=check.record, unchecked=None, trusted=not doubts, doubts=doubts
    )


def _loo(density: Density, posterior: Posterior) -> LeaveOneOut | None:
    rows = next(density.per_row("log_likelihood", posterior.points[0, :1])).size
    if not 0 < rows <= MOST_LOO_ROWS:
        return None
    thinning = ceil(posterior.points[..., 0].size * rows / _MOST_LOO_VALUES)
    points = posterior.points[:, ::thinning]
    values = np.concatenate(list(density.per_row("log_likelihood", points)))
    thinning *= ceil(posterior.stats["lp"].shape[1] / posterior.points.shape[1])
    draws = {name: kept[:, ::thinning] for name, kept in posterior.draws.items()}
    return leave_one_out(values.reshape(*points.shape[:2], -1), draws)
