"""A mixture of Student-t distributions, fitted to a posterior by importance sampling."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from math import lgamma, log, pi
from typing import Self

import numpy as np

from bayeswork.arrays import Array
from bayeswork.inference.modes import Modes
from bayeswork.runtime import Density

MOST_COMPONENTS = 32
_MOST_DIMENSIONS_TO_SPLIT = 24  # Beyond this, the draws cannot pin down more covariances.
_FITTED_DRAWS = 2000


@dataclass(frozen=True)
class Weighted:
    """Draws from a proposal, with the log of the posterior's density over the proposal's."""

    points: Array
    logp: Array
    log_weights: Array

    @cached_property
    def weights(self) -> Array:
        return normalised(self.log_weights)

    @property
    def effective(self) -> float:
        return float(1 / (self.weights @ self.weights)) if np.isfinite(self.logp).any() else 0.0

    @property
    def efficiency(self) -> float:
        return self.effective / len(self.points)

    @property
    def log_mean_weight(self) -> float:
        """An estimate of the log evidence."""
        return float(np.logaddexp.reduce(self.log_weights) - np.log(len(self.points)))

    def joined_by(self, more: "Weighted") -> "Weighted":
        parts = ((sample.points, sample.logp, sample.log_weights) for sample in (self, more))
        return Weighted(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, rng: np.random.Generator, count: int) -> Array:
        """Indices of `count` different draws, by weight."""
        return np.argsort(-self.log_weights - rng.gumbel(size=len(self.points)))[:count]


@dataclass(frozen=True)
class Mixture:
    """`roots[i] @ roots[i].T` is a component's scale matrix."""

    shares: Array
    centres: Array
    roots: Array

    @classmethod
    def around(cls, modes: Modes, widen: float = 1.0) -> Self:
        # Laplace's masses are rough, so the lighter modes get more than their share of tries.
        return cls(normalised(modes.log_mass / 3), modes.points, widen * modes.roots)

    @classmethod
    def of_draws(cls, points: Array, root: Array | None) -> Self:
        """One component. Correlations beyond those of `root` count as far as they exceed noise."""
        count, size = points.shape
        root = np.eye(size) if root is None else root
        centre = points.mean(axis=0)
        offsets = np.linalg.solve(root, (points - centre).T)
        scales = offsets.std(axis=1, keepdims=True)
        excess = (offsets / scales) @ (offsets / scales).T / count - np.eye(size)
        signal = max(0, 1 - size**2 / count / (np.sum(excess**2) + 1e-300))
        root = root @ (scales * np.linalg.cholesky(np.eye(size) + signal * excess))
        if not np.isfinite(root).all():
            raise np.linalg.LinAlgError("The draws do not vary.")
        return cls(np.ones(1), centre[None], root[None])

    @property
    def freedom(self) -> int:
        """Tails must be heavy, but in many dimensions very heavy ones waste most draws."""
        return max(6 if len(self.shares) == 1 else 4, self.centres.shape[1] - 3)

    def sample(self, rng: np.random.Generator, count: int) -> Array:
        noise = rng.standard_normal((count, self.centres.shape[1]))
        noise *= np.sqrt(self.freedom / rng.chisquare(self.freedom, (count, 1)))
        if len(self.shares) == 1:
            return (self.centres.T + self.roots[0] @ noise.T).T
        sources = rng.choice(len(self.shares), count, p=self.shares)
        for index in np.unique(sources):
            own = np.flatnonzero(sources == index)
            noise[own] = self.centres[index] + noise[own] @ self.roots[index].T
        return noise

    def draw(self, density: Density, rng: np.random.Generator, count: int) -> Weighted:
        points = self.sample(rng, count)
        logp = density.logp(points)
        return Weighted(points, logp, logp - self.logpdf(points))

    def logpdf(self, points: Array) -> Array:
        return np.concatenate([log_total(terms) for terms in self._terms_by_block(points)])

    def nearest(self, points: Array) -> Array:
        """For each point, the component that covers it best."""
        return np.concatenate([terms.argmax(axis=0) for terms in self._terms_by_block(points)])

    def refitted(self, points: Array, weights: Array, effective: float) -> Self:
        """One step of expectation and maximisation. A component with few draws moves little."""
        size = self.centres.shape[1]
        offsets = self._offsets(points)
        terms = self._terms(offsets)
        responsibilities = np.exp(terms - log_total(terms)) * weights
        shares = responsibilities.sum(axis=1)
        closeness = (self.freedom + size) / (self.freedom + _squares(offsets))
        influences = effective * responsibilities * closeness
        inertia = size + 2
        shifts = np.matvec(offsets, influences) / (influences.sum(axis=1, keepdims=True) + 1)
        offsets -= shifts[..., None]
        scatter = (offsets * influences[:, None]) @ offsets.mT + inertia * np.eye(size)
        scatter /= (effective * shares + inertia)[:, None, None]
        centres = self.centres + np.matvec(self.roots, shifts)
        shares = np.maximum(shares, 1e-4)
        return type(self)(shares / shares.sum(), centres, self.roots @ np.linalg.cholesky(scatter))

    def fitted(self, points: Array, weights: Array) -> Self:
        """A few such steps."""
        mixture = self
        with suppress(np.linalg.LinAlgError):  # Scales 1e30 apart can round to a singular fit.
            for _ in range(4):
                refitted = mixture.refitted(points, weights, 1 / (weights @ weights))
                refitted.logpdf(points[:1])
                mixture = refitted
        return mixture

    def moved_to(self, draws: Array, rng: np.random.Generator) -> Self:
        """Fitted to a chain's draws, with new components where it is thin, as chains stick there.

        A mode that the draws have missed keeps some of its share.
        """
        draws = draws[:: 1 + len(draws) // _FITTED_DRAWS]
        weights = np.full(len(draws), 1 / len(draws))
        moved = replace(self.fitted(draws, weights), shares=self.shares)
        thin = np.argsort(moved.logpdf(draws) - rng.gumbel(size=len(draws)))
        grown = moved.joined_by(draws[thin[:3]])
        fitted = grown.fitted(draws, weights)
        return replace(fitted, shares=normalised(np.log(fitted.shares + grown.shares / 10) / 2))

    def joined_by(self, points: Array) -> Self:
        """Add a component at each point, shaped like the one that covers it best."""
        parents = self.nearest(points)
        kept = np.argsort(-self.shares, kind="stable")[: MOST_COMPONENTS - len(points)]
        shares = np.concatenate([self.shares[kept], np.full(len(points), 0.05)])
        centres = np.concatenate([self.centres[kept], points])
        return type(self)(shares / shares.sum(), centres, self.roots[[*kept, *parents]])

    @cached_property
    def _inverses(self) -> Array:
        return np.linalg.inv(self.roots)

    @cached_property
    def _log_heights(self) -> Array:
        size, freedom = self.centres.shape[1], self.freedom
        unit = lgamma((freedom + size) / 2) - lgamma(freedom / 2) - size / 2 * log(freedom * pi)
        return unit + np.log(self.shares) - np.linalg.slogdet(self.roots)[1]

    def _offsets(self, points: Array) -> Array:
        """Shape (component, coordinate, point), in units of each component's own spread."""
        return self._inverses @ (np.ascontiguousarray(points.T) - self.centres[..., None])

    def _terms_by_block(self, points: Array) -> Iterator[Array]:
        blocks = np.array_split(points, 1 + points.size * len(self.shares) // 200_000)
        return (self._terms(self._offsets(block)) for block in blocks)

    def _terms(self, offsets: Array) -> Array:
        power = (self.freedom + self.centres.shape[1]) / 2
        return self._log_heights[:, None] - power * np.log(1 + _squares(offsets) / self.freedom)


def tuned(
    mixture: Mixture,
    density: Density,
    rng: np.random.Generator,
    count: int,
    *,
    rounds: int,
    enough: float = 0.55,
) -> tuple[Mixture, Weighted, int]:
    """Refit until the efficiency is `enough`. Gives the best mixture, its draws and the cost."""
    best: tuple[Mixture, Weighted] | None = None
    for done in range(1, rounds + 1):
        sample = mixture.draw(density, rng, count)
        if best is None or sample.efficiency > 0.7 * best[1].efficiency:
            best = mixture, sample
        if sample.efficiency >= enough or not sample.effective or done == rounds:
            break
        mixture, before = improved(mixture, sample, rng), mixture
        if mixture is before:
            break
    assert best is not None
    return *best, done * count


def improved(mixture: Mixture, sample: Weighted, rng: np.random.Generator) -> Mixture:
    """Put new components where the weights are largest, then fit them all to the draws."""
    size = sample.points.shape[1]
    if size > _MOST_DIMENSIONS_TO_SPLIT and sample.effective < size**2 / 4:
        return mixture  # A fit to so few draws would be noise.
    # A few huge weights would decide the whole fit, so they are capped.
    weights = np.minimum(sample.weights, np.sort(sample.weights)[-size - 4])
    weights /= weights.sum()
    # More components than the draws can pin down would only fit their noise.
    supported = 3 + len(weights) // (size + 3) ** 2
    room = min(3, supported - len(mixture.shares)) if supported < MOST_COMPONENTS else 3
    if size <= _MOST_DIMENSIONS_TO_SPLIT and 1 / (weights @ weights) > 3 * size and room > 0:
        neglected = np.argsort(-2 * sample.log_weights - rng.gumbel(size=len(sample.points)))
        mixture = mixture.joined_by(sample.points[neglected[:room]])
    repeats = np.diff(np.floor(_FITTED_DRAWS * np.cumsum(weights) + rng.random()), prepend=0)
    points, weights = sample.points[repeats > 0], repeats[repeats > 0] / repeats.sum()
    mixture = mixture.fitted(points, weights)
    # The outskirts get more than their share of draws, since that is where weights blow up.
    return replace(mixture, shares=normalised(np.log(mixture.shares) / 2))


def normalised(log_weights: Array) -> Array:
    weights = np.exp(np.fmax(log_weights - np.fmax(log_weights.max(), -1e300), -700))
    return weights / weights.sum()


def log_total(terms: Array) -> Array:
    """The log of the sum of exponentials over the first axis."""
    top = terms.max(axis=0)
    return top + np.log(np.exp(np.fmax(terms - top, -60)).sum(axis=0))


def _squares(offsets: Array) -> Array:
    return np.einsum("kdn,kdn->kn", offsets, offsets)
