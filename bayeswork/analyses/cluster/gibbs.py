"""A sampler for mixtures with many parameters, where general samplers are slow.

Each sweep assigns every row to a component, and proposes the components from the conjugate
posterior of their rows. Metropolis's rule then judges the proposal by the model's own density, so
the draws follow that density whatever the proposal leaves out.

Where components overlap, they and their rows hold each other back. So if a first run is not
enough, proposals are overrelaxed: they land on the far side of that posterior from the last state.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from bayeswork.arrays import Array
from bayeswork.baselines.clusters.gaussians import as_matrices, pairs
from bayeswork.inference.chains import Chains, Evidence
from bayeswork.inference.records import Sampler
from bayeswork.runtime import Density

_BURN_IN = 50
LENGTHS = (400, 800, 1200, 1600, 2400, 3200, 4800, 6400, 9600, 12_800, 19_200, 25_600)
PLAIN_SWEEPS = _BURN_IN + LENGTHS[0]
_MOST_KEPT = 800
# Below this cost times dimensions a sweep is mostly overhead, so more chains come nearly free.
_SMALL = 30_000
# An overrelaxed normal has this correlation with the last. So many gammas give about the same.
_OVERRELAXATION, _RANKED = -0.7, 10


class _State(NamedTuple):
    """Arrays start with the chain. A precision is UᵀU, for the upper `triangle` U."""

    points: Array
    mass: Array
    mean: Array
    triangle: Array
    logp: Array
    log_prior: Array  # With the settled rows.
    terms: Array  # The log of weight times density, as (chain, component, row).
    ladder: Array  # Proportional to the running total of the exponentials of these.


class _Draws(NamedTuple):
    """Successors of `last` values. Either kind of step is reversible under their distribution."""

    rng: np.random.Generator
    overrelaxed: bool

    def normal(self, last: Array) -> Array:
        kept = _OVERRELAXATION if self.overrelaxed else 0
        return kept * last + (1 - kept**2) ** 0.5 * self.rng.standard_normal(last.shape)

    def gamma(self, shape: Array, last: Array) -> Array:
        """Among some fresh draws, the one whose rank mirrors that of the last (Neal 1998)."""
        if not self.overrelaxed:
            return self.rng.gamma(shape)
        fresh = self.rng.gamma(shape, size=(_RANKED, *shape.shape))
        ranked = np.sort([*fresh, last], axis=0)
        return np.take_along_axis(ranked, (fresh > last).sum(axis=0, keepdims=True), axis=0)[0]


@dataclass(frozen=True)
class Gibbs:
    """`density` is of the model in models/mixture.py, with the same two prior settings."""

    density: Density
    concentration: float
    prior_rows: float
    lengths: tuple[int, ...] = LENGTHS[:6]

    def __call__(self, starts: Array, rng: np.random.Generator) -> Iterator[Chains]:
        """Ever longer runs of chains from the starts."""
        if self.density.cost * self.density.size < _SMALL:
            starts = np.tile(starts, (2, 1))
        sweeps = islice(self.sweeps(starts, rng), _BURN_IN, None)
        done: list[tuple[Array, Array, Array]] = []
        thinning = 1
        for length in self.lengths:
            if length > thinning * _MOST_KEPT:
                done, thinning = done[1::2], 2 * thinning
            done += islice(sweeps, thinning - 1, length - thinning * len(done), thinning)
            points, logp, taken = (np.stack(part, 1) for part in zip(*done, strict=True))
            sampler = Sampler(
                method="gibbs", burn_in=_BURN_IN, thinning=thinning, acceptance=float(taken.mean())
            )
            yield Chains(points, logp, np.zeros(logp.shape, bool), sampler, Evidence())

    def sweeps(
        self, points: Array, rng: np.random.Generator
    ) -> Iterator[tuple[Array, Array, Array]]:
        start = self.density.parameters(points)
        state = self._state(start["mass"], start["mean"], start["triangle"])
        components = np.arange(state.mass.shape[1])[:, None]
        for sweep in count():
            picks = state.ladder[:, -1:] * rng.random(state.ladder[:, -1:].shape)
            labels = (state.ladder < picks).sum(axis=1, keepdims=True, dtype=np.int8)
            assigned = (labels == components.astype(np.int8)).astype(float)
            draw = _Draws(rng, overrelaxed=sweep >= PLAIN_SWEEPS)
            proposed, correction = self._proposal(state, assigned, draw)
            new, old = (
                one.log_prior + np.vecdot(one.terms, assigned).sum(axis=1)
                for one in (proposed, state)
            )
            taken = new - old + correction > -rng.standard_exponential(len(points))
            if len(refused := np.flatnonzero(~taken)):
                for part, before in zip(proposed, state, strict=True):
                    part[refused] = before[refused]
            state = proposed
            yield state.points, state.logp, taken

    @property
    def _size(self) -> int:
        return len(self.density.data["middle"])

    @cached_property
    def _without_rows(self) -> Density:
        return self.density.with_data({"features": self.density.data["features"][:, :0]})

    @cached_property
    def _mean_precision(self) -> Array:
        return np.linalg.inv(self.density.data["reach"].T @ self.density.data["reach"])

    def _state(self, mass: Array, mean: Array, triangle: Array) -> _State:
        points = packed(self.density, mass, mean, triangle)
        log_prior = self._without_rows.logp(points)
        terms = np.concatenate(list(self.density.per_row("log_terms", points)))
        top = terms.max(axis=1, keepdims=True)
        ladder = terms - top
        np.exp(np.maximum(ladder, -100, out=ladder), out=ladder)
        for component in range(1, mass.shape[1]):  # Several times as quick as `cumsum`.
            ladder[:, component] += ladder[:, component - 1]
        logp = log_prior + np.sum(top[:, 0] + np.log(ladder[:, -1]), axis=1)
        return _State(points, mass, mean, triangle, logp, log_prior, terms, ladder)

    def _proposal(self, state: _State, assigned: Array, draw: _Draws) -> tuple[_State, Array]:
        """A draw given the rows' components, and Hastings's correction for a move to it."""
        counts, sums, freedom, scatter = self._conjugate(assigned)
        steps = np.arange(self._size)
        # Dirichlet weights are the shares of gammas, whose sum is independent of them.
        shapes, weights = self.concentration + counts, state.mass / state.mass.sum(axis=1)[:, None]
        shares = draw.gamma(shapes, weights * draw.rng.gamma(shapes.sum(axis=1, keepdims=True)))
        total = draw.rng.gamma(self.concentration * counts.shape[1], size=(len(counts), 1))
        # Bartlett's decomposition of a Wishart draw.
        scale = np.linalg.cholesky(np.linalg.inv(scatter), upper=True)
        last = state.triangle @ np.linalg.inv(scale)
        unit = draw.normal(last) * (steps[:, None] < steps)
        halves = draw.gamma((freedom - steps) / 2, last[..., steps, steps] ** 2 / 2)
        unit[..., steps, steps] = np.sqrt(2 * halves)
        drawn = unit @ scale

        # From here on, arrays hold the new state and then the old one.
        mass = np.array([shares * total / shares.sum(axis=1, keepdims=True), state.mass])
        triangle = np.array([drawn, state.triangle])
        prior, own = self._mean_precision, triangle.mT @ triangle
        precision = counts[..., None, None] * own + prior
        pull = np.matvec(own, sums) + prior @ self.density.data["middle"]
        centre = np.linalg.solve(precision, pull[..., None])[..., 0]
        root = np.linalg.cholesky(precision)
        standard = draw.normal(np.vecmat(state.mean - centre[1], root[1]))
        offset = np.linalg.solve(root[0].mT, standard[..., None])[..., 0]
        mean = np.array([centre[0] + offset, state.mean])

        # The proposal's log density over the model's unconstrained coordinates, less a constant.
        of_masses = self.concentration * np.log(mass) - mass
        of_masses += counts * np.log(mass / mass.sum(axis=-1, keepdims=True))
        of_triangles = (freedom + self._size - 1 - 2 * steps) * np.log(triangle[..., steps, steps])
        of_triangles -= np.vecdot(triangle @ scatter, triangle) / 2
        of_means = np.log(root[..., steps, steps]) - np.vecmat(mean - centre, root) ** 2 / 2
        new, old = (of_masses + (of_triangles + of_means).sum(axis=-1)).sum(axis=-1)
        return self._state(mass[0], mean[0], drawn), old - new

    def _conjugate(self, assigned: Array) -> tuple[Array, Array, Array, Array]:
        """Each component's count and sum of rows, and its Wishart's freedom and scatter."""
        size, data = self._size, self.density.data
        totals = assigned @ data["features"].T + data["settled"]
        moments, guards = as_matrices(totals[..., :-size]), totals[..., -size:]
        counts, sums = moments[..., -1, -1], moments[..., -1, :-1]
        rows = np.maximum(counts, 1)[..., None]
        scatter = moments[..., :-1, :-1] - sums[..., None] * (sums / rows)[..., None, :]
        scatter += np.eye(size) * (self.prior_rows + 1e-13 * moments[..., :-1, :-1])
        freedom = self.prior_rows + size + rows
        return counts, sums, freedom, self._guarded(scatter, freedom, guards)

    def _guarded(self, scatter: Array, freedom: Array, guards: Array) -> Array:
        """With more scatter along each column, which pulls as hard as its tie guard does.

        A guard costs g·s⁴ at sharpness s, and scatter λ costs λ·s/2. So λ is 8g·s³, at the s that
        this scatter then gives. The fourth root of each correction keeps it from overshooting.
        """
        axes = self.density.data["axes"]
        # The scatter along each column given the others, to which its own λ simply adds.
        own = 1 / np.sum(axes * (np.linalg.inv(scatter) @ axes), axis=-2)
        strength = 8 * guards * freedom**3
        extra = np.minimum(strength / own**3, strength**0.25)
        for _ in range(4):
            extra = (strength * (extra / (own + extra)) ** 3) ** 0.25
        return scatter + (axes * extra[..., None, :]) @ axes.T


def packed(density: Density, mass: Array, mean: Array, triangle: Array) -> Array:
    """The mixture model's unconstrained points, from its masses, means and triangles."""
    diagonal, above = np.linalg.diagonal(triangle), pairs(mean.shape[-1], 1)
    return density.pack(
        {
            "mass": mass,
            "place": (mean - density.data["middle"]) @ np.linalg.inv(density.data["reach"]),
            "precision": diagonal**2,
            "slopes": (triangle / diagonal[..., None])[..., *above],
        }
    )
