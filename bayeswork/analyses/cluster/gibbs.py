"""A sampler for mixtures with many parameters, where general samplers are slow.

Each sweep assigns every row to a component, and proposes the components from the conjugate
posterior of their rows. Metropolis's rule then judges the proposal by the model's own density, so
the draws follow that density whatever the proposal leaves out.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.chains import Chains, Evidence
from bayeswork.inference.records import Sampler
from bayeswork.runtime import Density

_BURN_IN = 50
_FIRST_LENGTH, _MOST_KEPT = 400, 800
_NEGLIGIBLE_PULL = 1e-6


class _State(NamedTuple):
    """Arrays start with (chain, component). A precision is UᵀU, for the upper triangle U."""

    mass: Array
    mean: Array
    triangle: Array


class _Conjugate(NamedTuple):
    """The proposal that follows from one assignment of the rows."""

    counts: Array
    sums: Array
    freedom: Array
    scatter: Array


@dataclass(frozen=True)
class Gibbs:
    """`density` is of the model in models/mixture.py, with the same two prior settings."""

    density: Density
    concentration: float
    prior_rows: float
    runs: int = 4

    def __call__(self, starts: Array, rng: np.random.Generator) -> Iterator[Chains]:
        """Runs of one chain from each start, each twice as long as the last."""
        sweeps = islice(self.sweeps(starts, rng), _BURN_IN, None)
        done: list[tuple[Array, Array, Array]] = []
        length, thinning = _FIRST_LENGTH, 1
        for _ in range(self.runs):
            if length > _MOST_KEPT:
                done, length, thinning = done[1::2], length // 2, 2 * thinning
            done += islice(sweeps, thinning - 1, thinning * (length - len(done)), thinning)
            points, logp, taken = (np.stack(part, 1) for part in zip(*done, strict=True))
            length *= 2
            sampler = Sampler(
                method="gibbs", burn_in=_BURN_IN, thinning=thinning, acceptance=float(taken.mean())
            )
            yield Chains(points, logp, np.zeros(logp.shape, bool), sampler, Evidence())

    def sweeps(
        self, points: Array, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array, Array]]:
        start = self.density.parameters(points)
        state = _State(*(start[name] for name in _State._fields))
        logp, log_shares = self.density.logp(points), self._log_shares(points)
        while True:
            below = np.exp(np.maximum(log_shares, -100)).cumsum(axis=1)[:, :-1] < rng.random(
                log_shares[:, :1].shape
            )
            assigned = below.sum(axis=1, keepdims=True) == np.arange(log_shares.shape[1])[:, None]
            conjugate = self._conjugate(assigned)
            proposed = self._draw(conjugate, rng)
            new_points = packed(self.density, *proposed)
            new_logp, new_shares = self.density.logp(new_points), self._log_shares(new_points)
            log_odds = new_logp - logp + np.sum(new_shares - log_shares, (1, 2), where=assigned)
            log_odds += self._log_proposal(conjugate, state) - self._log_proposal(
                conjugate, proposed
            )
            taken = log_odds > -rng.standard_exponential(len(points))
            points, logp, log_shares, *parts = (
                np.where(taken.reshape(-1, *[1] * (old.ndim - 1)), new, old)
                for new, old in zip(
                    (new_points, new_logp, new_shares, *proposed),
                    (points, logp, log_shares, *state),
                    strict=True,
                )
            )
            state = _State(*parts)
            yield points, logp, taken

    @property
    def _size(self) -> int:
        return len(self.density.data["middle"])

    def _log_shares(self, points: Array) -> Array:
        terms = np.concatenate(list(self.density.per_row("log_terms", points)))
        terms -= terms.max(axis=1, keepdims=True)
        return terms - np.log(np.exp(np.maximum(terms, -100)).sum(axis=1, keepdims=True))

    def _conjugate(self, assigned: Array) -> _Conjugate:
        size, data = self._size, self.density.data
        totals = assigned.astype(float) @ data["features"].T + data["settled"]
        totals, guards = totals[..., :-size], totals[..., -size:]
        moments, (first, second) = (
            np.empty((*totals.shape[:2], size + 1, size + 1)),
            np.triu_indices(size + 1),
        )
        moments[..., first, second] = moments[..., second, first] = totals
        counts, sums = moments[..., -1, -1], moments[..., -1, :-1]
        means = sums / np.maximum(counts, 1)[..., None]
        scatter = moments[..., :-1, :-1] - sums[..., None] * means[..., None, :]
        scatter += np.eye(size) * (self.prior_rows + 1e-13 * moments[..., :-1, :-1])
        freedom = self.prior_rows + size + np.maximum(counts, 1)
        return _Conjugate(counts, sums, freedom, self._guarded(scatter, freedom[..., None], guards))

    def _guarded(self, scatter: Array, freedom: Array, guards: Array) -> Array:
        """With more scatter along each column, which pulls as hard as its tie guard does.

        A guard costs g·s⁴ at sharpness s, and scatter λ costs λ·s/2. So λ is 8g·s³, at the s that
        this scatter then gives. The fourth root of each correction keeps it from overshooting.
        """
        axes = self.density.data["axes"]

        def widened(extra: Array) -> Array:
            return scatter + (axes * extra[..., None, :]) @ axes.T

        def pull(scatter: Array) -> Array:
            return 8 * guards * (freedom * np.sum(axes * np.linalg.solve(scatter, axes), -2)) ** 3

        extra = np.minimum(pull(scatter), most := (8 * guards * freedom**3) ** 0.25)
        if (extra > _NEGLIGIBLE_PULL * most).any():
            for _ in range(4):
                extra = extra**0.75 * pull(widened(extra)) ** 0.25
        return widened(extra)

    def _mean_given(self, conjugate: _Conjugate, triangle: Array) -> tuple[Array, Array]:
        """The centre of each mean, and the lower root of its precision."""
        data, precision = self.density.data, triangle.mT @ triangle
        prior = np.linalg.inv(data["reach"].T @ data["reach"])
        total = conjugate.counts[..., None, None] * precision + prior
        pull = np.matvec(precision, conjugate.sums) + prior @ data["middle"]
        return np.linalg.solve(total, pull[..., None])[..., 0], np.linalg.cholesky(total)

    def _draw(self, conjugate: _Conjugate, rng: np.random.Generator) -> _State:
        masses = rng.gamma(self.concentration + conjugate.counts)
        total = rng.gamma(self.concentration * masses.shape[1], size=(len(masses), 1))
        # Bartlett's decomposition of a Wishart draw.
        diagonal = np.sqrt(rng.chisquare(conjugate.freedom[..., None] - np.arange(self._size)))
        unit = np.triu(rng.standard_normal(conjugate.scatter.shape), 1)
        unit += diagonal[..., None] * np.eye(self._size)
        triangle = unit @ np.linalg.cholesky(np.linalg.inv(conjugate.scatter), upper=True)
        centre, root = self._mean_given(conjugate, triangle)
        offset = np.linalg.solve(root.mT, rng.standard_normal((*centre.shape, 1)))[..., 0]
        return _State(masses * total / masses.sum(axis=1, keepdims=True), centre + offset, triangle)

    def _log_proposal(self, conjugate: _Conjugate, state: _State) -> Array:
        """Over the model's unconstrained coordinates, less a constant."""
        total = state.mass.sum(axis=1)
        powers = (conjugate.freedom[..., None] + self._size - 1) - 2 * np.arange(self._size)
        centre, root = self._mean_given(conjugate, state.triangle)
        each = (
            self.concentration * np.log(state.mass)
            + conjugate.counts * np.log(state.mass / total[:, None])
            + np.sum(powers * np.log(np.linalg.diagonal(state.triangle)), axis=-1)
            - np.sum(state.triangle @ conjugate.scatter * state.triangle, axis=(-2, -1)) / 2
            + np.log(np.linalg.diagonal(root)).sum(axis=-1)
            - np.sum(np.vecmat(state.mean - centre, root) ** 2, axis=-1) / 2
        )
        return each.sum(axis=1) - total


def packed(density: Density, mass: Array, mean: Array, triangle: Array) -> Array:
    """The mixture model's unconstrained points, from its masses, means and triangles."""
    diagonal, above = np.linalg.diagonal(triangle), np.triu_indices(mean.shape[-1], 1)
    return density.pack(
        {
            "mass": mass,
            "place": (mean - density.data["middle"]) @ np.linalg.inv(density.data["reach"]),
            "precision": diagonal**2,
            "slopes": (triangle / diagonal[..., None])[..., *above],
        }
    )
