"""The one path from a problem to checked draws: search, sample, diagnose, cross-check."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.chains import Chains, Merit
from bayeswork.inference.modes import Search, search
from bayeswork.inference.problem import Problem
from bayeswork.inference.records import LeaveOneOut, PosteriorRecord, Sampler
from bayeswork.inference.sampling import sample
from bayeswork.parallel import one_thread
from bayeswork.runtime import Density

if TYPE_CHECKING:
    from xarray import DataTree

MOST_LOO_ROWS = 1000
_LOO_DRAWS = 1000
_UNEVEN = "no proposal was found that covers the whole posterior"
_UNRESOLVABLE = "the model misses the data by so much that floats cannot resolve its posterior"
_NOTHING_TO_CHECK = "the main sampler gave no usable draws"


@dataclass(frozen=True)
class Posterior:
    """`record` is a posterior of result.json. Draws and points start with (chain, draw)."""

    record: PosteriorRecord
    draws: Arrays
    stats: Arrays
    points: Array
    emcee: Arrays | None = None
    usable: bool = True  # False where the draws are not even worth a cross-check.

    def amended(self, **changes: Any) -> Posterior:
        """The same draws, with these fields of the record changed."""
        return replace(self, record=replace(self.record, **changes))

    def some_points(self, count: int) -> Array:
        """About `count` unconstrained draws, evenly spaced, as (draw, coordinate)."""
        flat = self.points.reshape(-1, self.points.shape[-1])
        return flat[:: max(1, len(flat) // count)]

    def tree(self, dims: Mapping[str, Mapping[str, Array]] | None = None) -> DataTree:
        """The draws as ArviZ takes them. emcee's are in the group `emcee`.

        `dims` may give a variable's own dimensions, each with its labels.
        """
        from bayeswork.inference.trees import as_tree

        second = {"emcee": self.emcee} if self.emcee else {}
        return as_tree({"posterior": self.draws, "sample_stats": self.stats, **second}, dims or {})


def infer(
    problem: Problem,
    *,
    seed: int | list[int],
    check: bool = True,
    loo: bool = True,
    patient: bool = True,
) -> Posterior:
    """Sample until the result is trusted, or the budget ends.

    Unless `patient`, the budget ends before the slow, Hamiltonian sampler would take over.
    """
    own, second = np.random.default_rng(seed).spawn(2)
    with one_thread(), np.errstate(all="ignore"):
        posterior = _sampled(problem, own, breadth=1, patient=patient)
        if check and posterior.usable:
            posterior = _checked(problem, posterior, own, second, patient)
        if loo and "log_likelihood" in problem.density.model.per_row:
            posterior = posterior.amended(loo=_loo(problem.density, posterior.points))
    return posterior


def diagnosed(draws: Arrays, stats: Arrays, points: Array, sampler: dict[str, Any]) -> Posterior:
    """Any sampler's draws, with their summaries and the verdict before a cross-check."""
    from bayeswork.inference.diagnostics import doubts, scalars, summarise

    summaries = {name: summarise(values) for name, values in scalars(draws).items()}
    found = doubts(summaries, stats["diverging"])
    chains, length = stats["diverging"].shape
    counts = {"chains": chains, "draws": length, "divergences": int(stats["diverging"].sum())}
    record = PosteriorRecord(
        parameters=summaries,
        unchecked="it was turned off",
        trusted=not found,
        doubts=found,
        sampler=Sampler(**sampler, **counts),
    )
    return Posterior(record, draws, stats, points)


def _sampled(
    problem: Problem, rng: np.random.Generator, *, breadth: int, patient: bool
) -> Posterior:
    """The best run that the main sampler makes."""
    from bayeswork.inference.diagnostics import least_ess

    found = search(problem, rng, breadth)
    best: dict[Merit, Posterior] = {}

    def judge(chains: Chains) -> Merit:
        stats = {"lp": chains.logp, "diverging": chains.diverging}
        settings = chains.settings | _search_record(found)
        posterior = diagnosed(problem.draws(chains.points), stats, chains.points, settings)
        record, ess = posterior.record, least_ess(posterior.record.parameters)
        evidence, error = chains.log_evidence(max(ess, 1))
        posterior = posterior.amended(log_evidence=evidence, log_evidence_error=error)
        if not chains.sound:
            doubt = _UNEVEN if found.resolvable else _UNRESOLVABLE
            posterior = posterior.amended(trusted=False, doubts=[doubt, *record.doubts])
        if not (ess and chains.sound):
            posterior = replace(posterior.amended(unchecked=_NOTHING_TO_CHECK), usable=False)
        merit = Merit(posterior.record.trusted, ess * chains.sound)
        best[merit] = posterior
        if len(best) > 1:
            del best[min(best)]
        return merit

    sample(problem.density, found, rng, judge, patient=patient)
    return best[max(best)]


def _search_record(found: Search) -> dict[str, Any]:
    masses = np.array([]) if found.modes is None else found.modes.log_mass
    modes = int(np.sum(masses > masses[:1] - np.log(100)))
    return {"starts": len(found.starts), "climbed": found.climbed, "modes": modes}


def _checked(
    problem: Problem,
    posterior: Posterior,
    own: np.random.Generator,
    second: np.random.Generator,
    patient: bool,
) -> Posterior:
    from bayeswork.inference.crosscheck import MOST_DIMENSIONS, cross_check

    size = problem.density.size
    if size > MOST_DIMENSIONS:
        why = f"it cannot sample {size} dimensions well (the limit is {MOST_DIMENSIONS})"
        return posterior.amended(unchecked=why)
    check = cross_check(problem, posterior.draws, second)
    if posterior.record.trusted and check.record.conclusive and check.doubt:
        # One of the two may have missed a mode. Both search again, more widely, and what either
        # has seen is not forgotten: they must not come to agree by both missing it.
        seen = np.vstack([posterior.some_points(len(check.ends)), check.ends])
        again = _sampled(problem.including(seen), own, breadth=6, patient=patient)
        if again.record.trusted:
            posterior = again
            check = cross_check(problem.including(check.ends), again.draws, second, breadth=6)
    doubts = [*posterior.record.doubts, *filter(None, [check.doubt])]
    verdict = {
        "cross_check": check.record,
        "unchecked": None,
        "trusted": not doubts,
        "doubts": doubts,
    }
    return replace(posterior.amended(**verdict), emcee=check.draws)


def _loo(density: Density, points: Array) -> LeaveOneOut | None:
    from bayeswork.inference.diagnostics import leave_one_out

    if next(density.per_row("log_likelihood", points[0, :1])).size > MOST_LOO_ROWS:
        return None
    thinned = points[:, :: ceil(points.shape[0] * points.shape[1] / _LOO_DRAWS)]
    values = np.concatenate(list(density.per_row("log_likelihood", thinned)))
    return leave_one_out(values.reshape(*thinned.shape[:2], -1))
