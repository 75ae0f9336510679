"""Draws with their summaries and their verdict."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from bayeswork.arrays import Array, Arrays
from bayeswork.draws import LOG_PRIOR, Dims, Groups, labelled, tree_of
from bayeswork.inference.chains import Chains
from bayeswork.inference.diagnostics import doubts, least_ess, summaries
from bayeswork.inference.records import PosteriorRecord

if TYPE_CHECKING:
    from xarray import DataTree

    from bayeswork.runtime import Density


@dataclass(frozen=True)
class Posterior:
    """`record` is a posterior of result.json. Draws and points start with (chain, draw).

    With many effects, only every few draws keep their points.

    `emcee` holds emcee's draws, if it was the second sampler. `usable` is false where the draws
    are not even worth a cross-check.
    """

    record: PosteriorRecord
    draws: Arrays
    stats: Arrays
    points: Array
    emcee: Arrays | None = None
    usable: bool = True
    observations: Groups | None = None  # Of a user's model, which cannot be run again later.
    log_prior: Arrays | None = None

    @property
    def ess(self) -> float:
        """The least effective sample size of any scalar."""
        return least_ess(self.record.parameters)

    def amended(self, **changes: Any) -> Posterior:
        """The same draws, with these fields of the record changed."""
        return replace(self, record=replace(self.record, **changes))

    def with_log_prior(self, density: Density) -> Posterior:
        """As one sum, since the names in a built-in model's graph mean nothing to a user."""
        if self.log_prior:
            return self
        terms = list(density.log_prior(self.points).values())
        return replace(self, log_prior={"priors": sum(terms[1:], terms[0])})

    def some_points(self, count: int) -> Array:
        """About `count` unconstrained draws, evenly spaced, as (draw, coordinate)."""
        flat = self.points.reshape(-1, self.points.shape[-1])
        return flat[:: max(1, len(flat) // count)]

    def groups(self, dims: Dims | None = None) -> Groups:
        """The draws in ArviZ's groups, for `draws.Trees`. emcee's are in the group `emcee`."""
        groups = {"posterior": self.draws, "sample_stats": self.stats}
        optional = {LOG_PRIOR: self.log_prior, "emcee": self.emcee}
        return labelled(groups | {name: own for name, own in optional.items() if own}, dims or {})

    def tree(self, dims: Dims | None = None) -> DataTree:
        """The same as a DataTree, at the cost of importing xarray."""
        return tree_of(self.groups(dims))


def diagnosed(chains: Chains, draws: Arrays) -> Posterior:
    """Any sampler's draws, with their summaries and the verdict before a cross-check."""
    parameters = summaries(draws)
    found = [*filter(None, [chains.flaw]), *doubts(parameters, chains.diverging)]
    usable = bool(least_ess(parameters)) and not chains.flaw
    count, length = chains.diverging.shape
    divergences = int(chains.diverging.sum())
    record = PosteriorRecord(
        parameters=parameters,
        unchecked="it was turned off" if usable else "the main sampler gave no usable draws",
        trusted=not found,
        doubts=found,
        sampler=replace(chains.sampler, chains=count, draws=length, divergences=divergences),
        log_evidence=chains.evidence.value,
        log_evidence_error=chains.evidence.error,
    )
    stats = ({} if chains.logp is None else {"lp": chains.logp}) | {"diverging": chains.diverging}
    return Posterior(record, draws, stats, chains.points, usable=usable)


def best_of(attempts: Iterable[Posterior]) -> Posterior:
    """The first that is trusted, or else the one with most effective draws."""
    best = None
    for posterior in attempts:
        if posterior.record.trusted:
            return posterior
        if best is None or (posterior.usable, posterior.ess) > (best.usable, best.ess):
            best = posterior
    assert best is not None
    return best
