"""The one path from a problem to checked draws: search, sample, diagnose, cross-check."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from bayeswork.arrays import Array, Arrays
from bayeswork.inference.chains import Chains
from bayeswork.inference.density import Density, Problem
from bayeswork.inference.modes import Search, search
from bayeswork.inference.sampling import runs
from bayeswork.parallel import one_thread

if TYPE_CHECKING:
    from xarray import DataTree

MOST_LOO_ROWS = 1000
_LOO_DRAWS = 2000
_HOPELESS_ESS = 150  # After two such runs, the rest of the budget could not earn trust.
_NOTHING_TO_CHECK = "the main sampler gave no usable draws"


@dataclass(frozen=True)
class Posterior:
    """`record` is a posterior of result.json. Draws and points start with (chain, draw)."""

    record: dict[str, Any]
    draws: Arrays
    stats: Arrays
    points: Array
    emcee: Arrays | None = None

    def some_points(self, count: int) -> Array:
        """About `count` unconstrained draws, evenly spaced, as (draw, coordinate)."""
        flat = self.points.reshape(-1, self.points.shape[-1])
        return flat[:: max(1, len(flat) // count)]

    def tree(self, **groups: Arrays) -> DataTree:
        """The draws as ArviZ takes them. emcee's are in the group `emcee`."""
        from bayeswork.inference.trees import as_tree

        second = {"emcee": self.emcee} if self.emcee else {}
        return as_tree({"posterior": self.draws, "sample_stats": self.stats, **second, **groups})


def infer(
    problem: Problem, *, seed: int | list[int], check: bool = True, loo: bool = True
) -> Posterior:
    """Sample until the result is trusted, or the budget ends."""
    own, second = np.random.default_rng(seed).spawn(2)
    with one_thread(), np.errstate(all="ignore"):
        posterior = _sampled(problem, own, breadth=1)
        if check and posterior.record["unchecked"] != _NOTHING_TO_CHECK:
            posterior = _checked(problem, posterior, own, second)
        if loo and "log_likelihood" in problem.density.model.per_row:
            posterior.record["loo"] = _loo(problem.density, posterior.points)
    return posterior


def diagnosed(draws: Arrays, stats: Arrays, points: Array, sampler: dict[str, Any]) -> Posterior:
    """Any sampler's draws, with their summaries and the verdict before a cross-check."""
    from bayeswork.inference.diagnostics import doubts, scalars, summarise

    summaries = {name: summarise(values) for name, values in scalars(draws).items()}
    found = doubts(summaries, stats["diverging"])
    chains, length = stats["diverging"].shape
    counts = {"chains": chains, "draws": length, "divergences": int(stats["diverging"].sum())}
    record = {
        "parameters": summaries,
        "cross_check": None,
        "unchecked": "it was turned off",
        "trusted": not found,
        "doubts": found,
        "sampler": sampler | counts,
        "loo": None,
    }
    return Posterior(record, draws, stats, points)


def _sampled(problem: Problem, rng: np.random.Generator, breadth: int) -> Posterior:
    from bayeswork.inference.diagnostics import least_ess

    found = search(problem, rng, breadth)
    best: tuple[tuple[bool, float], Posterior, Chains] | None = None
    hopeless = 0
    for chains in runs(problem.density, found, rng):
        stats = {"lp": chains.logp, "diverging": chains.diverging}
        settings = chains.settings | _search_record(found)
        posterior = diagnosed(problem.draws(chains.points), stats, chains.points, settings)
        merit = posterior.record["trusted"], least_ess(posterior.record["parameters"])
        if best is None or merit > best[0]:
            best = merit, posterior, chains
        hopeless += chains.settings["method"] == "hamiltonian" and merit[1] < _HOPELESS_ESS
        if posterior.record["trusted"] or hopeless == 2:
            break
    assert best is not None
    (_, ess), posterior, chains = best
    log_evidence, error = chains.log_evidence(max(ess, 1))
    posterior.record.update(log_evidence=log_evidence, log_evidence_error=error)
    if not found.resolvable:
        doubt = "the model misses the data by so much that floats cannot resolve its posterior"
        posterior.record.update(trusted=False, doubts=[doubt], unchecked=_NOTHING_TO_CHECK)
    elif not ess:
        posterior.record.update(unchecked=_NOTHING_TO_CHECK)
    return posterior


def _search_record(found: Search) -> dict[str, Any]:
    masses = np.array([]) if found.modes is None else found.modes.log_mass
    modes = int(np.sum(masses > masses[:1] - np.log(100)))
    return {"starts": len(found.starts), "climbed": found.climbed, "modes": modes}


def _checked(
    problem: Problem, posterior: Posterior, own: np.random.Generator, second: np.random.Generator
) -> Posterior:
    from bayeswork.inference.crosscheck import MOST_DIMENSIONS, cross_check

    size = problem.density.size
    if size > MOST_DIMENSIONS:
        why = f"it cannot sample {size} dimensions well (the limit is {MOST_DIMENSIONS})"
        return replace(posterior, record=posterior.record | {"unchecked": why})
    check = cross_check(problem, posterior.draws, second)
    if posterior.record["trusted"] and check.record["conclusive"] and check.doubt:
        # One of the two may have missed a mode. Both search again, more widely.
        posterior = _sampled(problem, own, breadth=6)
        check = cross_check(problem, posterior.draws, second, breadth=6)
    doubts = [*posterior.record["doubts"], *filter(None, [check.doubt])]
    verdict = {
        "cross_check": check.record,
        "unchecked": None,
        "trusted": not doubts,
        "doubts": doubts,
    }
    return replace(posterior, record=posterior.record | verdict, emcee=check.draws)


def _loo(density: Density, points: Array) -> dict[str, Any] | None:
    from bayeswork.inference.diagnostics import leave_one_out

    if next(density.per_row("log_likelihood", points[0, :1])).size > MOST_LOO_ROWS:
        return None
    thinned = points[:, :: ceil(points.shape[0] * points.shape[1] / _LOO_DRAWS)]
    values = np.concatenate(list(density.per_row("log_likelihood", thinned)))
    return leave_one_out(values.reshape(*thinned.shape[:2], -1))
